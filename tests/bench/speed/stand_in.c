/* stand_in.c: answers list, watch and query_range for a generated fleet that is too large for the
 * real API server and Prometheus on one small machine. It accepts patches, and forgets them.
 *
 *   /relist/N        expires the watches; in the next lists, one object in N has a new version
 *   /storm/on, /off  while on, the pods are relisted without end, and nodes keep changing
 *   /watching        "1" once nodes and pods are being watched again
 */
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "tests/bench/speed/serve.h"
#include "tests/bench/speed/telemetry.h"

#define FIRST_VERSION "100000000"
#define EXPIRED "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n"

enum {
    TICK_MS = 50,
    BOOKMARK_TICKS = 200,
    EVENT_BYTES = 64 * 1024,
};

static struct fleet fleet;
static _Atomic int64_t version = 100000000;
static atomic_int changing = 10; /* one object in this many has the latest version */
static atomic_int epoch;         /* a watch from an earlier one has expired */
static atomic_int nodes_watched = -1, pods_watched = -1; /* in which epoch */
static atomic_bool storm;

struct watch {
    struct collection collection;
    bool of_nodes, of_pods, ended;
    int epoch;
    struct sw_buf pending;
    size_t sent;
};

static struct name version_text(void)
{
    struct name text;

    snprintf(text.text, sizeof text.text, "%" PRId64, atomic_load(&version));
    return text;
}

static const char *parameter(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, name);
}

static void add_page(struct sw_buf *out, const struct exchange *exchange,
                     struct collection collection)
{
    int64_t first = parameter(exchange, "continue") ? number(parameter(exchange, "continue")) : 0;
    int64_t end = SW_MIN(first + number(parameter(exchange, "limit")), collection.count);
    const struct name at = version_text();

    sw_buf_printf(out, "{\"metadata\":{\"resourceVersion\":\"%s\"", at.text);
    if (end < collection.count)
        sw_buf_printf(out, ",\"continue\":\"%" PRId64 "\"", end);
    sw_buf_add(out, "},\"items\":[");
    for (int64_t i = first; i < end; i++) {
        sw_buf_add(out, i > first ? "," : "");
        collection.add(out, &fleet, i, i % atomic_load(&changing) == 0 ? at.text : FIRST_VERSION);
    }
    sw_buf_add(out, "]}");
}

/* A bookmark needs an object to carry its version, even if the collection is empty. */
static void add_event(struct watch *watch, const char *type)
{
    int64_t index = random() % SW_MAX(watch->collection.count, 1);

    sw_buf_printf(&watch->pending, "{\"type\":\"%s\",\"object\":", type);
    watch->collection.add(&watch->pending, &fleet, index, version_text().text);
    sw_buf_add(&watch->pending, "}\n");
}

static void wait_for_event(struct watch *watch)
{
    for (int ticks = 1; watch->pending.length == 0; ticks++) {
        bool stormy = atomic_load(&storm) && (watch->of_nodes || watch->of_pods);

        poll(NULL, 0, TICK_MS);
        if (stormy)
            atomic_fetch_add(&version, 1);
        watch->ended = watch->epoch != atomic_load(&epoch) || (stormy && watch->of_pods);
        if (stormy || watch->ended || ticks == BOOKMARK_TICKS)
            add_event(watch, stormy ? "MODIFIED" : "BOOKMARK");
        if (watch->ended)
            sw_buf_add(&watch->pending, EXPIRED);
    }
}

static ssize_t on_watch_read(void *context, uint64_t position, char *out, size_t room)
{
    struct watch *watch = context;

    if (watch->sent == watch->pending.length) {
        if (watch->ended)
            return MHD_CONTENT_READER_END_OF_STREAM;
        sw_buf_truncate(&watch->pending, watch->sent = 0);
        wait_for_event(watch);
    }

    size_t length = SW_MIN(room, watch->pending.length - watch->sent);
    memcpy(out, watch->pending.data + watch->sent, length);
    watch->sent += length;
    return (ssize_t)length;
}

static void on_watch_closed(void *context)
{
    sw_buf_done(&((struct watch *)context)->pending);
    free(context);
}

static struct MHD_Response *start_watch(const char *plural, struct collection collection)
{
    struct watch *watch = sw_calloc(1, sizeof *watch);

    *watch = (struct watch){collection, sw_streq(plural, "nodes"), sw_streq(plural, "pods"),
                            .epoch = atomic_load(&epoch)};
    if (watch->of_nodes)
        atomic_store(&nodes_watched, watch->epoch);
    if (watch->of_pods)
        atomic_store(&pods_watched, watch->epoch);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, EVENT_BYTES, on_watch_read, watch,
                                             on_watch_closed);
}

static struct MHD_Response *answer(const struct exchange *exchange)
{
    const char *path = exchange->path, *plural = strrchr(path, '/') + 1;
    const struct collection collection = fleet_collection(&fleet, plural);
    struct sw_buf reply = {0};

    if (sw_streq(path, "/api/v1/query_range")) {
        add_range_reply(&reply, &fleet, sw_buf_text(&exchange->body));
    } else if (sw_startswith(path, "/relist/")) {
        atomic_store(&changing, (int)SW_MAX(number(plural), 1));
        atomic_fetch_add(&version, 1);
        atomic_fetch_add(&epoch, 1);
    } else if (sw_startswith(path, "/storm/")) {
        atomic_store(&storm, sw_streq(plural, "on"));
        atomic_fetch_add(&epoch, 1);
    } else if (sw_streq(path, "/watching")) {
        int now = atomic_load(&epoch);

        sw_buf_printf(&reply, "%d",
                      atomic_load(&nodes_watched) == now && atomic_load(&pods_watched) == now);
    } else if (!sw_streq(exchange->method, "GET")) {
        sw_buf_add(&reply, "{}");
    } else if (!collection.add) {
        return NULL;
    } else if (parameter(exchange, "watch")) {
        return start_watch(plural, collection);
    } else {
        add_page(&reply, exchange, collection);
    }
    return response_of(&reply);
}

void run_stand_in(char **args)
{
    const struct MHD_OptionItem none[] = {{MHD_OPTION_END}};

    fleet = fleet_open(args[1], args[2]);
    fleet.waiting = number(args[3]);
    serve(args[0], MHD_USE_THREAD_PER_CONNECTION, none, answer);
}
