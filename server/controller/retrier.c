/* retrier.c: after the filter has refused every node for a pod, the scheduler tries it again only
 * when something changes in the cluster, or after five minutes. A raised cap is no such change, so
 * we annotate the pod.
 *
 * Each instance does this for the pods that it refused itself. If the leader did, the scheduler's
 * next try could reach an instance that still had the old config. */
#include "server/instance.h"

#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/policy/verdict.h"

#define ANNOTATION SW_PREFIX "retry-at"

enum {
    POLL_MS = 2000,
    PAUSE_FACTOR = 19,
    WRITING_MS = 2000,   /* for all the writes of one pass */
    UNSEEN_SECONDS = 60, /* a pod that the cache still lacks by then has been deleted */
};

struct retrier {
    const struct sw_instance *instance;

    /* The entries whose pods could run at the last pass. The scheduler usually needs no help, so a
     * pod is annotated only if it is still waiting a pass later. */
    struct sw_cow_map *due;
};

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

static bool annotate(struct sw_kube *kube, const struct sw_refused_pod *refused,
                     int64_t deadline_ms)
{
    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();
    struct json_object *metadata = sw_json_set_object(patch, "metadata");
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};
    struct sw_error err = {0};

    int64_t left_ms = deadline_ms - sw_monotonic_ms();
    if (left_ms <= 0)
        return false;
    sw_json_set_text(metadata, "uid", refused->uid);
    sw_json_set_text(sw_json_set_object(metadata, "annotations"), ANNOTATION,
                     sw_time_format(sw_now()).text);
    sw_kube_add_object(kube, &path, SW_KIND_POD, refused->key);

    const struct sw_call call = {"PATCH", path.data, "application/merge-patch+json",
                                 sw_json_dump(patch), .timeout_ms = left_ms};
    if (!sw_kube_call(kube, &call, &response, &err) && response.status != SW_HTTP_NOT_FOUND)
        sw_log_limited(SW_LOG_WARNING, "retry", "cannot make the scheduler try pod %s again: %s",
                       refused->key, err.message);
    return response.status != 0;
}

/* An instance that is stopping annotates every pod, since no other instance knows of them. Returns
 * the time spent judging. */
static int64_t retry_pods(struct retrier *retrier, bool is_stopping)
{
    struct sw_cache *cache = retrier->instance->cache;
    SW_AUTO_UNREF const struct sw_cow_map *all = sw_filter_history_refused(cache->filter_history);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_cow_map *was_due = SW_TAKE(retrier->due);
    int64_t started_ms = sw_monotonic_ms();
    const struct sw_refused_pod *refused;

    SW_COW_EACH (refused, all) {
        const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, refused->key);
        bool is_seen = pod && pod->gpu && sw_streq(pod->meta.uid, refused->uid);

        if (is_seen ? !sw_pod_is_pending(pod) : sw_now() - refused->at > UNSEEN_SECONDS)
            sw_filter_history_forget_refused(cache->filter_history, refused);
        else if (is_seen &&
                 (is_stopping || would_pass(cache->filter_history, cluster, pod, refused)))
            sw_cow_map_add(&retrier->due, refused->key, refused);
    }

    int64_t judged_ms = sw_monotonic_ms();
    SW_COW_EACH (refused, retrier->due)
        if ((is_stopping || sw_cow_map_get(was_due, refused->key) == refused) &&
            annotate(retrier->instance->kube, refused, judged_ms + WRITING_MS))
            sw_filter_history_forget_refused(cache->filter_history, refused);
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
