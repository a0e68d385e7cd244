#include "shared/cache/list.h"

#include <poll.h>

#include "shared/json/stored.h"
#include "shared/kube/pager.h"
#include "shared/os/log.h"

enum {
    PAGE_TIMEOUT_MS = 70000, /* the API server gives up after 60 s */
    MAX_RETRIES = 10,
    MAX_RETRY_AFTER_SECONDS = 30,

    /* We can do without the kinds that describe pools, so they must not hold anything up. */
    POOL_PAGE_TIMEOUT_MS = 5000,
    POOL_MAX_WAITS = 2,
};

static const struct sw_field_mask page_mask[] = {
    {.key = "metadata", .members = SW_MASK({.key = "resourceVersion"}, {.key = "continue"})},
    {.key = "items", .walked = true},
    {0},
};

void sw_listing_done(struct sw_listing *listing)
{
    sw_objects_unref(&listing->objects);
    sw_arena_done(&listing->arena);
    sw_response_done(&listing->response);
}

const void *sw_kube_decode(enum sw_kind kind, struct json_object *json, struct sw_error *err)
{
    const struct sw_json root = sw_json_root(json, err);
    const void *object = sw_decode_stored(kind, &root, "");
    if (object)
        return object;

    const struct sw_json metadata = sw_json_get(SW_JSON_LENIENT(json), "metadata");
    const char *namespace = sw_json_text(&metadata, "namespace");
    sw_error_prefix(err, "%s \"%s%s%s\"", sw_kinds[kind].name, namespace,
                    sw_is_set(namespace) ? "/" : "", sw_json_text(&metadata, "name"));
    sw_log_limited(SW_LOG_WARNING, sw_kinds[kind].name, "passing over %s", err->message);
    return NULL;
}

/* Takes over `object`, and returns it or the same version of it from the cluster state. */
static const void *prefer_known(const struct sw_cluster_state *cluster, enum sw_kind kind,
                                const struct sw_meta *object)
{
    const struct sw_meta *known = cluster ? sw_cluster_get(cluster, kind, object->key) : NULL;

    if (!known || !sw_is_set(object->version) || !sw_streq(known->version, object->version) ||
        !sw_streq(known->uid, object->uid))
        return object;
    sw_unref(object);
    return kind == SW_KIND_NODE ? sw_ref(((const struct sw_node_info *)known)->object)
                                : sw_ref(known);
}

static bool read_page(enum sw_kind kind, struct sw_listing *listing, struct sw_pager *pager,
                      struct sw_error *err)
{
    const struct sw_buf *body = &listing->response.body;
    SW_AUTO_JSON struct json_object *page =
        sw_json_pick(sw_buf_text(body), body->length, page_mask, SW_KUBE_MAX_VALUES, err);
    const struct sw_json root = sw_json_root(page, err);
    const struct sw_json metadata = sw_json_get(&root, "metadata");
    const struct sw_json items = sw_json_get(&root, "items");
    const char *version = sw_json_required_text(&metadata, "resourceVersion");
    const char *token = sw_json_text(&metadata, "continue");

    if (!sw_is_set(token))
        listing->version = sw_arena_text(&listing->arena, version);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster =
        listing->cache ? sw_cache_state(listing->cache) : NULL;
    SW_AUTO_WALK struct sw_json_walk walk = sw_json_walk(&items, sw_buf_text(body), body->length);
    struct sw_error item_err = {0};
    walk.item.err = &item_err;
    while (sw_json_walk_next(&walk, sw_kinds[kind].mask, SW_KUBE_MAX_VALUES)) {
        const struct sw_meta *object = NULL;

        if (sw_failed(&item_err)) {
            item_err = (struct sw_error){0};
            walk.item.value = sw_json_pick_stored(
                walk.raw.text, walk.raw.length, sw_kinds[kind].mask, SW_KUBE_MAX_VALUES, &item_err);
        }
        if (sw_failed(&item_err)) {
            sw_error_prefix(&item_err, "a %s", sw_kinds[kind].name);
            sw_log_limited(SW_LOG_WARNING, sw_kinds[kind].name, "passing over %s",
                           item_err.message);
        } else {
            object = sw_kube_decode(kind, walk.item.value, &item_err);
        }

        size_t bytes = object ? sw_refcount_bytes(object) : strlen(item_err.message);
        if (!sw_pager_note_object(pager, object ? object->key : NULL, err) ||
            !sw_pager_note_kept(pager, bytes, err)) {
            sw_unref(object);
            return false;
        }
        if (object)
            *SW_PUSH(&listing->arena, listing->objects) = prefer_known(cluster, kind, object);
        else
            *SW_PUSH(&listing->arena, listing->left_out) =
                sw_arena_text(&listing->arena, item_err.message);
        item_err = (struct sw_error){0};
    }
    return !sw_failed(err) && sw_pager_end_page(pager, token, err);
}

/* Waits for as long as Retry-After says. Returns false if it is absent or the task stops. */
static bool wait_to_retry(const struct sw_response *response, const struct sw_task *task)
{
    int64_t ms = SW_MIN(response->retry_after_seconds, MAX_RETRY_AFTER_SECONDS) * 1000;

    return ms > 0 && (task ? sw_task_wait(task, ms) : poll(NULL, 0, (int)ms) == 0);
}

/* The API server checks permissions first, so it also forbids a kind that it does not serve. Anyone
 * may ask which kinds it serves. */
static bool is_absent(struct sw_kube *kube, enum sw_kind kind, const struct sw_task *task)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0}, quoted = {0};

    sw_kube_add_collection(kube, &path, kind, "");
    sw_buf_truncate(&path, path.length - strlen(sw_kinds[kind].plural) - 1);
    sw_buf_printf(&quoted, "\"%s\"", sw_kinds[kind].plural);

    const struct sw_call call = {
        .path = path.data, .timeout_ms = POOL_PAGE_TIMEOUT_MS, .task = task};
    if (!sw_kube_call(kube, &call, &response, &(struct sw_error){0}))
        return response.status == SW_HTTP_NOT_FOUND;
    return !strstr(sw_buf_text(&response.body), quoted.data);
}

enum sw_access sw_listing_failure(const struct sw_listing *listing)
{
    if (listing->response.status == SW_HTTP_NOT_FOUND)
        return SW_ACCESS_ABSENT;
    return listing->response.status == SW_HTTP_FORBIDDEN ? SW_ACCESS_FORBIDDEN : SW_ACCESS_FAILED;
}

const char *sw_kind_namespace(const struct sw_cluster_state *cluster, enum sw_kind kind)
{
    const struct sw_cluster_policy *policy = cluster->gpu_operator.policy;

    return kind == SW_KIND_CONFIG_MAP && policy ? policy->namespace : "";
}

enum sw_need sw_kind_need(const struct sw_cluster_state *cluster, enum sw_kind kind)
{
    enum sw_access leader;

    if (kind == SW_KIND_CONFIG_MAP)
        leader = cluster->access[SW_KIND_CLUSTER_POLICY];
    else if (kind == SW_KIND_NODE_CLASS)
        leader = cluster->access[SW_KIND_NODE_POOL];
    else if (kind == SW_KIND_MACHINE_SET)
        leader = cluster->access[SW_KIND_MACHINE_DEPLOYMENT];
    else
        return SW_NEEDED;

    if (leader == SW_ACCESS_PENDING)
        return SW_NEED_UNKNOWN;
    if (kind == SW_KIND_CONFIG_MAP)
        return sw_is_set(sw_kind_namespace(cluster, kind)) ? SW_NEEDED : SW_NOT_NEEDED;
    return leader == SW_ACCESS_ABSENT ? SW_NOT_NEEDED : SW_NEEDED;
}

bool sw_kube_list(struct sw_kube *kube, enum sw_kind kind, const struct sw_task *task,
                  struct sw_listing *listing, struct sw_error *err)
{
    /* `doctor` lists the ConfigMaps of every namespace if it finds no GPU Operator. */
    bool is_optional = sw_kinds[kind].use == SW_USE_FOR_POOLS &&
                       (kind != SW_KIND_CONFIG_MAP || sw_is_set(listing->namespace));
    int64_t timeout_ms = is_optional ? POOL_PAGE_TIMEOUT_MS : PAGE_TIMEOUT_MS;
    SW_AUTO_PAGER struct sw_pager pager = {0};

    for (int retries = 0; retries <= MAX_RETRIES;) {
        SW_AUTO_BUF struct sw_buf path = {0};

        *err = (struct sw_error){0};
        sw_kube_add_collection(kube, &path, kind, listing->namespace);
        sw_pager_add_query(&pager, &path);

        if (sw_kube_call(
                kube, &(struct sw_call){.path = path.data, .timeout_ms = timeout_ms, .task = task},
                &listing->response, err)) {
            if (!read_page(kind, listing, &pager, err))
                break;
            if (!pager.token)
                return true;
            continue;
        }

        if (is_optional && listing->response.status == SW_HTTP_FORBIDDEN &&
            is_absent(kube, kind, task))
            listing->response.status = SW_HTTP_NOT_FOUND;

        long status = listing->response.status;
        if ((status == SW_HTTP_GONE && pager.token) ||
            (status == SW_HTTP_NOT_FOUND && sw_kube_try_next_version(kube, kind))) {
            sw_objects_unref(&listing->objects);
            listing->left_out = (sw_texts){0};
            sw_pager_done(&pager);
        } else if ((is_optional &&
                    (retries >= POOL_MAX_WAITS || listing->response.retry_after_seconds > 1)) ||
                   !wait_to_retry(&listing->response, task)) {
            break;
        }
        retries++;
    }
    return sw_error_prefix(err, "cannot list %s", sw_kinds[kind].plural);
}
