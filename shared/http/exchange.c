/* exchange.c
 *
 * A few network threads each poll a share of the connections, so a handler that blocked would stall
 * all of them. A handler that has to block returns SW_MUST_BLOCK instead: its connection is
 * suspended, a worker calls the handler again, and the network thread sends the reply once it is
 * resumed.
 */
#include "shared/http/exchange.h"

#include <stdlib.h>
#include <time.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/http/connections.h"
#include "shared/http/metrics.h"
#include "shared/json/json.h"
#include "shared/json/memory_budget.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

static const struct sw_metric requests_total = {
    "sliceward_requests_total",
    SW_COUNTER,
    "Requests answered, by HTTP status.",
    SW_TEXTS("route", "code"),
};
static const struct sw_metric duration_seconds = {
    "sliceward_request_duration_seconds",
    SW_HISTOGRAM,
    "Time from a request's headers to its reply being ready.",
    SW_TEXTS("route"),
};

struct exchange {
    struct sw_job job; /* first, so that a worker can get from the job to the exchange */
    struct sw_dispatch *dispatch;
    struct MHD_Connection *connection;
    struct sw_connection *client;
    struct timespec started;
    int64_t queued_at_ms;
    const struct sw_route *route;
    struct sw_arena arena;
    struct sw_request request;
    struct sw_memory_budget budget;
    struct sw_buf body;
    struct sw_reply reply;
    bool answered; /* the rest of the body is read only to be dropped */
};

void sw_exchange_start_metrics(const struct sw_route *route)
{
    sw_metric_start(&duration_seconds, SW_TEXTS(route->path));
    sw_metric_start(&requests_total, SW_TEXTS(route->path, "200"));
    sw_metric_start(&requests_total, SW_TEXTS(route->path, "503"));
    if (route->max_body > 0) {
        sw_metric_start(&requests_total, SW_TEXTS(route->path, "400"));
        sw_metric_start(&requests_total, SW_TEXTS(route->path, "413"));
    }
    if (route->needs_trusted_client || route->has_subpaths)
        sw_metric_start(&requests_total, SW_TEXTS(route->path, "403"));
}

static void record_metrics(const struct exchange *exchange)
{
    const char *route = exchange->route ? exchange->route->path : "other";
    enum sw_http_status status = exchange->reply.status;
    const char code[] = {(char)('0' + status / 100), (char)('0' + status / 10 % 10),
                         (char)('0' + status % 10), '\0'};
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)(now.tv_sec - exchange->started.tv_sec) +
                     (double)(now.tv_nsec - exchange->started.tv_nsec) / 1e9;
    sw_metric_add(&requests_total, SW_TEXTS(route, code), 1);
    sw_metric_observe(&duration_seconds, SW_TEXTS(route), seconds);
}

static const char *header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

static enum MHD_Result send_reply(struct exchange *exchange)
{
    const struct sw_reply *reply = &exchange->reply;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply->body.length, reply->body.data, MHD_RESPMEM_PERSISTENT);

    MHD_add_response_header(sw_must(response), MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    if (reply->status == SW_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->route->method);
    if (reply->status == SW_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (atomic_load(&exchange->dispatch->draining) ||
        sw_tls_peer_is_outdated(sw_connection_peer(exchange->client)))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    record_metrics(exchange);
    sw_connection_enter(exchange->client, SW_PHASE_SENDING);

    enum MHD_Result result = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static void drop_body(struct exchange *exchange)
{
    exchange->answered = true;
    sw_buf_done(&exchange->body);
    sw_budget_release(&exchange->budget, exchange->reply.body.length);
}

/* Replaces the reply, if there is one, with a refusal. Returns false. */
static bool refuse(struct exchange *exchange, enum sw_http_status status,
                   const struct sw_error *err)
{
    sw_log_limited(SW_LOG_WARNING, err->message, "refused a request to %s: %s",
                   exchange->route->path, err->message);
    sw_buf_done(&exchange->reply.body);
    sw_reply_text(&exchange->reply, status, "%s", err->message);
    drop_body(exchange);
    return false;
}

static bool refuse_for_memory(struct exchange *exchange)
{
    struct sw_error err;

    sw_budget_explain(&exchange->budget, &err);
    return refuse(exchange,
                  exchange->budget.shortage == SW_SHORTAGE_ALWAYS ? SW_HTTP_TOO_LARGE
                                                                  : SW_HTTP_UNAVAILABLE,
                  &err);
}

/* These checks return false with the refusal in the reply. */

static bool check_length(struct exchange *exchange, size_t length)
{
    struct sw_error err;

    if (length > exchange->route->max_body) {
        sw_fail(&err, "the body of %s may be at most %zu bytes", exchange->route->path,
                exchange->route->max_body);
        return refuse(exchange, SW_HTTP_TOO_LARGE, &err);
    }
    return sw_budget_claim_body(&exchange->budget, length, &err) || refuse_for_memory(exchange);
}

static bool check_client(struct exchange *exchange)
{
    struct sw_error err;

    if (!exchange->route->needs_trusted_client ||
        sw_tls_peer_check(sw_connection_peer(exchange->client), &err))
        return true;
    sw_error_prefix(&err, "a client certificate is needed");
    return refuse(exchange, SW_HTTP_FORBIDDEN, &err);
}

static bool check_headers(struct exchange *exchange, const char *method)
{
    const struct sw_route *route = exchange->route;
    const char *stated = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);

    if (!route)
        sw_reply_text(&exchange->reply, SW_HTTP_NOT_FOUND, "no such route");
    else if (!sw_streq(sw_streq(method, "HEAD") ? "GET" : method, route->method))
        sw_reply_text(&exchange->reply, SW_HTTP_METHOD_NOT_ALLOWED, "%s takes %s", route->path,
                      route->method);
    else
        return check_client(exchange) &&
               check_length(exchange, stated ? strtoull(stated, NULL, 10) : 0);
    return false;
}

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    struct exchange *exchange = context;

    (void)kind;
    *SW_PUSH(&exchange->arena, exchange->request.query) =
        (struct sw_label){name, value ? value : ""};
    return MHD_YES;
}

static bool route_takes(const struct sw_route *route, const char *path)
{
    const char *rest = sw_startswith(path, route->path);

    return rest && (rest[0] == '\0' || (route->has_subpaths && rest[0] == '/'));
}

static enum MHD_Result begin(struct exchange *exchange, const char *path, const char *method)
{
    sw_connection_enter(exchange->client, SW_PHASE_RECEIVING);
    SW_EACH (route, exchange->dispatch->routes)
        if (route_takes(route, path))
            exchange->route = route;
    if (!check_headers(exchange, method)) {
        /* A reply queued now closes the connection, which spares us the body. */
        sw_connection_linger(exchange->client);
        return send_reply(exchange);
    }

    exchange->request.path = exchange->route->path;
    exchange->request.full_path = path;
    exchange->request.authorization = header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, on_parameter, exchange);
    return MHD_YES;
}

/* Returns whether there is a reply. A handler cannot tell a refused memory claim from bad input, so
 * after one its reply is replaced. */
static bool call_handler(struct exchange *exchange, bool may_block)
{
    const struct sw_route *route = exchange->route;

    exchange->request.body = sw_buf_text(&exchange->body);
    exchange->request.length = exchange->body.length;
    exchange->request.may_block = may_block;
    sw_budget_charge_to(&exchange->budget);
    enum sw_handled handled = route->handle(route->context, &exchange->request, &exchange->reply);
    sw_budget_charge_to(NULL);

    if (exchange->budget.shortage != SW_SHORTAGE_NONE)
        refuse_for_memory(exchange);
    else if (handled == SW_REPLIED || may_block)
        drop_body(exchange);
    return exchange->answered;
}

static void run_on_worker(struct sw_job *job)
{
    struct exchange *exchange = (struct exchange *)job;

    exchange->request.queued_ms = sw_monotonic_ms() - exchange->queued_at_ms;
    call_handler(exchange, true);
    MHD_resume_connection(exchange->connection);
}

static enum MHD_Result finish(struct exchange *exchange)
{
    struct sw_dispatch *dispatch = exchange->dispatch;
    bool is_heavy = dispatch->has_workers &&
                    sw_json_is_heavy(sw_buf_text(&exchange->body), exchange->body.length);

    sw_connection_enter(exchange->client, SW_PHASE_HANDLING);
    if (exchange->answered || (!is_heavy && call_handler(exchange, false)))
        return send_reply(exchange);

    exchange->job.run = run_on_worker;
    exchange->queued_at_ms = sw_monotonic_ms();
    MHD_suspend_connection(exchange->connection);
    if (!sw_workers_submit(dispatch->workers, &exchange->job)) {
        struct sw_error err;

        sw_fail(&err, "%s",
                atomic_load(&dispatch->draining) ? "sliceward is shutting down"
                                                 : "too many requests are waiting; try again");
        /* A 503 would let a binding pass unreviewed, so the handler gets to answer from memory. */
        exchange->request.queued_ms = SW_NO_WORKER_MS;
        if (is_heavy || !call_handler(exchange, false))
            refuse(exchange, SW_HTTP_UNAVAILABLE, &err);
        MHD_resume_connection(exchange->connection);
    }
    return MHD_YES;
}

enum MHD_Result sw_exchange_step(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state)
{
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        exchange = sw_calloc(1, sizeof *exchange);
        *state = exchange;
        exchange->dispatch = context;
        exchange->connection = connection;
        exchange->client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        clock_gettime(CLOCK_MONOTONIC, &exchange->started);
        return begin(exchange, path, method);
    }
    if (*upload_size == 0)
        return finish(exchange);

    if (!exchange->answered && check_length(exchange, exchange->body.length + *upload_size))
        sw_buf_append(&exchange->body, upload, *upload_size);
    *upload_size = 0;
    return MHD_YES;
}

void sw_exchange_end(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how)
{
    struct exchange *exchange = SW_TAKE(*state);

    (void)context;
    (void)connection;
    (void)how;
    if (!exchange)
        return;
    sw_connection_enter(exchange->client, SW_PHASE_IDLE);
    sw_buf_done(&exchange->reply.body);
    drop_body(exchange);
    sw_arena_done(&exchange->arena);
    free(exchange);
}
