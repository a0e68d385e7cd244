/* replies.c: what the API server answers outside the cache's lists and watches. The input's first
 * line names the reader, and the other lines answer its calls (fuzz_answer_by_key). */
#include "cli/installed_config.h"
#include "cli/tenant_report.h"
#include "server/callers/secret_paths.h"
#include "server/controller/pruned_fields.h"
#include "shared/cache/list.h"
#include "shared/telemetry/discovery.h"
#include "shared/telemetry/store_credentials.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"
#include "webhook/webhook.h"

enum {
    MAX_WRITES = 8, /* a conflict is tried again until a deadline, which would pass slowly */
    MAX_CALLS = 10000,
};

static struct server {
    const char *replies;
    size_t calls, writes;
    struct sw_buf last_write;
} server;

static void answer_alone(const struct sw_call *call, struct sw_response *response)
{
    SW_AUTO_BUF struct sw_buf request = {0};

    server.calls++;
    REQUIRE(server.calls < MAX_CALLS, call->path);
    REQUIRE(!strpbrk(call->path, " \r\n#") && !strstr(call->path, "/../"), call->path);
    if (call->body) {
        server.writes++;
        sw_buf_set(&server.last_write, call->body);
    }
    sw_buf_printf(&request, "%s %s", call->method ? call->method : "GET", call->path);
    if (server.writes > MAX_WRITES)
        response->status = SW_HTTP_UNAVAILABLE;
    else if (!fuzz_answer_by_key(server.replies, request.data, response))
        response->status = SW_HTTP_NOT_FOUND;
}

/* Each Service is asked on a thread of its own. */
static void answer(const struct sw_call *call, struct sw_response *response)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    answer_alone(call, response);
    pthread_mutex_unlock(&lock);
}

static void disconnect(struct sw_kube **kube)
{
    sw_kube_free(*kube);
    sw_buf_done(&server.last_write);
    sandbox = (struct sandbox){0};
}
#define AUTO_CONNECTION SW_CLEANUP(disconnect)

static struct sw_kube *connect_to(const char *replies)
{
    SW_AUTO_UNREF struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);

    server = (struct server){.replies = replies};
    sandbox = (struct sandbox){.answer = answer, .stopping = true};
    return sw_kube_new(config, &(struct sw_error){0});
}

static bool read_pages(const char *replies, struct sw_arena *arena)
{
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
    struct sw_error err = {0};
    bool is_read = sw_kube_list(kube, SW_KIND_NAMESPACE, NULL, &listing, &err);

    REQUIRE(is_read != sw_failed(&err) && (!is_read || sw_is_set(listing.version)), err.message);
    return is_read && server.calls > 1;
}

static bool read_services(const char *replies, struct sw_arena *arena)
{
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    const struct sw_store_discovery_inputs inputs = {.kube = kube,
                                                     .cluster = sample_cluster(),
                                                     .window_seconds = SW_HOUR,
                                                     .end = NOW,
                                                     .limit_ms = SW_DISCOVERY_LIMIT_MS};
    const struct sw_store_discovery discovery = sw_discover_store(&inputs, arena);

    /* Anyone may make a Service, and it must not lead our call to another path. */
    SW_EACH (store, discovery.tried)
        REQUIRE(sw_has_only(store->service.proxy_path, SW_LETTERS_AND_DIGITS "-:/"),
                store->service.proxy_path);
    return discovery.chosen != NULL;
}

/* The namespace has room for this pod, but it may be allowed only once its share is written. */
static bool read_reservations(const char *replies, struct sw_arena *arena)
{
    static const char review[] =
        "{\"request\":{\"uid\":\"u\",\"kind\":{\"kind\":\"Pod\"},\"namespace\":\"capped\","
        "\"operation\":\"CREATE\",\"object\":{\"metadata\":{\"name\":\"new\",\"uid\":\"n\"},"
        "\"spec\":{\"nodeName\":\"gke\",\"containers\":[{\"name\":\"a\",\"resources\":"
        "{\"limits\":{\"nvidia.com/gpu\":\"1\"}}}]}}}}";
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = sample_cache(NULL);

    cache->fetcher = sw_kube_fetcher(kube);
    sw_reservations_share(cache->reservations, kube, "sliceward/sliceward");

    SW_AUTO_JSON struct json_object *reply =
        fuzz_call(sw_validate_handle, cache, review, strlen(review));
    bool is_allowed = sw_streq(text_at(reply, "/response/allowed"), "true");
    REQUIRE(!is_allowed || strstr(sw_buf_text(&server.last_write), "\\\"pod\\\":\\\"new\\\""),
            sw_buf_text(&server.last_write));
    return is_allowed;
}

/* A config that the user did not choose must name no program to run, and no file to send. */
static bool read_installed_config(const char *replies, struct sw_arena *arena)
{
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    SW_AUTO_UNREF const struct sw_settings *settings = NULL;

    if (!sw_installed_config_read(kube, &settings, &(struct sw_error){0}) || !settings)
        return false;

    const struct sw_prometheus_settings *prometheus = &settings->prometheus;
    REQUIRE(!sw_store_needs_credentials(prometheus) && !sw_is_set(prometheus->bearer_token_file) &&
                !sw_is_set(prometheus->password_file),
            "");
    return true;
}

static bool read_workload_profiles(const char *replies, struct sw_arena *arena)
{
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    SW_AUTO_OUTPUT struct sw_output out = {0};
    char *arguments[] = {"sliceward", "report", "workloads"};
    struct sw_options options = {0};
    struct sw_error err = {0};

    REQUIRE(sw_options_parse(SW_COUNT(arguments), arguments, &options, arena, &err), err.message);
    if (!sw_tenant_report(&(struct sw_source){.kube = kube, .namespace = "dev"}, &options, &out,
                          &err))
        return false;
    require_sound_output(&out);
    return sw_is_set(text_at(out.json, "/items/0/name"));
}

/* One round reads the webhook configurations and the EndpointSlices, and asks the instances. */
static bool read_webhook_paths(const char *replies, struct sw_arena *arena)
{
    AUTO_CONNECTION struct sw_kube *kube = connect_to(replies);
    SW_CLEANUP(sw_secret_paths_done)
    struct sw_secret_paths paths = {.kube = kube, .name = "sliceward"};

    sw_path_rotator_run(NULL, &paths);
    return server.writes > 0;
}

/* The text is the status that the API server says it has stored. */
static bool read_stored_status(const char *text, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *sent =
        json_of("{gpu: {pods: 1, own: {method: a}, suggestions: [{kind: a, target: b}]}}");
    SW_AUTO_JSON struct json_object *stored =
        sw_json_parse(text, strlen(text), SW_KUBE_MAX_VALUES, &(struct sw_error){0});
    SW_CLEANUP(sw_pruned_fields_done) struct sw_pruned_fields pruned = {0};
    bool has_learnt = sw_pruned_fields_learn(&pruned, sent, stored);

    json_object_put(sw_pruned_status(&pruned, sent));
    REQUIRE(!sw_pruned_fields_learn(&pruned, sent, stored), "one answer taught two things");
    return has_learnt;
}

bool fuzz_replies(const char *input, size_t length)
{
    static const struct fuzz_reader readers[] = {
        {"pages", read_pages},
        {"services", read_services},
        {"reservations", read_reservations},
        {"installed-config", read_installed_config},
        {"workload-profiles", read_workload_profiles},
        {"webhook-paths", read_webhook_paths},
        {"stored-status", read_stored_status},
        {0},
    };

    return fuzz_run_reader(readers, input, length);
}
