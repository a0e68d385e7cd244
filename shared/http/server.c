/* server.c
 *
 * A few network threads each poll a share of the connections, so a handler that blocked would stall
 * all of them. One that needs to returns SW_MUST_BLOCK instead: its connection is suspended, a
 * worker calls the handler again, and the network thread sends the reply once it is resumed.
 */
#include "shared/http/server.h"

#include <gnutls/abstract.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/base/clock.h"
#include "shared/base/log.h"
#include "shared/base/text.h"
#include "shared/http/connections.h"
#include "shared/http/listen.h"
#include "shared/http/traffic.h"
#include "shared/http/workers.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
    CLOSING_CONNECTIONS = 32,      /* past the limit, while those that made room for them close */
    LARGE_BODY_BYTES = 256 * 1024, /* parsing more would hold up a network thread */
    DRAIN_MS = 10000,
    DRAIN_POLL_MS = 10,
};

struct sw_server {
    struct sw_server_options options;
    struct MHD_Daemon *daemon;
    struct sw_workers *workers;
    struct sw_connections *connections;
    uint16_t port;
    atomic_bool draining;
};

struct exchange {
    struct sw_job job; /* first, so that a worker can get from the job to the exchange */
    struct MHD_Connection *connection;
    struct sw_connection *client;
    double started;
    const struct sw_route *route;
    struct sw_arena arena;
    struct sw_request request;
    struct sw_buf body;
    struct sw_reply reply;
    bool answered; /* the rest of the body is read only to be dropped */
};

static enum MHD_Result send_reply(const struct sw_server *server, struct exchange *exchange)
{
    const struct sw_reply *reply = &exchange->reply;
    struct MHD_Response *response = MHD_create_response_from_buffer(
        reply->body.length, reply->body.data, MHD_RESPMEM_PERSISTENT);

    MHD_add_response_header(sw_must(response), MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    if (reply->status == SW_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, exchange->route->method);
    if (reply->status == SW_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (atomic_load(&server->draining) ||
        sw_tls_peer_is_outdated(sw_connection_peer(exchange->client)))
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    sw_traffic_record(exchange->route, reply->status, exchange->started);
    sw_connection_enter(exchange->client, SW_PHASE_SENDING);

    enum MHD_Result result = MHD_queue_response(exchange->connection, reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static void refuse_size(struct exchange *exchange)
{
    sw_reply_text(&exchange->reply, SW_HTTP_TOO_LARGE, "the body of %s may be at most %zu bytes",
                  exchange->route->path, exchange->route->max_body);
    sw_buf_done(&exchange->body);
    exchange->answered = true;
}

static bool check_client(struct exchange *exchange)
{
    struct sw_error err = {0};

    if (sw_tls_peer_check(sw_connection_peer(exchange->client), &err))
        return true;
    sw_error_prefix(&err, "%s needs a client certificate", exchange->route->path);
    sw_log_limited(SW_LOG_WARNING, err.message, "refused a caller: %s", err.message);
    sw_reply_text(&exchange->reply, SW_HTTP_FORBIDDEN, "%s", err.message);
    return false;
}

/* Returns false with the refusal in the reply. */
static bool check_headers(struct exchange *exchange, const char *method)
{
    const struct sw_route *route = exchange->route;
    const char *stated = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND,
                                                     MHD_HTTP_HEADER_CONTENT_LENGTH);

    if (!route)
        sw_reply_text(&exchange->reply, SW_HTTP_NOT_FOUND, "no such route");
    else if (!sw_equal(sw_equal(method, "HEAD") ? "GET" : method, route->method))
        sw_reply_text(&exchange->reply, SW_HTTP_METHOD_NOT_ALLOWED, "%s takes %s", route->path,
                      route->method);
    else if (stated && strtoull(stated, NULL, 10) > route->max_body)
        refuse_size(exchange);
    else
        return !route->needs_trusted_client || check_client(exchange);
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

static enum MHD_Result begin(struct sw_server *server, struct exchange *exchange, const char *path,
                             const char *method)
{
    const struct sw_route *route = NULL;

    exchange->started = sw_traffic_now();
    sw_connection_enter(exchange->client, SW_PHASE_RECEIVING);
    for (size_t i = 0; i < server->options.route_count; i++)
        if (sw_equal(server->options.routes[i].path, path))
            route = &server->options.routes[i];
    exchange->route = route;
    exchange->request.path = route ? route->path : "";
    exchange->request.authorization = MHD_lookup_connection_value(
        exchange->connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, on_parameter, exchange);

    if (check_headers(exchange, method))
        return MHD_YES;

    /* A reply queued now closes the connection, which spares us the body. */
    sw_connection_linger(exchange->client);
    return send_reply(server, exchange);
}

static enum sw_handled call_handler(struct exchange *exchange, bool may_block)
{
    exchange->request.body = sw_buf_text(&exchange->body);
    exchange->request.length = exchange->body.length;
    exchange->request.may_block = may_block;
    return exchange->route->handle(exchange->route->context, &exchange->request, &exchange->reply);
}

static void run_on_worker(struct sw_job *job)
{
    struct exchange *exchange = (struct exchange *)job;

    call_handler(exchange, true);
    MHD_resume_connection(exchange->connection);
}

static enum MHD_Result finish(struct sw_server *server, struct exchange *exchange)
{
    bool slow_to_parse = exchange->body.length > LARGE_BODY_BYTES && server->options.workers > 0;

    sw_connection_enter(exchange->client, SW_PHASE_HANDLING);
    if (exchange->answered || (!slow_to_parse && call_handler(exchange, false) == SW_REPLIED))
        return send_reply(server, exchange);

    exchange->answered = true;
    exchange->job.run = run_on_worker;
    MHD_suspend_connection(exchange->connection);
    if (!sw_workers_submit(server->workers, &exchange->job)) {
        sw_reply_text(&exchange->reply, SW_HTTP_UNAVAILABLE, "sliceward is shutting down");
        MHD_resume_connection(exchange->connection);
    }
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    struct exchange *exchange = *state;

    (void)version;
    if (!exchange) {
        *state = exchange = sw_calloc(1, sizeof *exchange);
        exchange->connection = connection;
        exchange->client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        return begin(context, exchange, path, method);
    }
    if (*upload_size == 0)
        return finish(context, exchange);

    if (!exchange->answered && *upload_size > exchange->route->max_body - exchange->body.length)
        refuse_size(exchange);
    if (!exchange->answered)
        sw_buf_append(&exchange->body, upload, *upload_size);
    *upload_size = 0;
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode how)
{
    struct exchange *exchange = SW_TAKE(*state);

    (void)context;
    (void)connection;
    (void)how;
    if (!exchange)
        return;
    sw_connection_enter(exchange->client, SW_PHASE_IDLE);
    sw_buf_done(&exchange->body);
    sw_arena_done(&exchange->arena);
    sw_buf_done(&exchange->reply.body);
    free(exchange);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event)
{
    const struct sw_server *server = context;
    struct sw_tls *tls = server->options.tls;

    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        sw_connection_close(*client);
        return;
    }

    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    gnutls_session_t session =
        tls ? MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session
            : NULL;
    *client = sw_connection_open(server->connections, fd, tls, session);
}

/* libmicrohttpd will not start without a source of certificates. tls.c gives each connection its
 * own, so this is asked only while there is none. Its type is GnuTLS's. */
/* NOLINTBEGIN(readability-non-const-parameter) */
static int on_no_certificate(gnutls_session_t session, const gnutls_datum_t *authorities,
                             int authority_count, const gnutls_pk_algorithm_t *algorithms,
                             int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                             gnutls_privkey_t *key)
{
    (void)session, (void)authorities, (void)authority_count, (void)algorithms;
    (void)algorithm_count, (void)chain, (void)length, (void)key;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

SW_PRINTF(2, 0) static void on_log(void *context, const char *format, va_list args)
{
    SW_AUTO_BUF struct sw_buf message = {0};

    (void)context;
    sw_buf_vprintf(&message, format, args);
    sw_buf_trim_end(&message);
    sw_log_limited(SW_LOG_WARNING, format, "http: %s", message.data);
}

static struct MHD_Daemon *start_daemon(struct sw_server *server, int fd)
{
    const struct sw_server_options *options = &server->options;
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, (void *)on_no_certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES},
        {MHD_OPTION_END, 0, NULL},
    };
    const struct MHD_OptionItem pool[] = {{MHD_OPTION_THREAD_POOL_SIZE, options->threads, NULL},
                                          {MHD_OPTION_END, 0, NULL}};
    const struct MHD_OptionItem none[] = {{MHD_OPTION_END, 0, NULL}};

    /* poll, not epoll: with epoll, libmicrohttpd 0.9.75 can abort while it quiesces. */
    unsigned flags =
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG;

    /* clang-format off */
    return MHD_start_daemon(flags | (options->tls ? MHD_USE_TLS : 0), 0, NULL, NULL, on_request, server,
                            MHD_OPTION_EXTERNAL_LOGGER, on_log, NULL,
                            MHD_OPTION_LISTEN_SOCKET, fd,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                            MHD_OPTION_CONNECTION_LIMIT, options->max_connections + CLOSING_CONNECTIONS,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_ARRAY, options->tls ? tls : none,
                            MHD_OPTION_ARRAY, options->threads > 1 ? pool : none,
                            MHD_OPTION_END);
    /* clang-format on */
}

struct sw_server *sw_server_start(const struct sw_server_options *options, struct sw_error *err)
{
    uint16_t port = 0;
    int fd = sw_listen(options->address, &port, err);
    if (fd < 0)
        return NULL;

    struct sw_server *server = sw_calloc(1, sizeof *server);
    server->options = *options;
    server->port = port;
    server->workers = sw_workers_start(options->workers);
    server->connections = sw_connections_start(options->max_connections);
    for (size_t i = 0; i < options->route_count; i++)
        sw_traffic_start(&options->routes[i]);
    server->daemon = start_daemon(server, fd);
    if (server->daemon)
        return server;

    sw_fail(err, "cannot serve on %s; the lines above say why", options->address);
    sw_workers_finish(server->workers);
    sw_workers_free(server->workers);
    sw_connections_stop(server->connections);
    free(server);
    return NULL;
}

uint16_t sw_server_port(const struct sw_server *server)
{
    return server->port;
}

void sw_server_send_clients_away(struct sw_server *server)
{
    atomic_store(&server->draining, true);
}

void sw_server_stop(struct sw_server *server)
{
    if (!server)
        return;

    sw_server_send_clients_away(server);
    MHD_socket listener = MHD_quiesce_daemon(server->daemon);
    shutdown(listener, SHUT_RDWR); /* or new clients would hang in the backlog */

    int64_t deadline_ms = sw_monotonic_ms() + DRAIN_MS;
    while (sw_connections_are_busy(server->connections) && sw_monotonic_ms() < deadline_ms)
        poll(NULL, 0, DRAIN_POLL_MS);

    /* Stopping the daemon aborts if a connection is still suspended. */
    sw_workers_finish(server->workers);
    MHD_stop_daemon(server->daemon);
    close(listener);
    sw_connections_stop(server->connections);
    sw_workers_free(server->workers);
    free(server);
}
