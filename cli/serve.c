#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#include "certs/serving.h"
#include "certs/x509.h"
#include "cli/ops.h"
#include "extender/api/api.h"
#include "extender/schedule/args.h"
#include "extender/schedule/filter.h"
#include "extender/schedule/prioritize.h"
#include "shared/base/clock.h"
#include "shared/base/log.h"
#include "shared/base/version.h"
#include "shared/http/server.h"
#include "webhook/mutate.h"
#include "webhook/record.h"
#include "webhook/validate.h"

enum {
    MIN_THREADS = 2,
    MAX_THREADS = 8,
    WORKERS = 8,
    TLS_CONNECTIONS = 640, /* both, with those being closed, stay under 1,024 open files */
    OPS_CONNECTIONS = 64,
};

static bool check_key(const char *flag, const char *key, bool namespaced, struct sw_error *err)
{
    return !key || sw_document_key_is_valid(key, namespaced) ||
           sw_fail(err, "--%s takes %s, not \"%s\"", flag,
                   namespaced ? "NAMESPACE/NAME" : "an object's name", key);
}

static bool check_certificate_flags(const struct sw_options *options, struct sw_error *err)
{
    const char *needs_secret = options->tls_names.count > 0   ? "tls-name"
                               : options->webhook_config      ? "webhook-config"
                               : options->require_client_cert ? "require-client-cert"
                                                              : NULL;

    if (!options->tls_cert != !options->tls_key)
        return sw_fail(err, "--tls-cert and --tls-key go together");
    if (options->tls_cert && options->tls_secret)
        return sw_fail(err, "--tls-cert and --tls-secret name two certificates; give one");
    if (needs_secret && !options->tls_secret)
        return sw_fail(err, "--%s needs --tls-secret", needs_secret);
    if (options->tls_secret && options->tls_names.count == 0)
        return sw_fail(err, "--tls-secret needs a --tls-name, such as SERVICE.NAMESPACE.svc");
    SW_EACH (name, options->tls_names)
        if (!sw_name_is_valid(*name))
            return sw_fail(err, "--tls-name takes a DNS name or an IP address, not \"%s\"", *name);
    return check_key("tls-secret", options->tls_secret, true, err) &&
           check_key("webhook-config", options->webhook_config, false, err);
}

static bool read_flags(const struct sw_options *options, int64_t *delay, struct sw_error *err)
{
    const char *format = options->log_format ? options->log_format : "text",
               *duration = options->shutdown_delay ? options->shutdown_delay : "0";

    if (!sw_is_one_of(format, SW_TEXTS("text", "json")))
        return sw_fail(err, "--log-format takes text or json, not \"%s\"", format);
    sw_log_set_format(sw_equal(format, "json") ? SW_LOG_JSON : SW_LOG_TEXT);
    if (!sw_equal(duration, "0") && !sw_duration_parse(duration, delay))
        return sw_fail(err, "--shutdown-delay takes a duration such as 5s, not \"%s\"", duration);
    if (options->snapshots.count > 0 && (options->tls_secret || options->lease))
        return sw_fail(err, "--%s needs a cluster, not --snapshot",
                       options->lease ? "lease" : "tls-secret");
    return check_key("lease", options->lease, true, err) && check_certificate_flags(options, err);
}

static bool load_certificates(const struct sw_options *options, struct sw_cert_files *files,
                              struct sw_error *err)
{
    if (options->client_ca && !sw_cert_files_load_client_ca(files, options->client_ca, err))
        return false;
    if (options->tls_cert)
        return sw_cert_files_load_pair(files, options->tls_cert, options->tls_key, err);
    if (options->tls_secret) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a core file would hold the CA's key */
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

/* Returns when it is time to drain. A second signal cuts the delay short. */
static void wait_for_the_end(const sigset_t *signals, int64_t delay, struct sw_ops *ops,
                             struct sw_server *server)
{
    int received;

    sigwait(signals, &received);
    sw_log(SW_LOG_INFO, "stopping on %s", received == SIGTERM ? "SIGTERM" : "SIGINT");
    atomic_store(&ops->stopping, true);
    sw_server_send_clients_away(server);
    sw_background_resign(ops->background);
    TEMP_FAILURE_RETRY(sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = delay}));
}

static bool serve(const struct sw_options *options, struct sw_source *source,
                  struct sw_background *background, int64_t delay, struct sw_error *err)
{
    const sigset_t signals = take_over_signals();
    struct sw_fleet *fleet = source->fleet;
    struct sw_api api = {.kube = source->kube, .advice = &background->advice};
    struct sw_ops ops = {.background = background, .telemetry_read_at = sw_now()};
    const struct sw_route ops_routes[] = {
        {"GET", "/healthz", 0, sw_ops_health, .context = &ops},
        {"GET", "/readyz", 0, sw_ops_readiness, .context = &ops},
        {"GET", "/metrics", 0, sw_ops_metrics, .context = &ops},
    };
    const struct sw_route tls_routes[] = {
        {"POST", "/validate", SW_REVIEW_MAX_BYTES, sw_validate_handle, .context = fleet},
        {"POST", "/mutate", SW_REVIEW_MAX_BYTES, sw_mutate_handle, .context = fleet},
        {"POST", "/filter", SW_EXTENDER_MAX_BYTES, sw_filter_handle, fleet,
         .needs_trusted_client = true},
        {"POST", "/preempt", SW_EXTENDER_MAX_BYTES, sw_preempt_handle, fleet,
         .needs_trusted_client = true},
        {"POST", "/prioritize", SW_EXTENDER_MAX_BYTES, sw_prioritize_handle, &background->advisor,
         .needs_trusted_client = true},
        {"GET", SW_API_WORKLOADS, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_FACETS, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_NODES, 0, sw_api_handle, .context = &api},
        {"GET", SW_API_READINESS, 0, sw_api_handle, .context = &api},
        ops_routes[0],
        ops_routes[1],
    };
    const struct sw_server_options tls_options = {
        .address = options->listen ? options->listen : ":8443",
        .tls = background->tls,
        .routes = tls_routes,
        .route_count = SW_COUNT(tls_routes),
        .threads = thread_count(),
        .max_connections = TLS_CONNECTIONS,
        .workers = WORKERS,
    };
    const struct sw_server_options ops_options = {
        .address = options->ops_listen ? options->ops_listen : ":8080",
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
    sw_background_start(background, source);
    wait_for_the_end(&signals, delay, &ops, tls);
    return true;
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    int64_t delay = 0;

    if (!read_flags(options, &delay, err) || !sw_source_open(&source, options, err))
        return SW_EXIT_FAILED;
    if (source.kube)
        sw_fleet_set_fetcher(source.fleet, sw_kube_fetcher(source.kube));

    SW_CLEANUP(sw_background_done) struct sw_background background;
    sw_background_init(&background, options, &source);
    return load_certificates(options, &background.cert_files, err) &&
                   serve(options, &source, &background, delay, err)
               ? SW_EXIT_OK
               : SW_EXIT_FAILED;
}

const struct sw_command sw_command_serve = {
    .name = "serve",
    .summary = "Run the admission webhook, the scheduler extender and the advice engine.",
    .flags = SW_TEXTS("listen", "ops-listen", "tls-cert", "tls-key", "tls-secret", "tls-name",
                      "webhook-config", "client-ca", "require-client-cert", "lease",
                      "shutdown-delay", "log-format"),
    .examples = "  sliceward serve --tls-cert tls.crt --tls-key tls.key --prometheus-url "
                "http://prometheus:9090\n"
                "  sliceward serve --tls-secret sliceward/sliceward-tls --tls-name "
                "sliceward.sliceward.svc \\\n"
                "      --webhook-config sliceward --lease sliceward/sliceward --shutdown-delay 5s\n"
                "  sliceward serve --snapshot cluster.yaml --listen 127.0.0.1:8443\n",
    .run = run,
};
