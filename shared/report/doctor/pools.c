/* pools.c: which of the autoscalers' objects were read, and which pools do they give? */
#include "shared/codec/kinds.h"
#include "shared/report/doctor/doctor.h"

#define DECLARE_THEM "declare their pools under \"pools\" in the config."

static size_t count_objects(const struct sw_cow_map *objects)
{
    const void *object;
    size_t count = 0;

    SW_COW_EACH (object, objects)
        count++;
    return count;
}

/* The name that RBAC and kubectl know it by, such as "nodepools.karpenter.sh". */
static const char *resource_name(enum sw_kind kind, struct sw_arena *arena)
{
    const char *version = sw_kinds[kind].api_versions[0];

    if (!strchr(version, '/'))
        return sw_kinds[kind].plural;
    return sw_arena_printf(arena, "%s.%.*s", sw_kinds[kind].plural, (int)strcspn(version, "/"),
                           version);
}

static void check_config_maps(struct sw_doctor_check *check, const char *namespace)
{
    sw_doctor_warning(
        check, sw_arena_printf(check->arena, "configmaps in %s", namespace),
        "The GPU Operator's ConfigMaps may not be listed, so its sharing configs are unknown.",
        sw_arena_printf(check->arena,
                        "Grant list and watch on configmaps in that namespace. For the chart's "
                        "service account, upgrade with --set gpuOperator.namespace=%s.",
                        namespace));
}

static void check_access(struct sw_doctor_check *check, enum sw_kind kind)
{
    const struct sw_cluster_policy *policy = check->cluster->gpu_operator.policy;
    const char *name = resource_name(kind, check->arena);
    enum sw_access access = check->cluster->access[kind];
    size_t count = count_objects(check->cluster->objects[kind]);

    if (kind == SW_KIND_CONFIG_MAP && !(policy && sw_is_set(policy->namespace)))
        return;
    if (access == SW_ACCESS_FORBIDDEN && kind == SW_KIND_CONFIG_MAP)
        check_config_maps(check, policy->namespace);
    else if (access == SW_ACCESS_FORBIDDEN)
        sw_doctor_warning(
            check, name,
            "The cluster has these kinds, which describe pools, but they may not be listed.",
            "Grant list and watch on them, as the chart's ClusterRole does, or " DECLARE_THEM);
    else if (access == SW_ACCESS_FAILED)
        sw_doctor_warning(
            check, name, "The API server failed to list these kinds, which describe pools.",
            "Run `kubectl get` on them to see why. A conversion webhook may be down.");
    else if (access == SW_ACCESS_READ || count > 0)
        sw_doctor_note(check, sw_arena_printf(check->arena, "%s (%zu)", name, count),
                       "These kinds were read for pools.");
}

/* Returns, for example, "NodePool gpu: nvidia.com/gpu on L4, time-slicing". */
static const char *describe(const struct sw_discovered *discovered,
                            const struct sw_declared_pool *pool, struct sw_arena *arena)
{
    const struct sw_hardware *hardware = &pool->future->inventory.hardware;
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (resource, pool->future->inventory.resources) {
        sw_buf_separate(&text, ", ");
        sw_buf_add(&text, resource->name);
        if (sw_is_set(resource->mig_profile) && !sw_resource_mig_profile(resource->name))
            sw_buf_printf(&text, " as %s", resource->mig_profile);
    }
    if (sw_is_set(hardware->product))
        sw_buf_printf(&text, " on %s", hardware->model ? hardware->model->name : hardware->product);
    return sw_arena_printf(arena, "%s: %s, %s", discovered->subject, sw_buf_text(&text),
                           pool->sharing == SW_SHARING_NONE ? "not shared"
                                                            : sw_sharing_names[pool->sharing]);
}

/* A node that has no labels for its MIG slices offers more than it has GPUs, as a shared one does.
 */
static bool has_mig(const struct sw_discovered *discovered)
{
    SW_EACH (pool, discovered->pools)
        SW_EACH (resource, pool->future->inventory.resources)
            if (sw_is_set(resource->mig_profile))
                return true;
    return false;
}

static void check_source(struct sw_doctor_check *check, const struct sw_discovered *discovered,
                         enum sw_pool_status status)
{
    if (status == SW_POOL_OF_OTHER_CLUSTER)
        sw_doctor_note(
            check, discovered->subject,
            "These are left out, because no node says that they belong to this cluster.");
    else if (discovered->is_declared)
        sw_doctor_note(check, discovered->subject,
                       "These give way to a pool that the config declares.");
    else if (status == SW_POOL_CONTRADICTED && has_mig(discovered))
        sw_doctor_warning(check, discovered->subject,
                          "These pools define isolated MIG slices, but some of their nodes count "
                          "as shared. So does any node whose slices no label describes.",
                          "Run GPU feature discovery on those nodes, or declare the pools under "
                          "\"pools\" in the config, with `sharing: none` if they do not share.");
    else if (status == SW_POOL_CONTRADICTED)
        sw_doctor_warning(check, discovered->subject,
                          "These pools have shared nodes, but nothing in their definition says so. "
                          "At zero nodes they will count as whole GPUs.",
                          "If the GPU Operator's device plugin shares them, give them the "
                          "label " SW_LABEL_PLUGIN_CONFIG ". Otherwise " DECLARE_THEM);
    else if (discovered->source->cluster_api.uses_dra)
        sw_doctor_note(
            check, discovered->subject,
            "These offer their GPUs through DRA, so they are judged once they have a node.");
    else
        SW_EACH (pool, discovered->pools)
            sw_doctor_note(check, describe(discovered, pool, check->arena),
                           "These pools were discovered.");
}

void sw_check_pools(struct sw_doctor_check *check)
{
    const struct sw_node_equivalence *equivalence = check->cluster->equivalence;

    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (sw_kinds[kind].use == SW_USE_FOR_POOLS)
            check_access(check, kind);
    for (size_t i = 0; i < equivalence->discovery->all.count; i++)
        check_source(check, &equivalence->discovery->all.items[i], equivalence->statuses[i]);
    SW_EACH (problem, equivalence->discovery->problems)
        sw_doctor_warning(check,
                          sw_arena_printf(check->arena, "%s: %s", problem->subject, problem->cause),
                          "These objects cannot be understood, so no pool is taken from them.",
                          "Correct them, or " DECLARE_THEM);
    if (check->problems.count == 0)
        sw_doctor_note(check, NULL,
                       "There is no object of Karpenter, GKE's compute classes, Cluster API or the "
                       "GPU Operator to read.");
}
