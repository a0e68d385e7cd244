#include "extender/extender.h"
#include "shared/engine/placement/score.h"
#include "tests/support/scene.h"

/* clang-format off */
#define ON(node, name, spec) POD_WITH("dev", name, "", "nodeName: " node ", " spec)
#define WAITING(name, spec) POD_WITH("dev", name, "", spec)

/* clang-format on */

/* An extender with no advice yet. */
struct extender {
    struct sw_shared_ref analysis;
    struct sw_prioritizer prioritizer;
};

static void extender_open(struct extender *extender, const char *objects)
{
    extender->analysis = (struct sw_shared_ref){0};
    extender->prioritizer =
        (struct sw_prioritizer){.cache = cache_of(NULL, objects), .analysis = &extender->analysis};
}

static void extender_done(struct extender *extender)
{
    sw_cache_free(extender->prioritizer.cache);
    sw_shared_ref_done(&extender->analysis);
}

#define ARGS(name, nodes) \
    "{Pod: {metadata: {namespace: dev, name: " name "}, spec: {" GPUS(1) "}}, NodeNames: [" nodes \
                                                                         "]}"

static char winner(struct extender *extender, const char *args)
{
    SW_AUTO_JSON struct json_object *reply =
        call(sw_prioritize_handle, &extender->prioritizer, args);

    return *text_at(reply, sw_streq(text_at(reply, "/0/Score"), "10") ? "/0/Host" : "/1/Host");
}

static void a_pod_just_scored_counts_until_the_watch_knows_better(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;
    SW_AUTO_UNREF const void *elsewhere = object_of(SW_KIND_POD, ON("b", "x", GPUS(1)));

    extender_open(&extender, L4("a") L4("b"));
    assert_int_equal(winner(&extender, ARGS("x", "a, b")), 'a');
    assert_int_equal(winner(&extender, ARGS("x", "a, b")), 'a');
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'b');
    sw_cache_put(extender.prioritizer.cache, SW_KIND_POD, elsewhere);
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'a');
}

static void a_pod_with_one_node_left_counts_until_it_is_deleted(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;

    extender_open(&extender, L4("a") L4("b") WAITING("x", GPUS(1)));
    json_object_put(call(sw_filter_handle, extender.prioritizer.cache, ARGS("x", "a")));
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'b');
    sw_cache_remove(extender.prioritizer.cache, SW_KIND_POD, "dev/x");
    assert_int_equal(winner(&extender, ARGS("z", "a, b")), 'a');
}

static void a_long_reply_lists_only_the_best(void **state)
{
    SW_CLEANUP(extender_done) struct extender extender;
    SW_AUTO_BUF struct sw_buf nodes = {0};
    SW_AUTO_BUF struct sw_buf args = {0};
    SW_AUTO_BUF struct sw_buf names = {0};

    for (int i = 100; i < 200; i++) {
        sw_buf_printf(&nodes, A100("n%d"), i, i);
        sw_buf_printf(&names, "n%d,", i);
    }
    sw_buf_printf(&args, ARGS("x", "%s"), names.data);
    extender_open(&extender, nodes.data);

    SW_AUTO_JSON struct json_object *reply =
        call(sw_prioritize_handle, &extender.prioritizer, args.data);
    assert_int_equal(json_object_array_length(reply), SW_SCORED_NODES);
    assert_string_equal(text_at(reply, "/0"), "{\"Host\":\"n100\",\"Score\":10}");
}

static void assumptions_expire_and_are_bounded(void **state)
{
    SW_CLEANUP(sw_assumptions_freep) struct sw_assumptions *all = sw_assumptions_new();
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, L4("a"));
    SW_AUTO_ARENA struct sw_arena arena = {0};

    for (int i = 0; i < 600; i++) {
        SW_AUTO_UNREF const struct sw_pod *pod =
            object_of(SW_KIND_POD, sw_arena_printf(&arena, WAITING("p%d", GPUS(1)), i));

        sw_assume(all, pod, "a", NOW);
    }
    SW_AUTO_ASSUMED struct sw_assumed soon =
        sw_assumptions_read(all, cluster, NOW + SW_ASSUMPTION_SECONDS - 1);
    SW_AUTO_ASSUMED struct sw_assumed late =
        sw_assumptions_read(all, cluster, NOW + SW_ASSUMPTION_SECONDS);
    assert_int_equal(soon.held.count, 512);
    assert_int_equal(late.held.count, 0);
}

int main(void)
{
    ADD_TEST(a_pod_just_scored_counts_until_the_watch_knows_better);
    ADD_TEST(a_pod_with_one_node_left_counts_until_it_is_deleted);
    ADD_TEST(a_long_reply_lists_only_the_best);
    ADD_TEST(assumptions_expire_and_are_bounded);
    return run_added();
}
