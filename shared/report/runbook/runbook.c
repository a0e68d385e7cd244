#include "shared/report/runbook/runbook.h"

#include <inttypes.h>

#include "shared/report/runbook/operator_config.h"

#define PATCH_POLICY "kubectl patch %s --type merge -p "

#define NOTE(w, ...) sw_steps_note(&(w)->steps, __VA_ARGS__)
#define RUN(w, ...) sw_steps_run(&(w)->steps, __VA_ARGS__)

struct writer {
    const struct sw_node_plan *plan;
    const struct sw_node_info *info;
    const struct sw_recommendation *target;
    sw_texts node;      /* its name */
    const char *name;   /* the same, quoted for a shell */
    const char *policy; /* NVIDIA's ClusterPolicy, for kubectl */
    struct sw_arena *arena;
    struct sw_step_writer steps;
};

static void describe_advice(struct writer *w)
{
    const struct sw_recommendation *target = w->target;
    const char *verb = target->in_place ? "Keep" : "Use";

    sw_steps_begin(&w->steps, "The advice");
    if (target->mig_profile)
        NOTE(w, "%s MIG on %s: %d x %s on %" PRId64 " of its %" PRId64 " GPUs.", verb,
             w->info->meta.name, target->mig_profile->per_gpu, target->mig_profile->name,
             w->plan->mig.sliced, w->plan->mig.gpus);
    else if (target->mode == SW_SLICING_TIME)
        NOTE(w, "%s time-slicing on %s: %" PRId64 " replicas of each GPU.", verb,
             w->info->meta.name, target->slices_per_gpu);
    else
        NOTE(w, "%s whole GPUs on %s.", verb, w->info->meta.name);
    NOTE(w, "%s", target->reason.text);
    NOTE(w, "The confidence in this advice is %.2f, on a scale of 0 to 1.", target->confidence);
    if (w->plan->node->profile->telemetry != SW_TELEMETRY_FRESH)
        NOTE(w, "Warning: %s.", w->plan->node->profile->telemetry_message);
    if (target->in_place) {
        NOTE(w, "The node is already set up this way, so there is nothing to do.");
        return;
    }

    if (sw_node_is_dra(w->info))
        return;
    if (sw_labels_get(&w->info->labels, SW_LABEL_GKE_ACCELERATOR))
        NOTE(w, "Warning: on GKE, this change belongs in the node pool's definition (its GPU "
                "partition size or sharing strategy). The steps below are for the GPU Operator.");
    else if (sw_labels_get(&w->info->labels, "karpenter.sh/nodepool"))
        NOTE(w,
             "Warning: Karpenter may replace this node, and the change would be lost. Put the "
             "labels below in NodePool %s.",
             sw_node_pool_name(w->info));
    if (target->mig_profile && sw_streq(w->plan->resource, SW_GPU))
        NOTE(w, "Warning: under the \"single\" MIG strategy, slices are offered as " SW_GPU
                ", so a pod that expects a whole GPU may get a slice. Taint the node, or use the "
                "\"mixed\" strategy.");
}

static void describe_destination(const struct sw_workload_move *move, struct sw_buf *line)
{
    const struct sw_node_info *node = move->destination;
    int64_t gpus = move->workload->units;

    sw_buf_printf(line, "it %s, so give it %" PRId64 " GPU%s on another node first ",
                  move->displaced->reason, gpus, sw_plural((size_t)gpus));
    if (node)
        sw_buf_printf(line, "(%s has enough free GPUs, of model %s)", node->meta.name,
                      sw_is_set(node->hardware.product) ? node->hardware.product : "unknown");
    else if (move->excluded)
        sw_buf_printf(line,
                      "(%s has enough free GPUs, but the workload's selectors or tolerations "
                      "exclude it, so change those or add a node)",
                      move->excluded->meta.name);
    else
        sw_buf_add(line, "(no node that it can run on has enough free whole GPUs, so add a node "
                         "before you continue)");
}

static void describe_move(struct writer *w, const struct sw_workload_move *move)
{
    const struct sw_workload_profile *profile = move->workload->profile;
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_printf(&line, "%s %s/%s%s: ", profile->workload.kind, profile->namespace,
                  profile->workload.name,
                  move->workload->is_there_now ? "" : " (not on the node now)");
    if (!move->should_ask_for)
        describe_destination(move, &line);
    else if (move->asks_for && !sw_streq(move->asks_for, move->should_ask_for))
        sw_buf_printf(&line, "change its request from %s to %s", move->asks_for,
                      move->should_ask_for);
    else
        sw_buf_printf(&line, "%s %s", move->asks_for ? "it keeps requesting" : "it should request",
                      move->should_ask_for);
    if (move->displaced && move->should_ask_for)
        sw_buf_printf(&line, "; it %s, so it keeps whole GPUs", move->displaced->reason);
    if (!move->displaced && w->target->mode != SW_SLICING_NONE) {
        double fraction =
            sw_server_fraction_on(profile, sw_advised_device(w->target, &w->info->hardware));

        if (!isnan(fraction))
            sw_buf_printf(&line, "; set %s to %g", profile->reserved_memory->setting, fraction);
    }
    if (move->workload->is_there_now && sw_streq(profile->workload.kind, "Pod"))
        sw_buf_add(&line, "; it is an unmanaged pod, so save its manifest and its work first");
    NOTE(w, "%s.", line.data);
}

static void list_affected(struct writer *w)
{
    sw_steps_begin(&w->steps, "Affected workloads");
    SW_EACH (move, w->plan->moves)
        describe_move(w, move);
    if (w->plan->moves.count == 0)
        NOTE(w, "No GPU workload was seen on this node.");
    else if (!sw_node_is_dra(w->info))
        NOTE(w, "The node's " SW_LABEL_PRODUCT
                " label may change, so check any pods that select on it.");

    if (w->target->mode == SW_SLICING_TIME && w->target->displaced.count > 0 &&
        sw_streq(w->plan->resource, SW_GPU))
        NOTE(w, "Warning: GPU replicas are also offered as " SW_GPU
                ", so a workload that you move could be scheduled onto one. Give it the "
                "nodeSelector " SW_LABEL_STRATEGY ": none.");
}

static void drain(struct writer *w)
{
    NOTE(w, "Continue only after the drain has succeeded. It "
            "stops at an unmanaged pod, which you must delete yourself.");
    sw_steps_drain(&w->steps, w->node);
}

static void prepare(struct writer *w)
{
    sw_steps_begin(&w->steps, "Save the current settings, and drain the node");
    NOTE(w, "The GPU Operator does not drain your pods for you. Set GPU_OPERATOR_NAMESPACE to the "
            "namespace that it runs in.");
    sw_steps_set_operator_namespace(&w->steps);
    if (w->target->mig_profile)
        RUN(w,
            "[ -s mig-before.txt ] || kubectl get %s -o "
            "jsonpath='{.spec.mig.strategy},{.spec.migManager.config.name}{\"\\n\"}' > "
            "mig-before.txt",
            w->policy);
    RUN(w, "kubectl cordon %s", w->name);
    drain(w);
}

static void uncordon(struct writer *w)
{
    if (w->info->object->cordoned)
        NOTE(w, "The node was already cordoned, so these steps leave it cordoned.");
    else
        RUN(w, "kubectl uncordon %s", w->name);
}

/* The steps for creating the plan's slices on the node itself. */
static const char *nvidia_smi_commands(const struct writer *w)
{
    const struct sw_mig_profile *profile = w->target->mig_profile;
    SW_AUTO_BUF struct sw_buf ids = {0};

    for (int i = 0; i < profile->per_gpu; i++)
        sw_buf_printf(&ids, "%s%d", i > 0 ? "," : "", profile->id);
    return sw_arena_printf(w->arena,
                           "run this for each GPU N from 0 to %" PRId64
                           ": nvidia-smi -i N -mig 1, then nvidia-smi mig -cgi %s -C -i N",
                           w->plan->mig.sliced - 1, ids.data);
}

static void change_mig(struct writer *w, const struct sw_cluster_state *cluster)
{
    const struct sw_mig_profile *profile = w->target->mig_profile;
    SW_AUTO_BUF struct sw_buf file = {0};
    sw_texts unknown = {0};

    sw_steps_begin(&w->steps, profile ? "Create the MIG slices" : "Turn MIG off");
    NOTE(w, "There is no automatic rollback. If the MIG state becomes \"failed\", the GPUs have no "
            "slices, and you should follow the last step to undo the change.");
    if (profile) {
        sw_mig_configmap_write(&file, &w->plan->mig, cluster, &unknown, w->arena);
        sw_steps_add_file(&w->steps, "mig-layouts.yaml", &file);
        SW_EACH (layout, unknown)
            NOTE(w,
                 "Warning: some nodes use the layout \"%s\". The new ConfigMap replaces the "
                 "current one, so copy that layout into mig-layouts.yaml first.",
                 *layout);
        NOTE(w, "To do the same by hand, %s", nvidia_smi_commands(w));
        RUN(w, SW_KUBECTL_OPERATOR " apply -f mig-layouts.yaml");
        RUN(w,
            PATCH_POLICY "'{\"spec\": {\"migManager\": {\"config\": {\"name\": \"" SW_MIG_CONFIGMAP
                         "\"}}}}'",
            w->policy);
        if (w->plan->changes_mig_strategy) {
            NOTE(w, "Warning: a node with both whole GPUs and slices needs the \"mixed\" MIG "
                    "strategy. The strategy applies to the whole cluster, and renames the resource "
                    "on every node that has slices.");
            RUN(w, PATCH_POLICY "'{\"spec\": {\"mig\": {\"strategy\": \"mixed\"}}}'", w->policy);
        }
    }
    if (profile)
        sw_steps_restart_operator_pods(&w->steps, w->node, SW_APPS_MIG);
    sw_steps_set_mig_layout(&w->steps, w->node, sw_mig_layout_name(&w->plan->mig, w->arena));
}

static void change_plugin(struct writer *w)
{
    int64_t replicas = w->target->mode == SW_SLICING_TIME ? w->target->slices_per_gpu : 1;
    bool is_renamed = sw_resource_is_shared(w->plan->resource);
    SW_AUTO_BUF struct sw_buf file = {0};

    sw_plugin_patch_write(&file, replicas, is_renamed, w->arena);
    sw_steps_add_file(&w->steps, "device-plugin-key.yaml", &file);
    sw_plugin_configmap_write(&file, replicas, is_renamed, w->arena);
    sw_steps_add_file(&w->steps, "device-plugin.yaml", &file);

    sw_steps_begin(&w->steps, replicas > 1 ? "Turn time-slicing on" : "Turn sharing off");
    NOTE(w, "These commands add a key to the device plugin's ConfigMap. If there is no ConfigMap, "
            "they create one, with a default key for the other nodes.");
    NOTE(w, "Warning: if the current ConfigMap has only one key and no default is set, adding a "
            "second key can stop the first from applying. Label the nodes that rely on the first "
            "key before you continue.");
    RUN(w,
        "CONFIGMAP=$(kubectl get %s -o "
        "jsonpath='{.spec.devicePlugin.config.name}')",
        w->policy);
    RUN(w, "[ -z \"$CONFIGMAP\" ] || " SW_KUBECTL_OPERATOR
           " patch configmap \"$CONFIGMAP\" --type merge --patch-file device-plugin-key.yaml");
    RUN(w, "[ -n \"$CONFIGMAP\" ] || " SW_KUBECTL_OPERATOR " apply -f device-plugin.yaml");
    RUN(w,
        "[ -n \"$CONFIGMAP\" ] || " PATCH_POLICY
        "'{\"spec\": {\"devicePlugin\": {\"config\": {\"name\": \"" SW_PLUGIN_CONFIGMAP
        "\", \"default\": \"default\"}}}}'",
        w->policy);
    sw_steps_restart_operator_pods(&w->steps, w->node, SW_APPS_PLUGIN);
    sw_steps_label(&w->steps, w->node, SW_LABEL_PLUGIN_CONFIG,
                   sw_plugin_key_name(replicas, is_renamed, w->arena));
}

static void check_afterwards(struct writer *w)
{
    int64_t kept = w->target->whole_gpus;

    sw_steps_begin(&w->steps, "Check the result, and uncordon the node");
    NOTE(w, "The node should offer %" PRId64 " %s%s.", sw_slices_advertised(w->target),
         w->plan->resource,
         kept > 0 ? sw_arena_printf(w->arena, " and %" PRId64 " " SW_GPU, kept) : "");
    RUN(w, "kubectl get node %s -o jsonpath='{.status.allocatable}'", w->name);
    uncordon(w);
}

static void undo(struct writer *w)
{
    const char *layout = sw_labels_get(&w->info->labels, SW_LABEL_MIG_CONFIG);
    const char *key = sw_labels_get(&w->info->labels, SW_LABEL_PLUGIN_CONFIG);

    sw_steps_begin(&w->steps, "To undo it");
    NOTE(w, "Also restore any GPU requests that you changed. A key that was added to the device "
            "plugin's ConfigMap stays there, but no longer applies to this node.");
    if (w->plan->changes_mig && !layout && sw_node_has_mig(w->info))
        NOTE(w, "Warning: the current slices were not created by the MIG manager, so no label can "
                "restore them. Write them down before you start.");
    drain(w);
    if (w->plan->changes_device_plugin)
        sw_steps_label(&w->steps, w->node, SW_LABEL_PLUGIN_CONFIG, key);
    if (w->plan->changes_mig)
        sw_steps_set_mig_layout(&w->steps, w->node, layout ? layout : "all-disabled");
    if (w->target->mig_profile) {
        NOTE(w, "The cluster's MIG settings are restored only if no other node still uses a "
                "sliceward layout.");
        RUN(w, "IFS=, read -r STRATEGY LAYOUTS < mig-before.txt");
        RUN(w,
            "kubectl get nodes -o jsonpath='{.items[*].metadata.labels.nvidia\\.com/mig\\.config}' "
            "| grep -q sliceward- || " PATCH_POLICY
            "\"{\\\"spec\\\": {\\\"mig\\\": {\\\"strategy\\\": \\\"${STRATEGY:-single}\\\"}, "
            "\\\"migManager\\\": {\\\"config\\\": {\\\"name\\\": \\\"$LAYOUTS\\\"}}}}\"",
            w->policy);
    }
    uncordon(w);
}

/* No label configures the DRA driver for one node, so these steps are mostly by hand. */
static void change_dra_node(struct writer *w)
{
    if (w->plan->changes_dra_driver) {
        sw_steps_begin(&w->steps, "Let each claim choose how much of a GPU it takes");
        NOTE(
            w,
            "In the DRA driver's Helm values, set featureGates.ConsumableShares to true, and "
            "consumableShares to \"memory\". This applies to every node that the driver runs on. A "
            "claim that names no amount then gets a whole GPU.");
        if (sw_is_surely_shared(w->info->resources.items[0].sharing))
            NOTE(w, "Warning: such claims share GPUs today, so first give an amount of memory to "
                    "those on every node that should go on sharing.");
    }
    if (w->plan->changes_mig) {
        sw_steps_begin(&w->steps,
                       w->target->mig_profile ? "Create the MIG slices" : "Turn MIG off");
        RUN(w, "kubectl cordon %s", w->name);
        drain(w);
        if (sw_node_has_mig(w->info))
            NOTE(w, "On the node, write the current slices down, and remove them: nvidia-smi mig "
                    "-dci, then nvidia-smi mig -dgi, then nvidia-smi -mig 0");
        if (w->target->mig_profile)
            NOTE(w, "On the node, %s", nvidia_smi_commands(w));
        NOTE(w, "Then delete the DRA driver's pod on the node, since it finds slices only when it "
                "starts.");
        sw_steps_begin(&w->steps, "Check the result, and uncordon the node");
        RUN(w, "kubectl get resourceslices -o yaml --field-selector %s",
            sw_shell_word(sw_arena_printf(w->arena, "spec.nodeName=%s", w->info->meta.name),
                          w->arena));
        uncordon(w);
    }
    sw_steps_begin(&w->steps, "Change the claims");
    NOTE(w, "A claim template cannot be edited. For each workload above, create a new one and name "
            "it in the workload.");
    sw_steps_begin(&w->steps, "To undo it");
    NOTE(w, "Name the old claim templates again%s.",
         w->plan->changes_mig || w->plan->changes_dra_driver ? ", and reverse the other steps"
                                                             : "");
}

struct sw_runbook sw_runbook_of(const struct sw_node_plan *plan,
                                const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    const struct sw_node_advice *node = plan->node;
    struct writer w = {.plan = plan,
                       .info = node->info,
                       .target = &node->recommendation,
                       .name = sw_shell_word(node->info->meta.name, arena),
                       .arena = arena,
                       .steps = {.cluster = cluster, .arena = arena}};

    *SW_PUSH(arena, w.node) = node->info->meta.name;
    w.policy = sw_steps_cluster_policy(&w.steps);
    describe_advice(&w);
    if (!w.target->in_place || w.target->displaced.count > 0)
        list_affected(&w);
    if (w.target->in_place)
        return w.steps.runbook;

    if (sw_node_is_dra(node->info)) {
        change_dra_node(&w);
        return w.steps.runbook;
    }

    prepare(&w);
    if (plan->changes_mig)
        change_mig(&w, cluster);
    if (plan->changes_device_plugin)
        change_plugin(&w);
    check_afterwards(&w);
    undo(&w);
    return w.steps.runbook;
}
