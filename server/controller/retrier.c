/* retrier.c: helps the scheduler with a pod that we refused, and that could run now.
 *
 * After the filter has refused every node for a pod, the scheduler tries it again only when
 * something changes in the cluster, or after five minutes. A raised cap is no such change, so we
 * annotate the pod.
 *
 * After a refused binding the scheduler tries again soon, but it may choose the same node every
 * time. So we nominate a node that the rules allow. The scheduler tries that one first, with all of
 * its own filters, and drops the nomination if a binding fails.
 *
 * Each instance does this for the pods that it refused itself. If the leader did, the scheduler's
 * next try could reach an instance that still had the old config. */
#include "server/instance.h"

#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/policy/free_node.h"
#include "shared/policy/verdict.h"

#define ANNOTATION SW_PREFIX "retry-at"

enum {
    POLL_MS = 2000,
    PAUSE_FACTOR = 19,
    WRITING_MS = 2000,   /* for all the writes of one pass */
    UNSEEN_SECONDS = 60, /* a pod that the cache still lacks by then has been deleted */
    MAX_SEARCHES = 16,   /* for a free node, in one pass */
};

struct retrier {
    const struct sw_instance *instance;

    /* The entries whose pods needed help at the last pass. The scheduler usually manages by itself,
     * so a pod is helped only if it is still waiting a pass later. */
    struct sw_cow_map *due;
};

/* A write to a pod. */
struct help {
    const struct sw_refused_pod *refused;
    const char *subresource, *patch;
};
typedef SW_LIST(struct help) help_list;

static bool would_pass(struct sw_filter_history *history, const struct sw_cluster_state *cluster,
                       const struct sw_pod *pod, const struct sw_refused_pod *refused)
{
    struct sw_policy_input input = sw_policy_input_of(cluster, pod, SW_STAGE_PLACEMENT, sw_now());

    sw_filter_history_count_passed(history, &input);
    SW_EACH (name, refused->nodes) {
        const struct sw_node_info *node = sw_cluster_node(cluster, *name);

        if (!sw_verdict_filter(&input, node ? node : &sw_node_unseen).rule)
            return true;
    }
    return false;
}

/* An instance that is stopping annotates every pod, since no other instance knows of them. */
static bool needs_help(struct sw_filter_history *history, const struct sw_cluster_state *cluster,
                       const struct sw_pod *pod, const struct sw_refused_pod *refused,
                       bool is_stopping)
{
    if (refused->by == SW_REFUSED_BY_FILTER)
        return is_stopping || would_pass(history, cluster, pod, refused);
    return !is_stopping && !would_pass(history, cluster, pod, refused);
}

static const char *annotation_patch(const struct sw_refused_pod *refused, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();
    struct json_object *metadata = sw_json_set_object(patch, "metadata");

    sw_json_set_text(metadata, "uid", refused->uid);
    sw_json_set_text(sw_json_set_object(metadata, "annotations"), ANNOTATION,
                     sw_time_format(sw_now()).text);
    return sw_arena_text(arena, sw_json_dump(patch));
}

/* The version makes the API server refuse the patch if the scheduler has acted meanwhile. */
static const char *nomination_patch(const struct sw_pod *pod, const struct sw_node_info *node,
                                    struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();

    sw_json_set_text(sw_json_set_object(patch, "metadata"), "resourceVersion", pod->meta.version);
    sw_json_set_text(sw_json_set_object(patch, "status"), "nominatedNodeName", node->meta.name);
    return sw_arena_text(arena, sw_json_dump(patch));
}

/* The scheduler keeps room for a nominated pod, so two of them could keep each other off a node's
 * last GPU. A node therefore gets one at a time. A pod that gets no node now will be refused again.
 */
static void add_nominations(struct sw_filter_history *history,
                            const struct sw_cluster_state *cluster, const sw_objects *unbound,
                            help_list *helps, struct sw_arena *arena)
{
    struct sw_map nominated = sw_nominated_nodes(cluster, arena);
    uint64_t seed = (uint64_t)sw_monotonic_ms();

    for (size_t i = 0; i < unbound->count && i < MAX_SEARCHES; i++) {
        const struct sw_refused_pod *refused = unbound->items[(seed + i) % unbound->count];
        const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, refused->key);
        const struct sw_policy_input input =
            sw_policy_input_of(cluster, pod, SW_STAGE_PLACEMENT, sw_now());
        const struct sw_node_info *node = sw_free_node_for(&input, &nominated, seed);

        if (!node) {
            sw_filter_history_forget_refused(history, refused);
            continue;
        }
        sw_map_set(&nominated, arena, node->meta.name, pod);
        *SW_PUSH(arena, *helps) =
            (struct help){refused, "/status", nomination_patch(pod, node, arena)};
    }
}

/* Returns whether the API server answered. */
static bool send_help(struct sw_kube *kube, const struct help *help, int64_t deadline_ms)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};
    struct sw_error err = {0};

    int64_t left_ms = deadline_ms - sw_monotonic_ms();
    if (left_ms <= 0)
        return false;
    sw_kube_add_object(kube, &path, SW_KIND_POD, help->refused->key);
    sw_buf_add(&path, help->subresource);

    const struct sw_call call = {"PATCH", path.data, "application/merge-patch+json", help->patch,
                                 .timeout_ms = left_ms};
    if (sw_kube_call(kube, &call, &response, &err) || response.status == SW_HTTP_NOT_FOUND ||
        response.status == SW_HTTP_CONFLICT)
        return true;
    if (sw_kube_refusal(&call, &response) == SW_REFUSAL_NO_PERMISSION)
        sw_log_limited(SW_LOG_ERROR, "retry",
                       "cannot help pod %s to a node: %s; grant patch on pods%s",
                       help->refused->key, err.message, help->subresource);
    else
        sw_log_limited(SW_LOG_WARNING, "retry", "cannot help pod %s to a node: %s",
                       help->refused->key, err.message);
    return response.status != 0;
}

/* Returns the time spent judging. */
static int64_t retry_pods(struct retrier *retrier, bool is_stopping)
{
    struct sw_cache *cache = retrier->instance->cache;
    struct sw_filter_history *history = cache->filter_history;
    SW_AUTO_UNREF const struct sw_cow_map *all = sw_filter_history_refused(history);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_cow_map *was_due = SW_TAKE(retrier->due);
    SW_AUTO_ARENA struct sw_arena arena = {0};
    int64_t started_ms = sw_monotonic_ms();
    const struct sw_refused_pod *refused;
    sw_objects unbound = {0};
    help_list helps = {0};

    SW_COW_EACH (refused, all) {
        const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, refused->key);
        bool is_seen = pod && pod->gpu && sw_streq(pod->meta.uid, refused->uid);

        if (is_seen ? !sw_pod_is_pending(pod) : sw_now() - refused->at > UNSEEN_SECONDS)
            sw_filter_history_forget_refused(history, refused);
        else if (is_seen && needs_help(history, cluster, pod, refused, is_stopping))
            sw_cow_map_add(&retrier->due, refused->key, refused);
    }
    SW_COW_EACH (refused, retrier->due) {
        if (!is_stopping && sw_cow_map_get(was_due, refused->key) != refused)
            continue;
        if (refused->by == SW_REFUSED_BY_FILTER)
            *SW_PUSH(&arena, helps) = (struct help){refused, "", annotation_patch(refused, &arena)};
        else
            *SW_PUSH(&arena, unbound) = refused;
    }
    if (unbound.count > 0)
        add_nominations(history, cluster, &unbound, &helps, &arena);

    int64_t judged_ms = sw_monotonic_ms();
    SW_EACH (help, helps)
        if (send_help(retrier->instance->kube, help, judged_ms + WRITING_MS))
            sw_filter_history_forget_refused(history, help->refused);
    return judged_ms - started_ms;
}

void sw_retrier_run(const struct sw_task *task, void *context)
{
    struct retrier retrier = {.instance = context};
    int64_t spent_ms = 0;

    while (sw_task_wait(task, POLL_MS + PAUSE_FACTOR * spent_ms))
        spent_ms = retry_pods(&retrier, false);
    retry_pods(&retrier, true);
    sw_unref(retrier.due);
}
