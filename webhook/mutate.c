#include "webhook/webhook.h"

#include "shared/http/metrics.h"
#include "shared/policy/claims.h"
#include "shared/policy/steering.h"

static const struct sw_metric steered_total = {
    "sliceward_steered_pods_total",
    SW_COUNTER,
    "Pods given node affinity that excludes shared nodes.",
    NULL,
};

/* The keys that lead from a pod's spec to the terms of its required node affinity. */
static const char *const path_to_terms[] = {
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
};

/* Returns a NodeSelectorTerm that holds the exclusions. */
static struct json_object *encode_term(const sw_selector_term *exclusions)
{
    struct json_object *term = sw_json_new_object();

    SW_EACH (exclusion, *exclusions) {
        const char *key = exclusion->on_name ? "matchFields" : "matchExpressions";
        struct json_object *list = json_object_object_get(term, key);
        struct json_object *item =
            sw_json_append(list ? list : sw_json_set_array(term, key), sw_json_new_object());

        sw_json_set_text(item, "key", exclusion->key);
        sw_json_set_text(item, "operator", "NotIn");
        sw_json_set_texts(item, "values", exclusion->values);
    }
    return term;
}

/* Takes over `value`. */
static void add_operation(struct json_object *patch, const char *path, struct json_object *value)
{
    struct json_object *operation = sw_json_append(patch, sw_json_new_object());

    sw_json_set_text(operation, "op", "add");
    sw_json_set_text(operation, "path", path);
    sw_json_set(operation, "value", value);
}

/* Adds one term to a pod that has no required affinity. `path` ends with the first key that the
 * pod lacks, path_to_terms[depth], so the term is wrapped in the keys after that one. */
static void add_first_term(struct json_object *patch, const char *path, size_t depth,
                           const sw_selector_term *exclusions)
{
    struct json_object *value = sw_json_new_array();

    sw_json_append(value, encode_term(exclusions));
    for (size_t level = SW_COUNT(path_to_terms) - 1; level > depth; level--) {
        struct json_object *parent = sw_json_new_object();

        sw_json_set(parent, path_to_terms[level], value);
        value = parent;
    }
    add_operation(patch, path, value);
}

/* A JSON patch can append only to a list that exists. Any other list is added whole. */
static void extend_term(struct json_object *patch, const char *path, struct json_object *term,
                        const sw_selector_term *missing)
{
    SW_AUTO_JSON struct json_object *additions = encode_term(missing);

    json_object_object_foreach (additions, key, list) {
        bool exists = json_object_object_get(term, key) != NULL;
        SW_AUTO_BUF struct sw_buf target = {0};

        sw_buf_printf(&target, "%s/%s%s", path, key, exists ? "/-" : "");
        if (!exists)
            add_operation(patch, target.data, json_object_get(list));
        else
            for (size_t i = 0; i < json_object_array_length(list); i++)
                add_operation(patch, target.data,
                              json_object_get(json_object_array_get_idx(list, i)));
    }
}

/* Returns false if the pod has all the exclusions already. `object` has been decoded into `pod`, so
 * its types are known to be right. */
static bool add_exclusions(struct json_object *patch, struct json_object *object,
                           const struct sw_pod *pod, const sw_selector_term *exclusions)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *at = json_object_object_get(object, "spec");
    const char *path = "/spec";
    bool changed = false;

    for (size_t depth = 0; depth < SW_COUNT(path_to_terms); depth++) {
        at = json_object_object_get(at, path_to_terms[depth]);
        path = sw_arena_printf(&scratch, "%s/%s", path, path_to_terms[depth]);
        if (!at && !pod->gpu->has_affinity) {
            add_first_term(patch, path, depth, exclusions);
            return true;
        }
    }
    for (size_t i = 0; i < pod->gpu->affinity.count; i++) {
        const sw_selector_term *term = &pod->gpu->affinity.items[i];
        const sw_selector_term missing = sw_steering_missing(exclusions, term, &scratch);

        /* An empty term matches no node. With exclusions in it, it would match many. */
        if (term->count == 0 || missing.count == 0)
            continue;
        extend_term(patch, sw_arena_printf(&scratch, "%s/%zu", path, i),
                    json_object_array_get_idx(at, i), &missing);
        changed = true;
    }
    return changed;
}

/* Returns whether it added to the patch. */
static bool steer(struct sw_review *review, const struct sw_pod *pod, struct json_object *patch)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_policy_input input =
        sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    const sw_selector_term exclusions = sw_steering_exclusions(&input, &scratch);

    if (exclusions.count == 0 && !review->dry_run)
        sw_context_reserve_at_mutate(&review->ctx, &input);
    if (exclusions.count == 0 || !add_exclusions(patch, review->object.value, pod, &exclusions))
        return false;

    sw_review_annotate(review, "steered", "added node affinity that excludes shared GPUs");
    if (!review->dry_run)
        sw_metric_add(&steered_total, NULL, 1);
    return true;
}

/* Only the scheduler that defines a fraction, or a GPU resource of its own, can place it. */
static bool suits_stock_scheduler(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    SW_EACH (amount, pod->gpu->demand)
        if (!sw_resource_is_nvidia(amount->resource))
            return false;
    return pod->gpu->fractions.count == 0 &&
           (pod->gpu->demand.count > 0 || sw_claims_name_gpu(cluster, pod));
}

/* Sends the pod to the scheduler that the config names. Returns whether it added to the patch. */
static bool route(struct sw_review *review, const struct sw_pod *pod, struct json_object *patch)
{
    const char *named = sw_json_text(SW_JSON_AT(&review->object, "spec"), "schedulerName"),
               *wanted = review->ctx.cluster->settings->scheduler_name;

    if (!wanted || sw_is_set(pod->node_name) || sw_streq(named, wanted) ||
        !sw_is_one_of(named, SW_TEXTS("", "default-scheduler")) ||
        !suits_stock_scheduler(review->ctx.cluster, pod))
        return false;
    add_operation(patch, "/spec/schedulerName", sw_json_new_text(wanted));
    sw_review_annotate(review, "routed", wanted);
    return true;
}

static void mutate(struct sw_review *review)
{
    if (review->operation != SW_CREATE || !sw_streq(review->kind, "Pod") ||
        sw_is_set(review->subresource))
        return;

    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    bool has_request = pod && pod->gpu && pod->gpu->demand.count + pod->gpu->claims.count > 0;
    if (!has_request || !sw_review_prepare(review, pod))
        return;

    SW_AUTO_JSON struct json_object *patch = sw_json_new_array();
    bool steered = pod->gpu->demand.count > 0 && steer(review, pod, patch);
    bool routed = route(review, pod, patch);
    if (steered || routed)
        sw_buf_add_base64(&review->patch, sw_json_dump(patch));
}

enum sw_handled sw_mutate_handle(void *cache, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    return sw_review_serve(cache, request, reply, mutate);
}
