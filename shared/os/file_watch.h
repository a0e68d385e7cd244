/* file_watch.h: notices when a file has changed.
 *
 * It compares contents, since a ConfigMap or Secret is swapped through links that fool both inotify
 * and the file's time. A change counts only once two reads in a row agree, because a
 * half-written file can look valid. */
#pragma once

#include "shared/base/buf.h"

#define SW_FILE_WATCH_MS 500 /* a good time between polls */

/* What one read gave. */
struct sw_file_version {
    struct sw_buf text;
    struct sw_error err;
};

struct sw_file_watch {
    const char *path;
    size_t limit;
    bool can_change; /* a pipe, as from a shell's <(...), can be read only once */
    struct sw_file_version settled, previous;
};

/* Reads the file into `settled` for the first time. `path` is kept. */
SW_MUST_USE bool sw_file_watch_open(struct sw_file_watch *file, const char *path, size_t limit,
                                    struct sw_error *err);
void sw_file_watch_done(struct sw_file_watch *file);

/* Reads the file. Returns true if `settled` has changed. A zeroed watch never changes. */
bool sw_file_watch_poll(struct sw_file_watch *file);
