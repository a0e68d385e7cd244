#include "shared/engine/usage/join.h"

#include "shared/base/buf.h"
#include "shared/base/map.h"
#include "shared/engine/usage/ended_pods.h"
#include "shared/engine/usage/fit.h"
#include "shared/engine/usage/location.h"
#include "shared/engine/usage/node_names.h"
#include "shared/engine/usage/observe.h"
#include "shared/engine/usage/presence.h"
#include "shared/model/reservation_pods.h"
#include "shared/model/workload.h"

typedef SW_LIST(struct sw_workload_usage *) workload_list;

struct joiner {
    struct sw_join *join;
    const struct sw_cluster_state *cluster;
    struct sw_arena *arena;
    struct sw_arena scratch; /* for the maps below, which the join does not keep */
    struct sw_buf key;       /* reused for look-ups, so that only new keys are kept */
    struct sw_map nodes, workloads;
    struct sw_map workloads_by_name; /* "NAMESPACE/NAME" to a workload_list of those with pods */
};

/* Joins the parts with slashes. The result is valid until the next call. */
static const char *key_of(struct joiner *joiner, const char *const *parts)
{
    sw_buf_truncate(&joiner->key, 0);
    for (size_t i = 0; parts[i]; i++) {
        sw_buf_add(&joiner->key, i > 0 ? "/" : "");
        sw_buf_add(&joiner->key, parts[i]);
    }
    return sw_buf_text(&joiner->key);
}

/* Each function named ensure_* finds an entry, and adds it if it is new. */
static struct sw_node_usage *ensure_node(struct joiner *joiner, const char *name)
{
    struct sw_node_usage *node = sw_map_get(&joiner->nodes, name);

    if (!node) {
        node = SW_NEW(joiner->arena, struct sw_node_usage, 1);
        *node =
            (struct sw_node_usage){.name = name, .info = sw_cluster_node(joiner->cluster, name)};
        sw_map_set(&joiner->nodes, &joiner->scratch, name, node);
        *SW_PUSH(joiner->arena, joiner->join->nodes) = node;
    }
    return node;
}

static struct sw_workload_usage *ensure_workload(struct joiner *joiner, const char *namespace,
                                                 struct sw_workload workload)
{
    const char *key = key_of(joiner, SW_TEXTS(namespace, workload.kind, workload.name));
    struct sw_workload_usage *usage = sw_map_get(&joiner->workloads, key);

    if (!usage) {
        usage = SW_NEW(joiner->arena, struct sw_workload_usage, 1);
        *usage = (struct sw_workload_usage){
            .key = sw_arena_text(joiner->arena, key), .namespace = namespace, .workload = workload};
        sw_map_set(&joiner->workloads, &joiner->scratch, usage->key, usage);
        *SW_PUSH(joiner->arena, joiner->join->workloads) = usage;
    }
    return usage;
}

static struct sw_pod_usage *ensure_pod(struct joiner *joiner, struct sw_node_usage *node,
                                       struct sw_workload_usage *workload, const char *name)
{
    SW_EACH (known, node->pods)
        if ((*known)->workload == workload && sw_streq((*known)->name, name))
            return *known;

    struct sw_pod_usage *usage = SW_NEW(joiner->arena, struct sw_pod_usage, 1);
    *usage = (struct sw_pod_usage){.name = name, .node = node, .workload = workload};
    *SW_PUSH(joiner->arena, node->pods) = usage;
    *SW_PUSH(joiner->arena, workload->pod_usages) = usage;
    return usage;
}

static struct sw_device *ensure_device(struct joiner *joiner, struct sw_node_usage *node,
                                       const struct sw_series *series)
{
    SW_EACH (device, node->devices)
        if (sw_streq((*device)->id, series->device))
            return *device;

    struct sw_device *device = SW_NEW(joiner->arena, struct sw_device, 1);
    const struct sw_gpu_model *model =
        node->info ? node->info->hardware.model
                   : sw_gpu_model_find(&joiner->cluster->settings->models, series->model_name, 0);

    *device = (struct sw_device){
        .id = series->device,
        .mig_profile = series->mig_profile,
        .model_name = series->model_name,
        .total_mib = NAN,
        .gpu_share = sw_mig_profile_share(model, series->mig_profile),
    };
    node->has_slices |= sw_is_set(series->mig_profile);
    *SW_PUSH(joiner->arena, node->devices) = device;
    return device;
}

static void index_by_name(struct joiner *joiner, struct sw_workload_usage *usage)
{
    const char *key =
        sw_arena_printf(&joiner->scratch, "%s/%s", usage->namespace, usage->workload.name);
    workload_list *list = sw_map_get(&joiner->workloads_by_name, key);

    if (!list) {
        list = SW_NEW(&joiner->scratch, workload_list, 1);
        sw_map_set(&joiner->workloads_by_name, &joiner->scratch, key, list);
    }
    *SW_PUSH(&joiner->scratch, *list) = usage;
}

/* A pod that is gone belongs to the owner that kube-state-metrics recorded. Without one, it belongs
 * to the existing workload with the longest name that could have made it. */
static struct sw_workload_usage *workload_of_gone_pod(struct joiner *joiner,
                                                      const struct sw_series *series)
{
    const char *namespace = series->namespace, *pod = series->pod;

    if (sw_is_set(series->owner_kind))
        return ensure_workload(joiner, namespace,
                               (struct sw_workload){series->owner_kind, series->owner_name});
    for (size_t length = strlen(pod); length > 0; length--) {
        if (pod[length] != '-' && pod[length] != '\0')
            continue;
        const workload_list *list =
            sw_map_get(&joiner->workloads_by_name,
                       sw_arena_printf(&joiner->scratch, "%s/%.*s", namespace, (int)length, pod));

        for (size_t i = 0; list && i < list->count; i++)
            if (sw_workload_names_pod(list->items[i]->workload, pod))
                return list->items[i];
    }
    return ensure_workload(joiner, namespace,
                           sw_workload_guess(joiner->arena, pod, joiner->join->now));
}

static bool uses_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    return !sw_pod_reserves_gpu(cluster, pod) && sw_pod_requests_gpu(pod);
}

static void add_run(struct joiner *joiner, const char *node_name, const struct sw_pod_run *run)
{
    struct sw_node_usage *node = ensure_node(joiner, node_name);

    *SW_PUSH(joiner->arena, node->runs) = *run;
}

static void add_pod(struct joiner *joiner, const struct sw_pod *pod)
{
    struct sw_workload_usage *workload =
        ensure_workload(joiner, pod->meta.namespace, pod->gpu->workload);

    struct sw_pod_run run;
    if (sw_pod_run_of(pod, &run)) {
        run.workload = workload;
        add_run(joiner, pod->node_name, &run);
    }
    if (workload->pods.count == 0)
        index_by_name(joiner, workload);
    *SW_PUSH(joiner->arena, workload->pods) = pod;
    if (sw_pod_is_placed(pod))
        ensure_pod(joiner, ensure_node(joiner, pod->node_name), workload, pod->meta.name)->pod =
            pod;
}

static void add_allocation(struct joiner *joiner, struct sw_pod_usage *usage,
                           struct sw_device *device, const struct sw_series *series)
{
    const struct sw_steps steps = {series->steps.first, series->steps.end - 1};
    struct sw_device_allocation *allocation = NULL;

    SW_EACH (existing, usage->allocations)
        if (existing->device == device)
            allocation = existing;
    if (!allocation) {
        allocation = SW_PUSH(joiner->arena, usage->allocations);
        *allocation = (struct sw_device_allocation){.device = device, .steps = steps};
    }
    allocation->steps.from = SW_MIN(allocation->steps.from, steps.from);
    allocation->steps.to = SW_MAX(allocation->steps.to, steps.to);
    *SW_PUSH(joiner->arena, allocation->series) = series;
}

static void add_series(struct joiner *joiner, const struct sw_series *series, const char *node_name)
{
    struct sw_node_usage *node = ensure_node(joiner, node_name);
    struct sw_device *device = ensure_device(joiner, node, series);

    *SW_PUSH(joiner->arena, device->series) = series;
    device->total_mib = fmax(device->total_mib, series->total_mib);

    /* The series of a free GPU may name the exporter's own pod, which does not hold that GPU. */
    const char *key = key_of(joiner, SW_TEXTS(series->namespace, series->pod));
    const struct sw_pod *pod = sw_cluster_get(joiner->cluster, SW_KIND_POD, key);
    bool holds_it = pod ? uses_gpu(joiner->cluster, pod) : sw_series_names_pod(series);

    node->exports_free_gpus |= !holds_it && series->has_utilization;
    if (!holds_it || sw_namespace_reserves_gpus(joiner->cluster->settings, series->namespace))
        return;

    struct sw_workload_usage *workload =
        pod ? ensure_workload(joiner, series->namespace, pod->gpu->workload)
            : workload_of_gone_pod(joiner, series);
    add_allocation(joiner, ensure_pod(joiner, node, workload, series->pod), device, series);
}

static bool is_record_of(const struct sw_pod_record *record, const struct sw_pod *pod)
{
    return sw_is_set(record->uid) && sw_is_set(pod->meta.uid)
               ? sw_streq(record->uid, pod->meta.uid)
               : record->started >= pod->meta.created;
}

static bool is_known(struct joiner *joiner, const char *namespace, struct sw_workload workload)
{
    return sw_map_get(&joiner->workloads,
                      key_of(joiner, SW_TEXTS(namespace, workload.kind, workload.name))) != NULL;
}

/* A pod that a series names has its workload already. */
static struct sw_workload_usage *workload_of_record(struct joiner *joiner,
                                                    const struct sw_pod_record *record)
{
    struct sw_workload owner = {record->owner_kind, record->owner_name};

    SW_EACH (usage, ensure_node(joiner, record->node)->pods)
        if (sw_streq((*usage)->name, record->name) &&
            sw_streq((*usage)->workload->namespace, record->namespace))
            return (*usage)->workload;
    if (sw_is_set(owner.kind))
        owner = sw_workload_of_owner(joiner->arena, owner, &(sw_labels){0}, record->started);

    /* A record has no labels to tell a Rollout's ReplicaSet from a Deployment's. */
    if (sw_streq(owner.kind, "Deployment") && !is_known(joiner, record->namespace, owner) &&
        is_known(joiner, record->namespace, (struct sw_workload){"Rollout", owner.name}))
        owner.kind = "Rollout";
    return workload_of_gone_pod(joiner, &(struct sw_series){.namespace = record->namespace,
                                                            .pod = record->name,
                                                            .owner_kind = owner.kind,
                                                            .owner_name = owner.name});
}

static void add_pod_record(struct joiner *joiner, const struct sw_pod_record *record)
{
    const struct sw_pod *pod = sw_cluster_get(
        joiner->cluster, SW_KIND_POD, key_of(joiner, SW_TEXTS(record->namespace, record->name)));
    struct sw_pod_run run;
    bool tells_itself = pod && pod->gpu && is_record_of(record, pod) && sw_pod_run_of(pod, &run);

    if (tells_itself || sw_namespace_reserves_gpus(joiner->cluster->settings, record->namespace) ||
        !sw_pod_run_of_record(record, &run))
        return;
    run.workload = workload_of_record(joiner, record);
    add_run(joiner, record->node, &run);
}

/* A node of which only the labels or OpenCost's price were recorded has no GPUs, unless something
 * else says so. */
static void add_records(struct joiner *joiner, const struct sw_records *records)
{
    SW_EACH (record, records->pods)
        add_pod_record(joiner, record);
    SW_EACH (record, records->nodes)
        if (record->fact != SW_FACT_LABELS && record->fact != SW_FACT_OPENCOST_PRICE)
            ensure_node(joiner, record->node);
    SW_EACH (record, records->nodes) {
        struct sw_node_usage *node = sw_map_get(&joiner->nodes, record->node);

        if (node && node->records.count++ == 0)
            node->records.items = record;
    }
}

static bool is_named_after(const struct sw_pod_usage *usage, const struct sw_pod_run *run)
{
    SW_EACH (allocation, usage->allocations)
        if (allocation->steps.from > sw_step_of(run->to))
            return true;
    return false;
}

/* Such a pod is then located as a running one is. */
static void add_ended_pods(struct joiner *joiner, struct sw_node_usage *node)
{
    const struct sw_history *history = joiner->join->history;

    SW_EACH (run, node->runs) {
        struct sw_allocation_total held;
        if (!sw_ended_run_shared(node, run, &held) || sw_step_of(run->to) < history->first_step ||
            sw_step_of(run->from) > history->last_step)
            continue;

        struct sw_pod_usage *usage = ensure_pod(joiner, node, run->workload, run->name);
        if (!usage->pod && !is_named_after(usage, run) &&
            (!usage->ended_run || usage->ended_run->from < run->from)) {
            usage->ended_run = run;
            usage->held = held;
        }
    }
}

/* What only the watch saw must not add a workload to the reports. */
static struct sw_workload_usage *workload_of_deleted_pod(struct joiner *joiner,
                                                         const struct sw_deleted_pod *pod)
{
    const char *key =
        key_of(joiner, SW_TEXTS(pod->namespace, pod->workload.kind, pod->workload.name));
    struct sw_workload_usage *usage = sw_map_get(&joiner->workloads, key);

    if (!usage) {
        usage = SW_NEW(joiner->arena, struct sw_workload_usage, 1);
        *usage = (struct sw_workload_usage){.key = sw_arena_text(joiner->arena, key),
                                            .index = SW_UNLISTED_WORKLOAD,
                                            .namespace = pod->namespace,
                                            .workload = pod->workload};
        sw_map_set(&joiner->workloads, &joiner->scratch, usage->key, usage);
    }
    return usage;
}

static bool is_on_record(const struct sw_node_usage *node, const struct sw_deleted_pod *pod)
{
    SW_EACH (run, node->runs)
        if (run->record && run->from < pod->ended && run->to > pod->started &&
            sw_streq(run->name, pod->name) && sw_streq(run->record->namespace, pod->namespace))
            return true;
    return false;
}

static void add_deleted_runs(struct joiner *joiner, struct sw_node_usage *node)
{
    const struct sw_deleted_pods *deleted = &joiner->cluster->deleted_pods;
    const struct sw_deleted_pod *pod;
    int64_t since = SW_MAX(sw_deleted_pods_complete_since(deleted, node->name),
                           joiner->join->now - SW_DELETED_PODS_SECONDS);

    node->watched_step = since / SW_STEP_SECONDS + 1;
    SW_COW_MATCHES (pod, deleted->by_node, node->name)
        if (!is_on_record(node, pod))
            *SW_PUSH(joiner->arena, node->deleted_runs) =
                (struct sw_pod_run){.name = pod->name,
                                    .workload = workload_of_deleted_pod(joiner, pod),
                                    .from = pod->started,
                                    .to = pod->ended};
}

static void join_done(void *object)
{
    const struct sw_join *join = object;

    sw_unref(join->cluster);
    sw_unref(join->history);
}

struct sw_join *sw_join_new(const struct sw_cluster_state *cluster,
                            const struct sw_history *history, int64_t now)
{
    struct sw_join *join = sw_refcount_new(sizeof *join, join_done);
    struct joiner joiner = {.join = join, .cluster = cluster, .arena = sw_refcount_arena(join)};
    const struct sw_node_info *info;
    const struct sw_pod *pod;

    *join = (struct sw_join){.history = sw_ref(history),
                             .now = now,
                             .step_count = (size_t)(history->last_step - history->first_step + 1)};

    /* The names stay valid, since both states hold the same nodes and pods. */
    const char *const *node_names = sw_node_names_of(cluster, history, &joiner.scratch);
    cluster = sw_observe_gpus(cluster, history, node_names, now);
    join->cluster = cluster;
    joiner.cluster = cluster;

    SW_COW_EACH (info, cluster->objects[SW_KIND_NODE])
        if (info->resources.count > 0)
            ensure_node(&joiner, info->meta.name);
    SW_COW_EACH (pod, cluster->gpu_pods)
        if (uses_gpu(cluster, pod))
            add_pod(&joiner, pod);
    for (size_t i = 0; i < history->series.count; i++)
        add_series(&joiner, &history->series.items[i], node_names[i]);
    if (history->records)
        add_records(&joiner, history->records);
    SW_EACH (node, join->nodes) {
        sw_trim_to_presence(*node, joiner.arena);
        add_ended_pods(&joiner, *node);
        sw_locate_pods(*node, history, joiner.arena);
        add_deleted_runs(&joiner, *node);
    }

    SW_SORT(join->nodes, sw_by_first_text_of_pointer);
    SW_SORT(join->workloads, sw_by_first_text_of_pointer);
    for (size_t i = 0; i < join->workloads.count; i++)
        join->workloads.items[i]->index = i;
    sw_buf_done(&joiner.key);
    sw_arena_done(&joiner.scratch);
    sw_fit_shared_use(&join->nodes, history, joiner.arena);
    return join;
}
