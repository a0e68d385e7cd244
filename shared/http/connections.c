/* connections.c
 *
 * A network thread notes each connection's phase in atomics, and takes the lock only to open or
 * close one. The watchdog thread, under that lock, shuts down the socket of one that is overdue;
 * its own thread then sees the end of the stream and closes it as usual.
 */
#include "shared/http/connections.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/os/task.h"

enum {
    TICK_MS = 250,
    FIRST_REQUEST_MS = 1000, /* for how long a new connection is expected to bring one */
    LINGER_MS = 2000,
    MAX_LINGERING = 64,
};

static const struct limit {
    int seconds;        /* 0 for none */
    const char *reason; /* NULL where running out is no fault */
    const char *task;
} limits[] = {
    [SW_PHASE_HANDSHAKE] = {10, "slow-handshake", "finish its TLS handshake"},
    [SW_PHASE_IDLE] = {.seconds = 120}, /* above Go's 90: it never repeats a POST that we cut off */
    [SW_PHASE_RECEIVING] = {10, "slow-request", "send its request"},
    [SW_PHASE_HANDLING] = {0},
    [SW_PHASE_SENDING] = {30, "slow-reader", "read its reply"},
};

static const struct sw_metric dropped_total = {
    "sliceward_connections_dropped_total",
    SW_COUNTER,
    "Connections closed for passing a limit.",
    SW_TEXTS("reason"),
};

struct sw_connection {
    struct sw_connections *all;
    int fd;
    struct sw_tls_peer peer;
    bool lingers;

    /* These two are written in this order and read in the other, so a phase never seems older than
     * it is. */
    _Atomic int64_t since_ms;
    _Atomic enum sw_phase phase;
    atomic_bool has_sent_request;

    bool is_listed; /* under the lock; false once it is shut down */
    TAILQ_ENTRY(sw_connection) link;
};

struct sw_connections {
    size_t limit;
    struct sw_task *watchdog;

    pthread_mutex_t lock;
    TAILQ_HEAD(, sw_connection) list;
    size_t count;
    struct lingering {
        int fd;
        int64_t until_ms;
    } lingering[MAX_LINGERING];
    size_t lingering_count;
};

static void unlist(struct sw_connection *connection)
{
    TAILQ_REMOVE(&connection->all->list, connection, link);
    connection->all->count--;
    connection->is_listed = false;
}

static void drop(struct sw_connection *connection, const char *reason)
{
    if (reason)
        sw_metric_add(&dropped_total, SW_TEXTS(reason), 1);
    shutdown(connection->fd, SHUT_RDWR);
    unlist(connection);
}

static void drop_overdue(struct sw_connections *all, int64_t now_ms)
{
    struct sw_connection *next;

    for (struct sw_connection *connection = TAILQ_FIRST(&all->list); connection;
         connection = next) {
        const struct limit *limit = &limits[atomic_load(&connection->phase)];

        next = TAILQ_NEXT(connection, link);
        if (limit->seconds == 0 ||
            now_ms - atomic_load(&connection->since_ms) < limit->seconds * INT64_C(1000))
            continue;
        if (limit->reason)
            sw_log_limited(SW_LOG_WARNING, limit->reason,
                           "dropped a client that took more than %d s to %s", limit->seconds,
                           limit->task);
        drop(connection, limit->reason);
    }
}

/* The lowest is dropped first, so that a flood does not displace the API server's connections. */
enum usefulness {
    NEVER_USED,
    IDLE,
    IN_USE,
};

/* A connection that has only just opened may be about to send its request. */
static enum usefulness usefulness_of(const struct sw_connection *connection, int64_t now_ms)
{
    if (atomic_load(&connection->has_sent_request))
        return atomic_load(&connection->phase) == SW_PHASE_IDLE ? IDLE : IN_USE;
    return now_ms - atomic_load(&connection->since_ms) < FIRST_REQUEST_MS ? IN_USE : NEVER_USED;
}

static void make_room(struct sw_connections *all)
{
    int64_t now_ms = sw_monotonic_ms();
    struct sw_connection *least = NULL, *connection;

    TAILQ_FOREACH (connection, &all->list, link) {
        int order =
            least ? (int)usefulness_of(connection, now_ms) - (int)usefulness_of(least, now_ms) : -1;

        if (atomic_load(&connection->phase) != SW_PHASE_HANDLING &&
            (order < 0 || (order == 0 && connection->since_ms < least->since_ms)))
            least = connection;
    }
    if (!least)
        return;
    sw_log_limited(SW_LOG_WARNING, "too many connections",
                   "dropped a client to stay within %zu connections", all->limit);
    drop(least, "too-many");
}

/* Returns false once the client has closed its side. */
static bool discard_input(int fd)
{
    static char unused[256 * 1024]; /* with MSG_TRUNC, nothing is copied */
    ssize_t got = recv(fd, unused, sizeof unused, MSG_TRUNC | MSG_DONTWAIT);

    return got > 0 || (got < 0 && errno == EAGAIN);
}

/* Stores the sockets that linger on in `fds`, and returns their count. */
static size_t drain_lingering(struct sw_connections *all, int64_t now_ms, struct pollfd *fds)
{
    size_t kept = 0;

    for (size_t i = 0; i < all->lingering_count; i++) {
        const struct lingering lingering = all->lingering[i];

        if (now_ms < lingering.until_ms && discard_input(lingering.fd)) {
            fds[kept] = (struct pollfd){.fd = lingering.fd, .events = POLLIN};
            all->lingering[kept] = lingering;
            kept++;
        } else {
            close(lingering.fd);
        }
    }
    all->lingering_count = kept;
    return kept;
}

static void watch(const struct sw_task *task, void *context)
{
    struct sw_connections *all = context;
    struct pollfd fds[1 + MAX_LINGERING] = {{.fd = sw_task_fd(task), .events = POLLIN}};

    while (!fds[0].revents) {
        pthread_mutex_lock(&all->lock);
        drop_overdue(all, sw_monotonic_ms());
        size_t lingering = drain_lingering(all, sw_monotonic_ms(), &fds[1]);
        pthread_mutex_unlock(&all->lock);
        poll(fds, 1 + lingering, TICK_MS);
    }
}

struct sw_connections *sw_connections_start(size_t limit)
{
    struct sw_connections *all = sw_calloc(1, sizeof *all);

    sw_metric_start(&dropped_total, SW_TEXTS("too-many"));
    for (size_t i = 0; i < SW_COUNT(limits); i++)
        if (limits[i].reason)
            sw_metric_start(&dropped_total, SW_TEXTS(limits[i].reason));

    all->limit = limit;
    pthread_mutex_init(&all->lock, NULL);
    TAILQ_INIT(&all->list);
    all->watchdog = sw_task_start("watchdog", watch, all);
    return all;
}

void sw_connections_stop(struct sw_connections *all)
{
    sw_task_stop(all->watchdog);
    for (size_t i = 0; i < all->lingering_count; i++)
        close(all->lingering[i].fd);
    pthread_mutex_destroy(&all->lock);
    free(all);
}

bool sw_connections_are_busy(struct sw_connections *all)
{
    const struct sw_connection *connection;
    bool busy = false;

    pthread_mutex_lock(&all->lock);
    TAILQ_FOREACH (connection, &all->list, link)
        busy |= atomic_load(&connection->phase) > SW_PHASE_IDLE ||
                usefulness_of(connection, sw_monotonic_ms()) == IN_USE;
    pthread_mutex_unlock(&all->lock);
    return busy;
}

void sw_connection_enter(struct sw_connection *connection, enum sw_phase phase)
{
    if (atomic_load(&connection->phase) == phase)
        return;
    atomic_store(&connection->since_ms, sw_monotonic_ms());
    atomic_store(&connection->phase, phase);
    if (phase == SW_PHASE_HANDLING)
        atomic_store(&connection->has_sent_request, true);
}

/* GnuTLS reads through this, which sees a request's first byte long before libmicrohttpd does. */
static ssize_t pull(gnutls_transport_ptr_t context, void *bytes, size_t size)
{
    struct sw_connection *connection = context;
    ssize_t got = recv(connection->fd, bytes, size, 0);

    if (got > 0 && atomic_load(&connection->phase) == SW_PHASE_IDLE)
        sw_connection_enter(connection, SW_PHASE_RECEIVING);
    return got;
}

static int wait_to_pull(gnutls_transport_ptr_t context, unsigned ms)
{
    (void)ms; /* a network thread never waits */
    return poll(&(struct pollfd){.fd = ((struct sw_connection *)context)->fd, .events = POLLIN}, 1,
                0);
}

static int on_finished(gnutls_session_t session, unsigned type, unsigned when, unsigned incoming,
                       const gnutls_datum_t *message)
{
    struct sw_connection *connection = gnutls_transport_get_ptr(session);

    (void)type;
    (void)when;
    (void)message;
    if (incoming && atomic_load(&connection->phase) == SW_PHASE_HANDSHAKE)
        sw_connection_enter(connection, SW_PHASE_IDLE);
    return 0;
}

/* Hooks into GnuTLS, to learn when the handshake ends and when a request begins. */
static void hook_tls(struct sw_connection *connection, gnutls_session_t session)
{
    gnutls_transport_ptr_t reading, writing;

    gnutls_transport_get_ptr2(session, &reading, &writing);
    gnutls_transport_set_ptr2(session, connection, writing);
    gnutls_transport_set_pull_function(session, pull);
    gnutls_transport_set_pull_timeout_function(session, wait_to_pull);
    gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_FINISHED, GNUTLS_HOOK_POST,
                                       on_finished);
}

struct sw_connection *sw_connection_open(struct sw_connections *all, int fd, struct sw_tls *tls,
                                         gnutls_session_t session)
{
    struct sw_connection *connection = sw_calloc(1, sizeof *connection);

    *connection = (struct sw_connection){.all = all,
                                         .fd = fd,
                                         .since_ms = sw_monotonic_ms(),
                                         .phase = tls ? SW_PHASE_HANDSHAKE : SW_PHASE_RECEIVING,
                                         .is_listed = true};
    if (tls) {
        sw_tls_peer_init(&connection->peer, tls, session);
        hook_tls(connection, session);
    }

    pthread_mutex_lock(&all->lock);
    if (all->count >= all->limit)
        make_room(all);
    TAILQ_INSERT_TAIL(&all->list, connection, link);
    all->count++;
    pthread_mutex_unlock(&all->lock);
    return connection;
}

void sw_connection_close(struct sw_connection *connection)
{
    struct sw_connections *all = connection->all;

    pthread_mutex_lock(&all->lock);
    if (connection->is_listed)
        unlist(connection);
    int copy = connection->lingers && all->lingering_count < MAX_LINGERING
                   ? fcntl(connection->fd, F_DUPFD_CLOEXEC, 0)
                   : -1;
    if (copy >= 0) {
        shutdown(copy, SHUT_WR);
        all->lingering[all->lingering_count++] =
            (struct lingering){copy, sw_monotonic_ms() + LINGER_MS};
    }
    pthread_mutex_unlock(&all->lock);

    sw_tls_peer_done(&connection->peer);
    free(connection);
}

void sw_connection_linger(struct sw_connection *connection)
{
    connection->lingers = true;
}

struct sw_tls_peer *sw_connection_peer(struct sw_connection *connection)
{
    return &connection->peer;
}
