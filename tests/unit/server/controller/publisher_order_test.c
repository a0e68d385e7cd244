#include <curl/curl.h>

#include "server/instance.h"
#include "tests/support/peer.h"
#include "tests/support/scene.h"

static void an_object_whose_write_fails_goes_behind_the_others(void **state)
{
    AUTO_PEER struct peer *peer = peer_start(SW_TEXTS(REPLY(429, "")));
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = peer_kube(peer);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, A100("a") A100("b"));
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    SW_AUTO_UNREF const struct sw_history *history = scene_history(&(struct scene){""});
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze(cluster, history, NOW);
    struct sw_instance instance = {.cache = cache, .kube = kube};

    sw_cache_forget(cache, SW_KIND_NODE_TWIN);
    sw_shared_ref_set(&instance.analysis, analysis);
    sw_lease_init(&instance.lease, kube, NULL);
    struct sw_task *task = sw_task_start("publisher", sw_publisher_run, &instance);
    const char *first = peer_request(peer, 0), *second = peer_request(peer, 1);

    sw_task_stop(task);
    sw_lease_done(&instance.lease);
    sw_shared_ref_done(&instance.analysis);
    assert_contains(second, strstr(first, "/nodes/a ") ? "PATCH /api/v1/nodes/b "
                                                       : "PATCH /api/v1/nodes/a ");
}

int main(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    ADD_TEST(an_object_whose_write_fails_goes_behind_the_others);
    return run_added();
}
