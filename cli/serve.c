#include "server/serve.h"
#include "certs/x509.h"
#include "cli/source.h"
#include "shared/base/time_text.h"
#include "shared/kube/object_editor.h"
#include "shared/os/log.h"

static bool check_key(const char *flag, const char *key, bool namespaced, struct sw_error *err)
{
    return !key || sw_editor_key_is_valid(key, namespaced) ||
           sw_fail(err, "--%s takes %s, not \"%s\"", flag,
                   namespaced ? "NAMESPACE/NAME" : "an object's name", key);
}

static bool check_certificate_flags(const struct sw_options *options, struct sw_error *err)
{
    const char *needs_secret = options->serve.tls_names.count > 0   ? "tls-name"
                               : options->serve.webhook_config      ? "webhook-config"
                               : options->serve.require_client_cert ? "require-client-cert"
                                                                    : NULL;

    if (!options->serve.tls_cert != !options->serve.tls_key)
        return sw_fail(err, "--tls-cert and --tls-key go together");
    if (options->serve.tls_cert && options->serve.tls_secret)
        return sw_fail(err, "--tls-cert and --tls-secret name two certificates; give one");
    if (needs_secret && !options->serve.tls_secret)
        return sw_fail(err, "--%s needs --tls-secret", needs_secret);
    if (options->serve.tls_secret && options->serve.tls_names.count == 0)
        return sw_fail(err, "--tls-secret needs a --tls-name, such as SERVICE.NAMESPACE.svc");
    SW_EACH (name, options->serve.tls_names)
        if (!sw_name_is_valid(*name))
            return sw_fail(err, "--tls-name takes a DNS name or an IP address, not \"%s\"", *name);
    return check_key("tls-secret", options->serve.tls_secret, true, err) &&
           check_key("webhook-config", options->serve.webhook_config, false, err);
}

static bool read_flags(const struct sw_options *options, int64_t *delay, struct sw_error *err)
{
    const char *format = options->serve.log_format ? options->serve.log_format : "text",
               *duration = options->serve.shutdown_delay ? options->serve.shutdown_delay : "0";

    if (!sw_is_one_of(format, SW_TEXTS("text", "json")))
        return sw_fail(err, "--log-format takes text or json, not \"%s\"", format);
    sw_log_set_format(sw_streq(format, "json") ? SW_LOG_JSON : SW_LOG_TEXT);
    if (!sw_streq(duration, "0") && !sw_duration_parse(duration, delay))
        return sw_fail(err, "--shutdown-delay takes a duration such as 5s, not \"%s\"", duration);
    if (options->snapshots.count > 0 && (options->serve.tls_secret || options->serve.lease))
        return sw_fail(err, "--%s needs a cluster, not --snapshot",
                       options->serve.lease ? "lease" : "tls-secret");
    return check_key("lease", options->serve.lease, true, err) &&
           check_certificate_flags(options, err);
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    int64_t delay = 0;

    if (!read_flags(options, &delay, err) || !sw_source_open(&source, options, err))
        return SW_EXIT_FAILED;

    const struct sw_serve_config config = {
        .cache = source.cache,
        .kube = source.kube,
        .config_path = options->config,
        .config_text = &source.config_text,
        .prometheus_url = options->prometheus_url,
        .flags = options->serve,
        .shutdown_delay_seconds = delay,
    };
    return sw_serve(&config, err) ? SW_EXIT_OK : SW_EXIT_FAILED;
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
