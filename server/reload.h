/* reload.h: the thread that reloads the config file when it changes. */
#pragma once

#include "shared/base/buf.h"
#include "shared/cache/cache.h"
#include "shared/os/task.h"

/* All that this points to must outlive the task. */
struct sw_reloader {
    const char *path;
    const struct sw_buf *loaded; /* the text that the cache's settings came from */
    struct sw_cache *cache;
};

/* A task whose context is a `struct sw_reloader`. A bad file leaves the settings as they are. */
sw_task_fn sw_reloader_run;
