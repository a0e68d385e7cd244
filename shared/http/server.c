#include "shared/http/server.h"

#include <gnutls/abstract.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/http/connections.h"
#include "shared/http/exchange.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
    CLOSING_CONNECTIONS = 32, /* allowed past the limit, while dropped ones are still closing */
    DRAIN_MS = 10000,
    DRAIN_POLL_MS = 10,
};

struct sw_server {
    struct sw_server_options options;
    struct MHD_Daemon *daemon;
    struct sw_dispatch dispatch;
    struct sw_connections *connections;
};

SW_DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

/* libmicrohttpd tells only its logger why it cannot start. This points at the error of the thread
 * that is starting it. */
static _Thread_local struct sw_error *start_error;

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

/* A NUL would end the text early, and /validate%00x would pass for /validate. */
static size_t unescape(void *context, struct MHD_Connection *connection, char *text)
{
    size_t length = MHD_http_unescape(text);

    (void)context;
    (void)connection;
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\0')
            text[i] = '?';
    return length;
}

SW_PRINTF(2, 0) static void on_log(void *context, const char *format, va_list args)
{
    SW_AUTO_BUF struct sw_buf message = {0};

    (void)context;
    sw_buf_vprintf(&message, format, args);
    sw_buf_trim_end(&message);
    if (start_error)
        sw_fail(start_error, "%s", message.data);
    else
        sw_log_limited(SW_LOG_WARNING, format, "http: %s", message.data);
}

static struct MHD_Daemon *start_daemon(struct sw_server *server, const struct addrinfo *address,
                                       uint16_t port)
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
    if (options->tls)
        flags |= MHD_USE_TLS;
    if (address->ai_family == AF_INET6)
        flags |= MHD_USE_DUAL_STACK;

    /* clang-format off */
    return MHD_start_daemon(flags, port, NULL, NULL, sw_exchange_step, &server->dispatch,
                            MHD_OPTION_EXTERNAL_LOGGER, on_log, NULL,
                            MHD_OPTION_SOCK_ADDR, address->ai_addr,
                            MHD_OPTION_NOTIFY_COMPLETED, sw_exchange_end, NULL,
                            MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
                            MHD_OPTION_CONNECTION_LIMIT, options->max_connections + CLOSING_CONNECTIONS,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_ARRAY, options->tls ? tls : none,
                            MHD_OPTION_ARRAY, options->threads > 1 ? pool : none,
                            MHD_OPTION_END);
    /* clang-format on */
}

/* Starts the daemon on the first of the host's addresses that works. */
static bool listen_on(struct sw_server *server, const char *host, const char *port,
                      struct sw_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    SW_CLEANUP(freeaddrinfop) struct addrinfo *found = NULL;
    int status = getaddrinfo(host, port, &hints, &found);
    struct sw_error cause = {0};

    if (status != 0)
        return sw_fail(err, "%s", gai_strerror(status));
    start_error = &cause;
    for (const struct addrinfo *address = found; address && !server->daemon;
         address = address->ai_next)
        server->daemon = start_daemon(server, address, (uint16_t)strtol(port, NULL, 10));
    start_error = NULL;
    return server->daemon || sw_fail(err, "%s", cause.message);
}

static bool start_listening(struct sw_server *server, const char *address, struct sw_error *err)
{
    const char *colon = strrchr(address, ':');
    int64_t port;

    if (!colon || !sw_parse_int(colon + 1, &port) || port < 0 || port > UINT16_MAX)
        return sw_fail(err, "expected HOST:PORT, such as :8443 or 127.0.0.1:8443");
    if (colon == address) /* a kernel may have no IPv6 */
        return listen_on(server, "::", colon + 1, &(struct sw_error){0}) ||
               listen_on(server, "0.0.0.0", colon + 1, err);

    size_t bracket = address[0] == '[' && colon[-1] == ']' ? 1 : 0;
    SW_AUTO_FREE char *host =
        sw_must(strndup(address + bracket, (size_t)(colon - address) - 2 * bracket));
    return listen_on(server, host, colon + 1, err);
}

struct sw_server *sw_server_start(const struct sw_server_options *options, struct sw_error *err)
{
    struct sw_server *server = sw_calloc(1, sizeof *server);

    server->options = *options;
    server->dispatch = (struct sw_dispatch){.routes = {options->routes, options->route_count},
                                            .workers = sw_workers_start(options->workers),
                                            .has_workers = options->workers > 0};
    server->connections = sw_connections_start(options->max_connections);
    for (size_t i = 0; i < options->route_count; i++)
        sw_exchange_start_metrics(&options->routes[i]);
    if (start_listening(server, options->address, err))
        return server;

    sw_error_prefix(err, "cannot listen on %s", options->address);
    sw_workers_finish(server->dispatch.workers);
    sw_workers_free(server->dispatch.workers);
    sw_connections_stop(server->connections);
    free(server);
    return NULL;
}

uint16_t sw_server_port(const struct sw_server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
}

void sw_server_begin_drain(struct sw_server *server)
{
    atomic_store(&server->dispatch.draining, true);
}

void sw_server_stop(struct sw_server *server)
{
    if (!server)
        return;

    sw_server_begin_drain(server);
    MHD_socket listener = MHD_quiesce_daemon(server->daemon);
    shutdown(listener, SHUT_RDWR); /* otherwise new clients would hang in the backlog */

    int64_t deadline_ms = sw_monotonic_ms() + DRAIN_MS;
    while (sw_connections_are_busy(server->connections) && sw_monotonic_ms() < deadline_ms)
        poll(NULL, 0, DRAIN_POLL_MS);

    /* Stopping the daemon aborts if a connection is still suspended. */
    sw_workers_finish(server->dispatch.workers);
    MHD_stop_daemon(server->daemon);
    close(listener);
    sw_connections_stop(server->connections);
    sw_workers_free(server->dispatch.workers);
    free(server);
}
