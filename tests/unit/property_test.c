/* Properties that the webhook's and the extender's handlers must have for any pod on any cluster.
 * Each test also counts the cases that it met, and fails if the generator makes too few of them. */
#include "extender/extender.h"
#include "shared/codec/kinds.h"
#include "shared/engine/engine.h"
#include "shared/os/clock.h"
#include "shared/policy/candidates.h"
#include "shared/policy/policy_input.h"
#include "tests/support/admission.h"
#include "tests/support/world.h"
#include "webhook/webhook.h"

enum {
    WORLDS = 30,
    PODS = 8,
};

/* One pod in one world. */
struct trial {
    struct world *world;
    struct world_pod parts;
    const char *pod;
};

#define assert_holds(trial, condition, node) \
    assert_in_world((trial)->world, condition, "%s on %s", (trial)->pod, node)

static const char *pod_text(const struct trial *trial, const char *node)
{
    return sw_arena_printf(
        &trial->world->arena,
        "{metadata: {namespace: %s, name: new, uid: new, %s}, spec: {%s, nodeName: '%s'}}",
        trial->parts.namespace, trial->parts.metadata, trial->parts.spec, node);
}

static struct trial trial_in(struct world *world)
{
    struct trial trial = {world, world_pod(world)};

    trial.pod = pod_text(&trial, "");
    return trial;
}

static struct json_object *review(const struct trial *trial, sw_handler *handle, const char *kind,
                                  const char *object)
{
    return call(
        handle, trial->world->cache,
        sw_arena_printf(
            &trial->world->arena,
            "{request: {uid: u, dryRun: true, kind: {kind: %s}, namespace: %s, object: %s}}", kind,
            trial->parts.namespace, object));
}

enum answer {
    ALLOWED,
    WARNED,
    DENIED,
};

static enum answer validate(const struct trial *trial, const char *kind, const char *object)
{
    SW_AUTO_JSON struct json_object *reply = review(trial, sw_validate_handle, kind, object);

    assert_lacks(text_at(reply, "/response/status/code"), "400");
    if (sw_streq(text_at(reply, "/response/allowed"), "false"))
        return DENIED;
    return sw_is_set(text_at(reply, "/response/warnings")) ? WARNED : ALLOWED;
}

static struct json_object *call_extender(const struct trial *trial, sw_handler *handle,
                                         void *context, bool whole_nodes)
{
    struct sw_arena *arena = &trial->world->arena;
    const char *names = "";

    for (size_t i = 0; i < WORLD_NODES; i++)
        names = sw_arena_printf(arena, "%s%s, ", names, trial->world->names[i]);
    return call(handle, context,
                whole_nodes ? sw_arena_printf(arena, "{Pod: %s, Nodes: {items: [%s]}}", trial->pod,
                                              trial->world->nodes)
                            : sw_arena_printf(arena, "{Pod: %s, NodeNames: [%sunseen]}", trial->pod,
                                              names));
}

static bool passes(struct json_object *filtered, const char *node)
{
    SW_AUTO_BUF struct sw_buf quoted = {0};

    sw_buf_printf(&quoted, "\"%s\"", node);
    return strstr(text_at(filtered, "/NodeNames"), quoted.data) ||
           strstr(text_at(filtered, "/Nodes"), quoted.data);
}

static bool is_among(const sw_candidates *candidates, const char *node)
{
    SW_EACH (candidate, *candidates)
        for (size_t i = 0; i < candidate->count; i++)
            if (sw_streq(candidate->nodes[i]->meta.name, node))
                return true;
    return false;
}

/* Returns whether the filter refused one of the pod's candidate nodes. */
static bool check_agreement(const struct trial *trial, enum answer admission)
{
    struct world *world = trial->world;
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, trial->pod);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world->cache);
    const sw_candidates candidates = sw_candidates_find(cluster, pod, &world->arena);
    enum answer pinned[WORLD_NODES];
    bool refused = false;

    /* Pods on nodes whose sharing is unknown make a pod wait for the cap, but get it no warning. */
    bool cap_in_doubt =
        pod->gpu &&
        sw_policy_input_of(cluster, pod, SW_STAGE_PLACEMENT, sw_now()).replicas_in_use >
            sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, sw_now()).replicas_in_use;

    for (size_t i = 0; i < WORLD_NODES; i++)
        pinned[i] = validate(trial, "Pod", pod_text(trial, world->names[i]));

    sw_cache_put(world->cache, SW_KIND_POD, pod);
    SW_AUTO_JSON struct json_object *by_name =
        call_extender(trial, sw_filter_handle, world->cache, false);
    SW_AUTO_JSON struct json_object *whole =
        call_extender(trial, sw_filter_handle, world->cache, true);
    for (size_t i = 0; i < WORLD_NODES; i++) {
        const char *node = world->names[i];
        bool passed = passes(by_name, node),
             bound = validate(trial, "Binding",
                              sw_arena_printf(&world->arena,
                                              "{metadata: {name: new}, target: {name: %s}}",
                                              node)) != DENIED;

        assert_holds(trial, passed == bound, node);
        assert_holds(trial, passed == passes(whole, node), node);
        if (!is_among(&candidates, node))
            continue;
        assert_holds(trial, admission != (passed ? DENIED : ALLOWED) || (!passed && cap_in_doubt),
                     node);
        assert_holds(trial, passed == (pinned[i] != DENIED), node);
        refused |= !passed;
    }
    sw_cache_remove(world->cache, SW_KIND_POD, pod->meta.key);
    return refused;
}

static void admission_the_filter_and_the_binding_guard_agree(void **state)
{
    size_t answers[DENIED + 1] = {0}, let_in_but_refused = 0;

    for (unsigned number = 0; number < WORLDS; number++) {
        AUTO_WORLD struct world world = world_new(number);

        for (int i = 0; i < PODS; i++) {
            const struct trial trial = trial_in(&world);
            enum answer admission = validate(&trial, "Pod", trial.pod);

            answers[admission]++;
            let_in_but_refused += check_agreement(&trial, admission) && admission != DENIED;
        }
    }
    assert_true(answers[ALLOWED] >= 10 && answers[DENIED] >= 10 && let_in_but_refused >= 10);
}

/* Returns the number of nodes that steering took from the pod. */
static size_t check_steering(const struct trial *trial)
{
    struct world *world = trial->world;
    SW_AUTO_JSON struct json_object *object = json_of(trial->pod);
    SW_AUTO_JSON struct json_object *answer = review(trial, sw_mutate_handle, "Pod", trial->pod);
    assert_holds(trial, apply_patch(answer, object), "any node");

    SW_AUTO_JSON struct json_object *again =
        review(trial, sw_mutate_handle, "Pod", sw_json_dump(object));
    SW_AUTO_JSON struct json_object *filtered =
        call_extender(trial, sw_filter_handle, world->cache, false);
    SW_AUTO_UNREF const struct sw_pod *before = object_of(SW_KIND_POD, trial->pod);
    SW_AUTO_UNREF const struct sw_pod *after = object_of(SW_KIND_POD, sw_json_dump(object));
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world->cache);
    const sw_candidates candidates = sw_candidates_find(cluster, before, &world->arena);
    size_t taken = 0;

    for (size_t i = 0; i < WORLD_NODES; i++) {
        const char *node = world->names[i];
        bool selected = sw_pod_selects(before, sw_cluster_node(cluster, node)),
             kept = sw_pod_selects(after, sw_cluster_node(cluster, node));

        assert_holds(trial, selected || !kept, node);
        assert_holds(trial, kept || !is_among(&candidates, node) || !passes(filtered, node), node);
        taken += selected && !kept;
    }
    assert_holds(trial, !sw_is_set(text_at(again, "/response/patch")), "any node");
    return taken;
}

static void steering_never_widens_and_takes_no_good_node(void **state)
{
    size_t taken = 0;

    for (unsigned number = 0; number < WORLDS; number++) {
        AUTO_WORLD struct world world = world_new(number);

        for (int i = 0; i < 2 * PODS; i++) {
            const struct trial trial = trial_in(&world);

            taken += check_steering(&trial);
        }
    }
    assert_true(taken >= 100);
}

/* Returns a mask with a bit set for each score that was given. */
static unsigned check_scores(const struct trial *trial, struct sw_prioritizer *prioritizer,
                             bool whole_nodes)
{
    SW_AUTO_JSON struct json_object *scores =
        call_extender(trial, sw_prioritize_handle, prioritizer, whole_nodes);
    unsigned seen = 0;

    assert_int_equal(json_object_array_length(scores), WORLD_NODES + !whole_nodes);
    for (size_t i = 0; i < json_object_array_length(scores); i++) {
        struct json_object *item = json_object_array_get_idx(scores, i);
        int64_t score = -1;

        assert_holds(trial,
                     sw_parse_int(text_at(item, "/Score"), &score) && score >= 0 && score <= 10,
                     text_at(item, "/Host"));
        seen |= 1U << score;
    }
    return seen;
}

static void scores_stay_between_0_and_10(void **state)
{
    unsigned seen = 0;

    for (unsigned number = 0; number < WORLDS; number++) {
        AUTO_WORLD struct world world = world_new(number);
        SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(world.cache);
        SW_AUTO_UNREF const struct sw_history *history = world_history(&world);
        SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, sw_now());
        SW_CLEANUP(sw_shared_ref_done) struct sw_shared_ref analysis_ref = {0};

        for (int i = 0; i < PODS; i++) { /* the first comes before any advice */
            const struct trial trial = trial_in(&world);

            seen |= check_scores(
                &trial, &(struct sw_prioritizer){.cache = world.cache, .analysis = &analysis_ref},
                i % 4 == 3);
            sw_shared_ref_set(&analysis_ref, analysis);
        }
    }
    assert_true(__builtin_popcount(seen) >= 4);
}

int main(void)
{
    ADD_TEST(admission_the_filter_and_the_binding_guard_agree);
    ADD_TEST(steering_never_widens_and_takes_no_good_node);
    ADD_TEST(scores_stay_between_0_and_10);
    return run_added();
}
