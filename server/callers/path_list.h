/* path_list.h: the paths that one webhook configuration names, and those that it named a moment
 * ago. No I/O, no clock and no lock. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/text.h"

/* An API server goes on calling a path until it has read the configuration that replaces it. */
#define SW_PATH_GRACE_MS INT64_C(15000)

struct sw_listed_path {
    const char *text;
    int64_t expires_ms; /* INT64_MAX while the configuration names it */
};

/* A zeroed one is empty. */
struct sw_path_list {
    struct sw_arena arena;
    SW_LIST(struct sw_listed_path) paths;
    int64_t changed_ms; /* when the configuration was last seen to gain a path */
};

/* Leaves it empty. */
void sw_path_list_done(struct sw_path_list *list);

/* Records that the configuration now names just these paths, which are copied. */
void sw_path_list_update(struct sw_path_list *list, const sw_texts *named, int64_t now_ms);

/* The time that this takes does not tell how much of a path is right. */
bool sw_path_list_has(const struct sw_path_list *list, const char *path, int64_t now_ms);
