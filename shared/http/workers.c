#include "shared/http/workers.h"

#include <pthread.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/os/task.h"

/* Each waiting job holds a connection, and most of those must stay free for requests that need no
 * worker. */
enum {
    MAX_WAITING = 256
};

struct sw_workers {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, sw_job) queue;
    size_t waiting;
    bool finishing;
    size_t count;
    struct sw_task *tasks[];
};

/* Waits for a job. Returns NULL when the thread should end. */
static struct sw_job *next_job(struct sw_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    while (STAILQ_EMPTY(&workers->queue) && !workers->finishing)
        pthread_cond_wait(&workers->changed, &workers->lock);

    struct sw_job *job = STAILQ_FIRST(&workers->queue);
    if (job) {
        STAILQ_REMOVE_HEAD(&workers->queue, link);
        workers->waiting--;
    }
    pthread_mutex_unlock(&workers->lock);
    return job;
}

static void work(const struct sw_task *task, void *context)
{
    (void)task;
    for (struct sw_job *job = next_job(context); job; job = next_job(context))
        job->run(job);
}

struct sw_workers *sw_workers_start(size_t count)
{
    struct sw_workers *workers = sw_calloc(1, sizeof *workers + count * sizeof(struct sw_task *));

    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->changed, NULL);
    STAILQ_INIT(&workers->queue);
    workers->count = count;
    for (size_t i = 0; i < count; i++)
        workers->tasks[i] = sw_task_start("worker", work, workers);
    return workers;
}

bool sw_workers_submit(struct sw_workers *workers, struct sw_job *job)
{
    pthread_mutex_lock(&workers->lock);
    bool taken = !workers->finishing && workers->waiting < MAX_WAITING;
    if (taken) {
        workers->waiting++;
        STAILQ_INSERT_TAIL(&workers->queue, job, link);
        pthread_cond_signal(&workers->changed);
    }
    pthread_mutex_unlock(&workers->lock);
    return taken;
}

void sw_workers_finish(struct sw_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->finishing = true;
    pthread_cond_broadcast(&workers->changed);
    pthread_mutex_unlock(&workers->lock);
    for (size_t i = 0; i < workers->count; i++)
        sw_task_stop(workers->tasks[i]);
}

void sw_workers_free(struct sw_workers *workers)
{
    pthread_cond_destroy(&workers->changed);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}
