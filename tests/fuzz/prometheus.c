/* prometheus.c: each line of the input answers one query for DCGM's history, and may start with a
 * status. A line that is empty, or missing, is an answer with no series. Lines from the first "@"
 * on answer any query that they name (fuzz_answer_by_key). */
#include "shared/telemetry/cluster_choice.h"
#include "shared/telemetry/dcgm.h"
#include "shared/telemetry/extender_calls.h"
#include "shared/telemetry/recorded.h"
#include "shared/telemetry/scorecard_queries.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

#define NO_SERIES "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[]}}"

enum {
    STEPS = 12
};

static const char *next_line, *input_end, *keyed_lines;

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
    if (fuzz_answer_by_key(keyed_lines, call->body, response))
        return;
    next_line = newline ? newline + 1 : input_end;
    if (line < end)
        fuzz_answer_with(line, (size_t)(end - line), response);
    else
        sw_buf_add(&response->body, NO_SERIES);
}

static void answer_by_key(const struct sw_call *call, struct sw_response *response)
{
    REQUIRE(!strstr(call->body, "%0A"), call->body);
    if (!fuzz_answer_by_key(keyed_lines, call->body, response))
        sw_buf_add(&response->body, NO_SERIES);
}

/* Sets the history's records. */
static void read_the_rest(struct sw_history *history, struct sw_arena *arena)
{
    SW_CLEANUP(sw_cluster_choice_done) struct sw_cluster_choice choice = {0};
    struct sw_prometheus prometheus = {0};
    struct sw_extender_calls calls = {0};
    struct sw_scorecard_queries scorecard = {0};
    struct sw_error err = {0};
    bool is_read = sw_cluster_choose(&choice, &prometheus, sample_cluster(),
                                     STEPS * SW_STEP_SECONDS, NOW, &err) &&
                   sw_records_read(&prometheus, history, NULL, "team", &err) &&
                   sw_extender_calls_read(&prometheus, NOW, &calls, &err) &&
                   sw_scorecard_queries_read(&prometheus, sample_cluster()->settings, history,
                                             &scorecard, arena, &err);

    REQUIRE(is_read != sw_failed(&err), err.message);
    if (!history->records)
        return;
    SW_EACH (record, history->records->nodes)
        REQUIRE(record->value > 0 && record->first_step >= history->first_step &&
                    record->first_step <= record->last_step &&
                    record->last_step <= history->last_step,
                record->node);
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
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *first_key = memmem(input, length, "\n@", 2);
    struct sw_error err = {0};

    next_line = input;
    input_end = first_key ? first_key + 1 : input + length;
    keyed_lines = sw_arena_slice(&arena, input_end, (size_t)(input + length - input_end));
    sandbox = (struct sandbox){.answer = answer};
    SW_AUTO_UNREF struct sw_history *first =
        sw_dcgm_read(&prometheus, NULL, STEPS * SW_STEP_SECONDS, NOW - SW_STEP_SECONDS, &err);

    /* A refresh gets the lines that are left, or else the same ones again. */
    if (next_line == input_end)
        next_line = input;
    SW_AUTO_UNREF struct sw_history *history =
        first ? sw_dcgm_read(&prometheus, first, STEPS * SW_STEP_SECONDS, NOW, &err) : NULL;
    sandbox = (struct sandbox){.answer = answer_by_key};
    if (history && first_key)
        read_the_rest(history, &arena);
    sandbox = (struct sandbox){0};

    REQUIRE(!history == sw_failed(&err), err.message);
    if (!history || history->series.count == 0)
        return false;
    require_plausible(history);
    require_sound_reports(sample_cluster(), history);
    return true;
}
