#include "shared/report/runbook/kubectl_steps.h"

#include <inttypes.h>

#define DO_NOT_DISRUPT "karpenter.sh/do-not-disrupt"
#define NO_SCALE_DOWN "cluster-autoscaler.kubernetes.io/scale-down-disabled"

/* Prints the pods that have an ephemeral volume or an emptyDir on disk, and that a drain would
 * evict. An emptyDir with no settings is an empty map, which a template takes for false, so this
 * looks for its key. */
#define EMPTY_DIR_TEMPLATE \
    "{{range $pod := .items}}{{$loses := false}}" \
    "{{range .spec.volumes}}{{range $type, $volume := .}}{{if eq $type \"emptyDir\" " \
    "\"ephemeral\"}}" \
    "{{if ne (print $volume.medium) \"Memory\"}}{{$loses = true}}{{end}}{{end}}{{end}}{{end}}" \
    "{{range .metadata.ownerReferences}}{{if eq .kind \"DaemonSet\" \"Node\"}}" \
    "{{$loses = false}}{{end}}{{end}}" \
    "{{if $loses}}{{.metadata.namespace}}/{{.metadata.name}} {{end}}{{end}}"

sw_pod_list sw_steps_pods_on(struct sw_step_writer *steps, const char *node)
{
    const struct sw_pod *pod;

    if (steps->pods_by_node.count == 0) {
        /* No pod is placed on "", so this only marks the index as made. */
        sw_map_set(&steps->pods_by_node, steps->arena, "", SW_NEW(steps->arena, sw_pod_list, 1));
        SW_COW_EACH (pod, steps->cluster->objects[SW_KIND_POD]) {
            if (!sw_pod_is_placed(pod))
                continue;

            sw_pod_list *pods = sw_map_get(&steps->pods_by_node, pod->node_name);
            if (!pods) {
                pods = SW_NEW(steps->arena, sw_pod_list, 1);
                sw_map_set(&steps->pods_by_node, steps->arena, pod->node_name, pods);
            }
            *SW_PUSH(steps->arena, *pods) = pod;
        }
    }

    sw_pod_list *pods = sw_map_get(&steps->pods_by_node, node);
    if (!pods)
        return (sw_pod_list){0};
    SW_SORT(*pods, sw_by_first_text_of_pointer);
    return *pods;
}

static const char *label_word(const char *key, const char *value, struct sw_arena *arena)
{
    if (!value)
        return sw_shell_word(sw_arena_printf(arena, "%s-", key), arena);
    return sw_shell_word(sw_arena_printf(arena, "%s=%s", key, value), arena);
}

void sw_steps_label(struct sw_step_writer *steps, sw_texts nodes, const char *key,
                    const char *value)
{
    sw_steps_run(steps, "kubectl label node %s %s%s", sw_shell_words(nodes, steps->arena),
                 value ? "--overwrite " : "", label_word(key, value, steps->arena));
}

static void annotate(struct sw_step_writer *steps, const char *nodes, const char *changes)
{
    sw_steps_run(steps, "FOUND=$(kubectl get node %s --ignore-not-found -o name)", nodes);
    sw_steps_run(steps, "[ -z \"$FOUND\" ] || kubectl annotate $FOUND %s", changes);
}

void sw_steps_protect(struct sw_step_writer *steps, const char *nodes)
{
    annotate(steps, nodes, "--overwrite " DO_NOT_DISRUPT "=true " NO_SCALE_DOWN "=true");
}

void sw_steps_unprotect(struct sw_step_writer *steps, const char *nodes)
{
    annotate(steps, nodes, DO_NOT_DISRUPT "- " NO_SCALE_DOWN "-");
}

static void name_empty_dirs(struct sw_step_writer *steps, const sw_pod_list *pods)
{
    bool has_any = false;

    SW_EACH (pod, *pods) {
        if (!(*pod)->eviction.has_empty_dir)
            continue;
        has_any = true;
        sw_steps_note(steps, "Pod %s on %s would lose the data in its emptyDir volumes.",
                      (*pod)->meta.key, (*pod)->node_name);
    }
    if (has_any)
        sw_steps_note(steps, "Stop and decide: the drain does not start until you agree. Save what "
                             "you need, run DISCARD=$EMPTYDIR, and repeat the drain.");
}

const char *sw_blocking_budget_text(const struct sw_blocking_budget *blocking,
                                    struct sw_arena *arena)
{
    static const char *const causes[] = {
        [SW_BLOCKS_ALWAYS] = "it allows no eviction. Relax it, or add a pod, first",
        [SW_BLOCKS_FOR_NOW] = "it allows no eviction until more of its pods are healthy",
        [SW_BLOCKS_OVERLAP] = "another budget selects the same pod. Remove one of them first",
    };

    return sw_arena_printf(
        arena, "PodDisruptionBudget %s would block the eviction of pod %s, because %s.",
        blocking->budget->meta.key, blocking->pods.items[0]->meta.name, causes[blocking->cause]);
}

void sw_steps_name_budgets(struct sw_step_writer *steps, const sw_pod_list *pods)
{
    const sw_blocking_budgets budgets = sw_budgets_blocking(steps->cluster, pods, steps->arena);

    SW_EACH (blocking, budgets)
        sw_steps_note(steps, "Warning: %s", sw_blocking_budget_text(blocking, steps->arena));
}

void sw_steps_drain(struct sw_step_writer *steps, sw_texts nodes)
{
    sw_pod_list evicted = {0};

    SW_EACH (node, nodes) {
        const sw_pod_list pods = sw_steps_pods_on(steps, *node);

        SW_EACH (pod, pods)
            if ((*pod)->eviction.controller != SW_CONTROLLER_NODE)
                *SW_PUSH(steps->arena, evicted) = *pod;
    }
    sw_steps_drain_pods(steps, sw_shell_words(nodes, steps->arena), &evicted);
}

void sw_steps_drain_pods(struct sw_step_writer *steps, const char *names, const sw_pod_list *pods)
{
    if (steps->commands != &steps->step->undo) {
        name_empty_dirs(steps, pods);
        sw_steps_name_budgets(steps, pods);
    }
    sw_steps_run(steps,
                 "EMPTYDIR=$(for NODE in %s; do kubectl get pods -A --field-selector "
                 "\"spec.nodeName=$NODE,status.phase!=Succeeded,status.phase!=Failed\" -o "
                 "go-template='%s' || echo unknown; done | xargs)",
                 names, EMPTY_DIR_TEMPLATE);
    sw_steps_run(steps,
                 "case $EMPTYDIR in '' | \"${DISCARD:-}\") kubectl drain %s --ignore-daemonsets "
                 "--delete-emptydir-data --timeout=30m ;; *) echo \"Stop: these pods would lose "
                 "emptyDir data: $EMPTYDIR. To agree, run DISCARD=\\$EMPTYDIR and repeat this.\" "
                 ">&2; false ;; esac",
                 names);
}

/* The state label says "success" from the last change until the MIG manager sees this one, so it is
 * removed in the same write. The manager ignores a write that leaves the layout as it is. */
void sw_steps_set_mig_layout(struct sw_step_writer *steps, sw_texts nodes, const char *layout)
{
    const char *names = sw_shell_words(nodes, steps->arena);

    sw_steps_run(steps,
                 "for NODE in %s; do [ \"$(kubectl get node \"$NODE\" -o "
                 "'jsonpath={.metadata.labels.nvidia\\.com/mig\\.config}')\" = %s ] || kubectl "
                 "label node \"$NODE\" --overwrite %s " SW_LABEL_MIG_CONFIG ".state-; done",
                 names, sw_shell_word(layout, steps->arena),
                 label_word(SW_LABEL_MIG_CONFIG, layout, steps->arena));
    sw_steps_run(steps,
                 "kubectl wait node %s --timeout=15m "
                 "--for='jsonpath={.metadata.labels.nvidia\\.com/mig\\.config\\.state}=success'",
                 names);
}

void sw_steps_wait_for_resource(struct sw_step_writer *steps, sw_texts nodes, const char *resource,
                                int64_t count)
{
    SW_AUTO_BUF struct sw_buf condition = {0};

    sw_buf_add(&condition, "jsonpath={.status.allocatable.");
    for (const char *at = resource; *at != '\0'; at++) {
        if (*at == '.')
            sw_buf_add_char(&condition, '\\');
        sw_buf_add_char(&condition, *at);
    }
    sw_buf_printf(&condition, "}=%" PRId64, count);
    sw_steps_run(steps, "kubectl wait node %s --timeout=15m --for=%s",
                 sw_shell_words(nodes, steps->arena), sw_shell_word(condition.data, steps->arena));
}

void sw_steps_set_operator_namespace(struct sw_step_writer *steps)
{
    const struct sw_cluster_policy *policy = steps->cluster->gpu_operator.policy;
    const char *namespace = policy && sw_is_set(policy->namespace) ? policy->namespace : NULL;

    sw_steps_run(steps, "GPU_OPERATOR_NAMESPACE=%s",
                 namespace ? sw_shell_word(namespace, steps->arena)
                           : "${GPU_OPERATOR_NAMESPACE:-gpu-operator}");
}

void sw_steps_restart_operator_pods(struct sw_step_writer *steps, sw_texts nodes, const char *apps)
{
    sw_steps_run(steps,
                 "for NODE in %s; do " SW_KUBECTL_OPERATOR
                 " delete pod -l 'app in (%s)' --field-selector \"spec.nodeName=$NODE\"; done",
                 sw_shell_words(nodes, steps->arena), apps);
}

const char *sw_steps_cluster_policy(const struct sw_step_writer *steps)
{
    const struct sw_cluster_policy *policy = steps->cluster->gpu_operator.policy;

    return sw_arena_printf(steps->arena, "clusterpolicies.nvidia.com %s",
                           policy ? sw_shell_word(policy->meta.name, steps->arena)
                                  : "cluster-policy");
}
