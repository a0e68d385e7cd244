/* A TCP relay on loopback that the fault tests put between two programs.
 * Usage: relay PORT FILE
 *
 * FILE is read for each new connection. It holds the port to pass it to, or an HTTP reply to give
 * instead, or nothing, and then the connection hangs. Each connection is a process, and a line on
 * standard output. Signals to the process group act on those that are open:
 *
 *   SIGUSR1  holds back what the server sends until the client sends, which a watch never does
 *   SIGUSR2  closes them
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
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

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: relay PORT FILE");

    const struct sockaddr_in address = loopback(argv[1]);
    int listener = new_socket();
    if (bind(listener, (const struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        err(1, "cannot listen on port %s", argv[1]);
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
        serve(client, argv[2]);
        _exit(0);
    }
    err(1, "cannot accept");
}
