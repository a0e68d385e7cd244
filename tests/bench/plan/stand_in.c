/* stand_in.c: answers list and query_range for a large true fleet, which the real API server and
 * Prometheus could not hold on one small machine. */
#include <inttypes.h>
#include <stdio.h>

#include "shared/model/history.h"
#include "tests/bench/plan/plan.h"
#include "tests/bench/speed/serve.h"
#include "tests/support/truth/generate.h"
#include "tests/support/truth/render.h"

static struct true_fleet *fleet;
static struct sw_map collections; /* of sw_texts, by plural */

enum signal {
    SLICE_UTILIZATION, /* first, since its query also names the next one's metric */
    GPU_UTILIZATION,
    USED_MEMORY,
    FREE_MEMORY,
};

struct range_reply {
    struct sw_buf *out;
    enum signal signal;
    int64_t start, step;
};

static void keep_object(void *context, const char *plural, const char *json)
{
    sw_texts *objects = sw_map_get(&collections, plural);

    if (!objects) {
        objects = SW_NEW(&fleet->arena, sw_texts, 1);
        sw_map_set(&collections, &fleet->arena, plural, objects);
    }
    *SW_PUSH(&fleet->arena, *objects) = sw_arena_text(&fleet->arena, json);
}

static void add_page(struct sw_buf *out, const struct exchange *exchange, const sw_texts *objects)
{
    const char *token =
        MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "continue");
    const char *limit =
        MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "limit");
    size_t first = token ? (size_t)number(token) : 0;
    size_t end = limit ? SW_MIN(first + (size_t)number(limit), objects->count) : objects->count;

    sw_buf_add(out, "{\"metadata\":{\"resourceVersion\":\"1\"");
    if (end < objects->count)
        sw_buf_printf(out, ",\"continue\":\"%zu\"", end);
    sw_buf_add(out, "},\"items\":[");
    for (size_t i = first; i < end; i++) {
        sw_buf_add(out, i > first ? "," : "");
        sw_buf_add(out, objects->items[i]);
    }
    sw_buf_add(out, "]}");
}

static void add_comma_unless_first(struct sw_buf *out)
{
    if (out->data[out->length - 1] != '[')
        sw_buf_add_char(out, ',');
}

static double value_at(const struct true_stretch *stretch, enum signal signal, int index)
{
    switch (signal) {
    case GPU_UTILIZATION:
    case SLICE_UTILIZATION: /* the query itself turns the ratio into per cent */
        return stretch->utilization[index];
    case USED_MEMORY:
        return stretch->memory_mib[index];
    case FREE_MEMORY:
        break;
    }
    return true_device_mib(stretch->device) - (double)stretch->memory_mib[index];
}

static void add_stretch(void *context, const struct true_stretch *stretch)
{
    const struct range_reply *reply = context;
    const struct true_profile *profile = stretch->device.profile;
    struct sw_buf *out = reply->out;

    if (reply->signal == (profile ? GPU_UTILIZATION : SLICE_UTILIZATION))
        return;
    add_comma_unless_first(out);
    sw_buf_printf(out,
                  "{\"metric\":{\"Hostname\":\"%s\",\"UUID\":\"GPU-%s-%d\",\"modelName\":\"%s\","
                  "\"namespace\":\"%s\",\"pod\":\"%s\"",
                  stretch->node->name, stretch->node->name, stretch->gpu,
                  stretch->device.model->name, stretch->namespace, stretch->pod);
    if (stretch->is_own_use)
        sw_buf_add(out, ",\"vgpu\":\"0\"");
    if (profile)
        sw_buf_printf(out, ",\"GPU_I_PROFILE\":\"%s\",\"GPU_I_ID\":\"%d\"", profile->name,
                      stretch->slice);
    sw_buf_add(out, "},\"values\":[");
    for (int i = 0; i < stretch->steps; i++) {
        int64_t time = (stretch->first_step + i) * SW_STEP_SECONDS;
        long hundredths = lround(100 * value_at(stretch, reply->signal, i));

        if ((time - reply->start) % reply->step != 0)
            continue;
        add_comma_unless_first(out);
        sw_buf_printf(out, "[%" PRId64 ",\"%ld.%02ld\"]", time, hundredths / 100, hundredths % 100);
    }
    sw_buf_add(out, "]}");
}

static int64_t form_number(const char *form, const char *key)
{
    const char *found = strstr(form, key);

    return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

/* Only the queries for a step's load and memory have an answer. */
static void add_range_reply(struct sw_buf *out, const char *form)
{
    static const char *const metrics[] = {"GR_ENGINE_ACTIVE", "GPU_UTIL", "FB_USED", "FB_FREE"};
    struct range_reply reply = {out, 0, form_number(form, "start="), form_number(form, "step=")};
    bool is_survey = strstr(form, "kube_") || strstr(form, "without");

    while (reply.signal <= FREE_MEMORY && !strstr(form, metrics[reply.signal]))
        reply.signal++;
    sw_buf_add(out, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[");
    if (!is_survey && reply.signal <= FREE_MEMORY && reply.step > 0)
        true_render_series(fleet, sw_step_of(reply.start), sw_step_of(form_number(form, "end=")),
                           add_stretch, &reply);
    sw_buf_add(out, "]}}");
}

static struct MHD_Response *answer(const struct exchange *exchange)
{
    const sw_texts *objects = sw_map_get(&collections, strrchr(exchange->path, '/') + 1);
    struct sw_buf reply = {0};

    if (sw_streq(exchange->path, "/api/v1/query_range"))
        add_range_reply(&reply, sw_buf_text(&exchange->body));
    else if (objects)
        add_page(&reply, exchange, objects);
    else
        return NULL;
    return response_of(&reply);
}

void run_large_stand_in(char **args)
{
    const struct MHD_OptionItem none[] = {{MHD_OPTION_END}};

    fleet = true_generate_large((int)number(args[0]), (unsigned)number(args[1]), number(args[2]));
    true_render_objects(fleet, keep_object, NULL);
    printf("%zu nodes in %zu pools, %zu pods\n", fleet->nodes.count, fleet->pools.count,
           ((const sw_texts *)sw_map_get(&collections, "pods"))->count);
    fflush(stdout);
    serve(args[3], MHD_USE_THREAD_PER_CONNECTION, none, answer);
}

void run_large_config(char **args)
{
    AUTO_TRUE_FLEET struct true_fleet *large =
        true_generate_large((int)number(args[0]), (unsigned)number(args[1]), 0);
    SW_AUTO_BUF struct sw_buf config = {0};

    true_render_config(large, &config);
    fputs(config.data, stdout);
}
