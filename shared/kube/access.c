#include "shared/kube/access.h"

#include <stdlib.h>
#include <unistd.h>

#include "shared/base/object.h"
#include "shared/kube/kubeconfig.h"

#define SERVICE_ACCOUNT_DIRECTORY "/var/run/secrets/kubernetes.io/serviceaccount"

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

static struct sw_access *access_new(void)
{
    struct sw_access *access = sw_object_new(sizeof *access, NULL);

    *access = (struct sw_access){
        .token_file = "", .cert_file = "", .key_file = "", .exec.command = "", .namespace = ""};
    return access;
}

const struct sw_access *sw_access_in_cluster(const char *directory, struct sw_error *err)
{
    const char *host = variable("KUBERNETES_SERVICE_HOST"),
               *port = variable("KUBERNETES_SERVICE_PORT");
    SW_AUTO_UNREF struct sw_access *access = access_new();
    struct sw_arena *arena = sw_object_arena(access);
    SW_AUTO_BUF struct sw_buf ca = {0};
    bool ipv6 = strchr(host, ':') != NULL;

    if (!*host || !*port) {
        sw_fail(err, "found no kubeconfig, and this is not a pod: give --kubeconfig FILE or "
                     "--snapshot FILE");
        return NULL;
    }
    if (!sw_buf_read_file(&ca, sw_arena_printf(arena, "%s/ca.crt", directory), SW_MIB, err))
        return NULL;
    access->endpoint.url =
        sw_arena_printf(arena, "https://%s%s%s:%s", ipv6 ? "[" : "", host, ipv6 ? "]" : "", port);
    access->endpoint.ca_pem = sw_arena_text(arena, sw_buf_text(&ca));
    access->token_file = sw_arena_printf(arena, "%s/token", directory);

    return SW_TAKE(access);
}

/* Files that do not exist are passed over, as kubectl does. */
static sw_texts default_files(struct sw_arena *arena)
{
    const char *list = variable("KUBECONFIG");
    sw_texts files = {0};

    if (!*list)
        list = sw_arena_printf(arena, "%s/.kube/config", variable("HOME"));
    while (*list) {
        const char *file = sw_arena_slice(arena, list, strcspn(list, ":"));

        if (access(file, F_OK) == 0)
            *SW_PUSH(arena, files) = file;
        list += strlen(file);
        list += strspn(list, ":");
    }
    return files;
}

const struct sw_access *sw_access_find(const char *kubeconfig, const char *context,
                                       struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_texts files = kubeconfig ? (sw_texts){&kubeconfig, 1} : default_files(&scratch);

    if (files.count == 0 && context) {
        sw_fail(err, "found no kubeconfig, so there is no context \"%s\"", context);
        return NULL;
    }
    if (files.count == 0)
        return sw_access_in_cluster(SERVICE_ACCOUNT_DIRECTORY, err);

    SW_AUTO_UNREF struct sw_access *access = access_new();
    return sw_kubeconfig_read(&files, context, access, err) ? SW_TAKE(access) : NULL;
}
