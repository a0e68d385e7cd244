#include "shared/telemetry/prometheus.h"

#include <inttypes.h>

#include "shared/base/text.h"
#include "shared/json/field_mask.h"
#include "shared/model/history.h"
#include "shared/os/clock.h"
#include "shared/os/file.h"
#include "shared/os/log.h"

enum {
    TIMEOUT_MS = 125000, /* Prometheus gives up after two minutes */
    MAX_POINTS = 11000,  /* that Prometheus gives for one series */
    MAX_VALUES = 100000, /* in a reply, apart from its series */
    MAX_RETRIES = 6,
    FIRST_BACKOFF_MS = 250,
    MAX_WAIT_SECONDS = 120, /* for one query, in all */
};

static const struct sw_field_mask reply_mask[] = {
    {.key = "status"},
    {.key = "error"},
    {.key = "errorType"},
    {.key = "message"},
    {.key = "warnings"},
    {.key = "data", .members = SW_MASK({.key = "resultType"}, {.key = "result"})},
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
    if (sw_store_needs_credentials(settings)) {
        /* They are good for a whole cloud account, and not only for this store. */
        if (!sw_url_is_private(url, NULL))
            return sw_fail(err, "prometheus.%s needs an https URL",
                           settings->sigv4.region ? "sigv4" : "tokenCommand");
        prometheus->renewed_by = settings;
    }
    if (!sw_secret_file_read(settings->bearer_token_file, arena, &endpoint->token, err) ||
        !sw_secret_file_read(settings->password_file, arena, &endpoint->password, err) ||
        !sw_secret_file_read(settings->ca_file, arena, &endpoint->ca_pem, err))
        return false;
    sw_endpoint_take_login(endpoint, arena);
    return sw_endpoint_trim_token(endpoint, arena) ||
           sw_fail(err, "%s holds more than one line", settings->bearer_token_file);
}

void sw_prometheus_open_by_proxy(struct sw_prometheus *prometheus, struct sw_kube *kube,
                                 const char *proxy_path, const sw_labels *selector)
{
    prometheus->kube = kube;
    prometheus->proxy_path = proxy_path;
    prometheus->selector = (struct sw_series_selector){.labels = *selector};
}

/* The result borrows from the credentials, until they are next updated. */
static struct sw_endpoint current_endpoint(const struct sw_prometheus *prometheus)
{
    struct sw_endpoint endpoint = prometheus->endpoint;

    if (prometheus->renewed_by) {
        endpoint.token = prometheus->credentials->token;
        endpoint.aws = prometheus->credentials->aws;
    }
    return endpoint;
}

/* Returns the first line of a text that the store sent, with none of our secrets in it. */
static const char *quoted(const struct sw_prometheus *prometheus, const char *text,
                          struct sw_buf *line)
{
    const struct sw_endpoint endpoint = current_endpoint(prometheus);

    sw_buf_append(line, text, strcspn(text, "\r\n"));
    sw_endpoint_redact(&endpoint, line);
    return sw_buf_text(line);
}

void sw_prometheus_close(struct sw_prometheus *prometheus)
{
    sw_arena_done(&prometheus->arena);
}

bool sw_prometheus_check_series(const struct sw_prometheus *prometheus, size_t count,
                                struct sw_error *err)
{
    return count <= sw_prometheus_max_series(prometheus) ||
           sw_fail(err,
                   "the window may hold at most %zu series; shorten engine.window, or set "
                   "prometheus.selector",
                   sw_prometheus_max_series(prometheus));
}

/* Stores answer 400, 413 or 422 to a query over one of their limits, and nothing but the message
 * tells that from another failure to run it. A proxy's 504 has no errorType. */
static enum sw_query_result read_failure(const struct sw_prometheus *prometheus,
                                         const struct sw_response *response,
                                         const struct sw_json *reply, struct sw_error *err)
{
    const char *body = sw_buf_text(&response->body);
    const char *message = sw_json_text(reply, "error");
    SW_AUTO_BUF struct sw_buf line = {0};
    bool timed_out = response->status == SW_HTTP_GATEWAY_TIMEOUT ||
                     sw_streq(sw_json_text(reply, "errorType"), "timeout");

    /* The API server and AWS have a "message", and Google has one inside its "error". */
    if (!sw_is_set(message))
        message = sw_json_text(reply, "message");
    if (!sw_is_set(message))
        message = sw_json_text(SW_JSON_AT(reply, "error"), "message");

    /* Mimir and proxies say what is wrong in plain text, such as "no org id". HTML is left out. */
    if (!reply->value && !strchr(body, '<'))
        message = body;
    sw_fail(err, "it answered %ld%s%s", response->status, sw_is_set(message) ? ": " : "",
            quoted(prometheus, message, &line));
    bool is_over_limit = response->status == SW_HTTP_BAD_REQUEST ||
                         response->status == SW_HTTP_TOO_LARGE ||
                         response->status == SW_HTTP_UNPROCESSABLE;
    return timed_out || is_over_limit ? SW_QUERY_TOO_LARGE : SW_QUERY_FAILED;
}

static enum sw_query_result read_reply(const struct sw_prometheus *prometheus,
                                       const struct sw_response *response,
                                       const struct sw_query *query, struct sw_error *err)
{
    struct sw_span text = {sw_buf_text(&response->body), response->body.length};
    SW_AUTO_BUF struct sw_buf rest = {0};

    if (response->status == SW_HTTP_OK) {
        if (!sw_reply_read_series(text, query->visit, query->context, &rest, err))
            return SW_QUERY_FAILED;
        text = (struct sw_span){sw_buf_text(&rest), rest.length};
    }

    SW_AUTO_JSON struct json_object *reply =
        sw_json_pick(text.text, text.length, reply_mask, MAX_VALUES, err);
    const struct sw_json root = sw_json_root(reply, err);
    const struct sw_json data = sw_json_get(&root, "data");

    if (response->status != SW_HTTP_OK)
        return read_failure(prometheus, response, &root, err);
    if (!sw_streq(sw_json_text(&root, "status"), "success") ||
        !sw_streq(sw_json_text(&data, "resultType"), "matrix"))
        sw_json_fail(&root, "this is not the answer to a range query");
    SW_JSON_ITEMS (series, SW_JSON_AT(&data, "result"))
        sw_json_fail(&data, "its result is given twice, or with escapes in a key");

    SW_JSON_ITEMS (warning, SW_JSON_AT(&root, "warnings")) {
        SW_AUTO_BUF struct sw_buf line = {0};

        sw_log_limited(SW_LOG_WARNING, "prometheus warning", "Prometheus warns: %s",
                       quoted(prometheus, sw_json_as_text(&warning), &line));
        if (query->warned)
            *query->warned = true;
    }
    return sw_failed(err) ? SW_QUERY_FAILED : SW_QUERY_OK;
}

static bool is_throttled(const struct sw_response *response)
{
    return response->status == SW_HTTP_TOO_MANY_REQUESTS ||
           (response->status == SW_HTTP_UNAVAILABLE && response->retry_after_seconds > 0);
}

static struct sw_call query_call(const struct sw_prometheus *prometheus, const char *form)
{
    int64_t deadline_ms = prometheus->deadline_ms;

    return (struct sw_call){
        .method = "POST",
        .path = "/api/v1/query_range",
        .content_type = "application/x-www-form-urlencoded",
        .body = form,
        .only_reads = true,
        .max_body_bytes = prometheus->max_reply_bytes,
        .timeout_ms = deadline_ms != 0 ? SW_MAX(deadline_ms - sw_monotonic_ms(), 1) : TIMEOUT_MS,
        .task = prometheus->task,
    };
}

/* Returns true if there is an answer, whatever its status. */
static bool call_api_server(struct sw_kube *kube, const struct sw_call *call,
                            struct sw_response *response, struct sw_error *err)
{
    struct sw_error cause = {0};

    if (sw_kube_call(kube, call, response, &cause) || response->status > SW_HTTP_OK)
        return true;
    *err = cause;
    return false;
}

/* A GET needs only the permission to `get` services/proxy, which more users have than `create`. */
static bool call_by_proxy(const struct sw_prometheus *prometheus, const char *form,
                          struct sw_response *response, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_call post = query_call(prometheus, form);

    post.path = sw_arena_printf(&scratch, "%s%s", prometheus->proxy_path, post.path);
    post.deadline_ms = prometheus->deadline_ms;

    const struct sw_call get = {.path = sw_arena_printf(&scratch, "%s?%s", post.path, form),
                                .timeout_ms = post.timeout_ms,
                                .max_body_bytes = post.max_body_bytes,
                                .deadline_ms = post.deadline_ms,
                                .task = post.task};
    if (!call_api_server(prometheus->kube, &get, response, err))
        return false;
    if (response->status != SW_HTTP_URI_TOO_LONG && response->status != SW_HTTP_HEADERS_TOO_LARGE)
        return true;
    return call_api_server(prometheus->kube, &post, response, err);
}

static bool call_directly(const struct sw_prometheus *prometheus, const char *form,
                          struct sw_response *response, struct sw_error *err)
{
    if (prometheus->renewed_by &&
        !sw_store_credentials_update(prometheus->credentials, prometheus->renewed_by, sw_now(),
                                     prometheus->task, err))
        return false;

    const struct sw_endpoint endpoint = current_endpoint(prometheus);
    const struct sw_call call = query_call(prometheus, form);
    return sw_client_call(prometheus->client, &endpoint, &call, response, err);
}

/* Expired credentials get a 401, or from AWS and OpenShift a 403. They are renewed once. */
static bool call_store(const struct sw_prometheus *prometheus, const char *form,
                       struct sw_response *response, struct sw_error *err)
{
    if (prometheus->kube)
        return call_by_proxy(prometheus, form, response, err);
    if (!call_directly(prometheus, form, response, err))
        return false;
    if (!prometheus->renewed_by ||
        (response->status != SW_HTTP_UNAUTHORIZED && response->status != SW_HTTP_FORBIDDEN))
        return true;
    prometheus->credentials->expires = 0;
    return call_directly(prometheus, form, response, err);
}

/* Calls again while the store throttles us. The last response stands if that takes too long. */
static bool call_patiently(const struct sw_prometheus *prometheus, const char *form,
                           struct sw_response *response, struct sw_error *err)
{
    int64_t left_ms = MAX_WAIT_SECONDS * INT64_C(1000);

    for (int retries = 0;; retries++) {
        if (!call_store(prometheus, form, response, err))
            return false;
        if (prometheus->deadline_ms != 0)
            left_ms = SW_MIN(left_ms, prometheus->deadline_ms - sw_monotonic_ms());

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

    *err = (struct sw_error){0};
    if (!call_patiently(prometheus, form.data, &response, err))
        return response.too_large ? SW_QUERY_TOO_LARGE : SW_QUERY_FAILED;
    return read_reply(prometheus, &response, query, err);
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
