#include <stdlib.h>

#include "shared/base/cow_map.h"
#include "shared/base/map.h"
#include "shared/base/names.h"
#include "shared/http/workers.h"
#include "shared/os/clock.h"
#include "shared/os/file.h"
#include "tests/support/fixtures.h"

static const struct time_row {
    const char *text;
    int64_t seconds; /* 0 if it is refused */
} times[] = {
    {"2027-01-15T08:00:00Z", NOW},
    {"2027-01-15T08:00:00.123456Z", NOW},
    {"2027-01-15 08:00:00Z", NOW},
    {"2027-01-15T10:30:00+02:30", NOW},
    {"2027-01-15", NOW - 8 * SW_HOUR},
    {"2027-02-30", 0},
    {"01/02/2027", 0},
    {"27-01-15", 0},
    {"2027-01-15T08:00:00", 0},
    {"tomorrow", 0},
};

static void test_time(void **state)
{
    const struct time_row *row = *state;
    int64_t seconds = 0;

    assert_int_equal(sw_time_parse(row->text, &seconds), row->seconds != 0);
    assert_int_equal(seconds, row->seconds);
}

static const struct time_row durations[] = {
    {"7d", 7 * SW_DAY}, {"1d12h", 36 * SW_HOUR},      {"90s", 90}, {"7", 0}, {"-1d", 0},
    {"1.5d", 0},        {"99999999999999999999w", 0},
};

static void test_duration(void **state)
{
    const struct time_row *row = *state;
    int64_t seconds = 0;

    assert_int_equal(sw_duration_parse(row->text, &seconds), row->seconds != 0);
    assert_int_equal(seconds, row->seconds);
}

static void printable_text_cannot_forge_a_line_or_drive_a_terminal(void **state)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    sw_buf_add_printable(&out, "a\nb\x1b[2J caf\xc3\xa9 \xc2\x9b \xff \xed\xa0\x80");
    assert_string_equal(out.data, "a\\x0ab\\x1b[2J caf\xc3\xa9 \\xc2\\x9b \\xff \\xed\\xa0\\x80");
}

static void json_text_is_always_utf8(void **state)
{
    SW_AUTO_JSON struct json_object *text = sw_json_new_text("a\xff\xc3\xa9\xc3");

    assert_string_equal(json_object_get_string(text), "a\xEF\xBF\xBD\xc3\xa9\xEF\xBF\xBD");
}

static void base64_goes_both_ways(void **state)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    sw_buf_add_base64(&out, "turns");
    assert_true(sw_buf_add_from_base64(&out, "dHVy\nbnM="));
    assert_false(sw_buf_add_from_base64(&out, "-----BEGIN"));
    assert_false(sw_buf_add_from_base64(&out, "d*VybnM="));
    assert_string_equal(out.data, "dHVybnM=turns");
}

static void a_file_over_its_limit_is_refused(void **state)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    assert_false(sw_buf_read_file(&text, "/dev/zero", SW_MIB, &err));
    assert_string_equal(err.message, "/dev/zero is larger than 1 MiB");
}

enum {
    KEYS = 3000
};

/* Random changes, checked against an array, while an earlier version is held unchanged. */
static void a_table_agrees_with_an_array_and_leaves_old_versions_alone(void **state)
{
    static const char **objects[KEYS];
    static bool present[KEYS], was_present[KEYS];
    SW_AUTO_UNREF struct sw_cow_map *table = NULL;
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

        (present[i] ? sw_cow_map_remove : sw_cow_map_add)(&table, *objects[i], objects[i]);
        present[i] = !present[i];
        if (turn == 10000) {
            earlier = sw_ref(table);
            memcpy(was_present, present, sizeof present);
        }
    }

    for (size_t i = 0; i < KEYS; i++) {
        bool found = false, found_earlier = false;

        SW_COW_MATCHES (object, table, *objects[i])
            found |= object == objects[i];
        SW_COW_MATCHES (object, earlier, *objects[i])
            found_earlier |= object == objects[i];
        assert_int_equal(found, present[i]);
        assert_int_equal(found_earlier, was_present[i]);
        expected += present[i];
        sw_unref(objects[i]);
    }
    SW_COW_EACH (object, table)
        visited++;
    assert_int_equal(visited, expected);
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

static void only_real_names_and_loopback_pass_for_such(void **state)
{
    for (const char *const *name = SW_TEXTS("a", "a-1.b", "0"); *name; name++)
        assert_true(sw_is_dns_name(*name, strlen(*name)));
    for (const char *const *name =
             SW_TEXTS("", "-a", "a-", "a..b", "a.-b", "a-.b", ".a", "a.", "A", "a_b");
         *name; name++)
        assert_false(sw_is_dns_name(*name, strlen(*name)));
    for (const char *const *host = SW_TEXTS("localhost", "127.0.0.2", "[::1]"); *host; host++)
        assert_true(sw_is_loopback(*host));
    for (const char *const *host = SW_TEXTS("127.example.com", "localhost.example.com", "10.0.0.1");
         *host; host++)
        assert_false(sw_is_loopback(*host));
}

static void do_nothing(struct sw_job *job)
{
}

static void the_queue_for_workers_has_an_end(void **state)
{
    static struct sw_job jobs[300];
    struct sw_workers *workers = sw_workers_start(0);
    size_t taken = 0;

    for (size_t i = 0; i < SW_COUNT(jobs); i++) {
        jobs[i].run = do_nothing;
        taken += sw_workers_submit(workers, &jobs[i]);
    }
    sw_workers_finish(workers);
    sw_workers_free(workers);
    assert_int_equal(taken, 256);
}

static void printable_text_cannot_be_shown_backwards(void **state)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_add_printable(&text, (const char[]){'\xE2', '\x80', '\xAE', '\xE2', '\x82', '\xAC', 0});
    assert_string_equal(text.data, "\\xe2\\x80\\xae€");
}

int main(void)
{
    ADD_ROWS(times, test_time);
    ADD_ROWS(durations, test_duration);
    ADD_TEST(printable_text_cannot_forge_a_line_or_drive_a_terminal);
    ADD_TEST(json_text_is_always_utf8);
    ADD_TEST(base64_goes_both_ways);
    ADD_TEST(a_file_over_its_limit_is_refused);
    ADD_TEST(a_table_agrees_with_an_array_and_leaves_old_versions_alone);
    ADD_TEST(a_map_keeps_its_entries_as_it_grows);
    ADD_TEST(only_real_names_and_loopback_pass_for_such);
    ADD_TEST(the_queue_for_workers_has_an_end);
    ADD_TEST(printable_text_cannot_be_shown_backwards);
    return run_added();
}
