#include "server/controller/drift.h"
#include "tests/support/fixtures.h"

/* The message that each row is compared with is "3 pods on 1g.10gb are 12% busy with 21.0 GiB." */
/* clang-format off */
static const struct row {
    const char *name, *published;
    bool holds;
} rows[] = {
    {"the same text", "3 pods on 1g.10gb are 12% busy with 21.0 GiB.", .holds = true},
    {"both measurements moved a little", "3 pods on 1g.10gb are 9% busy with 20.1 GiB.", .holds = true},
    {"the lines break elsewhere", "3 pods on\n1g.10gb are 12% busy with 20.9\nGiB.", .holds = true},
    {"the load moved over five points", "3 pods on 1g.10gb are 18% busy with 21.0 GiB.", .holds = false},
    {"the memory moved over a tenth", "3 pods on 1g.10gb are 12% busy with 24.0 GiB.", .holds = false},
    {"a count changed", "4 pods on 1g.10gb are 12% busy with 21.0 GiB.", .holds = false},
    {"a MIG profile changed", "3 pods on 1g.12gb are 12% busy with 21.0 GiB.", .holds = false},
    {"a measurement is missing", "3 pods on 1g.10gb are % busy with 21.0 GiB.", .holds = false},
    {"a measurement is not a number", "3 pods on 1g.10gb are nan% busy with 21.0 GiB.", .holds = false},
    {"a measurement is infinite", "3 pods on 1g.10gb are 12% busy with inf GiB.", .holds = false},
    {"there is more text", "3 pods on 1g.10gb are 12% busy with 21.0 GiB. More", .holds = false},
    {"the text is cut short", "3 pods on 1g.10gb are 12", .holds = false},
    {"nothing is published", NULL, .holds = false},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_message_builder first = {0}, whole = {0};

    sw_message_percent(&first, "are ", 12.2);
    const struct sw_message part = sw_message_finish(&first, " busy", &arena);
    sw_buf_add(&whole.text, "3 pods on 1g.10gb ");
    sw_message_append(&whole, &part);
    sw_message_gib(&whole, " with ", 21 * 1024);
    const struct sw_message message = sw_message_finish(&whole, ".", &arena);

    assert_string_equal(message.text, rows[0].published);
    assert_int_equal(sw_message_still_holds(row->published, &message), row->holds);
}

static void a_number_that_is_not_a_measurement_must_be_equal_whatever_follows_it(void **state)
{
    const struct sw_message message = {.text = "above a slice's 14% of 10 GiB"};

    assert_true(sw_message_still_holds("above a slice's 14% of 10 GiB", &message));
    assert_false(sw_message_still_holds("above a slice's 13% of 10 GiB", &message));
}

static void no_message_matches_only_no_text(void **state)
{
    assert_true(sw_message_still_holds(NULL, &(struct sw_message){0}));
    assert_false(sw_message_still_holds("a", &(struct sw_message){0}));
}

static void a_condition_keeps_its_time_until_it_changes(void **state)
{
#define CONDITIONS(second, time) \
    "{conditions: [{type: A, status: 'True', lastTransitionTime: " time \
    "}, {type: B, status: '" second "', lastTransitionTime: " time "}]}"
    SW_AUTO_JSON struct json_object *published = json_of(CONDITIONS("True", "then"));
    SW_AUTO_JSON struct json_object *current = json_of(CONDITIONS("False", "now"));

    sw_status_keep_times(published, current);
    assert_string_equal(text_at(current, "/conditions/0/lastTransitionTime"), "then");
    assert_string_equal(text_at(current, "/conditions/1/lastTransitionTime"), "now");
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_number_that_is_not_a_measurement_must_be_equal_whatever_follows_it);
    ADD_TEST(no_message_matches_only_no_text);
    ADD_TEST(a_condition_keeps_its_time_until_it_changes);
    return run_added();
}
