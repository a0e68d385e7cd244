/* kubeconfig.c: parsing only. The files that it names exist only in the sandbox. */
#include "shared/kube/rest_config.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

#define PATH "/sandbox/config"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void require_usable(const struct sw_rest_config *config)
{
    const struct sw_exec_plugin *plugin = &config->exec;
    const char *url = config->endpoint.url;
    struct sw_error err = {0};

    REQUIRE(strncasecmp(url, "http", 4) == 0 && sw_url_check(url, &err), url);

    REQUIRE(!config->endpoint.insecure || !sw_is_set(config->endpoint.ca_pem), url);
    REQUIRE(!sw_startswith(url, "http://api.") || !config->endpoint.token, url);

    /* A relative path starts at the kubeconfig's folder, not at ours. */
    const char *const paths[] = {config->token_file, config->cert_file, config->key_file,
                                 config->endpoint.ca_file};
    for (size_t i = 0; i < SW_COUNT(paths); i++)
        REQUIRE(!sw_is_set(paths[i]) || paths[i][0] == '/', paths[i]);
    if (!sw_is_set(plugin->command))
        return;
    REQUIRE(plugin->command[0] == '/' || !strchr(plugin->command, '/'), plugin->command);

    SW_AUTO_JSON struct json_object *info =
        sw_json_parse(plugin->info, strlen(plugin->info), SIZE_MAX, &err);
    REQUIRE(sw_streq(text_at(info, "/kind"), "ExecCredential"), plugin->info);
    REQUIRE(sw_streq(text_at(info, "/spec/interactive"), "false"), plugin->info);
}

static void describe(const char *text, size_t length, struct sw_buf *out)
{
    struct sw_error err = {0};

    sandbox = (struct sandbox){.files = {{PATH, text, length}, {"/sandbox/ca.crt", "PEM", 3}}};
    SW_AUTO_UNREF const struct sw_rest_config *config =
        sw_rest_config_find_with_account(PATH, NULL, "/sandbox/no-account", &err);
    sandbox = (struct sandbox){0};

    REQUIRE(!config == sw_failed(&err), err.message);
    if (!config) {
        REQUIRE(sw_startswith(err.message, PATH), err.message);
        sw_buf_add(out, err.message);
        return;
    }
    require_usable(config);

    const struct sw_endpoint *endpoint = &config->endpoint;
    sw_buf_printf(out, "%s %d %s %s %s %s %s", endpoint->url, endpoint->insecure, endpoint->ca_pem,
                  or_empty(endpoint->token), or_empty(endpoint->key_pem), config->namespace,
                  or_empty(config->exec.info));
}

bool fuzz_kubeconfig(const char *input, size_t length)
{
    SW_AUTO_BUF struct sw_buf description = {0};

    describe(input, length, &description);
    require_same_however_saved(input, length, describe);
    return !sw_startswith(description.data, PATH);
}
