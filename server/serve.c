#include "server/instance.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "certs/cert_rotator.h"
#include "certs/files.h"
#include "certs/serving.h"
#include "extender/args.h"
#include "extender/extender.h"
#include "server/api/api.h"
#include "server/callers/peers.h"
#include "shared/base/version.h"
#include "shared/cache/reflector.h"
#include "shared/http/server.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "shared/telemetry/collector.h"
#include "webhook/record.h"
#include "webhook/webhook.h"

enum {
    MIN_THREADS = 2,
    MAX_THREADS = 8,
    WORKERS = 8,
    TLS_CONNECTIONS = 640, /* with the other limit, this keeps us under 1,024 open files */
    OPS_CONNECTIONS = 64,
};

/* The threads that run beside the listeners, and the contexts that are not the instance. */
struct background {
    struct sw_reflector reflectors[SW_KIND_COUNT];
    struct sw_collector collector;
    struct sw_cert_files cert_files;
    struct sw_cert_rotator rotator;

    struct sw_arena arena;
    SW_LIST(struct sw_task *) tasks;
    struct sw_task *electing, *publishing, *labelling;
};

static void start_task(struct background *background, const char *name, sw_task_fn *run,
                       void *context)
{
    *SW_PUSH(&background->arena, background->tasks) = sw_task_start(name, run, context);
}

static void start_background(struct background *background, struct sw_instance *instance)
{
    start_task(background, "collector", sw_collector_run, &background->collector);
    start_task(background, "advisor", sw_advisor_run, instance);
    if (instance->config->path)
        start_task(background, "reloader", sw_reloader_run, instance);
    if (instance->flags.tls_cert || instance->flags.client_ca)
        start_task(background, "cert-files", sw_cert_files_run, &background->cert_files);
    if (!instance->kube)
        return;

    if (instance->flags.tls_secret)
        start_task(background, "cert-rotator", sw_cert_rotator_run, &background->rotator);
    if (instance->flags.secret_paths)
        start_task(background, "path-rotator", sw_path_rotator_run, &instance->secret_paths);
    sw_cache_expect_lists(instance->cache);
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++) {
        enum sw_kind_use use = sw_kinds[kind].use;

        if (use == SW_USE_TO_DIAGNOSE || use == SW_USE_TO_CHECK || use == SW_USE_TO_DRAIN)
            continue;
        background->reflectors[kind] =
            (struct sw_reflector){.kube = instance->kube, .cache = instance->cache, .kind = kind};
        start_task(background, "reflector", sw_reflector_run, &background->reflectors[kind]);
    }
    start_task(background, "retrier", sw_retrier_run, instance);
    if (instance->flags.lease)
        background->electing = sw_task_start("lease", sw_lease_run, &instance->lease);
    background->publishing = sw_task_start("publisher", sw_publisher_run, instance);
    background->labelling = sw_task_start("labeller", sw_labeller_run, instance);
}

static bool load_certificates(const struct sw_serve_flags *flags, struct sw_cert_files *files,
                              struct sw_error *err)
{
    if (flags->client_ca && !sw_cert_files_load_client_ca(files, flags->client_ca, err))
        return false;
    if (flags->tls_cert)
        return sw_cert_files_load_pair(files, flags->tls_cert, flags->tls_key, err);
    if (flags->tls_secret) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* A core file would hold the CA's key. */
        return true;
    }
    sw_log(SW_LOG_WARNING, "no API server will trust a self-signed certificate; give --tls-secret, "
                           "or --tls-cert and --tls-key");
    return sw_serve_self_signed(files->tls, err);
}

static unsigned thread_count(void)
{
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MIN_THREADS;

    return (unsigned)SW_MIN(SW_MAX(count, MIN_THREADS), MAX_THREADS);
}

/* Call it before any thread starts, so that all inherit the mask and only sigwait() gets these. */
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

/* Returns when it is time to drain. A second signal cuts the delay short. */
static void wait_for_shutdown(const sigset_t *signals, struct sw_instance *instance,
                              struct background *background, struct sw_server *server)
{
    const struct timespec delay = {.tv_sec = instance->shutdown_delay_seconds};
    int received;

    sigwait(signals, &received);
    sw_log(SW_LOG_INFO, "stopping on %s", received == SIGTERM ? "SIGTERM" : "SIGINT");
    atomic_store(&instance->stopping, true);
    sw_server_begin_drain(server);
    sw_task_stop(background->publishing); /* writing must end before the Lease is released */
    sw_task_stop(background->labelling);
    sw_task_stop(background->electing);
    TEMP_FAILURE_RETRY(sigtimedwait(signals, NULL, &delay));
}

static sw_routes admission_routes(struct sw_instance *instance, struct sw_arena *arena)
{
    struct sw_secret_paths *paths = &instance->secret_paths;
    sw_routes routes = {0};

    for (enum sw_webhook_type type = 0; type < SW_WEBHOOK_TYPE_COUNT; type++) {
        const struct sw_webhook_info *info = &sw_webhook_types[type];
        struct sw_route *route = SW_PUSH(arena, routes);

        *route = (struct sw_route){"POST", info->plain_path, SW_REVIEW_MAX_BYTES, info->handle,
                                   .context = instance->cache};
        if (instance->flags.secret_paths) {
            route->handle = sw_secret_paths_handle_review;
            route->context = paths;
            route->has_subpaths = true;
        }
    }
    if (instance->flags.secret_paths) {
        *SW_PUSH(arena, routes) = (struct sw_route){
            "POST", "/", SW_REVIEW_MAX_BYTES, sw_secret_paths_handle_review, .context = paths};
        *SW_PUSH(arena, routes) = (struct sw_route){"GET", SW_PEER_ROUTE, 0,
                                                    sw_secret_paths_handle_peer, .context = paths};
    }
    return routes;
}

static bool serve(struct sw_instance *instance, struct background *background, struct sw_error *err)
{
    const sigset_t signals = take_over_signals();
    struct sw_cache *cache = instance->cache;
    struct sw_prioritizer prioritizer = {cache, &instance->analysis};
    const struct sw_route ops_routes[] = {
        {"GET", "/healthz", 0, sw_health_liveness, .context = instance},
        {"GET", "/readyz", 0, sw_health_readiness, .context = instance},
        {"GET", "/metrics", 0, sw_health_metrics, .context = instance},
    };
    const struct sw_route other_routes[] = {
        {"POST", "/filter", SW_EXTENDER_MAX_BYTES, sw_filter_handle, cache,
         .needs_trusted_client = true},
        {"POST", "/preempt", SW_EXTENDER_MAX_BYTES, sw_preempt_handle, cache,
         .needs_trusted_client = true},
        {"POST", "/prioritize", SW_EXTENDER_MAX_BYTES, sw_prioritize_handle, &prioritizer,
         .needs_trusted_client = true},
        {"GET", SW_API_WORKLOADS, 0, sw_api_handle, .context = instance},
        {"GET", SW_API_FACETS, 0, sw_api_handle, .context = instance},
        {"GET", SW_API_NODES, 0, sw_api_handle, .context = instance},
        {"GET", SW_API_READINESS, 0, sw_api_handle, .context = instance},
        {"GET", SW_API_NODE_METRICS, 0, sw_api_handle, .context = instance},
        ops_routes[0],
        ops_routes[1],
    };
    SW_AUTO_ARENA struct sw_arena arena = {0};
    sw_routes tls_routes = admission_routes(instance, &arena);
    for (size_t i = 0; i < SW_COUNT(other_routes); i++)
        *SW_PUSH(&arena, tls_routes) = other_routes[i];

    const struct sw_server_options tls_options = {
        .address = instance->flags.listen ? instance->flags.listen : ":8443",
        .tls = instance->tls,
        .routes = tls_routes.items,
        .route_count = tls_routes.count,
        .threads = thread_count(),
        .max_connections = TLS_CONNECTIONS,
        .workers = WORKERS,
    };
    const struct sw_server_options ops_options = {
        .address = instance->flags.ops_listen ? instance->flags.ops_listen : ":8080",
        .routes = ops_routes,
        .route_count = SW_COUNT(ops_routes),
        .threads = 1,
        .max_connections = OPS_CONNECTIONS,
    };

    if (!sw_log_start_queue(err))
        return false;
    sw_record_start();
    SW_CLEANUP(sw_server_stopp) struct sw_server *tls = sw_server_start(&tls_options, err);
    SW_CLEANUP(sw_server_stopp)
    struct sw_server *plain = tls ? sw_server_start(&ops_options, err) : NULL;
    if (!plain)
        return false;

    sw_log(SW_LOG_INFO,
           "sliceward " SW_VERSION " is serving TLS on port %u, and health and metrics on port %u",
           sw_server_port(tls), sw_server_port(plain));
    start_background(background, instance);
    wait_for_shutdown(&signals, instance, background, tls);
    return true;
}

bool sw_serve(struct sw_instance *instance, struct sw_error *err)
{
    const struct sw_serve_flags *flags = &instance->flags;
    SW_CLEANUP(sw_tls_freep)
    struct sw_tls *tls = sw_tls_new(flags->client_ca || flags->require_client_cert);
    struct background background = {
        .collector = {instance->prometheus_url, instance->cache, &instance->history},
        .cert_files = {.tls = tls},
        .rotator = {instance->kube, tls, flags->tls_secret, flags->tls_names, flags->webhook_config,
                    flags->require_client_cert},
    };

    instance->tls = tls;
    instance->telemetry_read_at = sw_now();
    instance->secret_paths.kube = instance->kube;
    instance->secret_paths.cache = instance->cache;
    instance->secret_paths.name = flags->secret_paths;
    sw_lease_init(&instance->lease, instance->kube, flags->lease);
    if (instance->kube)
        instance->cache->fetcher = sw_kube_fetcher(instance->kube);
    if (flags->lease)
        sw_reservations_share(instance->cache->reservations, instance->kube, flags->lease);

    bool served =
        load_certificates(flags, &background.cert_files, err) && serve(instance, &background, err);

    while (background.tasks.count > 0)
        sw_task_stop(background.tasks.items[--background.tasks.count]);
    sw_arena_done(&background.arena);
    sw_cert_files_done(&background.cert_files);
    sw_lease_done(&instance->lease);
    sw_secret_paths_done(&instance->secret_paths);
    sw_shared_ref_done(&instance->history);
    sw_shared_ref_done(&instance->analysis);
    sw_log_stop_queue();
    return served;
}
