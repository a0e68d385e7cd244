/* prometheus.c: each line of the input answers one query, and may start with a status. A line that
 * is empty, or missing, is an answer with no series. */
#include <ctype.h>
#include <stdlib.h>

#include "shared/telemetry/dcgm.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

#define NO_SERIES "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[]}}"

enum {
    STEPS = 12
};

static const char *next_line, *input_end;

/* Pods' names come back in our queries, where they must not end the string that holds them. */
static void require_quotes_are_ours(const char *form)
{
    size_t quotes = 0;

    for (const char *at = form; (at = strstr(at, "%22")); at++)
        quotes++;
    REQUIRE(!strstr(form, "query=max_over_time%28kube_") || quotes == 2, form);
    REQUIRE(!strstr(form, "%5C%22") && !strstr(form, "%0A"), form);
}

static void answer(const struct sw_call *call, struct sw_response *response)
{
    const char *line = next_line, *newline = memchr(line, '\n', (size_t)(input_end - line)),
               *end = newline ? newline : input_end;

    require_quotes_are_ours(call->body);
    next_line = newline ? newline + 1 : input_end;
    if (end - line > 3 && isdigit((unsigned char)*line)) {
        response->status = strtol((char[]){line[0], line[1], line[2], 0}, NULL, 10);
        line += 3;
    }
    if (line < end)
        sw_buf_append(&response->body, line, (size_t)(end - line));
    else
        sw_buf_add(&response->body, NO_SERIES);
}

static void require_plausible(const struct sw_history *history)
{
    SW_EACH (series, history->series) {
        REQUIRE(series->steps.first >= history->first_step &&
                    series->steps.end <= history->last_step + 1,
                series->key);
        REQUIRE(!isinf(series->total_mib) && !(series->total_mib < 0), series->key);
        for (int64_t step = series->steps.first; step < series->steps.end; step++) {
            const struct sw_sample sample = sw_series_at(series, step);

            REQUIRE(!(sample.utilization < 0) && !(sample.utilization > 100) &&
                        !(sample.memory_mib < 0) && !isinf(sample.memory_mib),
                    series->key);
        }
    }
}

bool fuzz_prometheus(const char *input, size_t length)
{
    const struct sw_prometheus prometheus = {0};
    struct sw_error err = {0};

    next_line = input;
    input_end = input + length;
    sandbox = (struct sandbox){.answer = answer};
    SW_AUTO_UNREF const struct sw_history *first =
        sw_dcgm_read(&prometheus, NULL, STEPS * SW_STEP_SECONDS, NOW, &err);
    SW_AUTO_UNREF const struct sw_history *history =
        first && next_line < input_end
            ? sw_dcgm_read(&prometheus, first, STEPS * SW_STEP_SECONDS, NOW, &err)
            : sw_ref(first);
    sandbox = (struct sandbox){0};

    REQUIRE(!history == sw_failed(&err), err.message);
    if (!history || history->series.count == 0)
        return false;
    require_plausible(history);
    require_sound_reports(sample_cluster(), history);
    return true;
}
