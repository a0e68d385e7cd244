/* A TCP relay on loopback that the fault tests put between two programs.
 * Usage: relay PORT FILE
 *
 * FILE is read for each new connection. It holds the port to pass it to, or an HTTP reply to give
 * instead, or nothing, and then the connection hangs. Each connection is a process, and a line on
 * standard output. Signals to the process group act on those that are open:
 *
 *   SIGUSR1  holds back what the server sends until the client sends, which a watch never does
 *   SIGUSR2  closes them
 *
 * Usage: relay SOCKET
 *
 * This is the API server's way to the pods, as a Konnectivity server is. It takes HTTP CONNECT on a
 * Unix socket, and passes each connection to that port on loopback, whatever the address.
 *
 * Usage: relay PORT CERTIFICATE KEY
 *
 * This is the same on a port, as a client's proxy. It takes CONNECT in the clear or over TLS, and
 * SOCKS5 with a host's name. Each address that it is asked for is a line on standard output.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "shared/base/buf.h"
#include "shared/base/text.h"
#include "shared/os/file.h"

static volatile sig_atomic_t holding;

static void hold(int number)
{
    holding = true;
}

static struct sockaddr_in loopback(const char *port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int new_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0)
        err(1, "cannot make a socket");
    return fd;
}

static bool send_all(int to, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(write(to, bytes, length));

        if (sent < 0)
            return false;
        bytes += sent;
        length -= (size_t)sent;
    }
    return true;
}

/* Drops the bytes if `to` is negative. Returns false at the end of either connection. */
static bool copy_some(int from, int to)
{
    char bytes[16384];
    ssize_t length = TEMP_FAILURE_RETRY(read(from, bytes, sizeof bytes));

    return length > 0 && (to < 0 || send_all(to, bytes, (size_t)length));
}

static void pass_on(int client, const char *port)
{
    const struct sockaddr_in address = loopback(port);
    int server = new_socket();
    bool open = connect(server, (const struct sockaddr *)&address, sizeof address) == 0;

    while (open) {
        struct pollfd ends[] = {{client, POLLIN}, {holding ? -1 : server, POLLIN}};

        if (poll(ends, SW_COUNT(ends), -1) < 0) {
            open = errno == EINTR;
        } else if (ends[0].revents) {
            holding = false;
            open = copy_some(client, server);
        } else if (!holding) {
            open = copy_some(server, client);
        }
    }
}

static void serve(int client, const char *file)
{
    SW_AUTO_BUF struct sw_buf plan = {0};
    struct sw_error error = {0};

    if (!sw_buf_read_file(&plan, file, SW_MIB, &error))
        errx(1, "%s", error.message);
    if (plan.length > 0 && !sw_startswith(plan.data, "HTTP/")) {
        pass_on(client, plan.data);
        return;
    }
    if (plan.length > 0 && copy_some(client, -1) && send_all(client, plan.data, plan.length))
        shutdown(client, SHUT_WR);
    while (copy_some(client, -1)) {
    }
}

static void tunnel(int client)
{
    static const char reply[] = "HTTP/1.1 200 OK\r\n\r\n";
    SW_AUTO_BUF struct sw_buf request = {0};
    char byte;

    while (!sw_endswith(sw_buf_text(&request), "\r\n\r\n")) {
        if (TEMP_FAILURE_RETRY(read(client, &byte, 1)) != 1)
            return;
        sw_buf_add_char(&request, byte);
    }

    const char *colon = strchr(request.data, ':');
    dprintf(STDOUT_FILENO, "%.*s\n", (int)strcspn(request.data, "\r"), request.data);
    if (colon && send_all(client, reply, strlen(reply)))
        pass_on(client, colon + 1);
}

static bool receive(int from, unsigned char *bytes, size_t length)
{
    return recv(from, bytes, length, MSG_WAITALL) == (ssize_t)length;
}

/* RFC 1928. The greeting's second byte, and the request's fifth, give the length of what follows.
 */
static void socks_tunnel(int client)
{
    static const char needs_no_login[] = {5, 0}, granted[10] = {5, 0, 0, 1};
    unsigned char head[5], rest[UINT8_MAX + 2];
    char port[8];

    if (!receive(client, head, 2) || !receive(client, rest, head[1]) ||
        !send_all(client, needs_no_login, sizeof needs_no_login) || !receive(client, head, 5) ||
        !receive(client, rest, head[4] + 2U))
        return;
    snprintf(port, sizeof port, "%d", rest[head[4]] << 8 | rest[head[4] + 1]);
    dprintf(STDOUT_FILENO, "SOCKS %.*s:%s\n", head[4], (const char *)rest, port);
    if (send_all(client, granted, sizeof granted))
        pass_on(client, port);
}

static void decrypt(gnutls_session_t session, int client, int plain)
{
    char bytes[16384]; /* a whole record, so that none of it waits inside GnuTLS */

    for (ssize_t length = 1; length > 0;) {
        struct pollfd ends[] = {{client, POLLIN}, {plain, POLLIN}};

        poll(ends, SW_COUNT(ends), -1);
        if (ends[0].revents) {
            length = gnutls_record_recv(session, bytes, sizeof bytes);
            if (length > 0 && !send_all(plain, bytes, (size_t)length))
                return;
        } else {
            length = read(plain, bytes, sizeof bytes);
            if (length > 0)
                length = gnutls_record_send(session, bytes, (size_t)length);
        }
    }
}

/* Returns a socket with the client's plain text. Another process does the TLS. */
static int accept_tls(int client, const char *certificate, const char *key)
{
    gnutls_certificate_credentials_t credentials;
    gnutls_session_t session;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        err(1, "cannot make a socket");
    if (fork() != 0) {
        close(pair[1]);
        return pair[0];
    }
    close(pair[0]);
    gnutls_certificate_allocate_credentials(&credentials);
    gnutls_certificate_set_x509_key_file(credentials, certificate, key, GNUTLS_X509_FMT_PEM);
    gnutls_init(&session, GNUTLS_SERVER);
    gnutls_set_default_priority(session);
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, credentials);
    gnutls_transport_set_int(session, client);
    if (gnutls_handshake(session) == GNUTLS_E_SUCCESS)
        decrypt(session, client, pair[1]);
    _exit(0);
}

static void proxy(int client, const char *certificate, const char *key)
{
    char first;

    if (recv(client, &first, 1, MSG_PEEK) != 1)
        return;
    if (first == 'C')
        tunnel(client);
    else if (first == 5)
        socks_tunnel(client);
    else
        tunnel(accept_tls(client, certificate, key));
}

static int listen_on_port(const char *port)
{
    const struct sockaddr_in address = loopback(port);
    int listener = new_socket();

    if (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(1, "cannot listen on port %s", port);
    return listener;
}

static int listen_on_file(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (listener < 0 || bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(1, "cannot listen on %s", path);
    return listener;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4)
        errx(2, "usage: relay PORT FILE, relay SOCKET, or relay PORT CERTIFICATE KEY");

    int listener = argc == 2 ? listen_on_file(argv[1]) : listen_on_port(argv[1]);
    signal(SIGCHLD, SIG_IGN);
    signal(SIGUSR1, SIG_IGN);
    signal(SIGUSR2, SIG_IGN);

    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        if (fork() != 0)
            continue;
        close(listener);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = hold}, NULL);
        signal(SIGUSR2, SIG_DFL);
        dprintf(STDOUT_FILENO, "connection\n");
        if (argc == 2)
            tunnel(client);
        else if (argc == 4)
            proxy(client, argv[2], argv[3]);
        else
            serve(client, argv[2]);
        _exit(0);
    }
    err(1, "cannot accept");
}
