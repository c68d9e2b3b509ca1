#include "sources/fabric/counters.h"

#include "base/clock.h"
#include "base/counter.h"
#include "base/file.h"

#include <math.h>

/* Far above any link, in bytes, packets or ticks. */
#define MOST_PER_SECOND 1e12

struct counter_file {
	enum port_counter counter;
	enum {
		ON_ANY,
		ON_OMNIPATH,
		NOT_ON_OMNIPATH
	} on;
	const char *path;
	unsigned scale;   /* to the base unit; 0 for 1 */
	unsigned bits;    /* optional: it may be only this wide, and then sticks at all ones */
	const char *plus; /* optional: a file to add */
};

/*
 * In order of preference. counters/ is InfiniBand's PortCounters (drivers/infiniband/core/sysfs.c), in which
 * data comes in words of four bytes, and hw_counters/ is each driver's own.
 */
static const struct counter_file files[] = {
	/* hfi1 puts flits of eight bytes into counters/, and never fills in port_xmit_wait. */
	{ PORT_RECEIVED_BYTES, ON_OMNIPATH, "hw_counters/RxWords", 4 },
	{ PORT_SENT_BYTES, ON_OMNIPATH, "hw_counters/TxWords", 4 },
	{ PORT_RECEIVED_BYTES, ON_OMNIPATH, "counters/port_rcv_data", 8 },
	{ PORT_SENT_BYTES, ON_OMNIPATH, "counters/port_xmit_data", 8 },
	{ PORT_WAITS, ON_OMNIPATH, "hw_counters/TxWait" },

	{ PORT_RECEIVED_BYTES, NOT_ON_OMNIPATH, "counters/port_rcv_data", 4, 32 },
	{ PORT_SENT_BYTES, NOT_ON_OMNIPATH, "counters/port_xmit_data", 4, 32 },
	{ PORT_RECEIVED_PACKETS, ON_ANY, "counters/port_rcv_packets", .bits = 32 },
	{ PORT_SENT_PACKETS, ON_ANY, "counters/port_xmit_packets", .bits = 32 },
	{ PORT_WAITS, NOT_ON_OMNIPATH, "counters/port_xmit_wait", .bits = 32 },
	{ PORT_SYMBOL_ERRORS, ON_ANY, "counters/symbol_error", .bits = 16 },
	{ PORT_RECEIVE_ERRORS, ON_ANY, "counters/port_rcv_errors", .bits = 16 },
	{ PORT_RECOVERIES, ON_ANY, "counters/link_error_recovery", .bits = 8 },
	{ PORT_DISCARDS, ON_ANY, "counters/port_xmit_discards", .bits = 16 },
	{ PORT_DOWNS, ON_ANY, "counters/link_downed", .bits = 8 },

	/* mlx5 */
	{ PORT_RECEIVE_NOTICES, ON_ANY, "hw_counters/np_cnp_sent" },
	{ PORT_SEND_NOTICES, ON_ANY, "hw_counters/rp_cnp_handled" },
	{ PORT_NO_BUFFER, ON_ANY, "hw_counters/out_of_buffer" },
	{ PORT_SEQUENCE_ERRORS, ON_ANY, "hw_counters/packet_seq_err" },
	{ PORT_TIMEOUTS, ON_ANY, "hw_counters/local_ack_timeout_err" },

	/* efa and bnxt_re */
	{ PORT_RECEIVED_BYTES, ON_ANY, "hw_counters/rx_bytes" },
	{ PORT_SENT_BYTES, ON_ANY, "hw_counters/tx_bytes" },
	{ PORT_RECEIVED_PACKETS, ON_ANY, "hw_counters/rx_pkts" },
	{ PORT_SENT_PACKETS, ON_ANY, "hw_counters/tx_pkts" },
	{ PORT_DISCARDS, ON_ANY, "hw_counters/rx_drops" },
	{ PORT_TIMEOUTS, ON_ANY, "hw_counters/retrans_timeout_events" },

	/* irdma */
	{ PORT_RECEIVED_BYTES, ON_ANY, "hw_counters/ip4InOctets", .plus = "hw_counters/ip6InOctets" },
	{ PORT_SENT_BYTES, ON_ANY, "hw_counters/ip4OutOctets", .plus = "hw_counters/ip6OutOctets" },
	{ PORT_RECEIVED_PACKETS, ON_ANY, "hw_counters/ip4InPkts", .plus = "hw_counters/ip6InPkts" },
	{ PORT_SENT_PACKETS, ON_ANY, "hw_counters/ip4OutPkts", .plus = "hw_counters/ip6OutPkts" },
	{ PORT_RECEIVE_NOTICES, ON_ANY, "hw_counters/cnpSent" },
	{ PORT_SEND_NOTICES, ON_ANY, "hw_counters/cnpHandled" },

	/* rxe. Linux 6.12 has no bytes yet. */
	{ PORT_RECEIVED_BYTES, ON_ANY, "hw_counters/rcvd_bytes" },
	{ PORT_SENT_BYTES, ON_ANY, "hw_counters/sent_bytes" },
	{ PORT_RECEIVED_PACKETS, ON_ANY, "hw_counters/rcvd_pkts" },
	{ PORT_SENT_PACKETS, ON_ANY, "hw_counters/sent_pkts" },
	{ PORT_NO_BUFFER, ON_ANY, "hw_counters/send_rnr_err" },
	{ PORT_SEQUENCE_ERRORS, ON_ANY, "hw_counters/rcvd_seq_err" },
	{ PORT_TIMEOUTS, ON_ANY, "hw_counters/completer_retry_err" },
	{ PORT_DOWNS, ON_ANY, "hw_counters/link_downed" },
};

static int read_file(int port_fd, const struct counter_file *file, struct counter_reading *reading)
{
	uint64_t value, more = 0;
	int r = file_read_u64(port_fd, &value, "%s", file->path);

	if (r == 0 && file->plus)
		r = file_read_u64(port_fd, &more, "%s", file->plus);
	if (r < 0)
		return r;
	*reading =
		(struct counter_reading){ file, STATE_RUNNING, value + more, clock_now_ns(CLOCK_MONOTONIC) };
	if (file->bits && value == COUNTER_BITS(file->bits) - 1)
		reading->state = STATE_SATURATED;
	else if (value == UINT64_MAX)
		reading->state = STATE_IMPOSSIBLE;
	return 0;
}

/* An adapter without an agent for counters/ fails those reads, or on older kernels says "N/A (no PMA)". */
static bool means_missing(int error)
{
	return error == -ENOENT || error == -EINVAL || error == -EOPNOTSUPP || error == -ENOSYS;
}

void counter_read(int port_fd, enum fabric_kind kind, enum port_counter counter,
                  struct counter_reading *reading)
{
	if (reading->file) {
		if (read_file(port_fd, reading->file, reading) < 0)
			reading->state = STATE_FAILED;
		return;
	}
	reading->state = STATE_UNSUPPORTED;
	for (const struct counter_file *file = files; !reading->file && file < files + ARRAY_SIZE(files);
	     file++) {
		int r;

		if (file->counter != counter ||
		    file->on == (kind == FABRIC_OMNIPATH ? NOT_ON_OMNIPATH : ON_OMNIPATH))
			continue;
		r = read_file(port_fd, file, reading);
		if (r < 0 && !means_missing(r))
			reading->state = r == -EACCES ? STATE_DENIED : STATE_FAILED;
	}
}

double counter_tally_add(struct counter_tally *tally, const struct counter_reading *now)
{
	const struct counter_reading before = tally->before;
	double seconds = (double)(now->time_ns - before.time_ns) / NS_PER_S, count;
	unsigned scale;
	uint64_t step;

	tally->state = now->state;
	if (now->state != STATE_RUNNING && now->state != STATE_SATURATED)
		return 0;
	tally->before = *now;
	scale = now->file->scale ?: 1;
	if (!before.file ||
	    !counter_step(before.value, now->value, COUNTER_NEVER_WRAPS,
	                  (uint64_t)fmin(MOST_PER_SECOND * (seconds + 1) / scale, 0x1p62), &step)) {
		if (now->state == STATE_RUNNING)
			tally->state = before.file ? STATE_RESET : STATE_PENDING;
		return 0;
	}
	count = (double)step * scale;
	tally->count += count;
	tally->seconds += seconds;
	return count;
}
