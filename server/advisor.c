#include "server/instance.h"

#include <malloc.h>
#include <time.h>

#include "shared/engine/engine.h"
#include "shared/os/clock.h"

enum {
    POLL_MS = 100,
    PAUSE_FACTOR = 19,        /* the engine runs for a twentieth of the time, */
    LONGEST_PAUSE_MS = 20000, /* unless that would leave the analysis older than this */
    MAX_AGE_SECONDS = 30,     /* time is an input too: for example, telemetry goes stale */
};

/* Maps are copied on write, so one that has not changed keeps its address. */
static bool is_current(const struct sw_analysis *analysis, const struct sw_cluster_state *cluster,
                       const struct sw_history *history)
{
    const struct sw_cluster_state *used = analysis->cluster;

    return analysis->history == history && sw_now() - analysis->now < MAX_AGE_SECONDS &&
           used->settings == cluster->settings && used->gpu_pods == cluster->gpu_pods &&
           used->objects[SW_KIND_NODE] == cluster->objects[SW_KIND_NODE] &&
           used->objects[SW_KIND_NAMESPACE] == cluster->objects[SW_KIND_NAMESPACE];
}

static void update(struct sw_instance *instance)
{
    if (!sw_cache_is_synced(instance->cache))
        return;

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(instance->cache);
    SW_AUTO_UNREF const struct sw_history *history = sw_shared_ref_get(&instance->history);
    SW_AUTO_UNREF const struct sw_analysis *last = sw_shared_ref_get(&instance->analysis);
    if (!history || (last && is_current(last, cluster, history)))
        return;

    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, sw_now());
    if (analysis->cluster != cluster) /* Admission must judge the same hardware. */
        sw_cache_observe(instance->cache, analysis->cluster);
    sw_shared_ref_set(&instance->analysis, analysis);
}

/* With wall-clock time, a busy machine would lengthen the pauses too. */
static int64_t thread_cpu_ms(void)
{
    struct timespec spent;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return spent.tv_sec * 1000 + spent.tv_nsec / 1000000;
}

void sw_advisor_run(const struct sw_task *task, void *context)
{
    int64_t spent_ms;

    sw_task_yield_to_requests();
    do {
        int64_t started_ms = thread_cpu_ms();

        update(context);
        spent_ms = thread_cpu_ms() - started_ms;
        if (spent_ms > POLL_MS) /* Only a large cluster leaves much memory to give back. */
            malloc_trim(0);
    } while (sw_task_wait(task, POLL_MS + SW_MIN(PAUSE_FACTOR * spent_ms, LONGEST_PAUSE_MS)));
}
