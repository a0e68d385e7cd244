/* kubeconfig.c: parsing only. The files that it names exist only in the sandbox. */
#include "shared/kube/access.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/sandbox.h"

#define PATH "/sandbox/config"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void require_usable(const struct sw_access *access)
{
    const struct sw_exec_plugin *plugin = &access->exec;
    const char *url = access->endpoint.url;
    struct sw_error err = {0};

    REQUIRE(strncasecmp(url, "http", 4) == 0 && sw_url_check(url, &err), url);

    REQUIRE(!access->endpoint.insecure || !*access->endpoint.ca_pem, url);
    REQUIRE(!sw_after(url, "http://api.") || !access->endpoint.token, url);

    /* A relative path starts at the kubeconfig's folder, not at ours. */
    for (const char *const *path =
             SW_TEXTS(access->token_file, access->cert_file, access->key_file);
         *path; path++)
        REQUIRE(!**path || **path == '/', *path);
    REQUIRE(*plugin->command == '/' || !strchr(plugin->command, '/'), plugin->command);
    if (!*plugin->command)
        return;

    SW_AUTO_JSON struct json_object *info =
        sw_json_parse(plugin->info, strlen(plugin->info), SIZE_MAX, &err);
    REQUIRE(sw_equal(text_at(info, "/kind"), "ExecCredential"), plugin->info);
    REQUIRE(sw_equal(text_at(info, "/spec/interactive"), "false"), plugin->info);
}

static void describe(const char *text, size_t length, struct sw_buf *out)
{
    struct sw_error err = {0};

    sandbox = (struct sandbox){.files = {{PATH, text, length}, {"/sandbox/ca.crt", "PEM", 3}}};
    SW_AUTO_UNREF const struct sw_access *access = sw_access_find(PATH, NULL, &err);
    sandbox = (struct sandbox){0};

    REQUIRE(!access == sw_failed(&err), err.message);
    if (!access) {
        REQUIRE(sw_after(err.message, PATH), err.message);
        sw_buf_add(out, err.message);
        return;
    }
    require_usable(access);

    const struct sw_endpoint *endpoint = &access->endpoint;
    sw_buf_printf(out, "%s %d %s %s %s %s %s", endpoint->url, endpoint->insecure, endpoint->ca_pem,
                  or_empty(endpoint->token), or_empty(endpoint->key_pem), access->namespace,
                  or_empty(access->exec.info));
}

bool fuzz_kubeconfig(const char *input, size_t length)
{
    SW_AUTO_BUF struct sw_buf description = {0};

    describe(input, length, &description);
    require_same_however_saved(input, length, describe);
    return !sw_after(description.data, PATH);
}
