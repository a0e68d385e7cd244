/* instance.h: what `serve` runs: the webhook, the extender, the read API and their threads. */
#pragma once

#include "server/callers/secret_paths.h"
#include "shared/cache/cache.h"
#include "shared/http/tls.h"
#include "shared/kube/lease.h"
#include "shared/os/file_watch.h"

/* The flags that only `serve` takes, as they were typed. Text that was not given is NULL. */
struct sw_serve_flags {
    const char *listen, *ops_listen;
    const char *tls_cert, *tls_key, *tls_secret, *webhook_config, *client_ca;
    sw_texts tls_names;
    bool require_client_cert;
    const char *secret_paths, *lease;
};

/* One running sliceward. Everything that this points to must outlive it. */
struct sw_instance {
    struct sw_serve_flags flags;
    struct sw_cache *cache;
    struct sw_kube *kube;         /* NULL when the cache holds a snapshot */
    struct sw_file_watch *config; /* zeroed if there is no config file */
    const char *prometheus_url;   /* NULL if there is no Prometheus */
    int64_t shutdown_delay_seconds;

    /* The caller zeroes the rest, which the threads and the handlers share. */
    struct sw_shared_ref history, analysis;
    struct sw_tls *tls;
    struct sw_lease lease;
    struct sw_secret_paths secret_paths;
    atomic_bool stopping;
    atomic_int api_requests;   /* those of the read API that are running on workers */
    int64_t telemetry_read_at; /* the start time, until the metrics handler updates it */
};

/* Returns true after SIGTERM or SIGINT, or false with `err` set if the server cannot start. */
SW_MUST_USE bool sw_serve(struct sw_instance *instance, struct sw_error *err);

/* The context of each of these tasks and handlers is the instance. */

/* Runs the engine again when the cache or the history changes, and sets `analysis`. */
sw_task_fn sw_advisor_run;

/* Writes advice to the cluster: only what has changed, and only while it holds the Lease. */
sw_task_fn sw_publisher_run;

/* Keeps the steering labels on the nodes current, while it holds the Lease. */
sw_task_fn sw_labeller_run;

/* Makes the scheduler try a pod again once this instance's filter would no longer refuse it. */
sw_task_fn sw_retrier_run;

/* Reloads the config file when it changes. A bad file leaves the settings as they are. */
sw_task_fn sw_reloader_run;

/* These answer probes and Prometheus. Only one thread may serve the metrics. */
sw_handler sw_health_liveness, sw_health_readiness, sw_health_metrics;
