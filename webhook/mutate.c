#include "webhook/webhook.h"

#include "shared/http/metrics.h"
#include "shared/model/steering_labels.h"
#include "shared/policy/candidates.h"
#include "shared/policy/steering.h"

static const struct sw_metric steered_total = {
    "sliceward_steered_pods_total",
    SW_COUNTER,
    "Pods given node affinity that excludes shared nodes.",
    NULL,
};

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define TERMS "nodeSelectorTerms"

static struct json_object *encode_exclusion(const struct sw_requirement *exclusion)
{
    struct json_object *item = sw_json_new_object();

    sw_json_set_text(item, "key", exclusion->key);
    sw_json_set_text(item, "operator", exclusion->op == SW_OP_NOT_IN ? "NotIn" : "DoesNotExist");
    if (exclusion->op == SW_OP_NOT_IN)
        sw_json_set_texts(item, "values", exclusion->values);
    return item;
}

static struct json_object *encode_exclusions(const sw_selector_term *exclusions)
{
    struct json_object *list = sw_json_new_array();

    SW_EACH (exclusion, *exclusions)
        sw_json_append(list, encode_exclusion(exclusion));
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

/* Sets the member of `object` that `keys` lead to, and takes over `value`. A JSON patch cannot add
 * to a parent that is missing, so the value is wrapped in those. */
static void add_member(struct json_object *patch, struct json_object *object,
                       const char *const *keys, struct json_object *value)
{
    SW_AUTO_BUF struct sw_buf path = {0};
    size_t depth = 0, last = 0;

    while (keys[last + 1])
        last++;
    for (; depth < last && json_object_object_get(object, keys[depth]); depth++)
        object = json_object_object_get(object, keys[depth]);
    for (size_t i = last; i > depth; i--) {
        struct json_object *parent = sw_json_new_object();

        sw_json_set(parent, keys[i], value);
        value = parent;
    }
    for (size_t i = 0; i <= depth; i++) {
        sw_buf_add_char(&path, '/');
        for (const char *c = keys[i]; *c != '\0'; c++) /* a JSON pointer spells "/" as "~1" */
            sw_buf_append(&path, *c == '/' ? "~1" : c, *c == '/' ? 2 : 1);
    }
    add_operation(patch, path.data, value);
}

static void add_first_term(struct json_object *patch, struct json_object *object,
                           const sw_selector_term *exclusions)
{
    struct json_object *terms = sw_json_new_array();

    sw_json_set(sw_json_append(terms, sw_json_new_object()), "matchExpressions",
                encode_exclusions(exclusions));
    add_member(patch, object, SW_TEXTS("spec", "affinity", "nodeAffinity", REQUIRED, TERMS), terms);
}

/* Adds the exclusions that the pod's term at `index` lacks. */
static void extend_term(struct json_object *patch, struct json_object *object,
                        const struct sw_pod *pod, size_t index, const sw_selector_term *exclusions)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_selector_term *term = &pod->gpu->affinity.items[index];
    const sw_selector_term missing = sw_steering_missing(exclusions, term, &scratch);
    const char *path = sw_arena_printf(
        &scratch, "/spec/affinity/nodeAffinity/" REQUIRED "/" TERMS "/%zu/matchExpressions", index);
    struct json_object *list = NULL;

    /* An empty term matches no node. With exclusions in it, it would match many. */
    if (term->count == 0 || missing.count == 0)
        return;
    if (json_pointer_get(object, path, &list) != 0 || !list)
        add_operation(patch, path, encode_exclusions(&missing));
    else
        SW_EACH (exclusion, missing)
            add_operation(patch, sw_arena_printf(&scratch, "%s/-", path),
                          encode_exclusion(exclusion));
}

static void steer(struct sw_review *review, const struct sw_pod *pod, struct json_object *patch)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *object = review->object.value;
    const struct sw_policy_input input =
        sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    const struct sw_steering steering = sw_steering_of(&input, &scratch);

    if (steering.exclusions.count == 0)
        return;
    if (!pod->gpu->has_affinity)
        add_first_term(patch, object, &steering.exclusions);
    for (size_t i = 0; i < pod->gpu->affinity.count; i++)
        extend_term(patch, object, pod, i, &steering.exclusions);
    if (json_object_array_length(patch) == 0)
        return;

    add_member(patch, object, SW_TEXTS("metadata", "annotations", SW_ANNOTATION_STEERING),
               sw_json_new_text(steering.reason));
    sw_review_annotate(review, "steered", "added node affinity that excludes shared GPUs");
    if (!review->dry_run)
        sw_metric_add(&steered_total, NULL, 1);
}

/* Only the scheduler that defines a fraction, or a GPU resource of its own, can place it. */
static bool suits_stock_scheduler(const struct sw_pod *pod)
{
    SW_EACH (amount, pod->gpu->demand)
        if (!sw_resource_is_nvidia(amount->resource))
            return false;
    return pod->gpu->fractions.count == 0 && sw_pod_has_candidates(pod);
}

static const char *scheduler_of(const struct sw_json *pod)
{
    return sw_json_text(SW_JSON_AT(pod, "spec"), "schedulerName");
}

/* Returns the scheduler that the config names, unless the pod has chosen one itself. Else NULL. */
static const char *scheduler_to_set(const struct sw_review *review)
{
    const char *named = scheduler_of(&review->object),
               *wanted = review->ctx.cluster->settings->scheduler_name;
    bool is_default = sw_is_one_of(named, SW_TEXTS("", "default-scheduler"));

    return wanted && is_default && !sw_streq(named, wanted) ? wanted : NULL;
}

static void route(struct sw_review *review, const char *scheduler, struct json_object *patch)
{
    add_operation(patch, "/spec/schedulerName", sw_json_new_text(scheduler));
    sw_review_annotate(review, "routed", scheduler);
}

static void mutate_new_pod(struct sw_review *review, const struct sw_pod *decoded,
                           struct json_object *patch)
{
    SW_AUTO_UNREF const struct sw_pod *pod = sw_ref(decoded);

    if (pod->gpu->demand.count + pod->gpu->claims.count == 0 || !sw_review_prepare(review, &pod))
        return;
    if (sw_pod_has_candidates(pod))
        steer(review, pod, patch);

    const char *scheduler = scheduler_to_set(review);
    if (scheduler && !sw_is_set(pod->node_name) && suits_stock_scheduler(pod))
        route(review, scheduler, patch);
}

/* Applying a pod's manifest again would undo our changes, and the API server refuses that because
 * the fields cannot be changed. So we put back what the stored pod has. If the manifest itself has
 * changed these fields, the API server still refuses the update. */
static void keep_earlier_changes(struct sw_review *review, const struct sw_pod *pod,
                                 struct json_object *patch)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_UNREF const struct sw_pod *stored = sw_review_pod(review, &review->old_object);
    if (!stored || !stored->gpu)
        return;

    for (size_t i = 0; i < stored->gpu->affinity.count; i++) {
        const sw_selector_term added = sw_steering_added(&stored->gpu->affinity.items[i], &scratch);

        if (i < pod->gpu->affinity.count)
            extend_term(patch, review->object.value, pod, i, &added);
        else if (i == 0 && added.count > 0)
            add_first_term(patch, review->object.value, &added);
    }

    const char *scheduler = scheduler_to_set(review);
    if (scheduler && sw_streq(scheduler_of(&review->old_object), scheduler))
        route(review, scheduler, patch);
}

static void mutate(struct sw_review *review)
{
    if ((review->operation != SW_CREATE && review->operation != SW_UPDATE) ||
        !sw_streq(review->kind, "Pod") || sw_is_set(review->subresource))
        return;

    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!pod || !pod->gpu)
        return;

    SW_AUTO_JSON struct json_object *patch = sw_json_new_array();
    if (review->operation == SW_CREATE)
        mutate_new_pod(review, pod, patch);
    else if (review->old_object.value)
        keep_earlier_changes(review, pod, patch);
    if (json_object_array_length(patch) > 0)
        sw_buf_add_base64(&review->patch, sw_json_dump(patch));
}

enum sw_handled sw_mutate_handle(void *cache, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    return sw_review_serve(cache, request, reply, mutate);
}
