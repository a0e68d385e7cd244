#include "server/serve.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "certs/serving.h"
#include "extender/args.h"
#include "extender/filter.h"
#include "extender/prioritize.h"
#include "server/api/api.h"
#include "server/health.h"
#include "shared/base/version.h"
#include "shared/http/server.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"
#include "webhook/mutate.h"
#include "webhook/record.h"
#include "webhook/validate.h"

enum {
    MIN_THREADS = 2,
    MAX_THREADS = 8,
    WORKERS = 8,
    TLS_CONNECTIONS = 640, /* with the other limit, this keeps us under 1,024 open files */
    OPS_CONNECTIONS = 64,
};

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
static void wait_for_shutdown(const sigset_t *signals, int64_t delay, struct sw_health *health,
                              struct sw_server *server)
{
    int received;

    sigwait(signals, &received);
    sw_log(SW_LOG_INFO, "stopping on %s", received == SIGTERM ? "SIGTERM" : "SIGINT");
    atomic_store(&health->stopping, true);
    sw_server_send_clients_away(server);
    sw_background_release_lease(health->background);
    TEMP_FAILURE_RETRY(sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = delay}));
}

static bool serve(const struct sw_serve_config *config, struct sw_background *background,
                  struct sw_error *err)
{
    const sigset_t signals = take_over_signals();
    struct sw_cache *cache = config->cache;
    struct sw_prioritizer prioritizer = {cache, &background->analysis};
    struct sw_api api = {.kube = config->kube, .analysis = &background->analysis};
    struct sw_health health = {.background = background, .telemetry_read_at = sw_now()};
    const struct sw_route ops_routes[] = {
        {"GET", "/healthz", 0, sw_health_liveness, .context = &health},
        {"GET", "/readyz", 0, sw_health_readiness, .context = &health},
        {"GET", "/metrics", 0, sw_health_metrics, .context = &health},
    };
    const struct sw_route tls_routes[] = {
        {"POST", "/validate", SW_REVIEW_MAX_BYTES, sw_validate_handle, .context = cache},
        {"POST", "/mutate", SW_REVIEW_MAX_BYTES, sw_mutate_handle, .context = cache},
        {"POST", "/filter", SW_EXTENDER_MAX_BYTES, sw_filter_handle, cache,
         .needs_trusted_client = true},
        {"POST", "/preempt", SW_EXTENDER_MAX_BYTES, sw_preempt_handle, cache,
         .needs_trusted_client = true},
        {"POST", "/prioritize", SW_EXTENDER_MAX_BYTES, sw_prioritize_handle, &prioritizer,
         .needs_trusted_client = true},
        {"GET", SW_API_WORKLOADS, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_FACETS, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_NODES, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_READINESS, 0, sw_api_handle, .context = &api},
        ops_routes[0],
        ops_routes[1],
    };
    const struct sw_server_options tls_options = {
        .address = config->flags.listen ? config->flags.listen : ":8443",
        .tls = background->tls,
        .routes = tls_routes,
        .route_count = SW_COUNT(tls_routes),
        .threads = thread_count(),
        .max_connections = TLS_CONNECTIONS,
        .workers = WORKERS,
    };
    const struct sw_server_options ops_options = {
        .address = config->flags.ops_listen ? config->flags.ops_listen : ":8080",
        .routes = ops_routes,
        .route_count = SW_COUNT(ops_routes),
        .threads = 1,
        .max_connections = OPS_CONNECTIONS,
    };

    sw_record_start();
    SW_CLEANUP(sw_server_stopp) struct sw_server *tls = sw_server_start(&tls_options, err);
    SW_CLEANUP(sw_server_stopp)
    struct sw_server *plain = tls ? sw_server_start(&ops_options, err) : NULL;
    if (!plain)
        return false;

    sw_log(SW_LOG_INFO,
           "sliceward " SW_VERSION " is serving TLS on port %u, and health and metrics on port %u",
           sw_server_port(tls), sw_server_port(plain));
    sw_background_start(background, config);
    wait_for_shutdown(&signals, config->shutdown_delay_seconds, &health, tls);
    return true;
}

bool sw_serve(const struct sw_serve_config *config, struct sw_error *err)
{
    if (config->kube)
        sw_cache_set_fetcher(config->cache, sw_kube_fetcher(config->kube));

    SW_CLEANUP(sw_background_done) struct sw_background background;
    sw_background_init(&background, config);
    return load_certificates(&config->flags, &background.cert_files, err) &&
           serve(config, &background, err);
}
