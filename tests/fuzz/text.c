/* text.c: the small languages that arrive inside a string, a variable or a program's output. The
 * input's first line names the reader, and the rest is its text. */
#include <stdlib.h>

#include "shared/codec/device_selector.h"
#include "shared/codec/dry_run_verdict.h"
#include "shared/codec/gpu_setting.h"
#include "shared/codec/kinds.h"
#include "shared/codec/servers.h"
#include "shared/http/proxy.h"
#include "shared/json/toml.h"
#include "shared/kube/credentials.h"
#include "shared/telemetry/store_credentials.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

/* clang-format off */
/* These pools name the objects that the readers below add. */
static const char pools[] =
    CLUSTER_POLICY("mig: {strategy: mixed}, devicePlugin: {config: {name: c, default: k}}, migManager: {config: {name: c, default: l}}")
    NODE("a", "", "nvidia.com/gpu: 4")
    "---\n{kind: NodePool, metadata: {name: p}, spec: {template: {spec: {nodeClassRef: {kind: EC2NodeClass, name: c}}}}}\n";
/* clang-format on */

static struct json_object *with_text(const char *yaml, const char *pointer, const char *text)
{
    struct json_object *json = json_of(yaml);

    REQUIRE(json_pointer_set(&json, pointer, json_object_new_string(text)) == 0, pointer);
    return json;
}

static sw_texts lines_of(const char *text, struct sw_arena *arena)
{
    sw_texts lines = {0};

    for (char *rest = (char *)sw_arena_text(arena, text); rest;)
        *SW_PUSH(arena, lines) = strsep(&rest, "\n");
    return lines;
}

/* Whatever the text, its object must be kept, or a pool would vanish with no word of why. */
static void discover_pools_with(enum sw_kind kind, const char *yaml, const char *pointer,
                                const char *text)
{
    static const struct sw_cluster_state *base;
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *json = with_text(yaml, pointer, text);
    const struct sw_json root = sw_json_root(json, &err);
    SW_AUTO_UNREF const void *object = sw_decode_stored(kind, &root, "operator");

    REQUIRE(object, err.message);
    if (!base)
        base = cluster_of(NULL, pools);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(base);
    sw_cluster_put(&cluster, kind, object, NOW);
}

static void count_scalar(void *count, const char *path, const char *value)
{
    REQUIRE(path && value, "");
    (*(size_t *)count)++;
}

static bool read_user_data(const char *text, struct sw_arena *arena)
{
    struct sw_error err = {0};
    size_t scalars = 0;
    bool is_toml = sw_toml_visit(text, count_scalar, &scalars, &err);

    REQUIRE(is_toml != sw_failed(&err) && scalars <= strlen(text), err.message);
    discover_pools_with(SW_KIND_NODE_CLASS, "{metadata: {name: c}, spec: {}}", "/spec/userData",
                        text);
    return scalars > 0;
}

static bool read_operator_config(const char *text, struct sw_arena *arena)
{
    static const char map[] = "{metadata: {name: c}, data: {k: 'version: v1', "
                              "config.yaml: 'mig-configs: {l: []}'}}";

    discover_pools_with(SW_KIND_CONFIG_MAP, map, "/data/k", text);
    discover_pools_with(SW_KIND_CONFIG_MAP, map, "/data/config.yaml", text);
    return true;
}

static bool read_capacity_annotation(const char *text, struct sw_arena *arena)
{
    static const char set[] =
        "{metadata: {name: m, annotations: {capacity.cluster-autoscaler.kubernetes.io/gpu-count: "
        "'1', cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '3'}}}";

    for (const char *const *key = SW_TEXTS("labels", "taints", "gpu-type"); *key; key++)
        discover_pools_with(
            SW_KIND_MACHINE_SET, set,
            sw_arena_printf(
                arena, "/metadata/annotations/capacity.cluster-autoscaler.kubernetes.io~1%s", *key),
            text);
    return true;
}

static struct sw_device_selector selector_of(const char *text, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *list = with_text("[{cel: {}}]", "/0/cel/expression", text);

    return sw_device_selector_decode(SW_JSON_LENIENT(list), arena);
}

/* A selector must accept every device that its expression does. */
static bool read_selector(const char *text, struct sw_arena *arena)
{
    const struct sw_device_selector any =
        selector_of(sw_arena_printf(arena, "true || %s", text), arena);

    REQUIRE(any.tests.count == 0 && any.driver != SW_DRIVER_OTHER, text);
    return selector_of(text, arena).tests.count > 0;
}

/* The first line is the image. Each other is an argument, or a variable if it reads NAME=VALUE. */
static bool read_command(const char *text, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *container = sw_json_new_object();
    struct json_object *variables = sw_json_set_array(container, "env");
    const sw_texts lines = lines_of(text, arena);
    sw_texts arguments = {0};

    sw_json_set_text(container, "image", lines.items[0]);
    for (size_t i = 1; i < lines.count; i++) {
        const char *line = lines.items[i], *equals = strchr(line, '=');

        if (equals && line[0] >= 'A' && line[0] <= 'Z') {
            struct json_object *variable = sw_json_append(variables, sw_json_new_object());

            sw_json_set_text(variable, "name",
                             sw_arena_slice(arena, line, (size_t)(equals - line)));
            sw_json_set_text(variable, "value", equals + 1);
        } else {
            *SW_PUSH(arena, arguments) = line;
        }
    }
    sw_json_set_texts(container, "args", arguments);

    const struct sw_reserved_memory *reserved =
        sw_reserved_memory_decode(SW_JSON_LENIENT(container), arena);
    REQUIRE(!reserved || (reserved->fraction > 0 && reserved->fraction <= 1), text);
    return reserved != NULL;
}

static bool read_gpu_setting(const char *text, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf what = {0};
    bool is_found = sw_gpu_setting_in_text(text, &what) != SW_SETTING_OTHER;

    REQUIRE(!is_found || what.length > 0, text);
    return is_found;
}

static bool read_dry_run_warnings(const char *text, struct sw_arena *arena)
{
    SW_AUTO_VERDICT struct sw_verdict verdict = {0};
    SW_AUTO_VERDICT struct sw_verdict again = {0};
    const sw_texts warnings = lines_of(text, arena);
    bool is_reviewed = sw_dry_run_verdict_decode(&warnings, &verdict);
    const sw_texts encoded = sw_dry_run_verdict_encode(&verdict, arena);

    REQUIRE(!sw_texts_contain(&warnings, SW_CHECK_FIELD_MANAGER " reviewed deny") ||
                verdict.outcome == SW_OUTCOME_DENIED,
            text);
    REQUIRE(sw_dry_run_verdict_decode(&encoded, &again) && again.outcome == verdict.outcome &&
                again.findings.count == verdict.findings.count,
            text);
    return is_reviewed;
}

/* No entry may change what another one matches. */
static bool read_no_proxy(const char *text, struct sw_arena *arena)
{
    bool matches_any = false;

    for (const char *const *host = SW_TEXTS("api.example", "192.0.2.1", "[2001:db8::1]"); *host;
         host++) {
        const struct sw_server_address server = {"https", *host, "6443"};
        bool matches = sw_no_proxy_matches(text, &server), matches_entry = false;

        for (char *rest = (char *)sw_arena_text(arena, text); rest;)
            matches_entry |= sw_no_proxy_matches(strsep(&rest, ","), &server);
        REQUIRE(matches == matches_entry, text);
        REQUIRE(sw_no_proxy_matches(sw_arena_printf(arena, "%s,%s:6443", text, *host), &server),
                text);
        matches_any |= matches;
    }
    return matches_any;
}

static bool read_proxy(const char *text, struct sw_arena *arena)
{
    const struct sw_proxy proxy = sw_proxy_parse(text, arena);

    /* With an empty URL the call would go round the proxy, and libcurl's errors repeat the URL. */
    REQUIRE(sw_is_set(proxy.url) == sw_is_set(text) && !strchr(proxy.url, '@'), proxy.url);
    return proxy.login != NULL;
}

static void require_one_line(const char *header_value)
{
    REQUIRE(!header_value || !strpbrk(header_value, "\r\n"), header_value);
}

/* The text is what a kubeconfig's plugin, a tokenCommand and a credentialsCommand each print. */
static bool read_credentials(const char *text, struct sw_arena *arena)
{
    const char *program = "program";
    const struct sw_prometheus_settings stores[] = {
        {.token_command = {&program, 1}},
        {.sigv4 = {.region = "eu", .credentials_command = {&program, 1}}},
    };
    SW_AUTO_UNREF struct sw_rest_config *config = sw_refcount_new(sizeof *config, NULL);

    config->exec.command = program;
    sandbox = (struct sandbox){.program_output = text};

    SW_AUTO_UNREF const struct sw_credentials *credentials =
        sw_credentials_read(config, NOW, &(struct sw_error){0});
    bool is_accepted = credentials != NULL;
    require_one_line(credentials ? credentials->endpoint.token : NULL);
    for (size_t i = 0; i < SW_COUNT(stores); i++) {
        SW_CLEANUP(sw_store_credentials_done) struct sw_store_credentials store = {0};

        is_accepted |=
            sw_store_credentials_update(&store, &stores[i], NOW, NULL, &(struct sw_error){0});
        require_one_line(store.token);
        require_one_line(store.aws.access_key_id);
        require_one_line(store.aws.session_token);
    }
    sandbox = (struct sandbox){0};
    return is_accepted;
}

bool fuzz_text(const char *input, size_t length)
{
    static const struct fuzz_reader readers[] = {
        {"user-data", read_user_data},
        {"operator-config", read_operator_config},
        {"capacity-annotation", read_capacity_annotation},
        {"selector", read_selector},
        {"command", read_command},
        {"gpu-setting", read_gpu_setting},
        {"dry-run-warnings", read_dry_run_warnings},
        {"no-proxy", read_no_proxy},
        {"proxy", read_proxy},
        {"credentials", read_credentials},
        {0},
    };

    return fuzz_run_reader(readers, input, length);
}
