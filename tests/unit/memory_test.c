/* What keeps the cache small: shared words, lists of known length, and reuse on a relist. */
#include <pthread.h>
#include <stdio.h>

#include "shared/base/intern.h"
#include "shared/cache/list.h"
#include "shared/kube/kubeconfig.h"
#include "tests/support/fixtures.h"
#include "tests/support/peer.h"

enum {
    WORDS = 500
};

static void *intern_words(void *found)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    for (int i = 0; i < WORDS; i++)
        ((const char **)found)[i] = sw_intern(&arena, sw_arena_printf(&arena, "word-%d", i));
    return NULL;
}

static void threads_share_one_copy_of_a_word(void **state)
{
    const char *mine[WORDS], *theirs[WORDS];
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, intern_words, theirs), 0);
    intern_words(mine);
    pthread_join(thread, NULL);
    assert_memory_equal(mine, theirs, sizeof mine);
    assert_string_equal(mine[7], "word-7");
}

static void a_full_table_keeps_its_words_and_copies_new_ones(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *early = sw_intern(&arena, "early");
    char text[32];
    int copied = 0;

    for (int i = 0; i < 50000; i++) {
        snprintf(text, sizeof text, "filler-%d", i);

        const char *first = sw_intern(&arena, text);
        assert_string_equal(first, text);
        copied += sw_intern(&arena, text) != first;
    }
    assert_true(copied > 0);
    assert_ptr_equal(sw_intern(&arena, "early"), early);
}

static void a_list_of_known_length_can_still_grow(void **state)
{
    for (size_t count = 0; count < 10; count++) {
        SW_AUTO_ARENA struct sw_arena arena = {0};
        SW_LIST(size_t) list = {sw_arena_list(&arena, count, sizeof(size_t)), count};

        for (size_t i = 0; i < 20; i++)
            *(i < count ? &list.items[i] : SW_PUSH(&arena, list)) = i;
        for (size_t i = 0; i < 20; i++)
            assert_int_equal(list.items[i], i);
    }
}

static void formatted_text_may_have_any_length(void **state)
{
    for (int width = 250; width < 260; width++) {
        SW_AUTO_BUF struct sw_buf text = {0};

        sw_buf_printf(&text, "%*s", width, "end");
        sw_buf_printf(&text, "%s", text.data);
        assert_int_equal(strlen(text.data), 2 * width);
        assert_true(sw_endswith(text.data, " end"));
    }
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
    SW_AUTO_BUF struct sw_buf kubeconfig = {0};
    struct sw_error err = {0};

    sw_buf_printf(&kubeconfig,
                  "{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}], "
                  "users: [{name: a, user: {}}], clusters: [{name: a, cluster: {server: '%s'}}]}",
                  peer_url(peer));

    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find(write_file("kubeconfig", kubeconfig.data), NULL, &err);
    SW_CLEANUP(sw_kube_freep) struct sw_kube *kube = sw_kube_new(config, &err);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {.cache = cache};
    SW_AUTO_UNREF const struct sw_cluster_state *view = sw_cache_state(cache);

    assert_true(sw_kube_list(kube, SW_KIND_NODE, NULL, &listing, &err));
    assert_int_equal(listing.objects.count, 4);
    SW_EACH (object, listing.objects) {
        const struct sw_node *node = *object;

        assert_int_equal(node == sw_cluster_node(view, node->meta.name)->object,
                         sw_streq(node->meta.name, "same"));
    }
}

int main(void)
{
    ADD_TEST(threads_share_one_copy_of_a_word);
    ADD_TEST(a_full_table_keeps_its_words_and_copies_new_ones);
    ADD_TEST(a_list_of_known_length_can_still_grow);
    ADD_TEST(formatted_text_may_have_any_length);
    ADD_TEST(a_relist_reuses_only_what_has_not_changed);
    return run_added();
}
