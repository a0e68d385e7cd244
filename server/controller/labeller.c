/* labeller.c: keeps the steering labels current. It has a thread of its own, since pods wait for
 * these writes, and advice can take minutes to publish. */
#include "server/instance.h"

#include "server/controller/label_changes.h"
#include "server/controller/writer.h"
#include "shared/os/clock.h"

enum {
    POLL_MS = 50,
    PAUSE_FACTOR = 9,
    MAX_AGE_SECONDS = 2, /* time is an input too: grace periods and exemptions end */
};

struct labeller {
    struct sw_writer writer;
    struct sw_write_state writes;

    /* The inputs of the last complete pass. Maps that have not changed keep their address. */
    const struct sw_settings *settings;
    const struct sw_cow_map *nodes, *pods;
    int64_t now;
};

static void forget_inputs(struct labeller *labeller)
{
    sw_unref(SW_TAKE(labeller->settings));
    sw_unref(SW_TAKE(labeller->nodes));
    sw_unref(SW_TAKE(labeller->pods));
}

static bool is_current(const struct labeller *labeller, const struct sw_cluster_state *cluster,
                       int64_t now)
{
    return labeller->settings == cluster->settings && now - labeller->now < MAX_AGE_SECONDS &&
           labeller->nodes == cluster->objects[SW_KIND_NODE] && labeller->pods == cluster->gpu_pods;
}

/* Returns the time spent comparing. */
static int64_t label_nodes(struct labeller *labeller, struct sw_cache *cache)
{
    if (!sw_lease_is_held(labeller->writer.lease) || !sw_cache_is_synced(cache) ||
        sw_writes_are_paused(&labeller->writes)) {
        forget_inputs(labeller);
        return 0;
    }

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    int64_t started_ms = sw_monotonic_ms(), now = sw_now();
    if (is_current(labeller, cluster, now))
        return 0;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_changes changes =
        sw_label_changes_find(cluster, now, sw_changes_wanted(&labeller->writes), &scratch);
    int64_t spent_ms = sw_monotonic_ms() - started_ms;

    forget_inputs(labeller);
    if (sw_write_changes(&labeller->writes, &labeller->writer, &changes)) {
        labeller->settings = sw_ref(cluster->settings);
        labeller->nodes = sw_ref(cluster->objects[SW_KIND_NODE]);
        labeller->pods = sw_ref(cluster->gpu_pods);
        labeller->now = now;
    }
    return spent_ms;
}

void sw_labeller_run(const struct sw_task *task, void *context)
{
    struct sw_instance *instance = context;
    struct labeller labeller = {
        .writer = {instance->kube, &instance->lease, task, .subject = "node labels"},
        .writes = {SW_KIND_NODE, .permissions = "patch on nodes"},
    };
    int64_t spent_ms;

    do
        spent_ms = label_nodes(&labeller, instance->cache);
    while (sw_task_wait(task, POLL_MS + PAUSE_FACTOR * spent_ms));

    forget_inputs(&labeller);
    sw_write_state_reset(&labeller.writes);
    sw_response_done(&labeller.writer.response);
}
