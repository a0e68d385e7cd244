#include "server/instance.h"

#include "server/controller/writer.h"
#include "shared/os/clock.h"

enum {
    POLL_MS = 200,
    PAUSE_FACTOR = 4,
    WRITE_GAP_MS = 10,
};

struct kind_state {
    struct sw_write_state writes;

    /* The inputs of the last pass. Another pass is needed only once one of them changes. */
    uint64_t analysis_version;
    const struct sw_cow_map *objects;
};

static void forget_inputs(struct kind_state *state)
{
    state->analysis_version = 0;
    sw_unref(SW_TAKE(state->objects));
}

/* Returns the time spent comparing. */
static int64_t publish_kind(struct kind_state *state, struct sw_writer *writer,
                            struct sw_instance *instance)
{
    int64_t started_ms = sw_monotonic_ms();
    if (!sw_lease_is_held(writer->lease)) {
        forget_inputs(state);
        return 0;
    }
    if (!sw_cache_knows(instance->cache, state->writes.kind)) {
        /* The CRD is gone. Writes that failed because of that are due as soon as it is back. */
        sw_write_state_reset(&state->writes);
        return 0;
    }
    if (sw_writes_are_paused(&state->writes))
        return 0;
    if (sw_pruned_fields_expire(&state->writes))
        forget_inputs(state);

    uint64_t version = sw_shared_ref_version(&instance->analysis);
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_shared_ref_get(&instance->analysis);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(instance->cache);
    SW_AUTO_UNREF const struct sw_cow_map *objects =
        sw_ref(state->writes.kind == SW_KIND_POD ? cluster->gpu_pods
                                                 : cluster->objects[state->writes.kind]);
    if (!analysis || (version == state->analysis_version && objects == state->objects))
        return 0;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_changes changes =
        sw_changes_find(analysis, cluster, state->writes.kind, &state->writes.pruned,
                        sw_changes_wanted(&state->writes), &scratch);
    int64_t spent_ms = sw_monotonic_ms() - started_ms;

    /* Writing takes seconds, in which these large objects may be replaced. */
    sw_unref(SW_TAKE(analysis));
    sw_unref(SW_TAKE(cluster));
    forget_inputs(state);
    if (sw_write_changes(&state->writes, writer, &changes)) {
        state->analysis_version = version;
        state->objects = SW_TAKE(objects);
    }
    return spent_ms;
}

void sw_publisher_run(const struct sw_task *task, void *context)
{
    struct sw_instance *instance = context;
    struct sw_writer writer = {instance->kube, &instance->lease, task, "advice",
                               .gap_ms = WRITE_GAP_MS};
    struct kind_state states[] = {
        {.writes = {SW_KIND_NODE_TWIN,
                    .permissions =
                        "create and delete on nodetwins, and patch on nodetwins/status"}},
        {.writes = {SW_KIND_NODE, .permissions = "patch on nodes"}},
        {.writes =
             {SW_KIND_WORKLOAD_PROFILE,
              .permissions =
                  "create and delete on workloadprofiles, and patch on workloadprofiles/status"}},
        {.writes = {SW_KIND_POD, .permissions = "patch on pods, and create on events"}},
    };
    int64_t spent_ms;

    for (size_t i = 0; i < SW_COUNT(states); i++)
        sw_write_metrics_start(states[i].writes.kind);
    do {
        spent_ms = 0;
        for (size_t i = 0; i < SW_COUNT(states); i++)
            spent_ms += publish_kind(&states[i], &writer, instance);
    } while (sw_task_wait(task, POLL_MS + PAUSE_FACTOR * spent_ms));

    for (size_t i = 0; i < SW_COUNT(states); i++) {
        forget_inputs(&states[i]);
        sw_write_state_reset(&states[i].writes);
    }
    sw_response_done(&writer.response);
}
