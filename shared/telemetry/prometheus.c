#include "shared/telemetry/prometheus.h"

#include <inttypes.h>

#include "shared/base/text.h"
#include "shared/json/field_mask.h"
#include "shared/model/history.h"
#include "shared/os/file.h"
#include "shared/os/log.h"

enum {
    TIMEOUT_MS = 125000, /* Prometheus gives up after two minutes */
    MAX_POINTS = 11000,  /* that Prometheus gives for one series */
    MAX_VALUES = 100000, /* in one series, whose points take three each */
    MAX_RETRIES = 6,
    FIRST_BACKOFF_MS = 250,
    MAX_WAIT_SECONDS = 120, /* for one query, in all */
};

/* The series are read one at a time, so memory follows the reply's text and not its tree. */
static const struct sw_field_mask reply_mask[] = {
    {.key = "status"},
    {.key = "error"},
    {.key = "errorType"},
    {.key = "warnings"},
    {.key = "data", .members = SW_MASK({.key = "resultType"}, {.key = "result", .walked = true})},
    {0},
};

static const struct sw_field_mask series_mask[] = {
    {.key = "metric"},
    {.key = "values", .walked = true},
    {0},
};

bool sw_prometheus_open(struct sw_prometheus *prometheus, const char *url,
                        const struct sw_prometheus_settings *settings, struct sw_error *err)
{
    struct sw_arena *arena = &prometheus->arena;
    struct sw_endpoint *endpoint = &prometheus->endpoint;

    *endpoint = (struct sw_endpoint){.url = url,
                                     .username = settings->username,
                                     .header_name = settings->tenant_header,
                                     .header_value = settings->tenant};
    prometheus->selector = (struct sw_series_selector){.labels = settings->selector};
    if (!sw_secret_file_read(settings->bearer_token_file, arena, &endpoint->token, err) ||
        !sw_secret_file_read(settings->password_file, arena, &endpoint->password, err) ||
        !sw_secret_file_read(settings->ca_file, arena, &endpoint->ca_pem, err))
        return false;
    return !endpoint->token || !strpbrk(endpoint->token, "\r\n") ||
           sw_fail(err, "%s holds more than one line", settings->bearer_token_file);
}

void sw_prometheus_close(struct sw_prometheus *prometheus)
{
    sw_arena_done(&prometheus->arena);
}

static double number_in(struct sw_span span)
{
    size_t quotes = span.length >= 2 && span.text[0] == '"' ? 1 : 0;
    size_t length = span.length - 2 * quotes;
    char text[64];
    double value;

    if (length >= sizeof text)
        return NAN;
    memcpy(text, span.text + quotes, length);
    text[length] = '\0';
    return sw_parse_double(text, &value) ? value : NAN;
}

/* Points are nearly all of a reply, so they get no tree. */
static sw_points read_points(const struct sw_json *array, struct sw_span reply,
                             struct sw_arena *arena)
{
    struct sw_scan scan = sw_json_walk(array, reply.text, reply.length).scan;
    sw_points points = {0};

    while (scan.at < scan.end && sw_scan_next(&scan, points.count, ']')) {
        double pair[2] = {NAN, NAN};
        bool is_array = sw_scan_peek(&scan) == '[';

        for (size_t i = 0; is_array && sw_scan_next(&scan, i, ']'); i++)
            pair[SW_MIN(i, 1)] = number_in(sw_scan_value(&scan));
        if (!(pair[0] >= 0 && pair[0] <= 1e11)) {
            sw_json_fail(array, "expected a time and a value");
            break;
        }
        *SW_PUSH(arena, points) = (struct sw_point){llround(pair[0] / SW_STEP_SECONDS), pair[1]};
    }
    return points;
}

/* Stores answer 400, 413 or 422 to a query over one of their limits, and nothing but the message
 * tells that from another failure to run it. A proxy's 504 has no errorType. */
static enum sw_query_result read_failure(const struct sw_response *response,
                                         const struct sw_json *reply, struct sw_error *err)
{
    const char *body = sw_buf_text(&response->body);
    const char *message = sw_json_text(reply, "error");
    bool timed_out = response->status == SW_HTTP_GATEWAY_TIMEOUT ||
                     sw_streq(sw_json_text(reply, "errorType"), "timeout");

    /* Mimir and proxies say what is wrong in plain text, such as "no org id". HTML is left out. */
    if (!reply->value && !strchr(body, '<'))
        message = body;
    sw_fail(err, "it answered %ld%s%.*s", response->status, sw_is_set(message) ? ": " : "",
            (int)strcspn(message, "\r\n"), message);
    bool is_over_limit = response->status == SW_HTTP_BAD_REQUEST ||
                         response->status == SW_HTTP_TOO_LARGE ||
                         response->status == SW_HTTP_UNPROCESSABLE;
    return timed_out || is_over_limit ? SW_QUERY_TOO_LARGE : SW_QUERY_FAILED;
}

static enum sw_query_result read_reply(const struct sw_response *response,
                                       const struct sw_query *query, struct sw_error *err)
{
    const char *body = sw_buf_text(&response->body);
    SW_AUTO_JSON struct json_object *reply =
        sw_json_pick(body, response->body.length, reply_mask, MAX_VALUES, err);
    const struct sw_json root = sw_json_root(reply, err);
    const struct sw_json data = sw_json_get(&root, "data");
    const struct sw_json result = sw_json_get(&data, "result");

    if (response->status != SW_HTTP_OK)
        return read_failure(response, &root, err);
    if (!sw_streq(sw_json_text(&root, "status"), "success") ||
        !sw_streq(sw_json_text(&data, "resultType"), "matrix"))
        sw_json_fail(&root, "this is not the answer to a range query");

    SW_JSON_ITEMS (warning, SW_JSON_AT(&root, "warnings")) {
        sw_log_limited(SW_LOG_WARNING, "prometheus warning", "Prometheus warns: %s",
                       sw_json_as_text(&warning));
        if (query->warned)
            *query->warned = true;
    }

    SW_AUTO_WALK struct sw_json_walk series = sw_json_walk(&result, body, response->body.length);
    while (!sw_failed(err) && sw_json_walk_next(&series, series_mask, MAX_VALUES)) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        const struct sw_json values = sw_json_get(&series.item, "values");
        const sw_points points =
            read_points(&values, (struct sw_span){body, response->body.length}, &scratch);

        query->visit(query->context, SW_JSON_AT(&series.item, "metric"), &points);
    }
    return sw_failed(err) ? SW_QUERY_FAILED : SW_QUERY_OK;
}

static bool is_throttled(const struct sw_response *response)
{
    return response->status == SW_HTTP_TOO_MANY_REQUESTS ||
           (response->status == SW_HTTP_UNAVAILABLE && response->retry_after_seconds > 0);
}

/* Calls again while the store throttles us. The last response stands if that takes too long. */
static bool call_patiently(const struct sw_prometheus *prometheus, const struct sw_call *call,
                           struct sw_response *response, struct sw_error *err)
{
    int64_t left_ms = MAX_WAIT_SECONDS * INT64_C(1000);

    for (int retries = 0;; retries++) {
        if (!sw_client_call(prometheus->client, &prometheus->endpoint, call, response, err))
            return false;

        int64_t asked_ms = SW_MIN(response->retry_after_seconds, MAX_WAIT_SECONDS + 1) * 1000;
        int64_t wait_ms = SW_MAX(asked_ms, (int64_t)FIRST_BACKOFF_MS << retries);
        if (!is_throttled(response) || retries == MAX_RETRIES || wait_ms > left_ms)
            return true;
        if (!sw_task_wait(prometheus->task, wait_ms))
            return sw_fail(err, "stopped");
        left_ms -= wait_ms;
    }
}

enum sw_query_result sw_prometheus_query_once(const struct sw_prometheus *prometheus,
                                              const struct sw_query *query, struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf form = {0};

    sw_buf_printf(&form, "start=%" PRId64 "&end=%" PRId64 "&step=%" PRId64 "&query=",
                  query->first_step * SW_STEP_SECONDS, query->last_step * SW_STEP_SECONDS,
                  query->stride * SW_STEP_SECONDS);
    sw_buf_add_url_encoded(&form, query->text);

    const struct sw_call call = {
        .method = "POST",
        .path = "/api/v1/query_range",
        .content_type = "application/x-www-form-urlencoded",
        .body = form.data,
        .timeout_ms = TIMEOUT_MS,
        .task = prometheus->task,
    };
    *err = (struct sw_error){0};
    if (!call_patiently(prometheus, &call, &response, err))
        return response.too_large ? SW_QUERY_TOO_LARGE : SW_QUERY_FAILED;
    return read_reply(&response, query, err);
}

/* Halves the parts until the store takes one, and keeps that length for the rest. */
static enum sw_query_result query_in_parts(const struct sw_prometheus *prometheus,
                                           const struct sw_query *query, bool is_window,
                                           struct sw_error *err)
{
    int64_t stride = is_window ? 1 : query->stride;
    int64_t points = is_window ? INT64_MAX : MAX_POINTS;

    for (int64_t first = query->first_step; first <= query->last_step;) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        struct sw_query part = *query;

        points = SW_MIN(points, (query->last_step - first) / stride + 1);
        part.stride = stride;
        part.last_step = first + (points - 1) * stride;
        part.first_step = is_window ? part.last_step : first;
        if (is_window)
            part.text = sw_promql_with_window(&scratch, query->text, points);

        enum sw_query_result result = sw_prometheus_query_once(prometheus, &part, err);
        if (result == SW_QUERY_OK)
            first += points * stride;
        else if (result == SW_QUERY_TOO_LARGE && points > 1)
            points = (points + 1) / 2;
        else
            return result;
    }
    return SW_QUERY_OK;
}

enum sw_query_result sw_prometheus_query(const struct sw_prometheus *prometheus,
                                         const struct sw_query *query, struct sw_error *err)
{
    return query_in_parts(prometheus, query, false, err);
}

enum sw_query_result sw_prometheus_query_window(const struct sw_prometheus *prometheus,
                                                const struct sw_query *query, struct sw_error *err)
{
    return query_in_parts(prometheus, query, true, err);
}
