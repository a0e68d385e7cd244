/* task.h: a background thread that can be told to stop, and that notices at once. */
#pragma once

#include "shared/base/macros.h"

struct sw_task;
typedef void sw_task_fn(const struct sw_task *task, void *context);

/* `name`, at most 15 bytes, shows in top and gdb. Aborts if no thread can be made. */
struct sw_task *sw_task_start(const char *name, sw_task_fn *run, void *context);

/* Asks the thread to stop, waits for it and frees the task. Accepts NULL. */
void sw_task_stop(struct sw_task *task);

/* Waits `ms`, which may be 0. Returns false as soon as the task, if any, should stop. */
bool sw_task_wait(const struct sw_task *task, int64_t ms);

/* Returns a descriptor that is readable once the task should stop. */
int sw_task_fd(const struct sw_task *task);

/* Lowers the calling thread's priority, for work that no request waits for. */
void sw_task_yield_to_requests(void);
