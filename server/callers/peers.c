#include "server/callers/peers.h"

#include "shared/json/reader.h"

enum {
    LIST_TIMEOUT_MS = 3000,
    PROBE_TIMEOUT_MS = 1000,
    MAX_VALUES = 100000,
};

static struct json_object *list_slices(struct sw_kube *kube, const struct sw_task *task,
                                       const char *namespace, const char *service,
                                       struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_buf_add(&path, "/apis/discovery.k8s.io/v1/namespaces/");
    sw_buf_add_url_encoded(&path, namespace);
    sw_buf_add(&path, "/endpointslices?labelSelector=kubernetes.io/service-name%3D");
    sw_buf_add_url_encoded(&path, service);

    const struct sw_call call = {.path = path.data, .timeout_ms = LIST_TIMEOUT_MS, .task = task};
    if (!sw_kube_call(kube, &call, &response, err))
        return NULL;
    return sw_json_parse(sw_buf_text(&response.body), response.body.length, MAX_VALUES, err);
}

static int64_t https_port(const struct sw_json *slice)
{
    SW_JSON_ITEMS (port, SW_JSON_AT(slice, "ports"))
        if (sw_streq(sw_json_text(&port, "name"), "https"))
            return sw_json_count_or(&port, "port", 0);
    sw_json_fail(slice, "no port is named https");
    return 0;
}

/* Returns the HTTP status, or 0 with `err` set. The certificate is not verified: the call carries
 * no secret, and the reply only decides when a path is replaced. */
static long probe(const struct sw_task *task, const char *address, int64_t port,
                  struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf url = {0};
    struct sw_client *client = sw_client_new();

    if (strchr(address, ':'))
        sw_buf_printf(&url, "https://[%s]:%d", address, (int)port);
    else
        sw_buf_printf(&url, "https://%s:%d", address, (int)port);

    const struct sw_endpoint endpoint = {.url = url.data, .insecure = true, .direct = true};
    const struct sw_call call = {
        .path = SW_PEER_ROUTE, .timeout_ms = PROBE_TIMEOUT_MS, .task = task};
    bool answered = sw_client_call(client, &endpoint, &call, &response, err);
    sw_client_free(client);
    return answered ? response.status : 0;
}

/* An endpoint that is not ready may be an instance that is stopping and still gets calls. It may
 * also be one that never starts, so only a sure sign of plain paths counts against it. */
static enum sw_peers survey_endpoint(const struct sw_task *task, const struct sw_json *endpoint,
                                     int64_t port, struct sw_error *err)
{
    const struct sw_json conditions = sw_json_get(endpoint, "conditions");
    const struct sw_json ready = sw_json_get(&conditions, "ready");
    const bool is_ready = !ready.value || sw_json_as_bool(&ready);

    SW_JSON_ITEMS (item, SW_JSON_AT(endpoint, "addresses")) {
        const char *address = sw_json_as_text(&item);
        struct sw_error cause = {0};
        long status = probe(task, address, port, &cause);

        if (status == SW_HTTP_NOT_FOUND) {
            sw_fail(err, "the instance at %s runs without --secret-paths", address);
            return SW_PEERS_SOME_PLAIN;
        }
        if (is_ready && status != SW_HTTP_OK) {
            if (status == 0)
                sw_fail(err, "cannot reach the instance at %s: %s", address, cause.message);
            else
                sw_fail(err, "the instance at %s cannot read the webhook configurations", address);
            return SW_PEERS_UNKNOWN;
        }
    }
    return is_ready ? SW_PEERS_ALL_FOLLOW : SW_PEERS_NONE_READY;
}

enum sw_peers sw_peers_survey(struct sw_kube *kube, const struct sw_task *task,
                              const char *namespace, const char *service, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *slices = list_slices(kube, task, namespace, service, err);
    const struct sw_json root = sw_json_root(slices, err);
    enum sw_peers result = SW_PEERS_NONE_READY;

    SW_JSON_ITEMS (slice, SW_JSON_AT(&root, "items")) {
        SW_JSON_ITEMS (endpoint, SW_JSON_AT(&slice, "endpoints")) {
            int64_t port = https_port(&slice);
            if (sw_failed(err))
                break;

            enum sw_peers found = survey_endpoint(task, &endpoint, port, err);
            if (found == SW_PEERS_SOME_PLAIN || found == SW_PEERS_UNKNOWN)
                return found;
            if (found == SW_PEERS_ALL_FOLLOW)
                result = found;
        }
    }
    if (!sw_failed(err))
        return result;
    sw_error_prefix(err, "cannot list the EndpointSlices of %s/%s", namespace, service);
    return SW_PEERS_UNKNOWN;
}
