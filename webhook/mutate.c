#include "webhook/webhook.h"

#include "shared/codec/fields.h"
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
#define NODE_AFFINITY_PATH "/spec/affinity/nodeAffinity"
#define TERMS_PATH NODE_AFFINITY_PATH "/" REQUIRED "/" TERMS

static struct json_object *encode_exclusion(const struct sw_requirement *exclusion)
{
    static const char *const operators[] = {[SW_OP_NOT_IN] = "NotIn",
                                            [SW_OP_EXISTS] = "Exists",
                                            [SW_OP_DOES_NOT_EXIST] = "DoesNotExist"};
    struct json_object *item = sw_json_new_object();

    sw_json_set_text(item, "key", exclusion->key);
    sw_json_set_text(item, "operator", operators[exclusion->op]);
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
    const char *path = sw_arena_printf(&scratch, TERMS_PATH "/%zu/matchExpressions", index);
    struct json_object *list = NULL;

    /* An empty term matches no node. With exclusions in it, it would match many. */
    if (term->count == 0 || missing.count == 0 || sw_placed_label_in(term))
        return;
    if (json_pointer_get(object, path, &list) != 0 || !list)
        add_operation(patch, path, encode_exclusions(&missing));
    else
        SW_EACH (exclusion, missing)
            add_operation(patch, sw_arena_printf(&scratch, "%s/-", path),
                          encode_exclusion(exclusion));
}

/* Returns NULL if the pod has no such member. */
static struct json_object *member_at(struct json_object *object, const char *path)
{
    struct json_object *found = NULL;

    return json_pointer_get(object, path, &found) == 0 ? found : NULL;
}

static struct json_object *term_at(struct json_object *object, size_t index)
{
    return json_object_array_get_idx(member_at(object, TERMS_PATH), index);
}

/* Appends a term that has the requirements of `own`, which may be NULL, and then `added`. */
static void add_last_term(struct json_object *patch, struct json_object *own,
                          const sw_selector_term *added)
{
    struct json_object *term = sw_json_new_object();
    struct json_object *list = sw_json_set_array(term, "matchExpressions");
    struct json_object *fields = json_object_object_get(own, "matchFields");

    SW_JSON_ITEMS (item, SW_JSON_AT(SW_JSON_LENIENT(own), "matchExpressions"))
        sw_json_append(list, json_object_get(item.value));
    SW_EACH (requirement, *added)
        sw_json_append(list, encode_exclusion(requirement));
    if (fields)
        sw_json_set(term, "matchFields", json_object_get(fields));
    add_operation(patch, TERMS_PATH "/-", term);
}

/* Karpenter tries a pod's terms in order, so these come after all the others. */
static void add_fallback_terms(struct json_object *patch, struct json_object *object,
                               const struct sw_pod *pod, const sw_selector_term *fallback)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!pod->gpu->has_affinity)
        add_last_term(patch, NULL, fallback);
    for (size_t i = 0; i < pod->gpu->affinity.count; i++) {
        const sw_selector_term *term = &pod->gpu->affinity.items[i];
        const sw_selector_term missing = sw_steering_missing(fallback, term, &scratch);

        if (term->count > 0 && !sw_placed_label_in(term))
            add_last_term(patch, term_at(object, i), &missing);
    }
}

static void add_placed_term(struct json_object *patch, const char *key)
{
    add_last_term(patch, NULL,
                  &(sw_selector_term){&(struct sw_requirement){key, .op = SW_OP_EXISTS}, 1});
}

static void steer(struct sw_review *review, const struct sw_pod *pod, struct json_object *patch)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *object = review->object.value;
    const struct sw_policy_input input =
        sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    const struct sw_steering steering = sw_steering_of(&input, &scratch);

    size_t operations_before = json_object_array_length(patch);

    if (steering.exclusions.count == 0)
        return;
    if (!pod->gpu->has_affinity)
        add_first_term(patch, object, &steering.exclusions);
    for (size_t i = 0; i < pod->gpu->affinity.count; i++)
        extend_term(patch, object, pod, i, &steering.exclusions);
    if (json_object_array_length(patch) == operations_before)
        return;
    if (steering.fallback.count > 0)
        add_fallback_terms(patch, object, pod, &steering.fallback);
    if (steering.follows_cap && !pod->gpu->placed_label)
        add_placed_term(patch, sw_placed_label_key(review->namespace, review->uid, &scratch));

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

static bool names_foreign_cap(const struct sw_pod *pod)
{
    SW_EACH (term, pod->gpu->affinity)
        SW_EACH (requirement, *term)
            if (sw_is_foreign_cap_label(requirement->key, pod->meta.namespace))
                return true;
    return false;
}

/* Returns whether they were all that the term required, so that it now stands for any node. */
static bool drop_from_term(struct json_object *term, const char *namespace)
{
    const struct sw_json *lenient = SW_JSON_LENIENT(term);
    const struct sw_json old = sw_json_get(lenient, "matchExpressions");
    size_t count = sw_count_items(&old);
    if (count == 0)
        return false;

    struct json_object *kept = sw_json_new_array();
    SW_JSON_ITEMS (item, &old)
        if (!sw_is_foreign_cap_label(sw_json_text(&item, "key"), namespace))
            sw_json_append(kept, json_object_get(item.value));
    sw_json_set(term, "matchExpressions", kept);
    return json_object_array_length(kept) + sw_count_items(SW_JSON_AT(lenient, "matchFields")) == 0;
}

/* A pod that was copied from another namespace would wait for that namespace's cap. This changes
 * the review's object too, and replaces `*pod`, so that later operations build on it. */
static void drop_foreign_caps(struct sw_review *review, const struct sw_pod **pod,
                              struct json_object *patch)
{
    struct json_object *object = review->object.value;
    struct json_object *affinity = member_at(object, NODE_AFFINITY_PATH);
    bool takes_any_node = false;

    for (size_t i = (*pod)->gpu->affinity.count; i-- > 0;) {
        const char *placed = sw_placed_label_in(&(*pod)->gpu->affinity.items[i]);

        if (placed && sw_is_foreign_cap_label(placed, review->namespace) &&
            json_object_array_length(member_at(object, TERMS_PATH)) > 1)
            json_object_array_del_idx(member_at(object, TERMS_PATH), i, 1);
        else
            takes_any_node |= drop_from_term(term_at(object, i), review->namespace);
    }
    if (takes_any_node)
        json_object_object_del(affinity, REQUIRED);
    add_operation(patch, NODE_AFFINITY_PATH, json_object_get(affinity));

    if (review->operation == SW_CREATE &&
        sw_labels_get(&(*pod)->gpu->annotations, SW_ANNOTATION_STEERING)) {
        struct json_object *removal = sw_json_append(patch, sw_json_new_object());

        sw_json_set_text(removal, "op", "remove");
        sw_json_set_text(removal, "path", "/metadata/annotations/sliceward.io~1steering");
    }
    sw_unref(*pod);
    *pod = sw_review_pod(review, &review->object);
}

/* A stored pod cannot lose a requirement, so one that has it keeps it. */
static bool should_drop_foreign_caps(struct sw_review *review, const struct sw_pod *pod)
{
    if (!names_foreign_cap(pod))
        return false;
    if (review->operation == SW_CREATE)
        return true;

    SW_AUTO_UNREF const struct sw_pod *stored =
        review->old_object.value ? sw_review_pod(review, &review->old_object) : NULL;
    return stored && stored->gpu && !names_foreign_cap(stored);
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
        const sw_selector_term *term = &stored->gpu->affinity.items[i];
        const sw_selector_term added = sw_steering_added(term, &scratch);

        if (i < pod->gpu->affinity.count)
            extend_term(patch, review->object.value, pod, i, &added);
        else if (i == 0 && added.count > 0)
            add_first_term(patch, review->object.value, &added);
        else if (sw_requires_room_label(term))
            add_last_term(patch, term_at(review->old_object.value, i), &(sw_selector_term){0});
    }
    if (stored->gpu->placed_label && !pod->gpu->placed_label && json_object_array_length(patch) > 0)
        add_placed_term(patch, stored->gpu->placed_label);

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
    if (should_drop_foreign_caps(review, pod))
        drop_foreign_caps(review, &pod, patch);
    if (!pod)
        return;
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
