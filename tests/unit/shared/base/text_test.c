/* Times, names, base64 and printable text. */
#include "shared/base/names.h"
#include "shared/base/time_text.h"
#include "tests/support/fixtures.h"

static const struct time_row {
    const char *text;
    int64_t seconds; /* 0 if it is refused */
} times[] = {
    {"2027-01-15T08:00:00Z", .seconds = NOW},
    {"2027-01-15T08:00:00.123456Z", .seconds = NOW},
    {"2027-01-15 08:00:00Z", .seconds = NOW},
    {"2027-01-15T10:30:00+02:30", .seconds = NOW},
    {"2027-01-15", .seconds = NOW - 8 * SW_HOUR},
    {"2027-02-30", .seconds = 0},
    {"01/02/2027", .seconds = 0},
    {"27-01-15", .seconds = 0},
    {"2027-01-15T08:00:00", .seconds = 0},
    {"tomorrow", .seconds = 0},
};

static void test_time(void **state)
{
    const struct time_row *row = *state;
    int64_t seconds = 0;

    assert_int_equal(sw_time_parse(row->text, &seconds), row->seconds != 0);
    assert_int_equal(seconds, row->seconds);
}

static const struct time_row durations[] = {
    {"7d", .seconds = 7 * SW_DAY},
    {"1d12h", .seconds = 36 * SW_HOUR},
    {"90s", .seconds = 90},
    {"7", .seconds = 0},
    {"-1d", .seconds = 0},
    {"1.5d", .seconds = 0},
    {"99999999999999999999w", .seconds = 0},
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

static void printable_text_cannot_be_shown_backwards(void **state)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_add_printable(&text, (const char[]){'\xE2', '\x80', '\xAE', '\xE2', '\x82', '\xAC', 0});
    assert_string_equal(text.data, "\\xe2\\x80\\xae€");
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

static const struct utf8_row {
    const char *name, *text;
    size_t length; /* 0 if it is not valid */
} characters[] = {
    {"two bytes", .text = "\xC3\xA9x", .length = 2},
    {"the last character", .text = "\xF4\x8F\xBF\xBF", .length = 4},
    {"past the last character", .text = "\xF4\x90\x80\x80", .length = 0},
    {"an overlong form", .text = "\xE0\x80\xAF", .length = 0},
    {"a surrogate", .text = "\xED\xA0\x80", .length = 0},
    {"cut short", .text = "\xF0\x9F\x98", .length = 0},
    {"a continuation byte alone", .text = "\x80", .length = 0},
};

static void test_utf8(void **state)
{
    const struct utf8_row *row = *state;

    assert_int_equal(sw_utf8_length(row->text), row->length);
}

int main(void)
{
    ADD_ROWS(times, test_time);
    ADD_ROWS(durations, test_duration);
    ADD_TEST(printable_text_cannot_forge_a_line_or_drive_a_terminal);
    ADD_TEST(printable_text_cannot_be_shown_backwards);
    ADD_TEST(base64_goes_both_ways);
    ADD_TEST(formatted_text_may_have_any_length);
    ADD_TEST(only_real_names_and_loopback_pass_for_such);
    ADD_ROWS(characters, test_utf8);
    return run_added();
}
