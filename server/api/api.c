#include "server/api/api.h"

#include "server/api/node_metrics.h"
#include "server/instance.h"
#include "shared/http/metrics.h"
#include "shared/os/clock.h"
#include "shared/report/doctor/doctor.h"
#include "shared/report/nodes.h"
#include "shared/report/workloads.h"

enum {
    MAX_BUSY = 4, /* half of the workers, so that admission always has some */
    DEFAULT_PAGE = 100,
    MAX_PAGE = 1000,
};

struct query {
    struct sw_workload_filter filter;
    int64_t limit, offset;
};

static bool read_query(const struct sw_request *request, struct query *query, struct sw_error *err)
{
    SW_EACH (parameter, request->query) {
        const char *name = parameter->key, *value = parameter->value;

        if (sw_streq(name, "gpu") && !sw_workload_filter_add_status(&query->filter, value, err))
            return false;
        if (sw_streq(name, "namespace"))
            query->filter.namespace = value;
        if (sw_streq(name, "limit") &&
            (!sw_parse_int(value, &query->limit) || query->limit < 1 || query->limit > MAX_PAGE))
            return sw_fail(err, "limit must be from 1 to %d", MAX_PAGE);
        if (sw_streq(name, "continue") && sw_is_set(value) &&
            (!sw_parse_int(value, &query->offset) || query->offset < 0))
            return sw_fail(err, "continue must be the value that the previous page returned");
        if (!sw_is_one_of(name, SW_TEXTS("gpu", "namespace", "limit", "continue")))
            return sw_fail(
                err, "unknown parameter \"%.40s\"; expected gpu, namespace, limit or continue",
                name);
    }
    return true;
}

static struct json_object *page_of_workloads(const struct sw_analysis *analysis,
                                             const struct query *query)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_workload_list all = sw_choose_workloads(analysis, &query->filter, &scratch);
    size_t start = SW_MIN((size_t)query->offset, all.count);
    size_t end = SW_MIN(start + (size_t)query->limit, all.count);
    struct json_object *page = sw_json_new_object();
    struct json_object *items = sw_json_set_array(page, "items");

    for (size_t i = start; i < end; i++)
        sw_json_append(items, sw_workload_encode(all.items[i]));
    sw_json_set_int(page, "total", (int64_t)all.count);
    if (end < all.count)
        sw_json_set_text(page, "continue", sw_arena_printf(&scratch, "%zu", end));
    return page;
}

static void add_one(struct json_object *counts, const char *key)
{
    sw_json_set_int(counts, key, json_object_get_int64(json_object_object_get(counts, key)) + 1);
}

static struct json_object *facets(const struct sw_analysis *analysis, const struct query *query)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_workload_list all = sw_choose_workloads(analysis, &query->filter, &scratch);
    struct json_object *result = sw_json_new_object();
    struct json_object *statuses = sw_json_set_object(result, "gpu");
    struct json_object *namespaces = sw_json_set_object(result, "namespace");
    struct json_object *models = sw_json_set_object(result, "model");

    for (enum sw_status status = SW_STATUS_NO_DATA; status <= SW_STATUS_OK; status++)
        sw_json_set_int(statuses, sw_status_names[status], 0);
    SW_EACH (workload, all) {
        const struct sw_workload_profile *profile = (*workload)->profile;

        add_one(statuses, sw_status_names[profile->status]);
        add_one(namespaces, profile->namespace);
        add_one(models, sw_is_set(profile->model) ? profile->model : "unknown");
    }
    return result;
}

static struct json_object *readiness(const struct sw_analysis *analysis)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_diagnosis diagnosis =
        sw_doctor(analysis, SW_CHECK_METRICS_ONLY, (sw_texts){0}, NULL, &scratch);
    struct json_object *result = sw_diagnosis_encode(&diagnosis);

    sw_json_set_bool(result, "ready", !diagnosis.has_error);
    return result;
}

/* It reads the cluster state and not the analysis, which waits for Prometheus. */
static enum sw_handled node_metrics(struct sw_instance *instance, struct sw_reply *reply)
{
    if (!sw_cache_is_synced(instance->cache))
        return sw_reply_not_synced(reply);

    /* After a restart, a list price must not be recorded for a node that OpenCost prices. The
     * advisor gives OpenCost's prices to the cache before it publishes an analysis. */
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_shared_ref_get(&instance->analysis);
    bool awaits_opencost =
        instance->prometheus_url && (!analysis || analysis->now < analysis->history->awaited_until);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(instance->cache);

    reply->status = SW_HTTP_OK;
    reply->content_type = SW_METRICS_CONTENT_TYPE;
    sw_node_metrics_write(&reply->body, cluster, awaits_opencost, sw_now());
    return SW_REPLIED;
}

static enum sw_handled answer(struct sw_instance *instance, const struct sw_request *request,
                              struct sw_reply *reply)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_shared_ref_get(&instance->analysis);
    SW_AUTO_JSON struct json_object *result = NULL;
    struct query query = {.limit = DEFAULT_PAGE};
    struct sw_error err = {0};

    if (sw_streq(request->path, SW_API_NODE_METRICS))
        return node_metrics(instance, reply);
    if (!analysis)
        return sw_reply_not_synced(reply);
    if (!read_query(request, &query, &err))
        return sw_reply_text(reply, SW_HTTP_BAD_REQUEST, "%s", err.message);

    if (sw_streq(request->path, SW_API_WORKLOADS))
        result = page_of_workloads(analysis, &query);
    else if (sw_streq(request->path, SW_API_FACETS))
        result = facets(analysis, &query);
    else if (sw_streq(request->path, SW_API_NODES))
        result = sw_nodes_encode(analysis);
    else
        result = readiness(analysis);
    return sw_reply_json(reply, result);
}

enum sw_handled sw_api_handle(void *context, const struct sw_request *request,
                              struct sw_reply *reply)
{
    static const char scheme[] = "Bearer ";
    struct sw_instance *instance = context;

    if (!request->authorization ||
        strncasecmp(request->authorization, scheme, strlen(scheme)) != 0 ||
        !sw_is_set(request->authorization + strlen(scheme)))
        return sw_reply_text(reply, SW_HTTP_UNAUTHORIZED,
                             "send a Kubernetes token: Authorization: Bearer TOKEN");
    if (!instance->kube)
        return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                             "with --snapshot there is no API server to check your token");
    if (!request->may_block)
        return SW_MUST_BLOCK;

    if (atomic_fetch_add(&instance->api_requests, 1) >= MAX_BUSY)
        sw_reply_text(reply, SW_HTTP_TOO_MANY_REQUESTS, "too many requests at once; try again");
    else if (sw_api_authorize(instance->kube, request->authorization + strlen(scheme),
                              request->path, reply))
        answer(instance, request, reply);
    atomic_fetch_sub(&instance->api_requests, 1);
    return SW_REPLIED;
}
