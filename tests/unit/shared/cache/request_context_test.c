/* What a request fetches, as seen in the webhook's replies. */
#include "shared/cache/request_context.h"

#include "tests/support/admission.h"
#include "webhook/webhook.h"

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
    ADD_TEST(without_permission_to_read_claims_no_pod_waits_for_ever);
    ADD_TEST(what_the_cache_lacks_is_fetched_on_a_worker);
    ADD_TEST(a_binding_with_no_uid_falls_back_on_the_cached_pod);
    ADD_TEST(a_namespace_that_cannot_be_read_may_be_production);
    ADD_TEST(a_request_that_has_queued_for_long_is_answered_without_a_fetch);
    ADD_TEST(a_device_class_that_the_cache_lacks_is_fetched_or_counts_as_unknown);
    return run_added();
}
