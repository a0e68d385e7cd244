/* config.h: what `serve` was told to do. */
#pragma once

#include "shared/cache/cache.h"

/* The flags that only `serve` takes, as they were typed. Text that was not given is NULL. */
struct sw_serve_flags {
    const char *listen, *ops_listen;
    const char *tls_cert, *tls_key, *tls_secret, *webhook_config, *client_ca;
    sw_texts tls_names;
    bool require_client_cert;
    const char *lease;
};

/* Everything that this points to must outlive the server. */
struct sw_serve_config {
    struct sw_serve_flags flags;
    struct sw_cache *cache;
    struct sw_kube *kube;             /* NULL when the cache holds a snapshot */
    const char *config_path;          /* NULL if there is no config file */
    const struct sw_buf *config_text; /* what the cache's settings were read from */
    const char *prometheus_url;       /* NULL if there is no Prometheus */
    int64_t shutdown_delay_seconds;
};
