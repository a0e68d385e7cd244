#include "shared/kube/rest_config.h"

#include <stdlib.h>

#include "shared/base/refcount.h"
#include "shared/os/file.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

struct sw_rest_config *sw_rest_config_new(void)
{
    struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);

    *config = (struct sw_rest_config){
        .token_file = "", .cert_file = "", .key_file = "", .exec.command = "", .namespace = ""};
    return config;
}

const struct sw_rest_config *sw_rest_config_in_cluster(const char *directory, struct sw_error *err)
{
    const char *host = variable("KUBERNETES_SERVICE_HOST"),
               *port = variable("KUBERNETES_SERVICE_PORT");
    SW_AUTO_UNREF struct sw_rest_config *config = sw_rest_config_new();
    struct sw_arena *arena = sw_refcount_arena(config);
    SW_AUTO_BUF struct sw_buf ca = {0};
    bool ipv6 = strchr(host, ':') != NULL;

    if (!*host || !*port) {
        sw_fail(err, "found no kubeconfig, and this is not a pod: give --kubeconfig FILE or "
                     "--snapshot FILE");
        return NULL;
    }
    if (!sw_buf_read_file(&ca, sw_arena_printf(arena, "%s/ca.crt", directory), SW_MIB, err))
        return NULL;
    config->endpoint.url =
        sw_arena_printf(arena, "https://%s%s%s:%s", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port);
    config->endpoint.ca_pem = sw_arena_text(arena, sw_buf_text(&ca));
    config->token_file = sw_arena_printf(arena, "%s/token", directory);

    return SW_TAKE(config);
}
