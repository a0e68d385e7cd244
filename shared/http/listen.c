#include "shared/http/listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shared/base/arena.h"
#include "shared/base/text.h"

SW_DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

static int open_socket(const struct addrinfo *address, uint16_t *port)
{
    const int on = 1, off = 0;
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {.v6 = {0}};
    socklen_t size = sizeof bound;

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, address->ai_addr, address->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, &bound.any, &size) < 0) {
        int cause = errno;

        close(fd);
        errno = cause;
        return -1;
    }
    *port = ntohs(address->ai_family == AF_INET6 ? bound.v6.sin6_port : bound.v4.sin_port);
    return fd;
}

static int listen_on(const char *host, const char *service, uint16_t *port, struct sw_error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    SW_CLEANUP(freeaddrinfop) struct addrinfo *found = NULL;
    int status = getaddrinfo(host, service, &hints, &found), fd = -1;

    for (const struct addrinfo *address = found; address && fd < 0; address = address->ai_next)
        fd = open_socket(address, port);
    if (fd < 0)
        sw_fail(err, "%s", status != 0 ? gai_strerror(status) : strerror(errno));
    return fd;
}

int sw_listen(const char *address, uint16_t *port, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const char *colon = strrchr(address, ':');
    int64_t number;

    if (!colon || !sw_parse_int(colon + 1, &number) || number < 0 || number > UINT16_MAX) {
        sw_fail(err, "\"%s\" is not HOST:PORT, such as :8443 or 127.0.0.1:8443", address);
        return -1;
    }

    size_t length = (size_t)(colon - address),
           brackets = length >= 2 && *address == '[' && colon[-1] == ']' ? 1 : 0;
    const char *host = sw_arena_slice(&scratch, address + brackets, length - 2 * brackets);
    struct sw_error without_ipv6 = {0};
    int fd = *host ? -1 : listen_on("::", colon + 1, port, &without_ipv6);

    if (fd < 0)
        fd = listen_on(*host ? host : "0.0.0.0", colon + 1, port, err);
    if (fd < 0)
        sw_error_prefix(err, "cannot listen on %s", address);
    return fd;
}
