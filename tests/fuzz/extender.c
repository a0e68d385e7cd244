/* extender.c: /filter, /preempt and /prioritize, against the request as json-c alone reads it. */
#include "extender/extender.h"
#include "shared/codec/kinds.h"
#include "shared/engine/engine.h"
#include "shared/policy/verdict.h"
#include "tests/fuzz/fuzz.h"

static struct json_object *answer_of(sw_handler *handle, const char *body, size_t length)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(NULL);

    return fuzz_call(handle, cache, body, length);
}

static struct json_object *scores_of(const char *body, size_t length)
{
    static struct sw_shared_ref analysis;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(NULL);

    if (!analysis.object) {
        SW_AUTO_UNREF const struct sw_history *generated = history_for(sample_cluster());
        SW_AUTO_UNREF const struct sw_analysis *made = sw_analyze(sample_cluster(), generated, NOW);

        sw_shared_ref_set(&analysis, made);
    }
    return fuzz_call(sw_prioritize_handle,
                     &(struct sw_prioritizer){.cache = cache, .analysis = &analysis}, body, length);
}

/* Field names match in any case, which this leaves to the unit tests. */
static bool is_plain(const struct sw_json *request)
{
    static const char *const fields[] = {
        "Pod", "Nodes", "NodeNames", "NodeNameToVictims", "NodeNameToMetaVictims", NULL};

    SW_JSON_MEMBERS (member, request)
        if (!sw_is_one_of(member.key, fields))
            return false;
    return request->value != NULL;
}

static void require_passes_filter(const struct sw_pod *pod, const char *node)
{
    if (!pod->gpu)
        return;

    const struct sw_policy_input input =
        sw_policy_input_of(sample_cluster(), pod, SW_STAGE_PLACEMENT, NOW);
    const struct sw_node_info *info = sw_cluster_node(sample_cluster(), node);
    REQUIRE(!sw_verdict_filter(&input, info ? info : &sw_node_unseen).rule, node);
}

/* The scheduler takes a name that it did not offer for an error, and mangles a per cent sign. */
static void require_sound_filter(const struct sw_json *request, const struct sw_pod *pod,
                                 const struct sw_json *answer)
{
    const struct sw_json offered = sw_json_get(request, "NodeNames"),
                         passing = sw_json_get(answer, "NodeNames"),
                         refused = sw_json_get(answer, "FailedAndUnresolvableNodes"),
                         resolvable = sw_json_get(answer, "FailedNodes");
    SW_AUTO_ARENA struct sw_arena arena = {0};
    sw_texts names = {0}, passed = {0};

    SW_JSON_MEMBERS (reason, &refused)
        REQUIRE(!strchr(sw_json_as_text(&reason), '%'), reason.key);
    SW_JSON_ITEMS (name, &offered) {
        if (!is_printable(sw_json_as_text(&name), ""))
            return;
        *SW_PUSH(&arena, names) = sw_json_as_text(&name);
    }
    SW_JSON_ITEMS (name, &passing) {
        REQUIRE(sw_texts_contain(&names, sw_json_as_text(&name)), sw_json_as_text(&name));
        require_passes_filter(pod, sw_json_as_text(&name));
        *SW_PUSH(&arena, passed) = sw_json_as_text(&name);
    }
    SW_EACH (name, names)
        REQUIRE(sw_texts_contain(&passed, *name) !=
                    (sw_json_get(&refused, *name).value || sw_json_get(&resolvable, *name).value),
                *name);
}

bool fuzz_extender(const char *input, size_t length)
{
    struct sw_error err = {0}, ignored = {0};
    SW_AUTO_JSON struct json_object *filtered = answer_of(sw_filter_handle, input, length);
    SW_AUTO_JSON struct json_object *preempted = answer_of(sw_preempt_handle, input, length);
    SW_AUTO_JSON struct json_object *scored = scores_of(input, length);
    SW_AUTO_JSON struct json_object *full = sw_json_parse(input, length, SIZE_MAX, &ignored);
    const struct sw_json request = sw_json_root(full, &ignored),
                         filter = sw_json_root(filtered, &ignored),
                         scores = sw_json_root(scored, &err),
                         preempt = sw_json_root(preempted, &err),
                         victims = sw_json_get(&preempt, "NodeNameToMetaVictims");

    SW_JSON_ITEMS (item, &scores) {
        const struct sw_json score = sw_json_get(&item, "Score");

        REQUIRE(sw_json_is(&score, json_type_int), sw_json_dump(scored));
        sw_json_as_int(&score, 0, 10);
    }
    REQUIRE(!sw_failed(&err), err.message);
    REQUIRE(scored || !filtered, "only /prioritize refuses this request");
    if (!is_plain(&request))
        return false;

    const struct sw_json object = sw_json_root(sw_json_get(&request, "Pod").value, &err);
    SW_AUTO_UNREF const struct sw_pod *pod = sw_decode_stored(SW_KIND_POD, &object, "default");
    REQUIRE(pod || (!filtered && !preempted), err.message);
    if (filtered)
        require_sound_filter(&request, pod, &filter);
    SW_JSON_MEMBERS (node, &victims)
        require_passes_filter(pod, node.key);
    return filtered || (victims.value && json_object_object_length(victims.value) > 0);
}
