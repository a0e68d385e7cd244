/* Listing and watching, against faults that a real API server cannot be made to show. */
#include <curl/curl.h>

#include "shared/cache/list.h"
#include "shared/cache/reflector.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

#define OBJECT(name, version) \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" #version "\"}}"
#define PAGE(version, next, items) \
    REPLY(200, "{\"metadata\":{\"resourceVersion\":\"" #version "\",\"continue\":\"" next \
               "\"},\"items\":[" items "]}")
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"
#define NUL_IN_KEY(name, version) \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" #version \
    "\",\"labels\":{\"\\u0000\":\"\"}}}"
#define FIRST_LIST PAGE(5, "", OBJECT("a", 1))
#define SECOND_LIST PAGE(9, "", OBJECT("b", 8))

/* The reflector gets each reply in turn. Its next request then shows where it stands. */
static const struct script_row {
    const char *name;
    const char *replies[6];
    const char *next_request, *names;
} scripts[] = {
    {"pages", .replies = {PAGE(5, "x/y", OBJECT("a", 1)), PAGE(5, "", OBJECT("b", 2))},
     .next_request = "resourceVersion=5 ", .names = "ab"},
    {"a page's token is encoded", .replies = {PAGE(5, "x/y", OBJECT("a", 1))},
     .next_request = "?limit=500&continue=x%2Fy "},
    {"an expired page starts the list again",
     .replies = {PAGE(5, "x", OBJECT("a", 1)), REPLY(410, ""), SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "b"},
    {"and its pages may then come again",
     .replies = {PAGE(5, "x", OBJECT("a", 1)), REPLY(410, ""), PAGE(9, "x", OBJECT("a", 1)),
                 SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "ab"},
    {"a failed page gives no half list", .replies = {PAGE(5, "x", OBJECT("a", 1)), REPLY(500, "")},
     .next_request = "?limit=500 "},
    {"429 is tried again",
     .replies = {"HTTP/1.1 429 X\r\nRetry-After: 1\r\nConnection: close\r\n\r\n", FIRST_LIST},
     .next_request = "watch=1", .names = "a"},
    {"a page that is not a list is tried again",
     .replies = {REPLY(200, "<html>"), REPLY(200, "{}"), FIRST_LIST}, .next_request = "watch=1",
     .names = "a"},
    {"an object that cannot be decoded is passed over",
     .replies = {PAGE(5, "", "{\"metadata\":{\"name\":7}}," OBJECT("a", 1))},
     .next_request = "watch=1", .names = "a"},
    {"but not one that only json-c cannot hold",
     .replies = {PAGE(5, "", NUL_IN_KEY("b", 2) "," OBJECT("a", 1))}, .next_request = "watch=1",
     .names = "ab"},
    {"nor in a watch",
     .replies = {FIRST_LIST,
                 REPLY(200, EVENT("MODIFIED", NUL_IN_KEY("a", 6)) EVENT("ADDED", OBJECT("b", 7)))},
     .next_request = "resourceVersion=7 ", .names = "ab"},
    {"an object that can no longer be decoded is dropped",
     .replies =
         {FIRST_LIST,
          REPLY(200,
                EVENT("MODIFIED",
                      "{\"metadata\":{\"name\":\"a\",\"resourceVersion\":\"6\",\"labels\":7}}"))},
     .next_request = "resourceVersion=6 ", .names = ""},
    {"as is one with no name",
     .replies = {FIRST_LIST,
                 REPLY(200, EVENT("ADDED", "{\"metadata\":{\"name\":7,\"resourceVersion\":\"6\"}}")
                                EVENT("ADDED", OBJECT("b", 7)))},
     .next_request = "resourceVersion=7 ", .names = "ab"},
    {"events split anywhere",
     .replies = {FIRST_LIST, REPLY(200, "{\"type\":\"ADD" PAUSE "ED\",\"object\":" OBJECT(
                                            "b", 6) "}\n" EVENT("DELETED", OBJECT("a", 7)))},
     .next_request = "resourceVersion=7 ", .names = "b"},
    {"a bookmark moves the version",
     .replies = {FIRST_LIST, REPLY(200, EVENT("BOOKMARK", OBJECT("", 77)))},
     .next_request = "resourceVersion=77 ", .names = "a"},
    {"half an event is dropped",
     .replies = {FIRST_LIST, REPLY(200, "{\"type\":\"ADDED\""),
                 REPLY(200, EVENT("ADDED", OBJECT("b", 6)))},
     .next_request = "resourceVersion=6 ", .names = "ab"},
    {"a failed watch resumes", .replies = {FIRST_LIST, REPLY(503, "")},
     .next_request = "resourceVersion=5 ", .names = "a"},
    {"an expired watch lists again",
     .replies = {FIRST_LIST, REPLY(200, EVENT("ERROR", "{\"code\":410}")), SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "b"},
    {"so does a 410", .replies = {FIRST_LIST, REPLY(410, ""), SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "b"},
    {"so does a broken event", .replies = {FIRST_LIST, REPLY(200, "{]\n"), SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "b"},
    {"so does silence", .replies = {FIRST_LIST, REPLY(200, HANG), SECOND_LIST},
     .next_request = "resourceVersion=9 ", .names = "b"},
};

static void test_script(void **state)
{
    const struct script_row *row = *state;
    size_t replies = 0;
    bool hangs = false;

    for (; row->replies[replies]; replies++)
        hangs |= sw_endswith(row->replies[replies], HANG);

    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(settings);
    struct sw_reflector reflector = {kube, cache, SW_KIND_NAMESPACE, .first_backoff_ms = 1,
                                     .silence_ms = hangs ? 200 : 0};
    struct sw_task *task = sw_task_start("reflector", sw_reflector_run, &reflector);
    const char *request = peer_request(peer, replies);

    sw_task_stop(task);
    assert_contains(request, row->next_request);
    assert_int_equal(sw_cache_knows(cache, SW_KIND_NAMESPACE), row->names != NULL);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    for (const char *const *name = SW_TEXTS("a", "b"); *name; name++)
        assert_int_equal(sw_cluster_get(cluster, SW_KIND_NAMESPACE, *name) != NULL,
                         row->names && strstr(row->names, *name));
}

static void watches_that_each_end_early_with_nothing_add_up_to_silence(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(
        SW_TEXTS(FIRST_LIST, "HTTP/1.1 502 X\r\nRetry-After: 1\r\nConnection: close\r\n\r\n",
                 REPLY(502, ""), SECOND_LIST));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(NULL);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sw_cache_new(settings);
    struct sw_reflector reflector = {kube, cache, SW_KIND_NAMESPACE, .first_backoff_ms = 1,
                                     .silence_ms = 900};
    struct sw_task *task = sw_task_start("reflector", sw_reflector_run, &reflector);
    const char *request = peer_request(peer, 4);

    sw_task_stop(task);
    assert_contains(request, "resourceVersion=9 ");
}

/* clang-format off */
static const struct endless_row {
    const char *name;
    const char *replies[4];
    const char *error;
} endless_lists[] = {
    {"the same token", .replies = {PAGE(5, "x", ""), PAGE(5, "x", "")},
     .error = "cannot list namespaces: page 2 repeats the continue token of an earlier page"},
    {"a cycle of tokens", .replies = {PAGE(5, "x", ""), PAGE(5, "y", ""), PAGE(5, "x", "")},
     .error = "page 3 repeats the continue token"},
    {"the same page with a new token", .replies = {PAGE(5, "x", OBJECT("a", 1)), PAGE(6, "y", OBJECT("a", 6))},
     .error = "page 2 starts with \"a\", as an earlier page did"},
};
/* clang-format on */

static void test_endless_list(void **state)
{
    const struct endless_row *row = *state;
    AUTO_PEER struct peer *peer = peer_start(row->replies);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    struct sw_error err = {0};

    assert_false(sw_kube_list(kube, SW_KIND_NAMESPACE, NULL, &listing, &err));
    assert_contains(err.message, row->error);
}

static void an_older_api_version_is_tried(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(404, ""), FIRST_LIST));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    struct sw_error err = {0};

    assert_true(sw_kube_list(kube, SW_KIND_CLAIM, NULL, &listing, &err));
    assert_contains(peer_request(peer, 1), "GET /apis/resource.k8s.io/v1beta2/resourceclaims?");
}

static void a_server_waits_for_the_first_list_of_slices(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(403, ""), REPLY(403, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, "");
    struct sw_reflector reflector = {kube, cache, SW_KIND_RESOURCE_SLICE, .first_backoff_ms = 1};

    sw_cache_expect_lists(cache);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (kind != SW_KIND_RESOURCE_SLICE)
            sw_cache_set_access(cache, kind, SW_ACCESS_ABSENT);
    assert_true(sw_cache_awaits_lists(cache));

    /* A refusal ends the wait too. */
    struct sw_task *task = sw_task_start("reflector", sw_reflector_run, &reflector);
    peer_request(peer, 1);
    sw_task_stop(task);
    assert_false(sw_cache_awaits_lists(cache));
}

static void readiness_does_not_wait_for_volumes(void **state)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, "");

    sw_cache_expect_lists(cache);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (kind != SW_KIND_VOLUME)
            sw_cache_set_access(cache, kind, SW_ACCESS_ABSENT);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    assert_int_equal(cluster->access[SW_KIND_VOLUME], SW_ACCESS_PENDING);
    assert_false(sw_cache_awaits_lists(cache));
}

#define CACHED(name) NODE_WITH(name, "uid: u, resourceVersion: '1'", "", "nvidia.com/gpu: 1")
#define LISTED(name, uid, version) \
    "{\"metadata\":{\"name\":\"" name "\",\"uid\":\"" uid "\",\"resourceVersion\":\"" version "\"" \
    "}}"

static void a_relist_reuses_only_what_has_not_changed(void **state)
{
    /* clang-format off */
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL,
        CACHED("same") CACHED("changed") CACHED("reborn") A100("unversioned"));
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(200,
        "{\"metadata\":{\"resourceVersion\":\"2\"},\"items\":[" LISTED("same", "u", "1") ","
        LISTED("changed", "u", "2") "," LISTED("reborn", "v", "1") "," LISTED("unversioned", "", "") "]}")));
    /* clang-format on */
    struct sw_error err = {0};
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {.cache = cache};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);

    assert_true(sw_kube_list(kube, SW_KIND_NODE, NULL, &listing, &err));
    assert_int_equal(listing.objects.count, 4);
    SW_EACH (object, listing.objects) {
        const struct sw_node *node = *object;

        assert_int_equal(node == sw_cluster_node(cluster, node->meta.name)->object,
                         sw_streq(node->meta.name, "same"));
    }
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_ROWS(scripts, test_script);
    ADD_TEST(watches_that_each_end_early_with_nothing_add_up_to_silence);
    ADD_ROWS(endless_lists, test_endless_list);
    ADD_TEST(an_older_api_version_is_tried);
    ADD_TEST(a_server_waits_for_the_first_list_of_slices);
    ADD_TEST(a_relist_reuses_only_what_has_not_changed);
    ADD_TEST(readiness_does_not_wait_for_volumes);
    return run_added();
}
