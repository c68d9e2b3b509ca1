#include "archive/restore.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "server/state.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

#define FINE_ROWS 600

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

static int apply_settings(struct server *server, const struct general_settings *settings)
{
	struct ring_limits limits = limits_of(settings);
	int r;

	server->settings = *settings;
	policy_fit_lenses(&server->policy, server->store);
	sample_cache_clear(&server->cache);
	FOREACH_LINK(link, server)
		FOREACH_FEED(feed, link)
			if (feed->source && !settings->enabled[feed->source_index])
				feed_disable(link, feed);
	r = ring_set_limits(&server->store->ring, &limits);
	return r < 0 ? r : task_history_set_lengths(&server->task_history, limits.rows);
}

void server_report_health(struct server *server)
{
	int64_t now_ms = clock_monotonic_ms();
	struct health health = { 0 };
	bool due = !server->health_sent_ms || (server->health_interval_ms &&
	                                       now_ms - server->health_sent_ms >= server->health_interval_ms);

	if (!server->ticker.ready)
		return;
	for (int source = 0; registry_source(source); source++)
		health.states[source] = source_state(server, source, now_ms);
	FOREACH_LINK(link, server)
		health.hung_roles |= (uint32_t)(link_silence_ms(link, now_ms) > HUNG_AFTER_MS)
		                     << (link - server->links);
	if ((due || memcmp(&health, &server->health, sizeof(health)) != 0) &&
	    send(server->control_fd, &health, sizeof(health), MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
		server->health = health;
		server->health_sent_ms = now_ms;
	}
}

/* Takes ownership of *fd if it has a use for it. */
static int obey(struct server *server, const struct control *control, int *fd)
{
	struct link *link = control->role < server->link_count ? &server->links[control->role] : NULL;
	int r;

	switch (control->type) {
	case CONTROL_SETTINGS:
		r = apply_settings(server, &control->settings);
		desire_update(server);
		return r;
	case CONTROL_ATTACH_WORKER:
		return link && *fd >= 0 ? link_attach(link, take_fd(fd)) : -EMFILE;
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

static int make_store(struct server *server, const struct general_settings *settings)
{
	struct ring_limits limits = limits_of(settings);

	server->store = store_new(&limits);
	if (!server->store)
		return -ENOMEM;
	for (size_t i = 0; registry_source(i); i++)
		server->families[i] = store_add_source(server->store, registry_source(i));
	for (; registry_role(server->link_count); server->link_count++)
		link_init(&server->links[server->link_count], server, registry_role(server->link_count));
	server->saver.store = server->store;
	server->saver.tasks = &server->task_history;
	return apply_settings(server, settings);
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
	server->saver.fd = server->clients.spare_fd = -1;
	server->control_fd = setup->control_fd;
	server->history = setup->history;
	server->health_interval_ms = setup->health_interval_ms;
	server->started_ms = clock_wall_ms();
	/* Processes are taken to be hidden until the worker that reads /proc says otherwise. */
	server->policy =
		(struct policy){ &server->settings, setup->admin_uid, setup->unmapped_uid, true, (gid_t)-1 };
	gethostname(server->host, sizeof(server->host) - 1);
	file_read_text(AT_FDCWD, server->boot_id, sizeof(server->boot_id), "/proc/sys/kernel/random/boot_id");

	r = make_store(server, setup->settings);
	if (r >= 0 && server->history.fd >= 0)
		server->files_set_aside =
			restore_directory(server->store, &server->task_history, server->history.fd);
	close_fd(&server->history.fd);
	if (r >= 0)
		r = sd_event_new(&server->event);
	if (r >= 0 && server->control_fd >= 0)
		r = listen_to_supervisor(server);
	if (r >= 0)
		r = clients_start(server, setup->main_fd, setup->container_fd);
	if (r >= 0)
		r = ticker_start(server);
	if (r < 0)
		return r;
	*ret = TAKE(server);
	return 0;
}

int server_run(struct server *server)
{
	int r = sd_event_loop(server->event), saved;

	clients_stop(server);
	saved = server->saver.fd >= 0 ? saver_save_recent(&server->saver) : 0;
	if (saved < 0)
		log_error("the recent history could not be saved: %s", strerror(-saved));
	return r;
}

void server_free(struct server *server)
{
	if (!server)
		return;
	clients_stop(server);
	FOREACH_LINK(link, server)
		link_destroy(link);
	saver_detach(&server->saver);
	sample_cache_clear(&server->cache);
	roster_destroy(&server->tasks);
	task_history_destroy(&server->task_history);
	store_free(server->store);
	free(server->fetch.events);
	sd_event_source_unref(server->ticker.timer);
	sd_event_source_unref(server->control);
	sd_event_source_unref(server->terminate);
	sd_event_unref(server->event);
	close_fd(&server->control_fd);
	free(server);
}
