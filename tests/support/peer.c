#include "tests/support/peer.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/os/clock.h"
#include "shared/os/task.h"
#include "tests/support/testing.h"

enum {
    MAX_REQUESTS = 64,
    PATIENCE_MS = 60000,
};

struct peer {
    const char *const *replies;
    int listener;
    char url[32];
    struct sw_task *task;
    struct sw_buf requests[MAX_REQUESTS];
    int connections[MAX_REQUESTS];
    atomic_size_t count;
};

static bool is_readable(const struct sw_task *task, int fd)
{
    struct pollfd fds[] = {{.fd = fd, .events = POLLIN},
                           {.fd = sw_task_fd(task), .events = POLLIN}};

    return poll(fds, 2, -1) > 0 && !fds[1].revents;
}

static bool is_whole(const struct sw_buf *request)
{
    const char *end = strstr(sw_buf_text(request), "\r\n\r\n"),
               *length = strstr(sw_buf_text(request), "Content-Length: ");

    return end &&
           (!length || strlen(end + 4) >= strtoul(length + strlen("Content-Length: "), NULL, 10));
}

static void answer(const struct sw_task *task, int fd, const char *reply)
{
    while (reply[0] != '\0' && reply[0] != HANG[0] && reply[0] != RESET[0]) {
        size_t length = strcspn(reply, PAUSE HANG RESET);

        send(fd, reply, length, MSG_NOSIGNAL);
        reply += length;
        if (reply[0] == PAUSE[0]) {
            sw_task_wait(task, 20);
            reply++;
        }
    }
    if (reply[0] == '\0')
        shutdown(fd, SHUT_WR);
    /* On Linux this resets a TCP connection, and leaves the descriptor for peer_stop() to close. */
    if (reply[0] == RESET[0])
        (void)connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
}

static void serve(const struct sw_task *task, void *context)
{
    struct peer *peer = context;

    while (peer->count < MAX_REQUESTS && is_readable(task, peer->listener)) {
        struct sw_buf *request = &peer->requests[peer->count];
        int fd = accept(peer->listener, NULL, NULL);
        char block[4096];

        for (ssize_t got = 1; !is_whole(request) && got > 0 && is_readable(task, fd);) {
            got = read(fd, block, sizeof block);
            sw_buf_append(request, block, got > 0 ? (size_t)got : 0);
        }
        peer->connections[peer->count] = fd;
        peer->count++;
        if (*peer->replies) {
            answer(task, fd, *peer->replies);
            peer->replies++;
        }
    }
}

struct peer *peer_start(const char *const *replies)
{
    struct peer *peer = sw_calloc(1, sizeof *peer);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    peer->replies = replies;
    peer->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    assert_int_equal(bind(peer->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(peer->listener, MAX_REQUESTS), 0);
    assert_int_equal(getsockname(peer->listener, (struct sockaddr *)&address, &size), 0);
    snprintf(peer->url, sizeof peer->url, "http://127.0.0.1:%u", ntohs(address.sin_port));
    peer->task = sw_task_start("peer", serve, peer);
    return peer;
}

void peer_stop(struct peer *peer)
{
    sw_task_stop(peer->task);
    for (size_t i = 0; i < peer->count; i++) {
        close(peer->connections[i]);
        sw_buf_done(&peer->requests[i]);
    }
    close(peer->listener);
    free(peer);
}

const char *peer_url(const struct peer *peer)
{
    return peer->url;
}

struct sw_kube *peer_kube(const struct peer *peer)
{
    SW_AUTO_UNREF struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);
    struct sw_error err = {0};

    config->endpoint.url = peer->url;
    struct sw_kube *kube = sw_kube_new(config, &err);
    assert_string_equal(err.message, "");
    return kube;
}

const char *peer_request(struct peer *peer, size_t index)
{
    int64_t deadline_ms = sw_monotonic_ms() + PATIENCE_MS;

    while (peer->count <= index && sw_monotonic_ms() < deadline_ms)
        poll(NULL, 0, 2);
    assert_true(peer->count > index);
    return sw_buf_text(&peer->requests[index]);
}
