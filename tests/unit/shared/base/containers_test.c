/* Maps, lists and interned words. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/cow_map.h"
#include "shared/base/intern.h"
#include "shared/base/map.h"
#include "tests/support/testing.h"

enum {
    KEYS = 3000
};

/* Random changes, checked against an array, while an earlier version is held unchanged. */
static void a_cow_map_agrees_with_an_array_and_leaves_old_versions_alone(void **state)
{
    static const char **objects[KEYS];
    static bool present[KEYS], was_present[KEYS];
    SW_AUTO_UNREF struct sw_cow_map *map = NULL;
    SW_AUTO_UNREF const struct sw_cow_map *earlier = NULL;
    const void *object;
    size_t expected = 0, visited = 0;

    srandom(1);
    for (size_t i = 0; i < KEYS; i++) {
        objects[i] = sw_refcount_new(sizeof(char *), NULL);
        *objects[i] = sw_arena_printf(sw_refcount_arena(objects[i]), "key %zu", i / 2);
    }
    for (int turn = 0; turn < 20000; turn++) {
        size_t i = (size_t)random() % KEYS;

        if (present[i])
            sw_cow_map_remove(&map, *objects[i], objects[i]);
        else
            sw_cow_map_add(&map, *objects[i], objects[i]);
        present[i] = !present[i];
        if (turn == 10000) {
            earlier = sw_ref(map);
            memcpy(was_present, present, sizeof present);
        }
    }

    for (size_t i = 0; i < KEYS; i++) {
        bool found = false, found_earlier = false;

        SW_COW_MATCHES (object, map, *objects[i])
            found |= object == objects[i];
        SW_COW_MATCHES (object, earlier, *objects[i])
            found_earlier |= object == objects[i];
        assert_int_equal(found, present[i]);
        assert_int_equal(found_earlier, was_present[i]);
        expected += present[i];
        sw_unref(objects[i]);
    }
    SW_COW_EACH (object, map)
        visited++;
    assert_int_equal(visited, expected);
}

static void two_versions_of_a_cow_map_differ_in_the_keys_that_changed(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF struct sw_cow_map *map = NULL;
    SW_AUTO_UNREF const void *first = sw_refcount_new(1, NULL);
    SW_AUTO_UNREF const void *second = sw_refcount_new(1, NULL);
    sw_texts all = {0}, changed = {0};

    for (size_t i = 0; i < KEYS; i++)
        sw_cow_map_add(&map, sw_arena_printf(&arena, "%zu", i), first);
    sw_cow_map_add_changed_keys(NULL, map, &all, &arena);
    assert_int_equal(all.count, KEYS);

    SW_AUTO_UNREF const struct sw_cow_map *earlier = sw_ref(map);
    sw_cow_map_remove(&map, "7", first);
    sw_cow_map_remove(&map, "8", first);
    sw_cow_map_add(&map, "8", second);
    sw_cow_map_add(&map, "new", first);
    sw_cow_map_add_changed_keys(earlier, map, &changed, &arena);
    for (const char *const *key = SW_TEXTS("7", "8", "new"); *key; key++)
        assert_true(sw_texts_contain(&changed, *key));
    SW_EACH (key, changed)
        assert_true(sw_is_one_of(*key, SW_TEXTS("7", "8", "new")));
}

static void a_map_keeps_its_entries_as_it_grows(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_map map = {0};

    assert_null(sw_map_get(&map, "0"));
    for (int i = 0; i < 1000; i++)
        sw_map_set(&map, &arena, sw_arena_printf(&arena, "%d", i % 500),
                   sw_arena_printf(&arena, "%d", i));
    assert_int_equal(map.count, 500);
    assert_string_equal(sw_map_get(&map, "7"), "507");
    assert_null(sw_map_get(&map, "500"));
}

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

static void a_list_keeps_its_items_as_it_grows(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_LIST(size_t) list = {0};

    for (size_t i = 0; i < 20; i++)
        *SW_PUSH(&arena, list) = i;
    for (size_t i = 0; i < 20; i++)
        assert_int_equal(list.items[i], i);
}

int main(void)
{
    ADD_TEST(a_cow_map_agrees_with_an_array_and_leaves_old_versions_alone);
    ADD_TEST(two_versions_of_a_cow_map_differ_in_the_keys_that_changed);
    ADD_TEST(a_map_keeps_its_entries_as_it_grows);
    ADD_TEST(threads_share_one_copy_of_a_word);
    ADD_TEST(a_full_table_keeps_its_words_and_copies_new_ones);
    ADD_TEST(a_list_keeps_its_items_as_it_grows);
    return run_added();
}
