#include "server/server.h"

#include "archive/restore.h"
#include "archive/saver.h"
#include "base/file.h"
#include "base/log.h"
#include "server/control.h"
#include "server/join/workloads.h"
#include "server/methods/methods.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define FINE_ROWS 600

struct server {
	sd_event *event;
	struct now now; /* read once for each event */
	struct general_settings settings;
	struct policy policy;
	struct store *store;
	struct saver saver;

	struct ingest ingest;
	struct workloads_join *join;
	struct transport transport;
	struct service service;

	int control_fd;
	sd_event_source *control, *terminate;
	struct health health;
	int64_t health_interval_ms, health_sent_ms;
};

DEFINE_CLEANUP(struct server *, server_free)

static struct ring_limits limits_of(const struct general_settings *settings)
{
	return (struct ring_limits){
		.rows = { FINE_ROWS, settings->keep_seconds_ms / level_step_ms(LEVEL_SECONDS),
		          settings->keep_tens_ms / level_step_ms(LEVEL_TENS),
		          settings->keep_minutes_ms / level_step_ms(LEVEL_MINUTES) },
		.bytes = settings->history_memory_bytes,
	};
}

static int fit_store_to_settings(struct server *server)
{
	struct ring_limits limits = limits_of(&server->settings);

	policy_fit_lenses(&server->policy, server->store);
	return store_set_limits(server->store, &limits);
}

/* Tells the supervisor, if something changed or the watchdog is due. */
static void report_health(struct server *server)
{
	struct workers_view view = ingest_view(&server->ingest);
	struct health health = { 0 };
	bool due = !server->health_sent_ms ||
	           (server->health_interval_ms &&
	            view.now_ms - server->health_sent_ms >= server->health_interval_ms);

	if (!server->ingest.ready)
		return;
	for (int source = 0; source < SOURCES_MAX; source++)
		health.states[source] = source_state(view, source);
	FOREACH_LINK(link, view.links)
		health.hung_roles |= (uint32_t)(worker_link_silence_ms(link, view.now_ms) > HUNG_AFTER_MS)
		                     << (link - view.links);
	if ((due || memcmp(&health, &server->health, sizeof(health)) != 0) &&
	    send(server->control_fd, &health, sizeof(health), MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
		server->health = health;
		server->health_sent_ms = view.now_ms;
	}
}

static void on_tick_closed(void *user)
{
	struct server *server = user;

	methods_tick(&server->service);
	report_health(server);
}

static void on_worker_answered(void *user)
{
	transport_wake(&((struct server *)user)->transport);
}

static void on_bucket(void *user, enum level level, int64_t bucket, bool recorded)
{
	struct server *server = user;

	if (recorded && level == LEVEL_MINUTES)
		saver_save_minute(&server->saver, bucket);
}

/* Takes ownership of *fd if it has a use for it. */
static int obey(struct server *server, const struct control *control, int *fd)
{
	struct worker_link *link = control->role < ROLES_MAX ? &server->ingest.links[control->role] : NULL;
	int r;

	switch (control->type) {
	case CONTROL_SETTINGS:
		server->settings = control->settings;
		ingest_apply_settings(&server->ingest);
		r = fit_store_to_settings(server);
		methods_apply_settings(&server->service);
		return r;
	case CONTROL_ATTACH_WORKER:
		r = link && *fd >= 0 ? ingest_attach(&server->ingest, link, take_fd(fd)) : -EMFILE;
		service_steer(&server->service);
		return r;
	case CONTROL_ATTACH_ARCHIVER:
		return *fd >= 0 ? saver_attach(&server->saver, server->event, take_fd(fd)) : -EMFILE;
	default:
		if (link)
			link->ending = true;
		return 0;
	}
}

static int on_control(sd_event_source *source, int control_fd, uint32_t events, void *user)
{
	_Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof(int))];
	struct server *server = user;
	struct control control;
	struct msghdr message = { .msg_iov = &(struct iovec){ &control, sizeof(control) },
		                  .msg_iovlen = 1,
		                  .msg_control = space,
		                  .msg_controllen = sizeof(space) };
	AUTO_CLOSE int fd = -1;
	int r;

	if (recvmsg(control_fd, &message, MSG_CMSG_CLOEXEC) != sizeof(control))
		return sd_event_exit(server->event, 0);
	if (CMSG_FIRSTHDR(&message))
		memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(fd));
	r = obey(server, &control, &fd);
	if (r < 0)
		log_error("the server cannot do as the supervisor says: %s", strerror(-r));
	return 0;
}

static int make_store(struct server *server, const struct table *const *tables)
{
	struct ring_limits limits = limits_of(&server->settings);

	server->store = store_new(&limits);
	if (!server->store)
		return -ENOMEM;
	ingest_init(&server->ingest, server->store, &server->policy, &server->now);
	server->saver.store = server->store;
	for (const struct table *const *table = tables; *table; table++)
		if (store_add_table(server->store, *table) < 0)
			return -ENOMEM;
	return workloads_join_new(&server->ingest, &server->join) ?: fit_store_to_settings(server);
}

static void make_service(struct server *server, const struct server_setup *setup)
{
	struct service *service = &server->service;

	*service = (struct service){ &server->now,
		                     &server->settings,
		                     &server->policy,
		                     server->store,
		                     &server->ingest,
		                     &server->transport,
		                     setup->tables,
		                     .started_ms = now_wall_ms(&server->now),
		                     .archive = { setup->history, .save_error = &server->saver.error } };
	leases_hold(&service->leases, &service->polling);
	gethostname(service->host, sizeof(service->host) - 1);
	file_read_text(AT_FDCWD, service->boot_id, sizeof(service->boot_id),
	               "/proc/sys/kernel/random/boot_id");
}

static void restore_history(struct server *server)
{
	struct archive_status *archive = &server->service.archive;

	archive->was_read =
		archive->directory.fd >= 0 && faccessat(archive->directory.fd, ".", R_OK | X_OK, 0) == 0;
	if (archive->was_read)
		archive->files_set_aside = restore_directory(server->store, archive->directory.fd);
	/* A folder that could not be written may come right, and the next save will tell. */
	if (archive->was_read) {
		server->saver.error = archive->directory.error;
		archive->directory.error = 0;
	}
	close_fd(&archive->directory.fd);
	server->store->on_bucket = on_bucket;
	server->store->user = server;
}

static int listen_to_supervisor(struct server *server)
{
	int r = sd_event_add_io(server->event, &server->control, server->control_fd, EPOLLIN, on_control,
	                        server);

	/* Word that a worker is being stopped must arrive before its socket closes. */
	if (r >= 0)
		r = sd_event_source_set_priority(server->control, PRIORITY_WORKERS - 1);
	return r < 0 ? r : sd_event_add_signal(server->event, &server->terminate, SIGTERM, NULL, NULL);
}

int server_new(const struct server_setup *setup, struct server **ret)
{
	AUTO(server_free) struct server *server = calloc(1, sizeof(*server));
	int r;

	if (!server)
		return -ENOMEM;
	server->now = clock_read();
	server->settings = *setup->settings;
	server->saver.fd = -1;
	server->control_fd = setup->control_fd;
	server->health_interval_ms = setup->health_interval_ms;
	/* Processes are taken to be hidden until the worker that reads /proc says otherwise. */
	server->policy =
		(struct policy){ &server->settings, setup->admin_uid, setup->unmapped_uid, true, (gid_t)-1 };

	r = make_store(server, setup->tables);
	if (r < 0)
		return r;
	make_service(server, setup);
	restore_history(server);
	server->now = clock_read();
	r = sd_event_new(&server->event);
	if (r >= 0 && server->control_fd >= 0)
		r = listen_to_supervisor(server);
	if (r >= 0)
		r = transport_start(&server->transport, server->event, &server->now,
		                    methods_handler(&server->service), setup->main_fd, setup->container_fd);
	if (r >= 0)
		r = ingest_start(&server->ingest, server->event,
		                 (struct ingest_hooks){ on_tick_closed, on_worker_answered, server });
	if (r < 0)
		return r;
	*ret = TAKE(server);
	return 0;
}

int server_step(struct server *server, uint64_t timeout_us)
{
	int r = sd_event_prepare(server->event);

	if (r == 0)
		r = sd_event_wait(server->event, timeout_us);
	if (r <= 0)
		return r;
	server->now = clock_read();
	r = sd_event_dispatch(server->event);
	return r < 0 ? r : 1;
}

int server_run(struct server *server)
{
	int r = 0, saved;

	while (r >= 0 && sd_event_get_state(server->event) != SD_EVENT_FINISHED)
		r = server_step(server, UINT64_MAX);
	transport_stop(&server->transport);
	saved = server->saver.fd >= 0 ? saver_save_recent(&server->saver) : 0;
	if (saved < 0)
		log_error("the recent history could not be saved: %s", strerror(-saved));
	return r < 0 ? r : 0;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	transport_stop(&server->transport);
	saver_detach(&server->saver);
	sample_cache_clear(&server->service.cache);
	ingest_destroy(&server->ingest);
	store_free(server->store);
	workloads_join_free(server->join);
	sd_event_source_unref(server->control);
	sd_event_source_unref(server->terminate);
	sd_event_unref(server->event);
	close_fd(&server->control_fd);
	free(server);
}

struct service *server_service(struct server *server)
{
	return &server->service;
}
