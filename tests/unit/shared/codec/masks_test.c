/* A member that a field mask drops reads as absent, which could turn a denial into an allow. So
 * this test is linked between the decoders and json-c (tests/unit/unit.mk). It fails when a decoder
 * asks a picked object for a member outside its mask, or looks at the whole object. */
#include "shared/codec/kinds.h"
#include "tests/support/fixtures.h"
#include "webhook/webhook.h"

static struct sw_arena arena;
static struct sw_buf misreads;

/* The objects of the latest tree that lost members. */
static SW_LIST(struct picked {
    const struct json_object *object;
    const struct sw_field_mask *mask;
}) picked;

__typeof__(sw_json_pick) __wrap_sw_json_pick;
__typeof__(sw_json_pick_checking_duplicates) __real_sw_json_pick_checking_duplicates,
    __wrap_sw_json_pick_checking_duplicates;
__typeof__(json_object_object_get) __real_json_object_object_get, __wrap_json_object_object_get;
__typeof__(sw_json_member) __wrap_sw_json_member;
__typeof__(json_object_get_object) __real_json_object_get_object, __wrap_json_object_get_object;
__typeof__(json_object_equal) __real_json_object_equal, __wrap_json_object_equal;

static void note_picked(struct json_object *value, const struct sw_field_mask *mask)
{
    if (mask && json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            note_picked(json_object_array_get_idx(value, i), mask);
    } else if (mask && json_object_is_type(value, json_type_object)) {
        *SW_PUSH(&arena, picked) = (struct picked){value, mask};
        for (struct lh_entry *at = __real_json_object_get_object(value)->head; at; at = at->next)
            note_picked(lh_entry_v(at),
                        sw_field_mask_find(mask, lh_entry_k(at), strlen(lh_entry_k(at)))->members);
    }
}

static void check_read(const struct json_object *object, const char *key)
{
    SW_EACH (known, picked)
        if (known->object == object && !sw_field_mask_find(known->mask, key, strlen(key)))
            sw_buf_printf(&misreads, "%s is read, but not in the mask that has %s. ", key,
                          known->mask->key);
}

struct json_object *__wrap_sw_json_pick(const char *text, size_t length,
                                        const struct sw_field_mask *mask, size_t max_values,
                                        struct sw_error *err)
{
    return __wrap_sw_json_pick_checking_duplicates(text, length, mask, max_values, NULL, err);
}

struct json_object *__wrap_sw_json_pick_checking_duplicates(const char *text, size_t length,
                                                            const struct sw_field_mask *mask,
                                                            size_t max_values, bool *has_repeats,
                                                            struct sw_error *err)
{
    struct json_object *tree =
        __real_sw_json_pick_checking_duplicates(text, length, mask, max_values, has_repeats, err);

    picked.count = 0;
    note_picked(tree, mask);
    return tree;
}

struct json_object *__wrap_json_object_object_get(const struct json_object *object, const char *key)
{
    check_read(object, key);
    return __real_json_object_object_get(object, key);
}

struct json_object *__wrap_sw_json_member(const struct json_object *object, const char *key)
{
    return __wrap_json_object_object_get(object, key);
}

struct lh_table *__wrap_json_object_get_object(const struct json_object *object)
{
    check_read(object, "*");
    return __real_json_object_get_object(object);
}

int __wrap_json_object_equal(struct json_object *a, struct json_object *b)
{
    check_read(a, "*");
    check_read(b, "*");
    return __real_json_object_equal(a, b);
}

static void start(void)
{
    picked.count = 0;
    sw_buf_done(&misreads);
}

/* clang-format off */
#define META \
    "name: a, namespace: prod, uid: u, labels: {a: b}, annotations: {gpu-fraction: '0.5'}, " \
    "ownerReferences: [{kind: Job, name: j}, {kind: Job, name: k, controller: true}]"
#define CONTAINERS \
    "[{name: c, securityContext: {privileged: true}, volumeMounts: [{mountPath: /nvidia-container-devices/0}], " \
    "env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}], resources: {limits: {nvidia.com/gpu: 1}, requests: {cpu: 1}}}]"
#define POD_SPEC \
    "containers: " CONTAINERS ", initContainers: " CONTAINERS ", ephemeralContainers: " CONTAINERS ", " \
    "tolerations: [{operator: Exists}], resourceClaims: [{name: g}], resources: {}, overhead: {}" TERMS(TERM("a", "NotIn", "b"))
#define FULL_POD "{metadata: {" META "}, spec: {" POD_SPEC "}, status: {resourceClaimStatuses: [{name: g}]}}"
#define PLAIN_POD "{metadata: {}, spec: {" GPUS(1) ", affinity: {}}, status: {}}"
#define TEMPLATE(spec) "template: {metadata: {" META "}, spec: {" spec "}}"
#define WORKLOAD(spec) "{metadata: {" META "}, spec: {" spec "}, status: {}}"
#define REVIEW(kind, fields) "{request: {uid: u, kind: {kind: " kind "}, namespace: prod, " fields "}}"

/* Each row says what must come of it, because a review that stops early reads too little to count. */
static const struct review_row {
    const char *name, *review;
    const char *rule; /* that /validate must name */
    bool is_denied, is_steered;
} reviews[] = {
    {"a pod with everything", .review = REVIEW("Pod", "object: " FULL_POD), .rule = "shared-in-production", .is_denied = true},
    {"a pod to steer", .review = REVIEW("Pod", "object: " PLAIN_POD), .rule = "shared-in-production", .is_steered = true},
    {"a debug container", .review = REVIEW("Pod", "operation: UPDATE, subResource: ephemeralcontainers, object: " FULL_POD ", oldObject: " PLAIN_POD),
     .rule = "device-bypass", .is_denied = true},
    {"a new fraction", .review = REVIEW("Pod", "operation: UPDATE, object: " FULL_POD ", oldObject: " PLAIN_POD),
     .rule = "shared-in-production", .is_denied = true},
    {"a claim", .review = REVIEW("ResourceClaim", "operation: UPDATE, oldObject: {status: {}}, "
                                 "object: {status: {reservedFor: [{resource: pods, name: sharing, uid: u}]}}"),
     .rule = "shared-in-production", .is_denied = true},
    {"a binding", .review = REVIEW("Binding", "object: {metadata: {name: waiting}, target: {name: l4}}"), .rule = "shared-in-production", .is_denied = true},
    {"a Job", .review = REVIEW("Job", "operation: UPDATE, object: " WORKLOAD(TEMPLATE(POD_SPEC)) ", oldObject: " WORKLOAD(TEMPLATE(GPUS(1)))),
     .rule = "shared-in-production"},
    {"a CronJob", .review = REVIEW("CronJob", "object: " WORKLOAD("jobTemplate: {spec: {" TEMPLATE(POD_SPEC) "}}")), .rule = "shared-in-production"},
};

static const char *const any_object =
    "{metadata: {" META "}, data: {a: b}, status: {allocatable: {}, capacity: {}, resourceClaimStatuses: [{name: g}]}, "
    "spec: {" POD_SPEC ", taints: [{key: a}], hard: {}, selectors: [{}], spec: {}, devices: {requests: [{}], config: [{}]}}}";
/* clang-format on */

static struct json_object *answer_within_masks(sw_handler *handle, const char *review)
{
    start();

    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of(NULL, L4("l4") A100("big") POD_WITH("prod", "waiting", "", GPUS(1))
                           CLAIM("prod", "c", STRATEGY("MPS"))
                               POD_WITH("prod", "sharing", "uid: u", USES_CLAIM("c")));
    struct json_object *answer = call(handle, cache, review);

    assert_true(picked.count > 0);
    picked.count = 0;
    assert_string_equal(sw_buf_text(&misreads), "");
    return answer;
}

static void test_review(void **state)
{
    const struct review_row *row = *state;
    SW_AUTO_JSON struct json_object *validated =
        answer_within_masks(sw_validate_handle, row->review);
    SW_AUTO_JSON struct json_object *mutated = answer_within_masks(sw_mutate_handle, row->review);

    assert_contains(sw_json_dump(validated), row->rule);
    assert_string_equal(text_at(validated, "/response/status/code"), row->is_denied ? "403" : "");
    assert_string_equal(text_at(mutated, "/response/allowed"), "true");
    assert_int_equal(sw_is_set(text_at(mutated, "/response/patch")), row->is_steered);
}

static const char *misreads_of(enum sw_kind kind, const struct sw_field_mask *mask)
{
    start();

    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *whole = json_of(any_object);
    const char *text = sw_json_dump(whole);
    SW_AUTO_JSON struct json_object *tree = sw_json_pick(text, strlen(text), mask, SIZE_MAX, &err);
    const struct sw_json root = sw_json_root(tree, &err);

    sw_unref(sw_decode(kind, &root, ""));
    assert_string_equal(err.message, "");
    return sw_buf_text(&misreads);
}

static void each_kind_reads_within_its_mask(void **state)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++) {
        assert_non_null(sw_kinds[kind].mask);
        assert_string_equal(misreads_of(kind, sw_kinds[kind].mask), "");
    }
}

static void a_mask_that_drops_too_much_is_caught(void **state)
{
    static const struct sw_field_mask one[] = {{.key = "a"}, {0}};
    static const struct sw_field_mask metadata[] = {{.key = "labels", .members = one}, {0}};
    static const struct sw_field_mask mask[] = {{.key = "metadata", .members = metadata}, {0}};
    const char *found = misreads_of(SW_KIND_NAMESPACE, mask);

    assert_contains(found, "uid is read");
    assert_contains(found, "* is read");
}

int main(void)
{
    ADD_ROWS(reviews, test_review);
    ADD_TEST(each_kind_reads_within_its_mask);
    ADD_TEST(a_mask_that_drops_too_much_is_caught);
    return run_added();
}
