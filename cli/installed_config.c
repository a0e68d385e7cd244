#include "cli/installed_config.h"

#include "shared/codec/config.h"
#include "shared/kube/object_editor.h"
#include "shared/report/output.h"

#define BINDINGS "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
#define CONFIG_ANNOTATION SW_PREFIX "config"

enum {
    TIMEOUT_MS = 10000,
};

/* Returns NULL with `err` set. `status` is 0 if there was no answer. */
static struct json_object *get(struct sw_kube *kube, const char *path, long *status,
                               struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    const struct sw_call call = {.path = path, .timeout_ms = TIMEOUT_MS};
    bool succeeded = sw_kube_call(kube, &call, &response, err);

    *status = response.status;
    return succeeded ? sw_json_parse(sw_buf_text(&response.body), response.body.length,
                                     SW_KUBE_MAX_VALUES, err)
                     : NULL;
}

static void add_key(sw_texts *keys, const struct sw_json *binding, struct sw_arena *arena)
{
    const struct sw_json metadata = sw_json_get(binding, "metadata");
    const char *key = sw_json_text(SW_JSON_AT(&metadata, "annotations"), CONFIG_ANNOTATION);

    if (sw_editor_key_is_valid(key, true) && !sw_texts_contain(keys, key))
        *SW_PUSH(arena, *keys) = sw_arena_text(arena, key);
}

static void warn_of_defaults(struct sw_error *cause)
{
    sw_error_prefix(cause, "warning: using the default config, and not the installed one");
    sw_print_problem(cause->message);
}

/* Returns "NAMESPACE/NAME" for each release. Few users may list bindings, but the chart lets those
 * who may view the whole cluster get its own. */
static sw_texts find_config_maps(struct sw_kube *kube, struct sw_arena *arena)
{
    struct sw_error cause = {0};
    sw_texts keys = {0};
    long status = 0;
    SW_AUTO_JSON struct json_object *list =
        get(kube, BINDINGS "?labelSelector=app.kubernetes.io%2Fname%3Dsliceward", &status, &cause);
    SW_AUTO_JSON struct json_object *one =
        status == SW_HTTP_FORBIDDEN ? get(kube, BINDINGS "/sliceward", &status, &cause) : NULL;

    SW_JSON_ITEMS (binding, SW_JSON_AT(SW_JSON_LENIENT(list), "items"))
        add_key(&keys, &binding, arena);
    add_key(&keys, SW_JSON_LENIENT(one), arena);

    /* With no answer at all, the command's next call fails too, and reports it. */
    if (status >= SW_HTTP_TOO_MANY_REQUESTS)
        warn_of_defaults(&cause);
    return keys;
}

bool sw_installed_config_read(struct sw_kube *kube, const struct sw_settings **settings,
                              struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_texts keys = find_config_maps(kube, &scratch);
    struct sw_error cause = {0};

    if (keys.count > 1) {
        sw_fail(&cause, "there are several, such as %s and %s; give one with --config",
                keys.items[0], keys.items[1]);
        warn_of_defaults(&cause);
    }
    if (keys.count != 1)
        return true;

    SW_AUTO_BUF struct sw_buf path = {0};
    const char *name = sw_arena_printf(&scratch, "ConfigMap %s", keys.items[0]);
    long status = 0;
    sw_kube_add_object(kube, &path, SW_KIND_CONFIG_MAP, keys.items[0]);

    SW_AUTO_JSON struct json_object *config_map = get(kube, path.data, &status, &cause);
    const char *text = sw_json_text(SW_JSON_AT(SW_JSON_LENIENT(config_map), "data"), "config.yaml");
    if (!config_map) {
        sw_error_prefix(&cause, "cannot read %s", name);
        warn_of_defaults(&cause);
        return true;
    }

    const struct sw_settings *parsed = sw_config_parse_installed(text, strlen(text), err);
    if (!parsed) {
        sw_error_in_file(err, name);
        return sw_error_prefix(err, "cannot use the installed config; give another with --config");
    }
    sw_print_problem(sw_arena_printf(&scratch, "using the installed config, from %s", name));
    *settings = parsed;
    return true;
}
