#include "webhook/mutate.h"

#include "shared/http/metrics.h"
#include "shared/policy/claims.h"
#include "shared/policy/steering.h"

static const struct sw_metric steered_total = {
    "sliceward_steered_pods_total",
    SW_COUNTER,
    "Pods given node affinity that excludes shared nodes.",
    NULL,
};

/* From a pod's spec to its list of terms. */
static const char *const path_to_terms[] = {
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
};

static const char *list_name(bool on_name)
{
    return on_name ? "matchFields" : "matchExpressions";
}

/* The exclusions that belong under matchFields, or else under matchExpressions. */
static struct json_object *encode_exclusions(const sw_selector_term *exclusions, bool on_name)
{
    struct json_object *list = sw_json_new_array();

    SW_EACH (exclusion, *exclusions) {
        if (exclusion->on_name != on_name)
            continue;

        struct json_object *item = sw_json_append(list, sw_json_new_object());
        sw_json_set_text(item, "key", exclusion->key);
        sw_json_set_text(item, "operator", "NotIn");

        struct json_object *values = sw_json_set_array(item, "values");
        SW_EACH (value, exclusion->values)
            sw_json_append(values, sw_json_new_text(*value));
    }
    return list;
}

/* Takes over `value`. */
static void add_operation(struct json_object *patch, const char *path, struct json_object *value)
{
    struct json_object *operation = sw_json_append(patch, sw_json_new_object());

    sw_json_set_text(operation, "op", "add");
    sw_json_set_text(operation, "path", path);
    sw_json_set(operation, "value", value);
}

/* For a pod without required affinity: adds one term, inside whichever of its parents
 * are missing. */
static void add_first_term(struct json_object *patch, const char *path, size_t depth,
                           const sw_selector_term *exclusions)
{
    struct json_object *value = sw_json_new_array(),
                       *term = sw_json_append(value, sw_json_new_object());

    for (int on_name = 0; on_name <= 1; on_name++) {
        SW_AUTO_JSON struct json_object *list = encode_exclusions(exclusions, on_name);

        if (json_object_array_length(list) > 0)
            sw_json_set(term, list_name(on_name), SW_TAKE(list));
    }
    for (size_t level = SW_COUNT(path_to_terms) - 1; level > depth; level--) {
        struct json_object *parent = sw_json_new_object();

        sw_json_set(parent, path_to_terms[level], value);
        value = parent;
    }
    add_operation(patch, path, value);
}

static void extend_term(struct json_object *patch, const char *path, struct json_object *term,
                        const sw_selector_term *missing)
{
    for (int on_name = 0; on_name <= 1; on_name++) {
        SW_AUTO_JSON struct json_object *list = encode_exclusions(missing, on_name);
        bool exists = json_object_object_get(term, list_name(on_name)) != NULL;
        size_t count = json_object_array_length(list);
        SW_AUTO_BUF struct sw_buf target = {0};

        sw_buf_printf(&target, "%s/%s%s", path, list_name(on_name), exists ? "/-" : "");
        for (size_t i = 0; exists && i < count; i++)
            add_operation(patch, target.data, json_object_get(json_object_array_get_idx(list, i)));
        if (!exists && count > 0)
            add_operation(patch, target.data, SW_TAKE(list));
    }
}

/* `object` has been decoded into `pod`, so its types are known to be right. */
static void build_patch(struct json_object *patch, struct json_object *object,
                        const struct sw_pod *pod, const sw_selector_term *exclusions)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *at = json_object_object_get(object, "spec");
    const char *path = "/spec";

    for (size_t depth = 0; depth < SW_COUNT(path_to_terms); depth++) {
        at = json_object_object_get(at, path_to_terms[depth]);
        path = sw_arena_printf(&scratch, "%s/%s", path, path_to_terms[depth]);
        if (!at && !pod->gpu->has_affinity) {
            add_first_term(patch, path, depth, exclusions);
            return;
        }
    }
    for (size_t i = 0; i < pod->gpu->affinity.count; i++) {
        const sw_selector_term *term = &pod->gpu->affinity.items[i];
        const sw_selector_term missing = sw_steering_missing(exclusions, term, &scratch);

        if (term->count > 0) /* an empty term matches no node, and would come to match many */
            extend_term(patch, sw_arena_printf(&scratch, "%s/%zu", path, i),
                        json_object_array_get_idx(at, i), &missing);
    }
}

static void steer(struct sw_review *review, struct sw_request_context *ctx,
                  const struct sw_pod *pod, struct json_object *patch)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_policy_input input = sw_context_policy_input(ctx, pod, SW_STAGE_ADMISSION);
    const sw_selector_term exclusions = sw_steering_exclusions(&input, &scratch);
    size_t operations = json_object_array_length(patch);

    if (exclusions.count > 0)
        build_patch(patch, review->object.value, pod, &exclusions);
    else if (!review->dry_run)
        sw_context_reserve_unnamed(ctx, &input);
    if (json_object_array_length(patch) == operations)
        return;

    sw_review_annotate(review, "steered", "added node affinity that excludes shared GPUs");
    if (!review->dry_run)
        sw_metric_add(&steered_total, NULL, 1);
}

/* Fractions, and other vendors' resources, can be placed only by the scheduler that
 * defines them. */
static bool suits_stock_scheduler(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    SW_EACH (amount, pod->gpu->demand)
        if (!sw_resource_is_nvidia(amount->resource))
            return false;
    return pod->gpu->fractions.count == 0 &&
           (pod->gpu->demand.count > 0 || sw_claims_name_gpu(cluster, pod));
}

static void route(struct sw_review *review, const struct sw_cluster_state *cluster,
                  const struct sw_pod *pod, struct json_object *patch)
{
    const struct sw_json spec = sw_json_get(&review->object, "spec");
    const char *named = sw_json_text(&spec, "schedulerName"),
               *wanted = cluster->settings->scheduler_name;

    if (!wanted || *pod->node_name || sw_streq(named, wanted) ||
        !sw_is_one_of(named, SW_TEXTS("", "default-scheduler")) ||
        !suits_stock_scheduler(cluster, pod))
        return;
    add_operation(patch, "/spec/schedulerName", sw_json_new_text(wanted));
    sw_review_annotate(review, "routed", wanted);
}

static void attach_patch(struct sw_review *review, struct json_object *patch)
{
    sw_buf_add_base64(&review->patch, sw_json_dump(patch));
}

static enum sw_review_result mutate(struct sw_review *review)
{
    if (review->operation != SW_CREATE || !sw_streq(review->kind, "Pod") || *review->subresource)
        return SW_REVIEW_DONE;

    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!pod || !pod->gpu || pod->gpu->demand.count + pod->gpu->claims.count == 0)
        return SW_REVIEW_DONE;

    SW_AUTO_CONTEXT struct sw_request_context ctx = sw_review_context(review);
    enum sw_review_result readiness = sw_review_prepare(&ctx, pod);
    if (readiness != SW_REVIEW_DONE)
        return readiness;

    SW_AUTO_JSON struct json_object *patch = sw_json_new_array();
    if (pod->gpu->demand.count > 0)
        steer(review, &ctx, pod, patch);
    route(review, ctx.cluster, pod, patch);
    if (json_object_array_length(patch) > 0)
        attach_patch(review, patch);
    return SW_REVIEW_DONE;
}

enum sw_handled sw_mutate_handle(void *cache, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    return sw_review_serve(cache, request, reply, mutate);
}
