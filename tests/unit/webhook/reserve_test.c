/* The cap at the moment when a pod gets its node, as seen in the webhook's replies. */
#include "webhook/webhook.h"

#include "shared/os/clock.h"
#include "tests/support/admission.h"

#define ON_NODE(name, more) \
    REVIEW("Pod", "dev", "object: " NAMED_POD(name, GPUS(1) ", nodeName: l4") more)
#define WAITING(name, metadata) POD_WITH("dev", name, "uid: " name ", " metadata, GPUS(1))
#define PLACED(name, metadata) \
    POD_WITH("dev", name, "uid: " name ", " metadata, GPUS(1) ", nodeName: l4")
#define CLUSTER L4("l4") A100("big") NAMESPACE("dev", "")
#define NEW_NODE NODE_WITH("new", "creationTimestamp: '2999-01-01'", "", "nvidia.com/gpu: 4")

static void put_pod(struct sw_cache *cache, const char *yaml)
{
    SW_AUTO_UNREF const void *pod = object_of(SW_KIND_POD, yaml);

    sw_cache_put(cache, SW_KIND_POD, pod);
}

static void a_reservation_counts_until_its_pod_is_gone(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 2", CLUSTER);

    assert_allowed(cache, ON_NODE("dry", ", dryRun: true"));
    assert_allowed(cache, ON_NODE("a", ""));
    put_pod(cache, PLACED("a", "")); /* and it is not counted twice */
    assert_allowed(cache, ON_NODE("b", ""));
    assert_denied(cache, ON_NODE("c", ""), "replica-cap");
    assert_denied(cache, ON_NODE("dry", ", dryRun: true"), "replica-cap");
    sw_cache_remove(cache, SW_KIND_POD, "dev/a");
    assert_allowed(cache, ON_NODE("c", ""));
}

static void a_pod_without_a_node_reserves_nothing(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER);

    assert_allowed(cache, CREATE("dev", GPUS(1) ON_L4));
    assert_allowed(cache, ON_NODE("a", ""));
}

static void bindings_and_pods_with_a_node_share_the_cap(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER WAITING("a", "") WAITING("b", ""));

    assert_allowed(cache, BIND("dev", "b", "l4"));
    assert_allowed(cache, BIND("dev", "b", "l4")); /* a retry replaces the pod's reservation */
    assert_denied(cache, ON_NODE("c", ""), "replica-cap");
    assert_denied(cache, BIND("dev", "a", "l4"), "replica-cap");

    SW_AUTO_JSON struct json_object *again =
        call(sw_validate_handle, cache, BIND("dev", "a", "l4"));
    assert_contains(text_at(again, "/response/status/message"), "refused 2 times or more");
    assert_allowed(cache, BIND("dev", "a", "big"));
}

static void pods_on_a_node_that_may_be_shared_count_at_placement(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of("replicaCap: 1", CLUSTER NEW_NODE WAITING("b", "")
                                      POD_WITH("dev", "a", "", GPUS(1) ", nodeName: new"));

    assert_denied(cache, BIND("dev", "b", "new"), "replica-cap");
    assert_denied(cache, BIND("dev", "b", "l4"), "replica-cap");
    assert_allowed(cache, CREATE("dev", GPUS(1) ON_L4));
}

static void one_pod_of_a_rollout_may_exceed_the_cap(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of(
        "replicaCap: 2",
        CLUSTER PLACED("old-1", REVISION("web", "a")) PLACED("old-2", REVISION("web", "a"))
            WAITING("old-3", REVISION("web", "a")) WAITING("other", REVISION("api", "b"))
                WAITING("new-1", REVISION("web", "b")) WAITING("new-2", REVISION("web", "b")));

    assert_denied(cache, BIND("dev", "old-3", "l4"), "replica-cap");
    assert_denied(cache, BIND("dev", "other", "l4"), "replica-cap");
    assert_allowed(cache, BIND("dev", "new-1", "l4"));
    assert_denied(cache, BIND("dev", "new-2", "l4"), "replica-cap");
    sw_cache_remove(cache, SW_KIND_POD, "dev/old-1");
    assert_allowed(cache, BIND("dev", "new-2", "l4"));
}

static void reserve_a_minute_ago(struct sw_cache *cache, const char *pod, bool is_increase)
{
    SW_CLEANUP(sw_reservation_editor_done)
    struct sw_reservation_editor editor = {cache->reservations, "dev", ""};
    struct sw_error err = {0};

    assert_true(sw_reservations_read(&editor, &err));
    *SW_PUSH(&editor.arena, editor.list) = (struct sw_reservation){
        pod, pod, sw_now() - SW_MINUTE, .replicas = 1, .is_increase = is_increase};
    assert_int_equal(sw_reservations_write(&editor, &err), SW_WRITE_DONE);
}

static void only_the_api_server_can_say_that_a_pod_never_came(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER);
    SW_AUTO_UNREF const struct sw_cluster_state *with = cluster_of(NULL, CLUSTER PLACED("a", ""));
    SW_AUTO_UNREF const struct sw_cluster_state *without = cluster_of(NULL, CLUSTER);

    reserve_a_minute_ago(cache, "a", false);
    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    assert_denied(cache, ON_NODE("b", ""), "replica-cap");
    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)with};
    assert_denied(cache, ON_NODE("b", ""), "replica-cap");
    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)without};
    assert_allowed(cache, ON_NODE("b", ""));
}

#define HALVES(gpus) "gpu-fraction: '0.5', gpu-fraction-num-devices: '" #gpus "'"
#define ANNOTATED(name, annotations) \
    POD_WITH("dev", name, "uid: " name ", annotations: {" annotations "}", \
             GPUS(0) ", nodeName: big")
#define VERSION(name, annotations) \
    "{metadata: {name: " name ", uid: " name ", annotations: {" annotations \
    "}}, spec: {" GPUS(0) ", nodeName: big}}"
#define CHANGE(name, old, new) \
    REVIEW("Pod", "dev", \
           "operation: UPDATE, oldObject: " VERSION(name, old) ", object: " VERSION(name, new))

static void a_fraction_that_is_added_to_a_placed_pod_is_reserved(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of("replicaCap: 4", CLUSTER ANNOTATED("a", HALVES(1)) ANNOTATED("b", ""));

    assert_allowed(cache, CHANGE("a", HALVES(1), HALVES(3)));
    assert_allowed(cache, CHANGE("a", HALVES(1), HALVES(2))); /* either may be stored */
    assert_denied(cache, CHANGE("b", "", HALVES(2)), "replica-cap");
    put_pod(cache, ANNOTATED("a", HALVES(3))); /* and it is not counted twice */
    assert_allowed(cache, CHANGE("b", "", HALVES(1)));
    assert_denied(cache, ON_NODE("c", ""), "replica-cap");
}

static void an_increase_that_was_never_stored_is_released(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER ANNOTATED("a", ""));
    SW_AUTO_UNREF const struct sw_cluster_state *stored =
        cluster_of(NULL, CLUSTER ANNOTATED("a", HALVES(1)));
    SW_AUTO_UNREF const struct sw_cluster_state *unchanged = sw_cache_state(cache);

    reserve_a_minute_ago(cache, "a", true);
    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)stored};
    assert_denied(cache, ON_NODE("b", ""), "replica-cap");
    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)unchanged};
    assert_allowed(cache, ON_NODE("b", ""));
}

static void of_two_writers_the_second_gets_a_conflict(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, "");
    SW_CLEANUP(sw_reservation_editor_done)
    struct sw_reservation_editor slow = {cache->reservations, "dev", ""};
    struct sw_error err = {0};

    assert_true(sw_reservations_read(&slow, &err));
    reserve_a_minute_ago(cache, "a", false);
    assert_int_equal(sw_reservations_write(&slow, &err), SW_WRITE_CONFLICT);
}

static void a_request_that_gets_no_worker_is_denied(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", CLUSTER);
    SW_AUTO_JSON struct json_object *review = json_of(ON_NODE("a", ""));
    struct sw_request request = {sw_json_dump(review), strlen(sw_json_dump(review))};
    struct sw_reply reply = {0};

    sw_reservations_share(cache->reservations, NULL, "sliceward/sliceward");
    assert_int_equal(sw_validate_handle(cache, &request, &reply), SW_MUST_BLOCK);
    request.queued_ms = SW_NO_WORKER_MS;
    assert_int_equal(sw_validate_handle(cache, &request, &reply), SW_REPLIED);
    assert_contains(reply.body.data, "\"allowed\":false");
    assert_contains(reply.body.data, "could not reserve");
    sw_buf_done(&reply.body);
}

#define CLAIMING(namespace, name, annotations) \
    REVIEW("Pod", namespace, \
           "object: {metadata: {name: " name ", uid: " name ", annotations: {" annotations \
           "}}, spec: {nodeName: big, " USES_CLAIM("c") "}}")

static void two_pods_with_a_node_cannot_take_one_claim_at_once(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of(NULL, CLUSTER CLAIM("prod", "c", "") CLAIM("dev", "c", "") CLAIM("test", "c", ""));

    assert_allowed(cache, CLAIMING("prod", "a", ""));
    assert_denied(cache, CLAIMING("prod", "b", ""), "shared-in-production");
    assert_allowed(cache, CLAIMING("dev", "a", "sliceward.io/shared-gpu: never"));
    assert_denied(cache, CLAIMING("dev", "b", ""), "shared-in-production");
    assert_allowed(cache, CLAIMING("test", "a", ""));
    assert_allowed(cache, CLAIMING("test", "b", ""));
}

int main(void)
{
    ADD_TEST(a_reservation_counts_until_its_pod_is_gone);
    ADD_TEST(a_pod_without_a_node_reserves_nothing);
    ADD_TEST(bindings_and_pods_with_a_node_share_the_cap);
    ADD_TEST(pods_on_a_node_that_may_be_shared_count_at_placement);
    ADD_TEST(one_pod_of_a_rollout_may_exceed_the_cap);
    ADD_TEST(only_the_api_server_can_say_that_a_pod_never_came);
    ADD_TEST(a_fraction_that_is_added_to_a_placed_pod_is_reserved);
    ADD_TEST(an_increase_that_was_never_stored_is_released);
    ADD_TEST(of_two_writers_the_second_gets_a_conflict);
    ADD_TEST(a_request_that_gets_no_worker_is_denied);
    ADD_TEST(two_pods_with_a_node_cannot_take_one_claim_at_once);
    return run_added();
}
