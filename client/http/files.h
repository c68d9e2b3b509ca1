/* The dashboard's own files, and the chart library from the system. */
#pragma once

#include "http/server.h"

/* Opens the folder with the page. Returns its descriptor, or -1 after a message that says what is missing. */
int http_files_open(void);

/* Sends a file that is directly in that folder. */
enum MHD_Result http_files_send(int www_fd, struct MHD_Connection *connection, const char *name);
