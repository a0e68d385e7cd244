#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

#include "certs/keypair.h"
#include "cli/reload.h"
#include "cli/source.h"
#include "extender/api/api.h"
#include "extender/publish/publisher.h"
#include "extender/schedule/args.h"
#include "extender/schedule/filter.h"
#include "extender/schedule/prioritize.h"
#include "shared/base/log.h"
#include "shared/http/metrics.h"
#include "shared/http/server.h"
#include "shared/kube/reflector.h"
#include "shared/telemetry/collector.h"
#include "webhook/mutate.h"
#include "webhook/validate.h"

enum {
    MIN_THREADS = 2,
    MAX_THREADS = 8,
    WORKERS = 8,
};

/* The background threads, and what they share. */
struct background {
    struct sw_slot history, advice;
    struct sw_reflector reflectors[SW_KIND_COUNT];
    struct sw_collector collector;
    struct sw_advisor advisor;
    struct sw_publisher publisher;
    struct sw_reloader reloader;

    struct sw_arena arena;
    SW_LIST(struct sw_task *) tasks;
};

static void background_init(struct background *background, const struct sw_options *options,
                            struct sw_source *source)
{
    *background = (struct background){
        .collector = {options->prometheus_url, source->fleet, &background->history},
        .advisor = {source->fleet, &background->history, &background->advice},
        .publisher = {source->kube, &background->advisor},
        .reloader = {options->config, &source->config_text, source->fleet},
    };
    sw_slot_init(&background->history);
    sw_slot_init(&background->advice);
}

static void start_task(struct background *background, const char *name, sw_task_fn *run,
                       void *context)
{
    *SW_PUSH(&background->arena, background->tasks) = sw_task_start(name, run, context);
}

static void background_start(struct background *background, const struct sw_source *source)
{
    struct stat config;

    start_task(background, "collector", sw_collector_run, &background->collector);
    start_task(background, "advisor", sw_advisor_run, &background->advisor);
    /* A pipe, as from a shell's <(...), can be read only once. */
    if (background->reloader.path && stat(background->reloader.path, &config) == 0 &&
        S_ISREG(config.st_mode))
        start_task(background, "reloader", sw_reloader_run, &background->reloader);
    if (!source->kube)
        return;

    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++) {
        if (sw_kinds[kind].use == SW_USE_TO_DIAGNOSE)
            continue;
        background->reflectors[kind] =
            (struct sw_reflector){.kube = source->kube, .fleet = source->fleet, .kind = kind};
        start_task(background, "reflector", sw_reflector_run, &background->reflectors[kind]);
    }
    start_task(background, "publisher", sw_publisher_run, &background->publisher);
}

static void background_done(struct background *background)
{
    while (background->tasks.count > 0)
        sw_task_stop(background->tasks.items[--background->tasks.count]);
    sw_arena_done(&background->arena);
    sw_slot_done(&background->history);
    sw_slot_done(&background->advice);
}

static enum sw_handled handle_health(void *context, const struct sw_request *request,
                                     struct sw_reply *reply)
{
    (void)context;
    (void)request;
    return sw_reply_text(reply, SW_HTTP_OK, "ok");
}

static enum sw_handled handle_readiness(void *fleet, const struct sw_request *request,
                                        struct sw_reply *reply)
{
    return sw_fleet_is_synced(fleet) ? handle_health(NULL, request, reply)
                                     : sw_reply_not_synced(reply);
}

static bool get_keypair(const struct sw_options *options, struct sw_keypair *pair,
                        struct sw_error *err)
{
    if (options->tls_cert)
        return sw_keypair_load(pair, options->tls_cert, options->tls_key, err);
    sw_log(SW_LOG_WARNING, "serving a self-signed certificate that no API server will trust; give "
                           "--tls-cert and --tls-key");
    return sw_keypair_make_for_localhost(pair, err);
}

static unsigned thread_count(void)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MIN_THREADS;

    return (unsigned)SW_MIN(SW_MAX(count, MIN_THREADS), MAX_THREADS);
}

/* Before any thread starts, so that all inherit the mask and only sigwait() sees these. */
static sigset_t take_over_signals(void)
{
    sigset_t signals;

    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

SW_DEFINE_CLEANUP(struct sw_server *, sw_server_stop)

static enum sw_exit serve_until_signal(const struct sw_options *options, struct sw_source *source,
                                       const struct sw_keypair *pair, struct sw_error *err)
{
    const sigset_t signals = take_over_signals();
    struct sw_fleet *fleet = source->fleet;
    SW_CLEANUP(background_done) struct background background;
    int received;

    background_init(&background, options, source);
    struct sw_api api = {.kube = source->kube, .advice = &background.advice};
    const struct sw_route ops_routes[] = {
        {"GET", "/healthz", 0, handle_health, NULL},
        {"GET", "/readyz", 0, handle_readiness, fleet},
        {"GET", "/metrics", 0, sw_metrics_handle, NULL},
    };
    const struct sw_route tls_routes[] = {
        {"POST", "/validate", SW_REVIEW_MAX_BYTES, sw_validate_handle, fleet},
        {"POST", "/mutate", SW_REVIEW_MAX_BYTES, sw_mutate_handle, fleet},
        {"POST", "/filter", SW_EXTENDER_MAX_BYTES, sw_filter_handle, fleet},
        {"POST", "/preempt", SW_EXTENDER_MAX_BYTES, sw_preempt_handle, fleet},
        {"POST", "/prioritize", SW_EXTENDER_MAX_BYTES, sw_prioritize_handle, &background.advisor},
        {"GET", "/v1/workloads", 0, sw_api_handle, &api},
        {"GET", "/v1/workloads/facets", 0, sw_api_handle, &api},
        {"GET", "/v1/nodes", 0, sw_api_handle, &api},
        {"GET", "/v1/readiness", 0, sw_api_handle, &api},
        ops_routes[0],
        ops_routes[1],
    };
    const struct sw_server_options tls_options = {
        .address = options->listen ? options->listen : ":8443",
        .cert_pem = pair->cert_pem.data,
        .key_pem = pair->key_pem.data,
        .routes = tls_routes,
        .route_count = SW_COUNT(tls_routes),
        .threads = thread_count(),
        .workers = WORKERS,
    };
    const struct sw_server_options ops_options = {
        .address = options->ops_listen ? options->ops_listen : ":8080",
        .routes = ops_routes,
        .route_count = SW_COUNT(ops_routes),
        .threads = 1,
    };

    /* They stop in the reverse order: first readiness goes, then requests drain, then the rest. */
    SW_CLEANUP(sw_server_stopp) struct sw_server *tls = sw_server_start(&tls_options, err);
    SW_CLEANUP(sw_server_stopp)
    struct sw_server *ops = tls ? sw_server_start(&ops_options, err) : NULL;
    if (!ops)
        return SW_EXIT_FAILED;

    sw_log(SW_LOG_INFO, "serving TLS on port %u, and health and metrics on port %u",
           sw_server_port(tls), sw_server_port(ops));
    background_start(&background, source);
    sigwait(&signals, &received);
    sw_log(SW_LOG_INFO, "stopping on %s", received == SIGTERM ? "SIGTERM" : "SIGINT");
    return SW_EXIT_OK;
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    SW_CLEANUP(sw_keypair_done) struct sw_keypair pair = {0};

    if (!options->tls_cert != !options->tls_key) {
        sw_fail(err, "--tls-cert and --tls-key go together");
        return SW_EXIT_FAILED;
    }
    if (!sw_source_open(&source, options, err) || !get_keypair(options, &pair, err))
        return SW_EXIT_FAILED;
    if (source.kube)
        sw_fleet_set_fetcher(source.fleet, sw_kube_fetcher(source.kube));
    return serve_until_signal(options, &source, &pair, err);
}

const struct sw_command sw_command_serve = {
    .name = "serve",
    .summary = "Run the admission webhook, the scheduler extender and the advice engine.",
    .flags = SW_TEXTS("listen", "ops-listen", "tls-cert", "tls-key", "tls-secret", "tls-name",
                      "webhook-config", "client-ca", "require-client-cert", "lease",
                      "shutdown-delay", "log-format"),
    .examples = "  sliceward serve --tls-cert tls.crt --tls-key tls.key --prometheus-url "
                "http://prometheus:9090\n"
                "  sliceward serve --snapshot cluster.yaml --listen 127.0.0.1:8443\n",
    .run = run,
};
