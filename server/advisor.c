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
    LONGEST_PLAN_PAUSE_MS = 300000,
};

struct advisor {
    struct sw_instance *instance;
    int64_t next_plan_ms;
};

/* With wall-clock time, a busy machine would lengthen the pauses too. */
static int64_t thread_cpu_ms(void)
{
    struct timespec spent;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    return spent.tv_sec * 1000 + spent.tv_nsec / 1000000;
}

/* Only a large cluster, which takes long, leaves much memory to give back. */
static void trim_heap(int64_t started_ms)
{
    if (thread_cpu_ms() - started_ms > POLL_MS)
        malloc_trim(0);
}

/* Maps are copied on write, so one that has not changed keeps its address. */
static bool is_current(const struct sw_analysis *analysis, const struct sw_cluster_state *cluster,
                       const struct sw_history *history)
{
    const struct sw_cluster_state *used = analysis->cluster;

    return analysis->history == history && sw_now() - analysis->now < MAX_AGE_SECONDS &&
           used->settings == cluster->settings && used->gpu_pods == cluster->gpu_pods &&
           used->objects[SW_KIND_NODE] == cluster->objects[SW_KIND_NODE] &&
           used->objects[SW_KIND_NAMESPACE] == cluster->objects[SW_KIND_NAMESPACE] &&
           used->objects[SW_KIND_VOLUME] == cluster->objects[SW_KIND_VOLUME] &&
           used->objects[SW_KIND_VOLUME_CLAIM] == cluster->objects[SW_KIND_VOLUME_CLAIM];
}

static bool has_pending_lists(const struct sw_cluster_state *cluster)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (cluster->access[kind] == SW_ACCESS_PENDING)
            return true;
    return false;
}

static enum sw_history_state history_state(const struct sw_instance *instance,
                                           const struct sw_analysis *analysis)
{
    const struct sw_history *history = analysis->history;
    bool has_gap = history->gap.first_step > 0 && history->gap.tried_at == 0;

    if (analysis->now < history->awaited_until)
        return SW_HISTORY_AWAITED;
    if (instance->prometheus_url && (history->read_at == 0 || has_gap || history->is_partial))
        return SW_HISTORY_INCOMPLETE;
    return SW_HISTORY_SETTLED;
}

/* Returns a new analysis, or NULL if none is due. */
static struct sw_analysis *analyze(struct sw_instance *instance)
{
    if (!sw_cache_is_synced(instance->cache))
        return NULL;

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(instance->cache);
    SW_AUTO_UNREF const struct sw_history *history = sw_shared_ref_get(&instance->history);
    SW_AUTO_UNREF const struct sw_analysis *last = sw_shared_ref_get(&instance->analysis);
    /* A restart must not change the advice only because some kind has not been listed yet. */
    if (!history || has_pending_lists(cluster) || (last && is_current(last, cluster, history)))
        return NULL;

    struct sw_analysis *analysis = sw_analyze(cluster, history, sw_now());
    if (analysis->cluster != cluster) /* Admission must judge the same hardware. */
        sw_cache_observe(instance->cache, cluster, analysis->cluster);
    sw_analysis_set_consolidation(analysis, last ? last->consolidation : NULL);
    return analysis;
}

/* A plan that takes seconds serves several analyses, so that it too runs for a twentieth of the
 * time. */
static void plan(struct advisor *advisor, const struct sw_analysis *analysis)
{
    struct sw_instance *instance = advisor->instance;
    int64_t started_ms = thread_cpu_ms();
    const struct sw_consolidation_inputs inputs = {analysis->consolidation,
                                                   sw_lease_is_held(&instance->lease),
                                                   history_state(instance, analysis)};
    SW_AUTO_UNREF const struct sw_consolidation *consolidation =
        sw_consolidation_new(&analysis->advice, &inputs);
    SW_AUTO_UNREF struct sw_analysis *planned = sw_analysis_copy(analysis);

    sw_analysis_set_consolidation(planned, consolidation);
    sw_shared_ref_set(&instance->analysis, planned);
    trim_heap(started_ms);
    advisor->next_plan_ms =
        sw_monotonic_ms() +
        SW_MIN(PAUSE_FACTOR * (thread_cpu_ms() - started_ms), LONGEST_PLAN_PAUSE_MS);
}

/* A new analysis is published with the last plan before the next is made. The old analysis and its
 * cluster state and history are then gone when the planner needs memory. */
static void update(struct advisor *advisor)
{
    int64_t started_ms = thread_cpu_ms();
    SW_AUTO_UNREF const struct sw_analysis *analysis = analyze(advisor->instance);

    if (analysis && analysis->consolidation)
        sw_shared_ref_set(&advisor->instance->analysis, analysis);
    trim_heap(started_ms);
    if (analysis && sw_monotonic_ms() >= advisor->next_plan_ms)
        plan(advisor, analysis);
}

void sw_advisor_run(const struct sw_task *task, void *context)
{
    struct advisor advisor = {.instance = context};
    int64_t spent_ms;

    sw_task_yield_to_requests();
    do {
        int64_t started_ms = thread_cpu_ms();

        update(&advisor);
        spent_ms = thread_cpu_ms() - started_ms;
    } while (sw_task_wait(task, POLL_MS + SW_MIN(PAUSE_FACTOR * spent_ms, LONGEST_PAUSE_MS)));
}
