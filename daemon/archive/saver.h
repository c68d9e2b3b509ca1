/* The server's side of the archive: turns the store's rows into chunks, and queues them for the archiver. */
#pragma once

#include "store/store.h"

#include <systemd/sd-event.h>

/* A zeroed saver with `fd` = -1 has no archiver, and saves nothing. */
struct saver {
	struct store *store;
	int fd;
	sd_event_source *io;
	char *queue;
	size_t queued, sent, capacity;
	unsigned unanswered, minutes_waited;
	int error;            /* the errno of the last save */
	uint32_t file_number; /* series remember the last file that names them */
	int64_t saved_minute; /* the last that was sent to the open minutes file; 0 if a new one is needed */
	int64_t due_minute;   /* the first that is not known to be on disk; 0 before the first */
};

/* Takes ownership of the socket to a new archiver. */
int saver_attach(struct saver *saver, sd_event *event, int fd);
void saver_detach(struct saver *saver);

/* Queues a minute that was just recorded, after any that could not be saved before. It never waits. */
void saver_save_minute(struct saver *saver, int64_t bucket);

/* Saves the finer levels, and waits until they are on disk. Returns 0 or a negative errno. */
int saver_save_recent(struct saver *saver);
