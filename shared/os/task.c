#include "shared/os/task.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/os/log.h"

struct sw_task {
    pthread_t thread;
    int stop_fd;
    sw_task_fn *run;
    void *context;
};

static void *task_main(void *argument)
{
    const struct sw_task *task = argument;

    task->run(task, task->context);
    return NULL;
}

struct sw_task *sw_task_start(const char *name, sw_task_fn *run, void *context)
{
    struct sw_task *task = sw_calloc(1, sizeof *task);

    *task = (struct sw_task){.stop_fd = eventfd(0, EFD_CLOEXEC), .run = run, .context = context};
    int error = task->stop_fd < 0 ? errno : pthread_create(&task->thread, NULL, task_main, task);
    if (error != 0) {
        sw_log(SW_LOG_ERROR, "cannot start the %s thread: %s", name, strerror(error));
        sw_log_stop_queue();
        abort();
    }
    pthread_setname_np(task->thread, name);
    return task;
}

void sw_task_stop(struct sw_task *task)
{
    if (!task)
        return;
    eventfd_write(task->stop_fd, 1);
    pthread_join(task->thread, NULL);
    close(task->stop_fd);
    free(task);
}

bool sw_task_wait(const struct sw_task *task, int64_t ms)
{
    struct pollfd stop = {.fd = task ? task->stop_fd : -1, .events = POLLIN};

    return TEMP_FAILURE_RETRY(poll(&stop, 1, (int)SW_MAX(ms, 0))) == 0;
}

int sw_task_fd(const struct sw_task *task)
{
    return task->stop_fd;
}

/* On Linux each thread has a niceness of its own. */
void sw_task_yield_to_requests(void)
{
    id_t thread = (id_t)gettid();

    setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + 10);
}
