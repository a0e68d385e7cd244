/* load.c: POSTs requests over kept-alive connections, each sending its next when its last is
 * answered.
 *
 * Reads lines of "LABEL URL BODY" and sends them in turn, for so many seconds or, with 0, once.
 * Prints "LABEL COUNT P50 P99" for each label, in microseconds. A reply that is not a 2xx, or lacks
 * the expected text, ends the run: a server that fails fast must not look fast. */
#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/arena.h"
#include "shared/base/text.h"
#include "shared/os/clock.h"
#include "tests/bench/speed/speed.h"

struct group {
    const char *label;
    SW_LIST(int64_t) microseconds;
};

struct request {
    size_t group;
    const char *url, *body;
    size_t length;
};

struct connection {
    CURL *easy;
    const struct request *request;
    struct sw_buf reply;
};

struct load {
    struct sw_arena arena;
    SW_LIST(struct group) groups;
    SW_LIST(struct request) requests;
    CURLM *multi;
    size_t sent, in_flight;
    int64_t deadline_ms; /* 0 to send each request once */
};

static size_t group_of(struct load *load, const char *label)
{
    for (size_t i = 0; i < load->groups.count; i++)
        if (sw_streq(load->groups.items[i].label, label))
            return i;
    SW_PUSH(&load->arena, load->groups)->label = label;
    return load->groups.count - 1;
}

static void read_requests(struct load *load)
{
    char *text = (char *)file_text("/dev/stdin");

    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        const char *label = strsep(&line, " "), *url = strsep(&line, " ");

        if (!line)
            die("a request is a line of LABEL URL BODY");
        *SW_PUSH(&load->arena, load->requests) =
            (struct request){group_of(load, label), url, line, strlen(line)};
    }
    if (load->requests.count == 0)
        die("there are no requests");
}

static size_t on_reply(char *bytes, size_t size, size_t count, void *reply)
{
    sw_buf_append(reply, bytes, size * count);
    return size * count;
}

static void set_up(struct connection *connection, const char *ca_file, struct curl_slist *headers)
{
    CURL *easy = connection->easy = sw_must(curl_easy_init());

    curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, 60L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_reply);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &connection->reply);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, connection);
    if (getenv("TOKEN")) {
        curl_easy_setopt(easy, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        curl_easy_setopt(easy, CURLOPT_XOAUTH2_BEARER, getenv("TOKEN"));
    }
}

static void send_next(struct load *load, struct connection *connection)
{
    if (load->deadline_ms > 0 ? sw_monotonic_ms() >= load->deadline_ms
                              : load->sent == load->requests.count)
        return;

    const struct request *request = &load->requests.items[load->sent++ % load->requests.count];
    connection->request = request;
    sw_buf_truncate(&connection->reply, 0);
    curl_easy_setopt(connection->easy, CURLOPT_URL, request->url);
    curl_easy_setopt(connection->easy, CURLOPT_POSTFIELDSIZE, (long)request->length);
    curl_easy_setopt(connection->easy, CURLOPT_POSTFIELDS, request->body);
    curl_multi_add_handle(load->multi, connection->easy);
    load->in_flight++;
}

static void finish(struct load *load, const CURLMsg *message, const char *expected)
{
    struct connection *connection;
    long status = 0, handshakes = 0;
    curl_off_t microseconds = 0;

    curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &connection);
    curl_easy_getinfo(connection->easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(connection->easy, CURLINFO_NUM_CONNECTS, &handshakes);
    curl_easy_getinfo(connection->easy, CURLINFO_TOTAL_TIME_T, &microseconds);
    if (message->data.result != CURLE_OK)
        die("%s: %s", connection->request->url, curl_easy_strerror(message->data.result));
    if (status / 100 != 2 || !strstr(sw_buf_text(&connection->reply), expected))
        die("%s: expected %s, got %ld: %.500s", connection->request->url, expected, status,
            sw_buf_text(&connection->reply));
    if (handshakes == 0)
        *SW_PUSH(&load->arena, load->groups.items[connection->request->group].microseconds) =
            microseconds;
    curl_multi_remove_handle(load->multi, connection->easy);
    load->in_flight--;
    send_next(load, connection);
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

static void print_groups(const struct load *load)
{
    SW_EACH (group, load->groups) {
        size_t count = group->microseconds.count;

        SW_SORT(group->microseconds, compare_times);
        if (count > 0)
            printf("%s %zu %" PRId64 " %" PRId64 "\n", group->label, count,
                   group->microseconds.items[count / 2],
                   group->microseconds.items[count * 99 / 100]);
    }
}

void run_load(char **args)
{
    struct load load = {0};
    int64_t connections = number(args[1]), seconds = number(args[2]);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    read_requests(&load);
    load.multi = sw_must(curl_multi_init());
    load.deadline_ms = seconds > 0 ? sw_monotonic_ms() + seconds * 1000 : 0;
    curl_multi_setopt(load.multi, CURLMOPT_MAXCONNECTS, 256L);

    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
    for (int64_t i = 0; i < connections; i++) {
        struct connection *connection = SW_NEW(&load.arena, struct connection, 1);

        set_up(connection, args[0], headers);
        send_next(&load, connection);
    }
    while (load.in_flight > 0) {
        int ignored;

        curl_multi_poll(load.multi, NULL, 0, 1000, NULL);
        curl_multi_perform(load.multi, &ignored);
        for (const CURLMsg *message; (message = curl_multi_info_read(load.multi, &ignored));)
            finish(&load, message, args[3]);
    }
    print_groups(&load);
}
