#include "shared/report/runbook/temporary_nodes.h"

#include <inttypes.h>

#include "shared/codec/fields.h"
#include "shared/json/yaml.h"
#include "shared/model/pool_sources.h"
#include "shared/report/runbook/pool_files.h"

enum limited {
    LIMITED_GPUS,
    LIMITED_CPU,
    LIMITED_MEMORY,
    LIMITED_NODES,
    LIMITED_COUNT,
};

/* Karpenter counts capacity, which is a little more than the allocatable CPU and memory here. */
static void add_use(double *use, const struct sw_node_info *node, size_t count)
{
    const struct sw_gpu_resource *gpus = sw_node_resource(node, SW_GPU);

    use[LIMITED_GPUS] += (double)count * (double)(gpus ? gpus->count : 0);
    use[LIMITED_CPU] += (double)count * (double)node->cpu_milli / 1000;
    use[LIMITED_MEMORY] += (double)count * (double)node->memory_bytes;
    use[LIMITED_NODES] += (double)count;
}

void sw_steps_check_limits(struct sw_step_writer *steps, const struct sw_fleet_plan *plan,
                           const struct sw_node_info *like, size_t count)
{
    static const char *const keys[] = {SW_GPU, "cpu", "memory", "nodes"};
    const char *name = sw_labels_get(&like->labels, SW_LABEL_NODE_POOL);
    if (!name)
        return;

    const struct sw_pool_source *source = sw_cluster_get(plan->cluster, SW_KIND_NODE_POOL, name);
    const char *text = source && !source->problem ? source->karpenter.spec : NULL;
    SW_AUTO_JSON struct json_object *spec =
        text ? sw_json_parse(text, strlen(text), SW_MAX_SETTINGS_VALUES, &(struct sw_error){0})
             : NULL;
    if (!spec) {
        sw_steps_note(steps, "Check that the limits of NodePool %s allow that.", name);
        return;
    }

    double use[LIMITED_COUNT] = {0};
    const struct sw_node_info *node;
    SW_COW_EACH (node, plan->cluster->objects[SW_KIND_NODE])
        if (sw_labels_has(&node->labels, SW_LABEL_NODE_POOL, name))
            add_use(use, node, 1);
    add_use(use, like, count);

    struct sw_json root = *SW_JSON_LENIENT(spec);
    const struct sw_json limits = sw_json_get(&root, "limits");
    for (size_t i = 0; i < LIMITED_COUNT; i++) {
        const struct sw_json limit = sw_json_get(&limits, keys[i]);
        double most = (double)sw_decode_quantity(&limit, 1);

        if (limit.value && use[i] > most)
            sw_steps_note(
                steps,
                "Warning: NodePool %s limits %s to %.0f, and would have at least %.0f. Raise that "
                "limit first, and lower it again once the temporary nodes are gone.",
                name, keys[i], most, ceil(use[i]));
    }
}

/* Another controller would reverse a change to the replicas of a workload that it owns. */
static bool can_be_scaled(const struct sw_planned_workload *workload)
{
    return !workload->is_sessions && workload->pod &&
           sw_is_one_of(workload->workload.kind, SW_TEXTS("Deployment", "StatefulSet")) &&
           sw_streq(workload->pod->gpu->top_owner.kind, workload->workload.kind);
}

void sw_steps_offer_stopping(struct sw_step_writer *steps, const struct sw_wave *wave)
{
    struct sw_arena *arena = steps->arena;
    const char *file = sw_arena_printf(arena, "stop-workloads-%zu.sh", steps->runbook.steps.count);
    SW_AUTO_BUF struct sw_buf script = {0};
    SW_AUTO_BUF struct sw_buf names = {0};

    if (wave->to_stop.count == 0)
        return;
    sw_buf_add(
        &script,
        "# Stops the workloads that would use the temporary nodes. It needs functions.sh.\n");
    SW_EACH (each, wave->to_stop) {
        const struct sw_planned_workload *workload = *each;
        const char *name = sw_arena_printf(arena, "%s %s/%s", workload->workload.kind,
                                           workload->namespace, workload->workload.name);

        sw_buf_separate(&names, ", ");
        sw_buf_add(&names, name);
        if (can_be_scaled(workload))
            sw_buf_printf(&script, "stop_workload %s %s || return\n",
                          sw_shell_word(workload->namespace, arena),
                          sw_shell_word(sw_arena_printf(arena, "%s/%s", workload->workload.kind,
                                                        workload->workload.name),
                                        arena));
        else
            sw_buf_printf(&script, "stop_by_hand %s || return\n", sw_shell_word(name, arena));
    }
    sw_steps_add_file(steps, file, &script);
    sw_steps_note(steps,
                  "If you cannot add nodes, run \"source ./%s\" in place of this step's commands. "
                  "It stops these until the step that removes the temporary nodes: %s.",
                  file, names.data);
}
