/* A worker's message: the first byte picks the role. Whatever the server took in, it must then serve as JSON.
 */
#include "fuzz/fuzz.h"
#include "fuzz/server_rig.h"
#include "server/ingest/records.h"

static const char requests[] =
	"[{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"snapshot\",\"params\":{\"totals\":true}},"
	"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"status\"},{\"jsonrpc\":\"2.0\",\"id\":3,\"method\":"
	"\"topology\"},"
	"{\"jsonrpc\":\"2.0\",\"id\":4,\"method\":\"history\",\"params\":{\"since\":-3,\"extremes\":true}},"
	"{\"jsonrpc\":\"2.0\",\"id\":5,\"method\":\"oa_select\",\"params\":{\"gpu\":\"0:0:2.0\",\"set\":"
	"\"a\"}},"
	"{\"jsonrpc\":\"2.0\",\"id\":6,\"method\":\"tasks\",\"params\":{\"threads\":true}},"
	"{\"jsonrpc\":\"2.0\",\"id\":8,\"method\":\"tasks\",\"params\":{\"since\":-9}},"
	"{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tasks\"}]\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE unsigned char *message = size > 1 ? malloc(size - 1) : NULL;
	struct worker_link *link;
	struct rig rig;

	if (!message)
		return 0;
	rig_start(&rig, false);
	link = &rig.ingest->links[data[0] % ROLES_MAX];
	link->ever_attached = true;
	if (records_receive(&rig.ingest->intake, link, memcpy(message, data + 1, size - 1), size - 1) < 0)
		worker_link_detach(link, &rig.ingest->intake);
	rig_close_tick(&rig);
	rig_converse(&rig, requests, sizeof(requests) - 1);
	server_free(rig.server);
	return 0;
}
