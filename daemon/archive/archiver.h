/* The process that writes history files, so that a slow or full disk never holds the server up. */
#pragma once

/* Compresses and stores the chunks that arrive on `link_fd`, until its end. */
int archiver_run(int link_fd, int directory_fd);
