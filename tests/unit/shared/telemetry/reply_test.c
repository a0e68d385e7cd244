#include <inttypes.h>
#include <stdlib.h>

#include "shared/telemetry/reply.h"
#include "tests/support/testing.h"

#define RESULT "{\"data\":{\"result\":["
#define END "]}}"

/* The reply is `before`, so many `repeated`, and `after`. */
/* clang-format off */
static const struct row {
    const char *name, *before, *repeated, *after;
    size_t repeats;
    const char *seen; /* all that is visited, if that is short */
    size_t series, labels, points;
    const char *error;
} rows[] = {
    {.name = "labels are sorted and unescaped",
     .before = RESULT "{\"values\":[[600,\"1.5\"]],\"metric\":{\"b\":\"\\u00e9\\n\",\"a\":\"\"}}" END,
     .seen = "a= b=\xc3\xa9\n 2:1.5 ", .series = 1, .labels = 2, .points = 1},
    {.name = "points in other forms",
     .before = RESULT "{\"values\":[ [ 299.9 , \"1e3\" ],[6e2,-2],[900,\"+Inf\"],[1200,\"007\"],[1500,\"1.\"]]}" END,
     .seen = "1:1000 2:-2 3:nan 4:7 5:1 ", .series = 1, .points = 5},
    {.name = "nulls and unknown members",
     .before = RESULT "{\"metric\":null,\"values\":null,\"histograms\":[[1,{}]]}" END, .seen = "", .series = 1},
    {.name = "a label that is no text", .before = RESULT "{\"metric\":{\"a\":1}}" END,
     .error = "data.result[0].metric: expected text"},
    {.name = "a NUL in a label", .before = RESULT "{\"metric\":{\"a\":\"\\u0000\"}}" END,
     .error = "data.result[0].metric: the text holds a NUL"},
    {.name = "a series that is no object", .before = RESULT "{},3" END, .series = 1,
     .error = "data.result[1]: expected an object"},
    {.name = "a point of three values", .before = RESULT "{\"values\":[[1,\"2\",3]]}" END,
     .error = "data.result[0].values: expected a time and a value"},
    {.name = "a time that is not JSON", .before = RESULT "{\"values\":[[0300,\"2\"]]}" END,
     .error = "not JSON: unexpected character at byte 32"},
    {.name = "a reply that ends in a point", .before = RESULT "{\"values\":[[300,\"2",
     .error = "not JSON: it ends too soon, at byte 37"},

    {.name = "the most points", .before = RESULT "{\"values\":[", .repeated = "[1,\"1\"],",
     .repeats = SW_MAX_SERIES_POINTS - 1, .after = "[1,1]]}" END, .series = 1, .points = SW_MAX_SERIES_POINTS},
    {.name = "too many points", .before = RESULT "{\"values\":[", .repeated = "[1,\"1\"],",
     .repeats = SW_MAX_SERIES_POINTS, .after = "[1,1]]}" END,
     .error = "data.result[0].values: a series may have at most 20000 points"},
    {.name = "too many points in several lists", .before = RESULT "{", .repeated = "\"values\":[[1,1]],",
     .repeats = SW_MAX_SERIES_POINTS, .after = "\"values\":[[1,1]]}" END,
     .error = "data.result[0].values: a series may have at most 20000 points"},
    {.name = "the most labels", .before = RESULT "{\"metric\":{", .repeated = "\"a\":\"\",",
     .repeats = SW_MAX_SERIES_LABELS - 1, .after = "\"b\":\"\"}}" END, .series = 1, .labels = SW_MAX_SERIES_LABELS},
    {.name = "too many labels", .before = RESULT "{\"metric\":{", .repeated = "\"a\":\"\",",
     .repeats = SW_MAX_SERIES_LABELS, .after = "\"b\":\"\"}}" END,
     .error = "data.result[0].metric: a series may have at most 1000 labels"},
    {.name = "the longest label", .before = RESULT "{\"metric\":{\"a\":\"", .repeated = "x",
     .repeats = SW_MAX_SERIES_LABEL_BYTES - 5, .after = "\"}}" END, .series = 1, .labels = 1},
    {.name = "a label that is too long", .before = RESULT "{\"metric\":{\"a\":\"", .repeated = "x",
     .repeats = SW_MAX_SERIES_LABEL_BYTES - 4, .after = "\"}}" END,
     .error = "data.result[0].metric: a series' labels may have at most 262144 bytes"},
    {.name = "too many series", .before = RESULT, .repeated = "{},", .repeats = SW_MAX_REPLY_SERIES,
     .after = "{}" END, .series = SW_MAX_REPLY_SERIES, .error = "a reply may have at most 1000000 series"},
};
/* clang-format on */

struct visits {
    struct sw_buf seen;
    size_t series, labels, points;
    double last_value;
};

static void note(void *context, const sw_labels *labels, const sw_points *points)
{
    struct visits *visits = context;

    visits->series++;
    visits->labels += labels->count;
    visits->points += points->count;
    SW_EACH (label, *labels)
        sw_buf_printf(&visits->seen, "%s=%s ", label->key, label->value);
    SW_EACH (point, *points) {
        sw_buf_printf(&visits->seen, "%" PRId64 ":%g ", point->step, point->value);
        visits->last_value = point->value;
    }
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_BUF struct sw_buf reply = {0}, rest = {0};
    struct visits visits = {0};
    struct sw_error err = {0};

    sw_buf_add(&reply, row->before);
    for (size_t i = 0; i < row->repeats; i++)
        sw_buf_add(&reply, row->repeated);
    sw_buf_add(&reply, row->after ? row->after : "");

    bool is_read = sw_reply_read_series((struct sw_span){reply.data, reply.length}, note, &visits,
                                        &rest, &err);
    SW_AUTO_BUF struct sw_buf seen = visits.seen;
    assert_string_equal(err.message, row->error ? row->error : "");
    assert_int_equal(is_read, !row->error);
    assert_int_equal(visits.series, row->series);
    assert_int_equal(visits.labels, row->labels);
    assert_int_equal(visits.points, row->points);
    if (row->seen)
        assert_string_equal(sw_buf_text(&seen), row->seen);
    if (is_read)
        assert_string_equal(rest.data, RESULT END);
}

static void a_decimal_of_any_length_is_read_as_strtod_reads_it(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    for (int i = 0; i < 5000; i++) {
        SW_AUTO_BUF struct sw_buf number = {0}, reply = {0}, rest = {0};
        struct visits visits = {0};

        sw_buf_printf(&number, "%.*f", i % 19, erand48(seed) * (double)(1 << i % 23));
        sw_buf_printf(&reply, RESULT "{\"values\":[[300,\"%s\"]]}" END, number.data);
        assert_true(sw_reply_read_series((struct sw_span){reply.data, reply.length}, note, &visits,
                                         &rest, &(struct sw_error){0}));
        sw_buf_done(&visits.seen);
        assert_true(visits.last_value == strtod(number.data, NULL));
    }
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(a_decimal_of_any_length_is_read_as_strtod_reads_it);
    return run_added();
}
