#include <malloc.h>

#include "shared/json/json.h"
#include "shared/json/memory_budget.h"
#include "tests/support/testing.h"

#define KIB ((size_t)1024)

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HAS_SANITIZER_HEAP 1
#elif defined(__has_feature)
#define HAS_SANITIZER_HEAP (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#endif

#if HAS_SANITIZER_HEAP
size_t __sanitizer_get_current_allocated_bytes(void); /* gcc ships no header for it */
#endif

static size_t heap_in_use(void)
{
#if HAS_SANITIZER_HEAP
    return __sanitizer_get_current_allocated_bytes();
#else
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

static enum sw_shortage claim_body(struct sw_memory_budget *budget, size_t length)
{
    struct sw_error err = {0};
    bool granted = sw_budget_claim_body(budget, length, &err);

    assert_int_equal(granted, !sw_failed(&err));
    return budget->shortage;
}

static enum sw_shortage try_body(size_t length)
{
    struct sw_memory_budget budget = {0};
    enum sw_shortage shortage = claim_body(&budget, length);

    sw_budget_release(&budget, 0);
    return shortage;
}

static void test_large_requests_leave_room_for_smaller_ones(void **state)
{
    struct sw_memory_budget large = {0}, medium[4] = {0};

    assert_int_equal(try_body(80 * SW_MIB + 1), SW_SHORTAGE_ALWAYS);
    assert_int_equal(claim_body(&large, 80 * SW_MIB), SW_SHORTAGE_NONE);
    assert_int_equal(try_body(2 * SW_MIB + 1), SW_SHORTAGE_NOW);
    for (size_t i = 0; i < SW_COUNT(medium); i++)
        assert_int_equal(claim_body(&medium[i], 2 * SW_MIB), SW_SHORTAGE_NONE);
    assert_int_equal(try_body(32 * KIB + 1), SW_SHORTAGE_NOW);
    assert_int_equal(try_body(32 * KIB), SW_SHORTAGE_NONE);

    for (size_t i = 0; i < SW_COUNT(medium); i++)
        sw_budget_release(&medium[i], 0);
    sw_budget_release(&large, 60 * SW_MIB); /* its reply is still being sent */
    assert_int_equal(try_body(50 * SW_MIB + 1), SW_SHORTAGE_NOW);
    sw_budget_release(&large, 0);
    assert_int_equal(try_body(80 * SW_MIB), SW_SHORTAGE_NONE);
}

/* Each item is a format that takes its index. */
static const struct tree_row {
    const char *name, *open, *item, *close;
    bool is_heavy;
} trees[] = {
    {"empty objects", .open = "[", .item = "{}", .close = "]", .is_heavy = true},
    {"empty arrays", .open = "[", .item = "[]", .close = "]", .is_heavy = true},
    {"numbers", .open = "[", .item = "1.5", .close = "]"},
    {"members", .open = "{", .item = "\"%d\":\"\"", .close = "}"},
    {"variables", .open = "[", .item = "{\"name\":\"V%d\",\"value\":\"x\"}", .close = "]",
     .is_heavy = true},
    {"brackets in strings", .open = "[", .item = "\"\\\"{[,\\\\\"", .close = "]", .is_heavy = true},
};

static size_t values_in(const struct sw_buf *text)
{
    struct sw_scan scan = sw_scan_start(text->data, text->length, &(struct sw_error){0});

    sw_scan_value(&scan);
    return scan.values;
}

static void test_a_claim_covers_its_tree(void **state)
{
    const struct tree_row *row = *state;
    struct sw_memory_budget budget = {0};
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    sw_buf_add(&text, row->open);
    for (int i = 0; i < 11000; i++) { /* json-c's table has just doubled */
        sw_buf_add(&text, i > 0 ? "," : "");
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        sw_buf_printf(&text, row->item, i);
    }
    sw_buf_add(&text, row->close);
    assert_int_equal(sw_json_is_heavy(text.data, text.length), row->is_heavy);

    sw_budget_charge_to(&budget);
    assert_true(sw_budget_claim_tree(text.data, text.length, values_in(&text), &err));
    sw_budget_charge_to(NULL);

    size_t before = heap_in_use();
    SW_AUTO_JSON struct json_object *tree = json_tokener_parse(text.data);
    size_t spent = heap_in_use() - before, claimed = budget.taken;
    sw_budget_release(&budget, 0);
    assert_non_null(tree);
    assert_true(spent <= claimed && claimed < 6 * spent);
}

/* A short text is charged for its worst case, which must not cost it its exemption. */
static void test_an_ordinary_review_takes_nothing_from_the_budget(void **state)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    sw_buf_add(&text, "[0]");
    while (text.length < 8 * KIB) {
        struct sw_memory_budget budget = {0};

        sw_buf_truncate(&text, text.length - 1);
        sw_buf_add(&text, ",\"nvidia.com/gpu\"]");
        assert_int_equal(claim_body(&budget, 32 * KIB), SW_SHORTAGE_NONE);
        sw_budget_charge_to(&budget);
        for (size_t i = 0; i < SW_COUNT(budget.trees); i++)
            assert_true(sw_budget_claim_tree(text.data, text.length, values_in(&text), &err));
        sw_budget_charge_to(NULL);
        assert_int_equal(budget.taken, 0);
    }
}

static void test_a_walk_adds_up_what_is_decoded(void **state)
{
    struct sw_memory_budget budget = {0};
    struct sw_error err = {0};
    size_t items = 0;

    sw_budget_charge_to(&budget);
    while (sw_budget_claim_tree("{}", 2, 1, &err))
        items++;
    sw_budget_charge_to(NULL);
    sw_budget_release(&budget, 0);
    assert_true(items > 100000 && items < 400000);
    assert_string_equal(err.message, "reading this request would take more than 160 MiB of memory");
    assert_true(sw_budget_claim_tree("{}", 2, 1, &err));
}

int main(void)
{
    ADD_TEST(test_large_requests_leave_room_for_smaller_ones);
    ADD_ROWS(trees, test_a_claim_covers_its_tree);
    ADD_TEST(test_an_ordinary_review_takes_nothing_from_the_budget);
    ADD_TEST(test_a_walk_adds_up_what_is_decoded);
    return run_added();
}
