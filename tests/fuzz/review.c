/* review.c: /validate and /mutate, against a verdict on the pod as json-c alone reads it. */
#include "shared/codec/kinds.h"
#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/admission.h"
#include "webhook/webhook.h"

static struct json_object *at(struct json_object *root, const char *pointer)
{
    struct json_object *value = NULL;

    return json_pointer_get(root, pointer, &value) == 0 ? value : NULL;
}

/* Returns NULL for a 400. */
static struct json_object *answer_of(sw_handler *handle, const char *body, size_t length)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(NULL);
    struct json_object *answer = fuzz_call(handle, cache, body, length);
    const char *allowed = text_at(answer, "/response/allowed");

    REQUIRE(!answer || sw_streq(allowed, "true") ||
                (sw_streq(allowed, "false") && *text_at(answer, "/response/status/message")),
            sw_json_dump(answer));
    REQUIRE(!answer || *text_at(answer, "/response/uid"), sw_json_dump(answer));

    const struct sw_json warnings =
        sw_json_root(at(answer, "/response/warnings"), &(struct sw_error){0});
    SW_JSON_ITEMS (warning, &warnings)
        REQUIRE(is_printable(sw_json_as_text(&warning), ""), sw_json_dump(answer));
    return answer;
}

static bool creates_pod(struct json_object *review)
{
    return sw_streq(text_at(review, "/request/kind/kind"), "Pod") &&
           sw_streq(text_at(review, "/request/operation"), "CREATE") &&
           *text_at(review, "/request/namespace") && !at(review, "/request/subResource");
}

static const struct sw_pod *pod_in(struct json_object *review)
{
    const struct sw_json object =
        sw_json_root(at(review, "/request/object"), &(struct sw_error){0});

    const struct sw_pod *pod =
        sw_decode(SW_KIND_POD, &object, text_at(review, "/request/namespace"));

    if (pod)
        sw_cluster_tie_claims(sample_cluster(), &pod);
    return pod;
}

/* Finds, with no code of ours, a production pod that names a time-sliced node and asks for a GPU.
 */
static bool is_plainly_wrong(struct json_object *review)
{
    const char *count =
        text_at(review, "/request/object/spec/containers/0/resources/limits/nvidia.com~1gpu");

    return sw_streq(text_at(review, "/request/namespace"), "prod") &&
           sw_streq(text_at(review, "/request/object/spec/nodeName"), "l4") &&
           strcspn(count, "123456789") < strcspn(count, "eE");
}

static void require_same_verdict(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                                 struct json_object *answer)
{
    bool denied = false;

    if (pod && pod->gpu) {
        const struct sw_policy_input input =
            sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, NOW);
        SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);

        denied = verdict.outcome == SW_OUTCOME_DENIED;
    }

    const char *code = text_at(answer, "/response/status/code");
    REQUIRE(sw_streq(code, "400") || (pod && sw_streq(code, denied ? "403" : "")),
            sw_json_dump(answer));
}

static void require_sound_patch(const struct sw_cluster_state *cluster, struct json_object *review,
                                const struct sw_pod *pod, struct json_object *answer)
{
    REQUIRE(pod && apply_patch(answer, at(review, "/request/object")), sw_json_dump(answer));

    SW_AUTO_UNREF const struct sw_pod *steered = pod_in(review);
    const struct sw_node_info *node;
    REQUIRE(steered, sw_json_dump(review));
    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE])
        REQUIRE(sw_pod_selects(pod, node) || !sw_pod_selects(steered, node), node->meta.name);

    const char *body = sw_json_dump(review);
    SW_AUTO_JSON struct json_object *second = answer_of(sw_mutate_handle, body, strlen(body));
    REQUIRE(second && !at(second, "/response/patch"), sw_json_dump(second));
}

bool fuzz_review(const char *input, size_t length)
{
    SW_AUTO_JSON struct json_object *validated = answer_of(sw_validate_handle, input, length);
    SW_AUTO_JSON struct json_object *mutated = answer_of(sw_mutate_handle, input, length);
    SW_AUTO_JSON struct json_object *review =
        sw_json_parse(input, length, SIZE_MAX, &(struct sw_error){0});

    REQUIRE(!validated == !mutated && !at(validated, "/response/patch"), "");
    if (validated && creates_pod(review)) {
        SW_AUTO_UNREF const struct sw_pod *pod = pod_in(review);

        REQUIRE(!is_plainly_wrong(review) ||
                    sw_streq(text_at(validated, "/response/allowed"), "false"),
                sw_json_dump(validated));
        require_same_verdict(sample_cluster(), pod, validated);
        if (at(mutated, "/response/patch"))
            require_sound_patch(sample_cluster(), review, pod, mutated);
    }
    return validated && !sw_streq(text_at(validated, "/response/status/code"), "400");
}
