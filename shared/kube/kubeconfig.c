#include "shared/kube/rest_config.h"

#include <unistd.h>

#include "shared/codec/fields.h"
#include "shared/http/proxy.h"
#include "shared/json/yaml.h"
#include "shared/os/file.h"

#define MAX_FILE_BYTES (16 * SW_MIB)
#define SERVICE_ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"
#define KUBECTL_DEFAULT_SERVER "http://localhost:8080"

struct reader {
    const sw_texts *files;
    const char *account;           /* the service account's folder; NULL outside a pod */
    struct json_object *documents; /* one for each file */
    struct sw_rest_config *config;
    struct sw_arena *arena;
    struct sw_error *err;
};

/* A context, a cluster or a user, with the file that defines it. */
struct entry {
    struct sw_json body;
    const char *file;
};

static bool load_files(struct reader *reader)
{
    SW_EACH (file, *reader->files) {
        SW_AUTO_BUF struct sw_buf text = {0};

        if (!sw_buf_read_file(&text, *file, MAX_FILE_BYTES, reader->err))
            return false;

        struct json_object *document =
            sw_yaml_parse_one(sw_buf_text(&text), text.length, reader->err);
        if (!document)
            return sw_error_in_file(reader->err, *file);
        sw_json_append(reader->documents, document);
    }
    return true;
}

static struct sw_json document_at(const struct reader *reader, size_t index)
{
    return sw_json_root(json_object_array_get_idx(reader->documents, index), reader->err);
}

/* `what` is "context", "cluster" or "user". If there is none of that name, `entry` stays as it is.
 */
static bool look_up_entry(const struct reader *reader, const char *what, const char *name,
                          struct entry *entry)
{
    for (size_t i = 0; i < reader->files->count; i++) {
        const struct sw_json root = document_at(reader, i);
        bool found = false;

        SW_JSON_ITEMS (item, SW_JSON_AT(&root, sw_arena_printf(reader->arena, "%ss", what))) {
            if (!sw_streq(sw_json_text(&item, "name"), name))
                continue;
            if (found)
                sw_json_fail(&item, "there is already a %s named \"%s\"", what, name);
            *entry = (struct entry){sw_json_root(sw_json_get(&item, what).value, reader->err),
                                    reader->files->items[i]};
            found = true;
        }
        if (sw_failed(reader->err)) {
            sw_error_in_file(reader->err, reader->files->items[i]);
            return false;
        }
        if (found)
            break;
    }
    return true;
}

static bool require_entry(const struct reader *reader, const char *what, const char *name,
                          const struct entry *entry)
{
    if (entry->file)
        return true;
    sw_fail(reader->err, "%s%s: there is no %s named \"%s\"", reader->files->items[0],
            reader->files->count > 1 ? " and the other kubeconfig files" : "", what, name);
    return false;
}

static bool find_entry(const struct reader *reader, const char *what, const char *name,
                       struct entry *entry)
{
    return look_up_entry(reader, what, name, entry) && require_entry(reader, what, name, entry);
}

/* A relative path starts at the folder of the file that holds it. */
static const char *resolve(const struct reader *reader, const struct entry *entry, const char *path)
{
    const char *slash = strrchr(entry->file, '/');

    if (!sw_is_set(path) || path[0] == '/' || !slash)
        return sw_arena_text(reader->arena, path);
    return sw_arena_printf(reader->arena, "%.*s/%s", (int)(slash - entry->file), entry->file, path);
}

static const char *path_of(const struct reader *reader, const struct entry *entry, const char *key)
{
    return resolve(reader, entry, sw_json_text(&entry->body, key));
}

static const char *decode_base64(const struct reader *reader, const struct entry *entry,
                                 const char *key)
{
    const struct sw_json data = sw_json_get(&entry->body, key);
    SW_AUTO_BUF struct sw_buf pem = {0};

    if (!sw_buf_add_from_base64(&pem, sw_json_as_text(&data)))
        sw_json_fail(&data, "not valid base64");
    return sw_arena_text(reader->arena, sw_buf_text(&pem));
}

static const char *read_proxy(const struct reader *reader, const struct entry *cluster)
{
    const struct sw_json proxy = sw_json_get(&cluster->body, "proxy-url");
    const char *url = sw_json_as_text(&proxy);
    const struct sw_proxy parsed = sw_proxy_parse(url, reader->arena);

    if (sw_is_set(url) && (!strstr(url, "://") || !sw_proxy_check(&parsed, &(struct sw_error){0})))
        sw_json_fail(&proxy, "expected a URL that starts with http://, https:// or socks5://");
    return sw_arena_text(reader->arena, url);
}

static bool read_cluster(const struct reader *reader, const struct entry *cluster)
{
    const char *url = sw_json_required_text(&cluster->body, "server");
    struct sw_endpoint *endpoint = &reader->config->endpoint;
    struct sw_error cause = {0};

    endpoint->url =
        sw_arena_printf(reader->arena, "%s%s", strstr(url, "://") ? "" : "https://", url);
    endpoint->server_name = sw_decode_text(&cluster->body, "tls-server-name", reader->arena);
    endpoint->proxy = read_proxy(reader, cluster);
    endpoint->insecure = sw_json_bool(&cluster->body, "insecure-skip-tls-verify");
    endpoint->ca_pem = decode_base64(reader, cluster, "certificate-authority-data");
    if (!sw_is_set(endpoint->ca_pem))
        endpoint->ca_file = path_of(reader, cluster, "certificate-authority");

    if (!sw_url_check(endpoint->url, &cause))
        sw_json_fail(SW_JSON_AT(&cluster->body, "server"), "%s", cause.message);
    if (endpoint->insecure && (sw_is_set(endpoint->ca_pem) || sw_is_set(endpoint->ca_file)))
        sw_json_fail(&cluster->body,
                     "give a certificate authority or insecure-skip-tls-verify, not both");
    /* An empty file is an error, or the system's authorities would be trusted instead. */
    if (!sw_secret_file_read(endpoint->ca_file, reader->arena, &endpoint->ca_pem, &cause))
        sw_json_fail(&cluster->body, "%s", cause.message);
    return !sw_failed(reader->err) || sw_error_in_file(reader->err, cluster->file);
}

static void describe_cluster(struct json_object *out, const struct sw_endpoint *endpoint,
                             const struct entry *cluster)
{
    SW_AUTO_BUF struct sw_buf ca = {0};

    sw_buf_add_base64(&ca, endpoint->ca_pem);
    sw_json_set_text(out, "server", endpoint->url);
    sw_json_set_text(out, "tls-server-name", endpoint->server_name);
    sw_json_set_text(out, "proxy-url", sw_json_text(&cluster->body, "proxy-url"));
    sw_json_set_text(out, "certificate-authority-data", sw_buf_text(&ca));
    sw_json_set_bool(out, "insecure-skip-tls-verify", endpoint->insecure);
    SW_JSON_ITEMS (item, SW_JSON_AT(&cluster->body, "extensions"))
        if (sw_streq(sw_json_text(&item, "name"), "client.authentication.k8s.io/exec"))
            sw_json_set(out, "config", json_object_get(sw_json_get(&item, "extension").value));
}

static void read_exec(const struct reader *reader, const struct entry *user,
                      const struct entry *cluster)
{
    const struct sw_json exec = sw_json_get(&user->body, "exec");
    struct sw_exec_plugin *plugin = &reader->config->exec;

    if (!exec.value)
        return;

    const struct sw_json mode = sw_json_get(&exec, "interactiveMode");
    if (sw_streq(sw_json_as_text(&mode), "Always"))
        sw_json_fail(&mode,
                     "the plugin gets no terminal; use IfAvailable, and log in with kubectl first");

    const char *command = sw_json_required_text(&exec, "command");
    plugin->command = strchr(command, '/') ? resolve(reader, user, command)
                                           : sw_arena_text(reader->arena, command);
    plugin->install_hint = sw_decode_text(&exec, "installHint", reader->arena);
    plugin->args = sw_decode_texts(SW_JSON_AT(&exec, "args"), reader->arena);
    SW_JSON_ITEMS (item, SW_JSON_AT(&exec, "env"))
        *SW_PUSH(reader->arena, plugin->env) =
            (struct sw_label){sw_arena_text(reader->arena, sw_json_required_text(&item, "name")),
                              sw_decode_text(&item, "value", reader->arena)};

    SW_AUTO_JSON struct json_object *info = sw_json_new_object();
    sw_json_set_text(info, "apiVersion", sw_json_required_text(&exec, "apiVersion"));
    sw_json_set_text(info, "kind", "ExecCredential");
    struct json_object *spec = sw_json_set_object(info, "spec");
    sw_json_set_bool(spec, "interactive", false);
    if (sw_json_bool(&exec, "provideClusterInfo"))
        describe_cluster(sw_json_set_object(spec, "cluster"), &reader->config->endpoint, cluster);
    plugin->info = sw_arena_text(reader->arena, sw_json_dump(info));
}

static bool read_user(const struct reader *reader, const struct entry *user,
                      const struct entry *cluster)
{
    struct sw_rest_config *config = reader->config;

    config->endpoint.token = sw_decode_text(&user->body, "token", reader->arena);
    config->endpoint.cert_pem = decode_base64(reader, user, "client-certificate-data");
    config->endpoint.key_pem = decode_base64(reader, user, "client-key-data");
    config->token_file = path_of(reader, user, "tokenFile");
    if (!sw_is_set(config->endpoint.cert_pem))
        config->cert_file = path_of(reader, user, "client-certificate");
    if (!sw_is_set(config->endpoint.key_pem))
        config->key_file = path_of(reader, user, "client-key");

    bool has_certificate = sw_is_set(config->endpoint.cert_pem) || sw_is_set(config->cert_file);
    if (has_certificate && !sw_is_set(config->endpoint.key_pem) && !sw_is_set(config->key_file))
        sw_json_fail(&user->body, "a client certificate needs client-key or client-key-data");
    if (!has_certificate) /* as in kubectl, the plugin is the last resort */
        read_exec(reader, user, cluster);

    /* Ignoring one of these would act as somebody else. */
    for (const char *const *key = SW_TEXTS("auth-provider", "username", "as"); *key; key++) {
        const struct sw_json unsupported = sw_json_get(&user->body, *key);

        if (sw_is_set(json_object_get_string(unsupported.value)))
            sw_json_fail(&unsupported,
                         "not supported; use a token, a client certificate or an exec plugin");
    }
    return !sw_failed(reader->err) || sw_error_in_file(reader->err, user->file);
}

/* Returns "" if no file sets one, and NULL after an error. */
static const char *current_context(const struct reader *reader)
{
    for (size_t i = 0; i < reader->files->count; i++) {
        const struct sw_json root = document_at(reader, i);
        const char *name = sw_json_text(&root, "current-context");

        if (sw_failed(reader->err)) {
            sw_error_in_file(reader->err, reader->files->items[i]);
            return NULL;
        }
        if (sw_is_set(name))
            return name;
    }
    return "";
}

/* Is this a pod with a service account, by client-go's test? */
static bool has_service_account(const char *account, struct sw_arena *arena)
{
    return sw_is_set(getenv("KUBERNETES_SERVICE_HOST")) &&
           sw_is_set(getenv("KUBERNETES_SERVICE_PORT")) &&
           access(sw_arena_printf(arena, "%s/token", account), F_OK) == 0;
}

static bool read_service_account(const struct reader *reader)
{
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    struct sw_endpoint *endpoint = &reader->config->endpoint;
    struct sw_arena *arena = reader->arena;

    endpoint->url = sw_arena_printf(
        arena, host && strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    endpoint->ca_file = sw_arena_printf(arena, "%s/ca.crt", reader->account);
    reader->config->token_file = sw_arena_printf(arena, "%s/token", reader->account);
    return sw_secret_file_read(endpoint->ca_file, arena, &endpoint->ca_pem, reader->err);
}

/* A file that is missing or empty means the default namespace. One that cannot be read does too,
 * as it does for kubectl. */
static const char *pod_namespace(const struct reader *reader)
{
    const char *namespace = getenv("POD_NAMESPACE");

    if (sw_is_set(namespace))
        return sw_arena_text(reader->arena, namespace);
    if (!sw_secret_file_read(sw_arena_printf(reader->arena, "%s/namespace", reader->account),
                             reader->arena, &namespace, &(struct sw_error){0}))
        return "";
    return namespace + strspn(namespace, " \t\r\n");
}

static bool read_no_context(const struct reader *reader)
{
    if (reader->account)
        return read_service_account(reader);
    if (reader->files->count > 0)
        return sw_fail(reader->err, "%s sets no current-context: choose one with --context",
                       reader->files->items[0]);
    return sw_fail(reader->err, "found no kubeconfig, and this is not a pod with a service "
                                "account's token: give --kubeconfig FILE or --snapshot FILE");
}

/* client-go cannot tell its default server from none at all. */
static bool names_a_server(const struct entry *cluster)
{
    const char *server = cluster->file ? sw_json_text(&cluster->body, "server") : "";

    return sw_is_set(server) && !sw_streq(server, KUBECTL_DEFAULT_SERVER);
}

static bool read_context(const struct reader *reader, const char *name)
{
    struct sw_rest_config *config = reader->config;
    struct entry context = {0}, cluster = {0}, user = {0};

    if (!find_entry(reader, "context", name, &context))
        return false;

    const char *cluster_name = reader->account ? sw_json_text(&context.body, "cluster")
                                               : sw_json_required_text(&context.body, "cluster");
    const char *user_name = sw_json_text(&context.body, "user");
    config->namespace = sw_decode_text(&context.body, "namespace", reader->arena);
    if (sw_failed(reader->err))
        return sw_error_in_file(reader->err, context.file);

    if (!look_up_entry(reader, "cluster", cluster_name, &cluster))
        return false;

    /* `kubectl config set-context --namespace` in a pod writes a context that has no cluster. */
    if (reader->account && !names_a_server(&cluster) && !sw_failed(reader->err))
        return read_service_account(reader);
    if (!require_entry(reader, "cluster", cluster_name, &cluster) ||
        !read_cluster(reader, &cluster))
        return false;
    /* kubectl sends no credentials in the clear. We do only where they stay on this machine. */
    if (!sw_is_set(user_name) || !sw_url_is_private(config->endpoint.url, config->endpoint.proxy))
        return true;
    return find_entry(reader, "user", user_name, &user) && read_user(reader, &user, &cluster);
}

/* Files that do not exist are passed over, as kubectl does. */
static sw_texts default_files(struct sw_arena *arena)
{
    const char *list = getenv("KUBECONFIG");
    const char *home = getenv("HOME");
    sw_texts files = {0};

    if (!sw_is_set(list))
        list = sw_arena_printf(arena, "%s/.kube/config", home ? home : "");
    for (char *rest = (char *)sw_arena_text(arena, list); rest;) {
        const char *file = strsep(&rest, ":");

        if (access(file, F_OK) == 0)
            *SW_PUSH(arena, files) = file;
    }
    return files;
}

/* If several files define a name, the first definition wins. They are not merged. */
const struct sw_rest_config *sw_rest_config_find_with_account(const char *kubeconfig,
                                                              const char *context,
                                                              const char *account,
                                                              struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_JSON struct json_object *documents = sw_json_new_array();
    SW_AUTO_UNREF struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);
    const sw_texts files = kubeconfig ? (sw_texts){&kubeconfig, 1} : default_files(&scratch);
    struct reader reader = {.files = &files,
                            .account = has_service_account(account, &scratch) ? account : NULL,
                            .documents = documents,
                            .config = config,
                            .arena = sw_refcount_arena(config),
                            .err = err};

    if (files.count == 0 && sw_is_set(context)) {
        sw_fail(err, "found no kubeconfig, so there is no context \"%s\"", context);
        return NULL;
    }
    if (!load_files(&reader))
        return NULL;

    const char *name = sw_is_set(context) ? context : current_context(&reader);
    if (!name)
        return NULL;
    bool is_read = sw_is_set(name) ? read_context(&reader, name) : read_no_context(&reader);
    if (!is_read)
        return NULL;
    if (reader.account && !sw_is_set(config->namespace))
        config->namespace = pod_namespace(&reader);
    return SW_TAKE(config);
}

const struct sw_rest_config *sw_rest_config_find(const char *kubeconfig, const char *context,
                                                 struct sw_error *err)
{
    return sw_rest_config_find_with_account(kubeconfig, context, SERVICE_ACCOUNT_DIRECTORY, err);
}
