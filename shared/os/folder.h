/* folder.h: finds the files in a folder, within limits. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/error.h"

struct sw_found_file {
    const char *path;
    size_t size;         /* 0 if it is not known, as for a pipe */
    const char *problem; /* a sentence that says why it cannot be read; may be NULL */
};
typedef SW_LIST(struct sw_found_file) sw_found_files;

struct sw_folder_search {
    bool (*wants)(const char *name);
    size_t max_files;   /* in the whole list */
    size_t max_entries; /* files and folders of any name */
    int max_depth;
};

/* Adds `path` itself unless it is a folder, and otherwise the wanted files under it, in order of
 * name. It skips whatever is hidden, and reads each folder once, however many links lead to it. A
 * folder that cannot be read is added with its problem. So is a pipe, device or socket in a folder,
 * since opening it could wait for ever. Fails past a limit. */
SW_MUST_USE bool sw_folder_find(const char *path, const struct sw_folder_search *search,
                                sw_found_files *files, struct sw_arena *arena,
                                struct sw_error *err);
