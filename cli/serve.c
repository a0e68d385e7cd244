#include "certs/x509.h"
#include "cli/source.h"
#include "server/instance.h"
#include "shared/base/time_text.h"
#include "shared/kube/object_editor.h"
#include "shared/os/log.h"

static bool check_key(const struct sw_options *options, const char *flag, bool namespaced,
                      struct sw_error *err)
{
    const char *key = sw_flag(options, flag);

    if (key && !sw_editor_key_is_valid(key, namespaced))
        return sw_fail(err, "--%s takes %s, not \"%s\"", flag,
                       namespaced ? "NAMESPACE/NAME" : "an object's name", key);
    return true;
}

static bool check_flags(const struct sw_options *options, const struct sw_serve_flags *flags,
                        struct sw_error *err)
{
    static const char *const need_secret[] = {"tls-name", "webhook-config", "require-client-cert"};
    static const char *const need_cluster[] = {"lease", "tls-secret", "secret-paths"};

    for (size_t i = 0; i < SW_COUNT(need_cluster); i++)
        if (sw_flag(options, need_cluster[i]) && sw_flag(options, "snapshot"))
            return sw_fail(err, "--%s needs a cluster, not --snapshot", need_cluster[i]);
    if ((flags->tls_cert == NULL) != (flags->tls_key == NULL))
        return sw_fail(err, "--tls-cert and --tls-key go together");
    if (flags->tls_cert && flags->tls_secret)
        return sw_fail(err, "--tls-cert and --tls-secret name two certificates; give one");
    for (size_t i = 0; i < SW_COUNT(need_secret); i++)
        if (sw_flag(options, need_secret[i]) && !flags->tls_secret)
            return sw_fail(err, "--%s needs --tls-secret", need_secret[i]);
    if (flags->tls_secret && flags->tls_names.count == 0)
        return sw_fail(err, "--tls-secret needs a --tls-name, such as SERVICE.NAMESPACE.svc");
    SW_EACH (name, flags->tls_names)
        if (!sw_name_is_valid(*name))
            return sw_fail(err, "--tls-name takes a DNS name or an IP address, not \"%s\"", *name);
    return check_key(options, "lease", true, err) && check_key(options, "tls-secret", true, err) &&
           check_key(options, "webhook-config", false, err) &&
           check_key(options, "secret-paths", false, err);
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_SOURCE struct sw_source source = {0};
    const char *log_format = sw_flag(options, "log-format");
    const char *delay = sw_flag(options, "shutdown-delay");
    struct sw_instance instance = {
        .flags.listen = sw_flag(options, "listen"),
        .flags.ops_listen = sw_flag(options, "ops-listen"),
        .flags.tls_cert = sw_flag(options, "tls-cert"),
        .flags.tls_key = sw_flag(options, "tls-key"),
        .flags.tls_secret = sw_flag(options, "tls-secret"),
        .flags.tls_names = sw_flag_values(options, "tls-name"),
        .flags.webhook_config = sw_flag(options, "webhook-config"),
        .flags.client_ca = sw_flag(options, "client-ca"),
        .flags.require_client_cert = sw_flag(options, "require-client-cert") != NULL,
        .flags.secret_paths = sw_flag(options, "secret-paths"),
        .flags.lease = sw_flag(options, "lease"),
        .config = &source.config,
        .prometheus_url = sw_flag(options, "prometheus-url"),
    };

    (void)out;
    if (log_format && sw_streq(log_format, "json"))
        sw_log_set_format(SW_LOG_JSON);
    if (delay && !sw_streq(delay, "0") &&
        !sw_duration_parse(delay, &instance.shutdown_delay_seconds))
        return sw_fail(err, "--shutdown-delay takes a duration such as 5s, not \"%s\"", delay);
    if (!check_flags(options, &instance.flags, err) || !sw_source_open(&source, options, err))
        return false;
    instance.cache = source.cache;
    instance.kube = source.kube;
    return sw_serve(&instance, err);
}

const struct sw_command sw_command_serve = {
    .name = "serve",
    .summary = "Run the admission webhook, the scheduler extender and the advice engine.",
    .description =
        "It publishes its advice as NodeTwins, WorkloadProfiles, annotations and Events, unless\n"
        "it reads a --snapshot. With no TLS flag, it uses a self-signed certificate for\n"
        "localhost.\n",
    .flags = SW_FLAGS(
        {"config", "FILE", "sliceward's config file. It is read again whenever it changes."},
        {"prometheus-url", "URL",
         "The Prometheus that has the DCGM metrics, for advice and placement by load."},
        {"listen", "HOST:PORT",
         "The TLS address of the webhook, the extender and the read API. The default is :8443."},
        {"ops-listen", "HOST:PORT",
         "The plain HTTP address for health checks and metrics. The default is :8080."},
        {"tls-cert", "FILE", "The serving certificate. Needs --tls-key."},
        {"tls-key", "FILE", "The private key for --tls-cert."},
        {"tls-secret", "NAMESPACE/NAME",
         "Create and renew a CA and certificates in this Secret. Needs --tls-name."},
        {"tls-name", "NAME",
         "A DNS name or IP address for the certificate in --tls-secret. May be repeated."},
        {"webhook-config", "NAME",
         "Keep the CA of --tls-secret in the webhook configurations that have this name."},
        {"secret-paths", "NAME",
         "Answer only the API server, by a secret in these webhook configurations' paths."},
        {"client-ca", "FILE", "Make the scheduler show a client certificate that this CA signed."},
        {"require-client-cert", NULL,
         "Make the scheduler show a client certificate that the CA of --tls-secret signed."},
        {"lease", "NAMESPACE/NAME",
         "Run beside other instances: elect a leader by this Lease, and share the caps."},
        {"shutdown-delay", "DURATION",
         "After SIGTERM, fail /readyz but keep serving for this long. The default is 0s."},
        {"log-format", "text|json", "The format of the log. The default is text."}),
    .examples = "  sliceward serve --tls-cert tls.crt --tls-key tls.key --prometheus-url "
                "http://prometheus:9090\n"
                "  sliceward serve --tls-secret sliceward/sliceward-tls --tls-name "
                "sliceward.sliceward.svc \\\n"
                "      --webhook-config sliceward --lease sliceward/sliceward --shutdown-delay 5s\n"
                "  sliceward serve --snapshot cluster.yaml --listen 127.0.0.1:8443\n",
    .run = run,
};
