#include "shared/report/runbook/runbook.h"

#include <inttypes.h>

#include "shared/engine/advice/pool_advice.h"
#include "shared/engine/advice/sizing.h"
#include "shared/report/runbook/kubectl_steps.h"
#include "shared/report/runbook/operator_config.h"

#define PATCH_POLICY "kubectl patch %s --type merge -p "

#define NOTE(w, ...) sw_steps_note(&(w)->steps, __VA_ARGS__)
#define RUN(w, ...) sw_steps_run(&(w)->steps, __VA_ARGS__)

struct writer {
    const struct sw_node_plan *plan;
    const struct sw_pool_advice *pool; /* NULL unless the plan changes a pool */
    const char *policy;                /* NVIDIA's ClusterPolicy, for kubectl */
    struct sw_arena *arena;
    struct sw_step_writer steps;
    bool has_mig_config, has_plugin_config; /* an earlier step has applied it */

    /* The node that is being written about. */
    const struct sw_node_change *change;
    const struct sw_node_info *info;
    const struct sw_recommendation *target;
    sw_texts node;    /* its name */
    const char *name; /* the same, quoted for a shell */
};

static void turn_to(struct writer *w, const struct sw_node_change *change)
{
    w->change = change;
    w->info = change->info;
    w->target = change->target;
    w->name = sw_shell_word(w->info->meta.name, w->arena);
    w->node = (sw_texts){0};
    *SW_PUSH(w->arena, w->node) = w->info->meta.name;
}

/* A pool's nodes change one after another, so their steps need names. */
static void begin_node_step(struct writer *w, const char *title)
{
    sw_steps_begin(&w->steps, w->pool
                                  ? sw_arena_printf(w->arena, "%s: %s", w->info->meta.name, title)
                                  : title);
}

static void describe_change(struct writer *w)
{
    const struct sw_recommendation *target = w->target;
    const char *name = w->info->meta.name;

    if (target->mig_profile)
        NOTE(w, "Use MIG on %s: %d x %s on %" PRId64 " of its %" PRId64 " GPUs.", name,
             target->mig_profile->per_gpu, target->mig_profile->name, w->change->mig.sliced,
             w->change->mig.gpus);
    else if (target->mode == SW_SLICING_TIME)
        NOTE(w, "Use %s on %s: %" PRId64 " replicas of each GPU.", sw_replica_mechanism(target),
             name, target->slices_per_gpu);
    else
        NOTE(w, "Use whole GPUs on %s.", name);
    NOTE(w, "%s", w->plan->node->outcome);
    NOTE(w, "%s", target->reason.text);
}

static void describe_pool_change(struct writer *w)
{
    size_t count = w->plan->changes.count;

    NOTE(w, "Use %s on every node of pool %s, which has one layout.",
         sw_layout_text(w->target, w->arena), w->pool->name);
    NOTE(w, "%s", sw_benefit_text(w->pool->benefit, w->pool->gpus_freed, w->arena));
    NOTE(w,
         "The layout suits the workloads of all its %zu nodes, of which %zu must change. The plan "
         "for any of them has these same steps.",
         w->pool->nodes.count, count);
}

static void describe_no_change(struct writer *w)
{
    const struct sw_node_advice *node = w->plan->node;
    const struct sw_recommendation *own = &node->recommendation;
    const char *layout = sw_layout_text(own, w->arena);

    if (own->in_place) {
        NOTE(w, "Keep %s on %s.", layout, node->info->meta.name);
        NOTE(w, "The node is already set up this way, so there is nothing to do.");
    } else {
        NOTE(w, "No change to %s is advised, so there is nothing to do.", node->info->meta.name);
        NOTE(w, "%s", node->outcome);
        NOTE(w, "Its own workloads would suit %s.", layout);
    }
    NOTE(w, "%s", own->reason.text);
    if (own->is_overruled && node->pool->obstacle)
        NOTE(w, "Pool %s has one layout. %s", node->pool->name, node->pool->obstacle);
}

static void compare_with_fleet(struct writer *w)
{
    const size_t *actions = w->plan->fleet_actions;
    size_t removed = actions[SW_NODE_REMOVE], resliced = actions[SW_NODE_RESLICE];
    const char *difference = "leaves this node's layout as it is";

    if (removed + resliced == 0 && (actions[SW_NODE_KEEP] == 0 || w->plan->changes.count == 0))
        return;
    if (w->pool)
        difference = sw_arena_printf(
            w->arena,
            "keeps %zu of these nodes as they are, reslices %zu for other pools, and removes %zu",
            actions[SW_NODE_KEEP], resliced, removed);
    else if (removed + resliced > 0)
        difference = removed > 0 ? "removes this node" : "reslices this node for another pool";
    NOTE(w,
         "The fleet's plan differs: it %s. It aims at the lowest bill, and `sliceward plan` shows "
         "it.%s",
         difference, w->plan->changes.count > 0 ? " Follow only one of the two." : "");
}

static void describe_advice(struct writer *w)
{
    const struct sw_node_advice *node = w->plan->node;

    sw_steps_begin(&w->steps, "The advice");
    if (w->plan->changes.count == 0)
        describe_no_change(w);
    else if (w->pool)
        describe_pool_change(w);
    else
        describe_change(w);
    if (!w->pool)
        NOTE(w, "The confidence in this advice is %.2f, on a scale of 0 to 1.",
             node->recommendation.confidence);
    if (node->profile->telemetry != SW_TELEMETRY_FRESH)
        NOTE(w, "Warning: %s.", node->profile->telemetry_message);
    compare_with_fleet(w);
    if (w->plan->changes.count == 0 || sw_node_is_dra(w->info))
        return;

    if (sw_labels_get(&w->info->labels, SW_LABEL_GKE_ACCELERATOR))
        NOTE(w, "Warning: on GKE, this change belongs in the node pool's definition (its GPU "
                "partition size or sharing strategy). The steps below are for the GPU Operator.");
    else if (!sw_is_in_configured_pool(w->info) &&
             sw_is_set(sw_labels_first(&w->info->labels, SW_TEXTS(SW_POOL_LABELS))))
        NOTE(w,
             "Warning: these steps change only this node of pool %s, so a node that replaces it "
             "will have the pool's layout. If an autoscaler manages the pool, set `autoscaled: "
             "true` "
             "in the config and plan again.",
             sw_node_pool_name(w->info));
    if (w->target->mig_profile && sw_streq(w->change->resource, SW_GPU))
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

static const char *describe_move(const struct writer *w, const struct sw_workload_move *move)
{
    const struct sw_workload_profile *profile = move->workload->profile;
    bool changes_request =
        move->asks_for && move->should_ask_for && !sw_streq(move->asks_for, move->should_ask_for);
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_printf(&line, "%s %s/%s%s: ", profile->workload.kind, profile->namespace,
                  profile->workload.name,
                  move->workload->is_there_now ? "" : " (not on the node now)");
    if (!move->should_ask_for)
        describe_destination(move, &line);
    else if (changes_request)
        sw_buf_printf(&line, "change its request from %s to %s", move->asks_for,
                      move->should_ask_for);
    else
        sw_buf_printf(&line, "%s %s", move->asks_for ? "it keeps requesting" : "it should request",
                      move->should_ask_for);
    if (move->displaced && move->should_ask_for)
        sw_buf_printf(&line, "; it %s, so it keeps whole GPUs", move->displaced->reason);
    if (!move->displaced && w->target->mode != SW_SLICING_NONE) {
        double fraction = sw_server_fraction_on(
            profile, sw_device_memory_of(sw_advised_device(w->target, &w->info->hardware)));

        if (!isnan(fraction))
            sw_buf_printf(&line, "; set %s to %g", profile->reserved_memory->setting, fraction);
    }
    if (!isnan(move->speed))
        sw_buf_printf(&line, "; it should keep %.0f%%" SW_OF_ITS_SPEED,
                      sw_speed_percent(move->speed));
    if (changes_request && move->pods_elsewhere > 0)
        sw_buf_printf(&line, "; the new request also applies to its %zu pod%s on other nodes",
                      move->pods_elsewhere, sw_plural(move->pods_elsewhere));
    if (move->workload->is_there_now && sw_streq(profile->workload.kind, "Pod"))
        sw_buf_add(&line, "; it is an unmanaged pod, so save its manifest and its work first");
    return sw_arena_printf(w->arena, "%s.", line.data);
}

static void list_affected(struct writer *w, const struct sw_node_change *changes, size_t count)
{
    struct sw_map listed = {0};
    bool has_displaced = false;

    sw_steps_begin(&w->steps, "Affected workloads");
    for (size_t i = 0; i < count; i++) {
        turn_to(w, &changes[i]);
        has_displaced |= w->target->displaced.count > 0;
        SW_EACH (move, w->change->moves) {
            const char *line = describe_move(w, move);

            /* A workload on several nodes is listed once, unless it needs room elsewhere for each.
             */
            if (!move->should_ask_for || !sw_map_get(&listed, line))
                NOTE(w, "%s", line);
            sw_map_set(&listed, w->arena, line, line);
        }
    }
    if (listed.count == 0)
        NOTE(w, "No GPU workload was seen on this node.");
    else if (!sw_node_is_dra(w->info) && !w->target->in_place)
        NOTE(w, "The node's " SW_LABEL_PRODUCT
                " label may change, so check any pods that select on it.");

    if (w->target->mode == SW_SLICING_TIME && has_displaced &&
        sw_streq(w->change->resource, SW_GPU))
        NOTE(w, "Warning: GPU replicas are also offered as " SW_GPU
                ", so a workload that you move could be scheduled onto one. Give it the "
                "nodeSelector " SW_LABEL_STRATEGY ": none.");
}

static void note_drain(struct writer *w)
{
    NOTE(w, "Continue only after a drain has succeeded. It stops at an unmanaged pod, which you "
            "must delete yourself.");
}

static void save_settings(struct writer *w)
{
    NOTE(w, "The GPU Operator does not drain your pods for you. Set GPU_OPERATOR_NAMESPACE to the "
            "namespace that it runs in.");
    sw_steps_set_operator_namespace(&w->steps);
    if (w->target->mig_profile)
        RUN(w,
            "[ -s mig-before.txt ] || kubectl get %s -o "
            "jsonpath='{.spec.mig.strategy},{.spec.migManager.config.name}{\"\\n\"}' > "
            "mig-before.txt",
            w->policy);
}

/* An autoscaler would delete the node while it is empty. Annotations of the user's own stay. */
static void cordon(struct writer *w)
{
    if (!w->info->object->forbids_removal)
        sw_steps_protect(&w->steps, w->name);
    RUN(w, "kubectl cordon %s", w->name);
}

static void prepare(struct writer *w)
{
    bool is_first = w->change == w->plan->changes.items;

    begin_node_step(w,
                    is_first ? "Save the current settings, and drain the node" : "Drain the node");
    if (is_first) {
        save_settings(w);
        note_drain(w);
    }
    cordon(w);
    sw_steps_drain(&w->steps, w->node);
}

static void uncordon(struct writer *w)
{
    if (w->info->object->cordoned)
        NOTE(w, "Node %s was already cordoned, so these steps leave it cordoned.",
             w->info->meta.name);
    else
        RUN(w, "kubectl uncordon %s", w->name);
    if (!w->info->object->forbids_removal)
        sw_steps_unprotect(&w->steps, w->name);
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
                           w->change->mig.sliced - 1, ids.data);
}

static void apply_mig_config(struct writer *w)
{
    sw_texts unknown = {0};
    SW_AUTO_JSON struct json_object *file =
        sw_mig_file_for(&w->plan->mig_layouts, w->steps.cluster, &unknown, w->arena);
    SW_AUTO_JSON struct json_object *map = sw_mig_configmap_new(file, w->arena);

    sw_steps_add_yaml(&w->steps, "mig-layouts.yaml", map);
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
        NOTE(w,
             "Warning: this switches to the \"mixed\" MIG strategy, which this node or another "
             "that is advised "
             "to change needs. The strategy applies to the whole cluster, and renames the resource "
             "on every node that has slices.");
        RUN(w, PATCH_POLICY "'{\"spec\": {\"mig\": {\"strategy\": \"mixed\"}}}'", w->policy);
    }
}

static void change_mig(struct writer *w)
{
    const struct sw_mig_profile *profile = w->target->mig_profile;

    begin_node_step(w, profile ? "Create the MIG slices" : "Turn MIG off");
    if (!w->has_mig_config) {
        NOTE(
            w,
            "There is no automatic rollback. If the MIG state becomes \"failed\", the GPUs have no "
            "slices, and you should follow the last step to undo the change.");
        if (profile)
            apply_mig_config(w);
        w->has_mig_config = true;
    }
    if (profile)
        sw_steps_restart_operator_pods(&w->steps, w->node, SW_APPS_MIG);
    sw_steps_set_mig_layout(&w->steps, w->node, sw_mig_layout_name(&w->change->mig, w->arena));
}

static struct sw_plugin_sharing plugin_sharing(const struct writer *w)
{
    return (struct sw_plugin_sharing){
        w->target->mode == SW_SLICING_TIME ? w->target->slices_per_gpu : 1,
        sw_resource_is_shared(w->change->resource), w->target->uses_mps};
}

static void apply_plugin_config(struct writer *w)
{
    SW_AUTO_JSON struct json_object *keys = sw_json_new_object();

    sw_json_set_text(keys, sw_plugin_key_name(plugin_sharing(w), w->arena),
                     sw_plugin_config_text(plugin_sharing(w), w->arena));

    SW_AUTO_JSON struct json_object *patch = sw_plugin_patch_new(keys);
    SW_AUTO_JSON struct json_object *map = sw_plugin_configmap_new(keys, w->arena);
    sw_steps_add_yaml(&w->steps, "device-plugin-key.yaml", patch);
    sw_steps_add_yaml(&w->steps, "device-plugin.yaml", map);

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
}

static void change_plugin(struct writer *w)
{
    begin_node_step(w, w->target->mode != SW_SLICING_TIME ? "Turn sharing off"
                       : w->target->uses_mps              ? "Change the number of MPS replicas"
                                                          : "Turn time-slicing on");
    if (!w->has_plugin_config)
        apply_plugin_config(w);
    w->has_plugin_config = true;
    sw_steps_restart_operator_pods(&w->steps, w->node, SW_APPS_PLUGIN);
    sw_steps_label(&w->steps, w->node, SW_LABEL_PLUGIN_CONFIG,
                   sw_plugin_key_name(plugin_sharing(w), w->arena));
}

static void check_afterwards(struct writer *w)
{
    int64_t kept = w->target->whole_gpus, offered = sw_slices_advertised(w->target);

    begin_node_step(w, "Check the result, and uncordon the node");
    NOTE(w, "The node should offer %" PRId64 " %s%s.", offered, w->change->resource,
         kept > 0 ? sw_arena_printf(w->arena, " and %" PRId64 " " SW_GPU, kept) : "");
    sw_steps_wait_for_resource(&w->steps, w->node, w->change->resource, offered);
    if (kept > 0)
        sw_steps_wait_for_resource(&w->steps, w->node, SW_GPU, kept);
    uncordon(w);
}

/* A new node of a pool gets its labels from the pool's definition. */
static void change_pool_definition(struct writer *w)
{
    const char *karpenter = sw_labels_get(&w->info->labels, "karpenter.sh/nodepool");
    SW_AUTO_BUF struct sw_buf labels = {0};

    if (w->has_mig_config)
        sw_buf_printf(&labels, SW_LABEL_MIG_CONFIG "=%s",
                      sw_mig_layout_name(&w->change->mig, w->arena));
    if (w->has_plugin_config) {
        sw_buf_separate(&labels, " and ");
        sw_buf_printf(&labels, SW_LABEL_PLUGIN_CONFIG "=%s",
                      sw_plugin_key_name(plugin_sharing(w), w->arena));
    }
    sw_steps_begin(&w->steps, "Give the pool's new nodes the same layout");
    NOTE(w, "Set %s in %s %s. Otherwise the change is lost when a node is replaced.",
         sw_buf_text(&labels), karpenter ? "NodePool" : "the definition of pool",
         karpenter ? karpenter : sw_node_pool_name(w->info));
    if (karpenter)
        NOTE(w, "Warning: Karpenter may then replace the pool's nodes, within its disruption "
                "budgets, and does not ask before it discards emptyDir data.");
}

static void undo_node(struct writer *w)
{
    const char *layout = sw_labels_get(&w->info->labels, SW_LABEL_MIG_CONFIG);

    if (w->change->changes_mig && !layout && sw_node_has_mig(w->info))
        NOTE(w,
             "Warning: the current slices of %s were not created by the MIG manager, so no label "
             "can "
             "restore them. Write them down before you start.",
             w->info->meta.name);
    cordon(w);
    sw_steps_drain(&w->steps, w->node);
    if (w->change->changes_device_plugin)
        sw_steps_label(&w->steps, w->node, SW_LABEL_PLUGIN_CONFIG,
                       sw_labels_get(&w->info->labels, SW_LABEL_PLUGIN_CONFIG));
    if (w->change->changes_mig)
        sw_steps_set_mig_layout(&w->steps, w->node, layout ? layout : SW_NO_MIG);
    else
        SW_EACH (resource, w->info->resources)
            sw_steps_wait_for_resource(&w->steps, w->node, resource->name, resource->count);
}

static void restore_mig_settings(struct writer *w)
{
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

static void undo(struct writer *w)
{
    sw_steps_begin(&w->steps, "To undo it");
    NOTE(w,
         "Also restore any GPU requests%s that you changed. A key that was added to the device "
         "plugin's ConfigMap stays there, but no longer applies.",
         sw_is_in_configured_pool(w->info) ? ", and the pool's labels," : "");
    note_drain(w);
    SW_EACH (change, w->plan->changes) {
        turn_to(w, change);
        undo_node(w);
        if (change->mig.profile && change == &w->plan->changes.items[w->plan->changes.count - 1])
            restore_mig_settings(w);
        uncordon(w);
    }
}

/* No label configures the DRA driver for one node, so these steps are mostly by hand. */
static void change_dra_driver(struct writer *w)
{
    sw_steps_begin(&w->steps, "Let each claim choose how much of a GPU it takes");
    NOTE(w, "In the DRA driver's Helm values, set featureGates.ConsumableShares to true, and "
            "consumableShares to \"memory\". This applies to every node that the driver runs on. A "
            "claim that names no amount then gets a whole GPU.");
    if (sw_is_surely_shared(w->info->resources.items[0].sharing))
        NOTE(w, "Warning: such claims share GPUs today, so first give an amount of memory to "
                "those on every node that should go on sharing.");
}

static void change_dra_slices(struct writer *w)
{
    begin_node_step(w, w->target->mig_profile ? "Create the MIG slices" : "Turn MIG off");
    cordon(w);
    note_drain(w);
    sw_steps_drain(&w->steps, w->node);
    if (sw_node_has_mig(w->info))
        NOTE(w, "On the node, write the current slices down, and remove them: nvidia-smi mig "
                "-dci, then nvidia-smi mig -dgi, then nvidia-smi -mig 0");
    if (w->target->mig_profile)
        NOTE(w, "On the node, %s", nvidia_smi_commands(w));
    NOTE(w, "Then delete the DRA driver's pod on the node, since it finds slices only when it "
            "starts.");
    begin_node_step(w, "Check the result, and uncordon the node");
    RUN(w, "kubectl get resourceslices -o yaml --field-selector %s",
        sw_shell_word(sw_arena_printf(w->arena, "spec.nodeName=%s", w->info->meta.name), w->arena));
    uncordon(w);
}

static void change_dra_nodes(struct writer *w)
{
    bool has_changed_driver = false, has_changed_slices = false;

    SW_EACH (change, w->plan->changes) {
        turn_to(w, change);
        if (change->changes_dra_driver && !has_changed_driver)
            change_dra_driver(w);
        if (change->changes_mig)
            change_dra_slices(w);
        has_changed_driver |= change->changes_dra_driver;
        has_changed_slices |= change->changes_mig;
    }
    sw_steps_begin(&w->steps, "Change the claims");
    NOTE(w, "A claim template cannot be edited. For each workload above, create a new one and name "
            "it in the workload.");
    sw_steps_begin(&w->steps, "To undo it");
    NOTE(w, "Name the old claim templates again%s.",
         has_changed_driver || has_changed_slices ? ", and reverse the other steps" : "");
}

static void change_operator_nodes(struct writer *w)
{
    SW_EACH (change, w->plan->changes) {
        turn_to(w, change);
        prepare(w);
        if (change->changes_mig)
            change_mig(w);
        if (change->changes_device_plugin)
            change_plugin(w);
        check_afterwards(w);
    }
    if (sw_is_in_configured_pool(w->info))
        change_pool_definition(w);
    undo(w);
}

struct sw_runbook sw_runbook_of(const struct sw_node_plan *plan,
                                const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    struct writer w = {.plan = plan, .arena = arena, .steps = {.cluster = cluster, .arena = arena}};

    w.policy = sw_steps_cluster_policy(&w.steps);
    if (plan->changes.count == 0) {
        describe_advice(&w);
        if (plan->in_place)
            list_affected(&w, plan->in_place, 1);
        return w.steps.runbook;
    }

    w.pool = plan->node->pool;
    turn_to(&w, plan->changes.items);
    describe_advice(&w);
    list_affected(&w, plan->changes.items, plan->changes.count);
    if (sw_node_is_dra(w.info))
        change_dra_nodes(&w);
    else
        change_operator_nodes(&w);
    return w.steps.runbook;
}
