#include "shared/engine/usage/join.h"

#include "shared/base/buf.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/stats.h"
#include "shared/model/workload.h"
#include "shared/policy/claims.h"

struct joiner {
    struct sw_usage *usage;
    struct sw_arena *arena;
    struct sw_buf key; /* for a look-up, so that only what is new is kept */
    struct sw_map sites, groups;
    struct sw_map groups_by_name;  /* "NAMESPACE/NAME" to a group_list of those with pods */
    struct sw_map nodes_by_origin; /* by an exporter's hostname, and by a card's UUID */
};
typedef SW_LIST(struct sw_group *) group_list;

void sw_usage_done(struct sw_usage *usage)
{
    sw_arena_done(&usage->arena);
}

const char *sw_workload_key(struct sw_arena *arena, const char *namespace,
                            struct sw_workload workload)
{
    return sw_arena_printf(arena, "%s/%s/%s", namespace, workload.kind, workload.name);
}

struct sw_sample sw_series_list_at(const sw_series_list *list, int64_t step)
{
    struct sw_sample merged = {NAN, NAN};

    SW_EACH (series, *list) {
        const struct sw_sample sample = sw_series_at(*series, step);

        merged.utilization = sw_larger(merged.utilization, sample.utilization);
        merged.memory_mib = sw_larger(merged.memory_mib, sample.memory_mib);
    }
    return merged;
}

/* Valid until the next call. */
static const char *join(struct joiner *joiner, const char *const *parts)
{
    sw_buf_truncate(&joiner->key, 0);
    for (size_t i = 0; parts[i]; i++) {
        sw_buf_add(&joiner->key, i > 0 ? "/" : "");
        sw_buf_add(&joiner->key, parts[i]);
    }
    return sw_buf_text(&joiner->key);
}

static struct sw_site *site_named(struct joiner *joiner, const char *name)
{
    struct sw_site *site = sw_map_get(&joiner->sites, name);

    if (!site) {
        site = SW_NEW(joiner->arena, struct sw_site, 1);
        *site =
            (struct sw_site){.name = name, .info = sw_cluster_node(joiner->usage->cluster, name)};
        sw_map_set(&joiner->sites, joiner->arena, name, site);
        *SW_PUSH(joiner->arena, joiner->usage->sites) = site;
    }
    return site;
}

static struct sw_group *group_of(struct joiner *joiner, const char *namespace,
                                 struct sw_workload workload)
{
    const char *key = join(joiner, SW_TEXTS(namespace, workload.kind, workload.name));
    struct sw_group *group = sw_map_get(&joiner->groups, key);

    if (!group) {
        group = SW_NEW(joiner->arena, struct sw_group, 1);
        *group = (struct sw_group){.namespace = namespace, .workload = workload};
        sw_map_set(&joiner->groups, joiner->arena, sw_arena_text(joiner->arena, key), group);
        *SW_PUSH(joiner->arena, joiner->usage->groups) = group;
    }
    return group;
}

static void index_by_name(struct joiner *joiner, struct sw_group *group)
{
    const char *key =
        sw_arena_printf(joiner->arena, "%s/%s", group->namespace, group->workload.name);
    group_list *list = sw_map_get(&joiner->groups_by_name, key);

    if (!list) {
        list = SW_NEW(joiner->arena, group_list, 1);
        sw_map_set(&joiner->groups_by_name, joiner->arena, key, list);
    }
    *SW_PUSH(joiner->arena, *list) = group;
}

/* A pod that is gone goes to the living workload with the longest name that could have made it. */
static struct sw_group *group_of_gone_pod(struct joiner *joiner, const char *namespace,
                                          const char *pod)
{
    for (size_t length = strlen(pod); length > 0; length--) {
        if (pod[length] != '-' && pod[length] != '\0')
            continue;

        const group_list *list =
            sw_map_get(&joiner->groups_by_name,
                       sw_arena_printf(joiner->arena, "%s/%.*s", namespace, (int)length, pod));
        if (!list)
            continue;
        SW_EACH (group, *list)
            if (sw_workload_names_pod((*group)->workload, pod))
                return *group;
    }
    return group_of(joiner, namespace, sw_workload_guess(joiner->arena, pod));
}

static struct sw_tenant *tenant_at(struct joiner *joiner, struct sw_site *site,
                                   struct sw_group *group, const char *pod)
{
    SW_EACH (known, site->tenants)
        if ((*known)->group == group && sw_streq((*known)->name, pod))
            return *known;

    struct sw_tenant *tenant = SW_NEW(joiner->arena, struct sw_tenant, 1);
    *tenant = (struct sw_tenant){.name = pod, .site = site, .group = group, .mig_profile = ""};
    *SW_PUSH(joiner->arena, site->tenants) = tenant;
    return *SW_PUSH(joiner->arena, group->tenants) = tenant;
}

static bool holds_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    return !sw_namespace_reserves_gpus(pod->meta.namespace) &&
           (sw_pod_requests_gpu(pod) || (pod->gpu && sw_claims_name_gpu(cluster, pod)));
}

static void add_pod(struct joiner *joiner, const struct sw_pod *pod)
{
    struct sw_group *group = group_of(joiner, pod->meta.namespace, pod->gpu->workload);

    if (group->pods.count == 0)
        index_by_name(joiner, group);
    *SW_PUSH(joiner->arena, group->pods) = pod;
    if (sw_pod_is_placed(pod))
        tenant_at(joiner, site_named(joiner, pod->node_name), group, pod->meta.name)->pod = pod;
    else if (!pod->finished)
        *SW_PUSH(joiner->arena, joiner->usage->waiting) = (struct sw_waiting){pod, group};
}

static const struct sw_pod *find_pod(struct joiner *joiner, const char *namespace, const char *name)
{
    return sw_cluster_get(joiner->usage->cluster, SW_KIND_POD,
                          join(joiner, SW_TEXTS(namespace, name)));
}

/* Hostname is the node's name only where the exporter is told it; else it is the exporter pod's. */
static const char *node_of(struct joiner *joiner, const struct sw_series *series)
{
    const struct sw_cluster_state *cluster = joiner->usage->cluster;
    const struct sw_pod *exporter = sw_cluster_get(cluster, SW_KIND_POD, series->exporter);
    const struct sw_pod *holder = find_pod(joiner, series->namespace, series->pod);

    const struct sw_node_info *named = sw_cluster_node(cluster, series->hostname);

    if (named)
        return named->meta.name;
    if (*series->node_label)
        return series->node_label;
    if (exporter && *exporter->node_name)
        return exporter->node_name;

    /* A name can come back on another node, so only a series that is still running is proof. */
    bool current = series->steps.end >= joiner->usage->history->last_step;
    return holder && sw_pod_is_placed(holder) && current ? holder->node_name : NULL;
}

static const char *origin_of(const struct sw_series *series)
{
    return *series->hostname ? series->hostname : series->device;
}

/* Empty if the exporter gave only the card's index. */
static const char *uuid_of(const struct joiner *joiner, const struct sw_series *series)
{
    return sw_startswith(series->device, "GPU-")
               ? sw_arena_slice(joiner->arena, series->device, strcspn(series->device, "/"))
               : "";
}

static struct sw_device *device_of(struct joiner *joiner, struct sw_site *site,
                                   const struct sw_series *series)
{
    SW_EACH (device, site->devices)
        if (sw_streq((*device)->id, series->device))
            return *device;

    struct sw_device *device = SW_NEW(joiner->arena, struct sw_device, 1);
    const struct sw_gpu_model *model =
        site->info
            ? site->info->hardware.model
            : sw_gpu_model_find(&joiner->usage->cluster->settings->models, series->model_name, 0);
    *device = (struct sw_device){
        .id = series->device,
        .mig_profile = series->mig_profile,
        .model_name = series->model_name,
        .total_mib = NAN,
        .card_share = sw_mig_profile_share(model, series->mig_profile),
    };
    site->has_slices |= *series->mig_profile != '\0';
    return *SW_PUSH(joiner->arena, site->devices) = device;
}

static void add_holding(struct joiner *joiner, struct sw_tenant *tenant, struct sw_device *device,
                        const struct sw_series *series)
{
    int64_t last_step = series->steps.end - 1;
    struct sw_holding *holding = NULL;

    SW_EACH (existing, tenant->holdings)
        if (existing->device == device)
            holding = existing;
    if (!holding) {
        holding = SW_PUSH(joiner->arena, tenant->holdings);
        *holding = (struct sw_holding){
            .device = device, .from_step = series->steps.first, .to_step = last_step};
    }
    holding->from_step = SW_MIN(holding->from_step, series->steps.first);
    holding->to_step = SW_MAX(holding->to_step, last_step);
    *SW_PUSH(joiner->arena, holding->series) = series;
}

static void add_series(struct joiner *joiner, const struct sw_series *series)
{
    const char *node = node_of(joiner, series);

    if (!node)
        node = sw_map_get(&joiner->nodes_by_origin, origin_of(series));
    if (!node)
        node = sw_map_get(&joiner->nodes_by_origin, uuid_of(joiner, series));

    struct sw_site *site = site_named(joiner, node ? node : origin_of(series));
    struct sw_device *device = device_of(joiner, site, series);
    *SW_PUSH(joiner->arena, device->series) = series;
    device->total_mib = fmax(device->total_mib, series->total_mib);

    /* On a free GPU the pod that is named may be the exporter. For a living pod we can tell. */
    const char *key = join(joiner, SW_TEXTS(series->namespace, series->pod));
    const struct sw_pod *pod = sw_cluster_get(joiner->usage->cluster, SW_KIND_POD, key);
    if (!*series->pod || sw_namespace_reserves_gpus(series->namespace) ||
        (pod ? !holds_gpu(joiner->usage->cluster, pod) : sw_streq(key, series->exporter)))
        return;

    struct sw_group *group;
    if (pod)
        group = group_of(joiner, series->namespace, pod->gpu->workload);
    else if (*series->owner_kind)
        group = group_of(joiner, series->namespace,
                         (struct sw_workload){series->owner_kind, series->owner_name});
    else
        group = group_of_gone_pod(joiner, series->namespace, series->pod);
    add_holding(joiner, tenant_at(joiner, site, group, series->pod), device, series);
}

struct sw_usage sw_usage_join(const struct sw_cluster_state *cluster,
                              const struct sw_history *history, int64_t now)
{
    struct sw_usage usage = {.cluster = cluster,
                             .history = history,
                             .now = now,
                             .steps = (size_t)(history->last_step - history->first_step + 1)};
    struct joiner joiner = {.usage = &usage, .arena = &usage.arena};
    const struct sw_node_info *info;
    const struct sw_pod *pod;

    SW_COW_EACH (info, cluster->objects[SW_KIND_NODE])
        if (info->resources.count > 0)
            site_named(&joiner, info->meta.name);
    SW_COW_EACH (pod, cluster->gpu_pods)
        if (holds_gpu(cluster, pod))
            add_pod(&joiner, pod);

    /* One series that gives its node away does so for all from its exporter or its card. */
    SW_EACH (series, history->series) {
        const char *node = node_of(&joiner, series), *uuid = uuid_of(&joiner, series);

        if (node)
            sw_map_set(&joiner.nodes_by_origin, joiner.arena, origin_of(series), node);
        if (node && *uuid)
            sw_map_set(&joiner.nodes_by_origin, joiner.arena, uuid, node);
    }
    SW_EACH (series, history->series)
        add_series(&joiner, series);
    SW_EACH (site, usage.sites)
        sw_site_settle(&usage, *site);
    sw_buf_done(&joiner.key);
    return usage;
}

bool sw_device_is_sliced_at(const struct sw_site *site, const struct sw_device *card, int64_t step)
{
    if (!site->has_slices || *card->mig_profile)
        return false;
    SW_EACH (device, site->devices)
        if (*(*device)->mig_profile && sw_startswith((*device)->id, card->id) &&
            sw_sample_exists(sw_series_list_at(&(*device)->series, step)))
            return true;
    return false;
}
