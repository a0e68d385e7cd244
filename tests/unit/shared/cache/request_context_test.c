/* What a request fetches, and what it reserves, as seen in the webhook's replies. */
#include "shared/cache/request_context.h"

#include "shared/os/clock.h"
#include "tests/support/admission.h"
#include "webhook/webhook.h"

static void the_cap_counts_pods_that_the_watch_has_not_shown(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 2", L4("l4"));
    SW_AUTO_UNREF const void *first =
        object_of(SW_KIND_POD, POD_WITH("dev", "a", "uid: a", GPUS(1)));

    assert_allowed(cache, CAPPED("dry", ", dryRun: true"));
    assert_allowed(cache, CAPPED("a", ""));
    sw_cache_put(cache, SW_KIND_POD, first); /* and it is not counted twice */
    assert_allowed(cache, CAPPED("b", ""));
    assert_denied(cache, CAPPED("c", ""), "replica-cap");
    sw_cache_remove(cache, SW_KIND_POD, "dev/a");
    assert_allowed(cache, CAPPED("c", ""));
}

static void a_reservation_expires(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of("replicaCap: 1", L4("l4"));
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(SW_KIND_POD, POD("dev", GPUS(1)));

    const struct sw_policy_input now =
        sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, sw_now());
    assert_allowed(cache, CAPPED("a", ""));
    assert_int_equal(sw_reservations_pending(cache->reservations, &now), 1);

    const struct sw_policy_input later =
        sw_policy_input_of(cluster, pod, SW_STAGE_ADMISSION, sw_now() + SW_RESERVATION_SECONDS);
    assert_int_equal(sw_reservations_pending(cache->reservations, &later), 0);
}

static void the_guard_holds_the_cap_among_waiting_pods(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of("replicaCap: 1", L4("l4") POD_WITH("dev", "a", "", GPUS(1))
                                                           POD_WITH("dev", "b", "", GPUS(1)));

    assert_allowed(cache, BIND("dev", "b", "l4"));
    assert_denied(cache, BIND("dev", "a", "l4"), "replica-cap");

    SW_AUTO_JSON struct json_object *again =
        call(sw_validate_handle, cache, BIND("dev", "a", "l4"));
    assert_contains(text_at(again, "/response/status/message"), "refused 2 times or more");
}

/* Stands for an API server whose objects the watch has not shown yet. `context` is a cluster state
 * with those objects, or NULL for a server that is down. */
static enum sw_fetched fetch_from(void *context, enum sw_kind kind, const char *key,
                                  int64_t timeout_ms, const void **object, struct sw_error *err)
{
    *object = context ? sw_ref(sw_cluster_get(context, kind, key)) : NULL;
    if (!context)
        sw_fail(err, "the API server is down");
    return context ? SW_FETCH_ANSWERED : SW_FETCH_FAILED;
}

static enum sw_fetched forbid(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                              const void **object, struct sw_error *err)
{
    sw_fail(err, "forbidden");
    return SW_FETCH_FORBIDDEN;
}

static void without_permission_to_read_claims_no_pod_waits_for_ever(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of(NULL, L4("l4") NAMESPACE("prod", "")
                                                POD_WITH("prod", "p", "uid: u", USES_CLAIM("nic")));

    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    assert_denied(cache, BIND("prod", "p", "l4"), "shared-in-production");
    cache->fetcher = (struct sw_fetcher){forbid, NULL};
    assert_allowed(cache, BIND("prod", "p", "l4"));
}

static void what_the_cache_lacks_is_fetched_on_a_worker(void **state)
{
    static const char body[] =
        "{\"request\":{\"uid\":\"u\",\"namespace\":\"new\",\"object\":{\"spec\":{\"containers\":"
        "[{\"resources\":{\"limits\":{\"nvidia.com/gpu\":\"1\"}}}]}}}}";
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache =
        cache_of(NULL, L4("l4") POD_WITH("new", "reborn", "uid: old", GPUS(0)));
    SW_AUTO_UNREF const struct sw_cluster_state *server =
        cluster_of(NULL, NAMESPACE("new", "env: prod") POD_WITH("new", "p", "", GPUS(1))
                             POD_WITH("new", "reborn", "uid: new", GPUS(1)));
    struct sw_reply reply = {0};

    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)server};
    assert_int_equal(
        sw_validate_handle(cache, &(struct sw_request){body, strlen(body), false}, &reply),
        SW_MUST_BLOCK);
    assert_denied(cache, CREATE("new", GPUS(1)), "shared-in-production");
    assert_denied(cache, BIND("new", "p", "l4"), "shared-in-production");
    assert_denied(cache,
                  REVIEW("Binding", "new",
                         "object: {metadata: {name: reborn, uid: new}, target: {name: l4}}"),
                  "shared-in-production");
    assert_denied(cache, BIND("new", "reborn", "l4"), "shared-in-production");
}

static void a_binding_with_no_uid_falls_back_on_the_cached_pod(void **state)
{
    SW_CLEANUP(sw_cache_freep)
    struct sw_cache *cache = cache_of(NULL, L4("l4") A100("big") NAMESPACE("prod", "")
                                                POD_WITH("prod", "p", "uid: u", GPUS(1)));

    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    assert_denied(cache, BIND("prod", "p", "l4"), "shared-in-production");
    assert_allowed(cache, BIND("prod", "p", "big"));
}

static void a_namespace_that_cannot_be_read_may_be_production(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, L4("l4") A100("big"));

    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    SW_AUTO_JSON struct json_object *reply =
        call(sw_validate_handle, cache, CREATE("new", GPUS(1) ON_L4));
    assert_findings(reply, "deny", "shared-in-production");
    assert_contains(text_at(reply, "/response/status/message"), "could not be read");
    assert_allowed(cache, CREATE("new", GPUS(8)));
}

static void a_request_that_has_queued_for_long_is_answered_without_a_fetch(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, L4("l4"));
    SW_AUTO_UNREF const struct sw_cluster_state *server = cluster_of(NULL, NAMESPACE("new", ""));

    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)server};
    SW_AUTO_CONTEXT struct sw_request_context prompt = sw_context_open(cache, true, -60000);
    SW_AUTO_CONTEXT struct sw_request_context late = sw_context_open(cache, true, 2000);
    assert_true(sw_context_fetch(&prompt, SW_KIND_NAMESPACE, "new"));
    assert_false(sw_context_fetch(&late, SW_KIND_NAMESPACE, "new"));
}

static void a_device_class_that_the_cache_lacks_is_fetched_or_counts_as_unknown(void **state)
{
#define CLAIMING \
    L4("l4") \
    NAMESPACE("prod", "") CLAIM("prod", "c", "") POD_WITH("prod", "p", "uid: u", USES_CLAIM("c"))
    SW_AUTO_UNREF const struct sw_cluster_state *plain = cluster_of(NULL, CLAIMING);
    SW_AUTO_UNREF const struct sw_cluster_state *sharing = cluster_of(
        NULL, CLAIMING
        "---\n{kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {config: [" STRATEGY(
            "TimeSlicing") "]}}");
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, CLAIMING);

    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)plain};
    assert_allowed(cache, BIND("prod", "p", "l4"));
    cache->fetcher = (struct sw_fetcher){fetch_from, (void *)sharing};
    assert_denied(cache, BIND("prod", "p", "l4"), "shared-in-production");
    cache->fetcher = (struct sw_fetcher){fetch_from, NULL};
    assert_denied(cache, BIND("prod", "p", "l4"), "shared-in-production");
}

int main(void)
{
    ADD_TEST(the_cap_counts_pods_that_the_watch_has_not_shown);
    ADD_TEST(a_reservation_expires);
    ADD_TEST(the_guard_holds_the_cap_among_waiting_pods);
    ADD_TEST(without_permission_to_read_claims_no_pod_waits_for_ever);
    ADD_TEST(what_the_cache_lacks_is_fetched_on_a_worker);
    ADD_TEST(a_binding_with_no_uid_falls_back_on_the_cached_pod);
    ADD_TEST(a_namespace_that_cannot_be_read_may_be_production);
    ADD_TEST(a_request_that_has_queued_for_long_is_answered_without_a_fetch);
    ADD_TEST(a_device_class_that_the_cache_lacks_is_fetched_or_counts_as_unknown);
    return run_added();
}
