#include "shared/report/runbook/runbook.h"

#include <inttypes.h>

#include "shared/engine/planner/node_plan.h"
#include "shared/report/runbook/operator_config.h"

#define OPERATOR "kubectl -n \"$GPU_OPERATOR_NAMESPACE\""
#define PATCH_POLICY "kubectl patch clusterpolicy cluster-policy --type merge -p "

struct planner {
    const struct sw_analysis *analysis;
    const struct sw_node_advice *node;
    const struct sw_node_info *info;
    const struct sw_recommendation *target;
    struct sw_arena *arena;
    const char *name; /* the node's, quoted for a shell */

    struct sw_node_plan plan;

    struct json_object *steps, *step, *files;
};

static const char *quoted(const struct planner *p, const char *text)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    if (*text && *text != '-' &&
        !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/=-")])
        return text;
    for (; *text; text++)
        sw_buf_append(&out, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
    return sw_arena_printf(p->arena, "'%s'", sw_buf_text(&out));
}

static void begin_step(struct planner *p, const char *title)
{
    p->step = sw_json_append(p->steps, sw_json_new_object());
    sw_json_set_text(p->step, "title", title);
    sw_json_set_array(p->step, "notes");
    sw_json_set_array(p->step, "commands");
}

SW_PRINTF(3, 4)
static void add_line(const struct planner *p, const char *list, const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&text, format, args);
    va_end(args);
    sw_json_append(json_object_object_get(p->step, list), sw_json_new_text(text.data));
}
#define NOTE(p, ...) add_line(p, "notes", __VA_ARGS__)
#define RUN(p, ...) add_line(p, "commands", __VA_ARGS__)

static void add_file(const struct planner *p, const char *name, struct sw_buf *content)
{
    struct json_object *file = sw_json_append(p->files, sw_json_new_object());

    sw_json_set_text(file, "name", name);
    sw_json_set_text(file, "content", content->data);
    sw_buf_done(content);
}

static void describe_advice(struct planner *p)
{
    const struct sw_recommendation *target = p->target;
    const char *verb = target->in_place ? "Keep" : "Use";

    begin_step(p, "The advice");
    if (target->mig_profile)
        NOTE(p, "%s MIG on %s: %d x %s on %" PRId64 " of its %" PRId64 " GPUs.", verb,
             p->info->meta.name, target->mig_profile->per_gpu, target->mig_profile->name,
             p->plan.mig.sliced, p->plan.mig.gpus);
    else if (target->mode == SW_SLICING_TIME)
        NOTE(p, "%s time-slicing on %s: %" PRId64 " replicas of each GPU.", verb,
             p->info->meta.name, target->slices_per_gpu);
    else
        NOTE(p, "%s whole GPUs on %s.", verb, p->info->meta.name);
    NOTE(p, "%s", target->reason.text);
    NOTE(p, "Confidence is %.2f of 1.", target->confidence);
    if (p->node->profile->telemetry != SW_TELEMETRY_FRESH)
        NOTE(p, "Warning: %s.", p->node->profile->telemetry_message);
    if (target->in_place) {
        NOTE(p, "The node is set up this way already, so there is nothing to do.");
        return;
    }

    if (sw_labels_get(&p->info->labels, SW_LABEL_GKE_ACCELERATOR))
        NOTE(p, "Warning: on GKE this change belongs in the node pool's definition (its GPU "
                "partition size or sharing strategy). The steps below are for the GPU Operator.");
    else if (sw_labels_get(&p->info->labels, "karpenter.sh/nodepool"))
        NOTE(p,
             "Warning: Karpenter replaces this node. Put the labels below in NodePool %s, or the "
             "change will go with it.",
             sw_node_pool_name(p->info));
    if (target->mig_profile && sw_streq(p->plan.resource, SW_GPU))
        NOTE(p, "Warning: under the \"single\" MIG strategy slices are offered as " SW_GPU
                ", so a pod that expects a whole card may get a slice. Taint the node, or use "
                "\"mixed\".");
}

static void describe_destination(const struct sw_workload_move *move, struct sw_buf *line)
{
    const struct sw_node_info *node = move->destination;
    int64_t gpus = move->workload->devices;

    sw_buf_printf(line, "it %s, so give it %" PRId64 " GPU%s on another node first ",
                  move->displaced->reason, gpus, sw_plural((size_t)gpus));
    if (node)
        sw_buf_printf(line, "(%s has that many free, of model %s)", node->meta.name,
                      sw_is_set(node->hardware.product) ? node->hardware.product : "unknown");
    else
        sw_buf_add(line, "(no node has that many whole GPUs free that it can run on, so add one "
                         "before you go on)");
}

static void describe_move(struct planner *p, const struct sw_workload_move *move)
{
    const struct sw_workload_profile *profile = move->workload->profile;
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_printf(&line, "%s %s/%s%s: ", profile->workload.kind, profile->namespace,
                  profile->workload.name, move->workload->is_there_now ? "" : " (not there now)");
    if (!move->should_ask_for)
        describe_destination(move, &line);
    else if (move->asks_for && !sw_streq(move->asks_for, move->should_ask_for))
        sw_buf_printf(&line, "change its request from %s to %s", move->asks_for,
                      move->should_ask_for);
    else
        sw_buf_printf(&line, "%s %s", move->asks_for ? "keeps asking for" : "should ask for",
                      move->should_ask_for);
    if (move->displaced && move->should_ask_for)
        sw_buf_printf(&line, "; it %s, so it keeps whole GPUs", move->displaced->reason);
    if (move->workload->is_there_now && sw_streq(profile->workload.kind, "Pod"))
        sw_buf_add(&line, "; it has no controller, so save its manifest and its work");
    NOTE(p, "%s.", line.data);
}

static void list_affected(struct planner *p)
{
    begin_step(p, "Who is affected");
    SW_EACH (move, p->plan.moves)
        describe_move(p, move);
    NOTE(p, "%s",
         p->node->profile->workloads.count > 0
             ? "The node's " SW_LABEL_PRODUCT " label may change: check the pods that select on it."
             : "No GPU workload was seen on this node.");

    if (p->target->mode == SW_SLICING_TIME && p->target->displaced.count > 0 &&
        sw_streq(p->plan.resource, SW_GPU))
        NOTE(p, "Warning: a replica is also " SW_GPU
                ", so a workload that moved could come back onto one. Give it the "
                "nodeSelector " SW_LABEL_STRATEGY ": none.");
}

static void drain(const struct planner *p)
{
    NOTE(p,
         "Go on only once the drain has succeeded. It discards emptyDir volumes, such as "
         "/dev/shm. It stops at a pod that no controller would make again: delete that yourself.");
    RUN(p, "kubectl drain %s --ignore-daemonsets --delete-emptydir-data", p->name);
}

static void prepare(struct planner *p)
{
    begin_step(p, "Save today's state, and empty the node");
    NOTE(p, "NVIDIA's operator does not drain your pods. Set the variable to the namespace that it "
            "runs in.");
    RUN(p, "GPU_OPERATOR_NAMESPACE=gpu-operator");
    if (p->target->mig_profile)
        RUN(p, "[ -s mig-before.txt ] || kubectl get clusterpolicy cluster-policy -o "
               "jsonpath='{.spec.mig.strategy},{.spec.migManager.config.name}{\"\\n\"}' > "
               "mig-before.txt");
    RUN(p, "kubectl cordon %s", p->name);
    drain(p);
}

static void uncordon(const struct planner *p)
{
    if (p->info->object->cordoned)
        NOTE(p, "The node was cordoned before, so it is left that way.");
    else
        RUN(p, "kubectl uncordon %s", p->name);
}

static void set_mig_layout(const struct planner *p, const char *layout)
{
    RUN(p, "kubectl label node %s --overwrite %s", p->name,
        quoted(p, sw_arena_printf(p->arena, SW_LABEL_MIG_CONFIG "=%s", layout)));
}

static void wait_for_mig(const struct planner *p)
{
    /* The state says "success" from the last change until the manager has noticed this one. */
    RUN(p,
        "kubectl wait node %s --timeout=1m "
        "--for='jsonpath={.metadata.labels.nvidia\\.com/mig\\.config\\.state}=pending' || true",
        p->name);
    RUN(p,
        "kubectl wait node %s --timeout=15m "
        "--for='jsonpath={.metadata.labels.nvidia\\.com/mig\\.config\\.state}=success'",
        p->name);
}

static void change_mig(struct planner *p)
{
    const struct sw_mig_profile *profile = p->target->mig_profile;
    SW_AUTO_BUF struct sw_buf file = {0};
    SW_AUTO_BUF struct sw_buf ids = {0};
    sw_texts unknown = {0};

    begin_step(p, profile ? "Build the MIG slices" : "Turn MIG off");
    NOTE(p, "Nothing rolls back by itself: if the state becomes \"failed\", the cards have no "
            "slices. Undo as below.");
    if (profile) {
        sw_plan_mig_configmap(&file, &p->plan.mig, p->analysis->cluster, &unknown, p->arena);
        add_file(p, "mig-layouts.yaml", &file);
        SW_EACH (layout, unknown)
            NOTE(p,
                 "Warning: nodes use the layout \"%s\". This ConfigMap replaces today's, so copy "
                 "that layout into mig-layouts.yaml first.",
                 *layout);
        for (int i = 0; i < profile->per_gpu; i++)
            sw_buf_printf(&ids, "%s%d", i > 0 ? "," : "", profile->id);
        NOTE(p,
             "By hand, on each card N from 0 to %" PRId64
             ", that is: nvidia-smi -i N -mig 1, then nvidia-smi mig -cgi %s -C -i N",
             p->plan.mig.sliced - 1, ids.data);

        RUN(p, OPERATOR " apply -f mig-layouts.yaml");
        RUN(p, PATCH_POLICY
            "'{\"spec\": {\"migManager\": {\"config\": {\"name\": \"" SW_MIG_CONFIGMAP "\"}}}}'");
        if (p->plan.changes_mig_strategy) {
            NOTE(p,
                 "Warning: whole cards beside slices need the \"mixed\" MIG strategy. That is set "
                 "for the whole cluster, and renames the resource on every node that has slices.");
            RUN(p, PATCH_POLICY "'{\"spec\": {\"mig\": {\"strategy\": \"mixed\"}}}'");
        }
    }
    set_mig_layout(p, sw_plan_mig_name(&p->plan.mig, p->arena));
    wait_for_mig(p);
}

static void change_plugin(struct planner *p)
{
    int64_t replicas = p->target->mode == SW_SLICING_TIME ? p->target->slices_per_gpu : 1;
    SW_AUTO_BUF struct sw_buf file = {0};

    sw_plan_plugin_patch(&file, replicas, sw_resource_is_shared(p->plan.resource), p->arena);
    add_file(p, "device-plugin-key.yaml", &file);
    sw_plan_plugin_configmap(&file, replicas, sw_resource_is_shared(p->plan.resource), p->arena);
    add_file(p, "device-plugin.yaml", &file);

    begin_step(p, replicas > 1 ? "Turn time-slicing on" : "Turn sharing off");
    NOTE(p, "This adds a key beside those of the device plugin's ConfigMap, or makes one with a "
            "default for the other nodes.");
    NOTE(p, "Warning: if today's ConfigMap has one key and no default is set, a second key can "
            "stop it from applying. Label the nodes that rely on it first.");
    RUN(p, "CONFIGMAP=$(kubectl get clusterpolicy cluster-policy -o "
           "jsonpath='{.spec.devicePlugin.config.name}')");
    RUN(p, "[ -z \"$CONFIGMAP\" ] || " OPERATOR
           " patch configmap \"$CONFIGMAP\" --type merge --patch-file device-plugin-key.yaml");
    RUN(p, "[ -n \"$CONFIGMAP\" ] || " OPERATOR " apply -f device-plugin.yaml");
    RUN(p, "[ -n \"$CONFIGMAP\" ] || " PATCH_POLICY
           "'{\"spec\": {\"devicePlugin\": {\"config\": {\"name\": \"" SW_PLUGIN_CONFIGMAP
           "\", \"default\": \"default\"}}}}'");
    RUN(p, "kubectl label node %s --overwrite " SW_LABEL_PLUGIN_CONFIG "=%s", p->name,
        sw_plan_plugin_key(replicas, sw_resource_is_shared(p->plan.resource), p->arena));
}

static void check_afterwards(struct planner *p)
{
    int64_t kept = p->target->whole_gpus;

    begin_step(p, "Check, and let pods back");
    NOTE(p, "The node should offer %" PRId64 " %s%s.", sw_slices_advertised(p->target),
         p->plan.resource,
         kept > 0 ? sw_arena_printf(p->arena, " and %" PRId64 " " SW_GPU, kept) : "");
    RUN(p, "kubectl get node %s -o jsonpath='{.status.allocatable}'", p->name);
    uncordon(p);
}

static void undo(struct planner *p)
{
    const char *layout = sw_labels_get(&p->info->labels, SW_LABEL_MIG_CONFIG),
               *key = sw_labels_get(&p->info->labels, SW_LABEL_PLUGIN_CONFIG);

    begin_step(p, "To undo it");
    NOTE(p, "Also put back the requests that were changed. A key that was added for the device "
            "plugin stays, and applies to no node.");
    if (p->plan.changes_mig && !layout && sw_node_has_mig(p->info))
        NOTE(p, "Warning: today's slices were not made by the MIG manager, so no label brings them "
                "back. Note them down first.");
    drain(p);
    if (p->plan.changes_device_plugin && key)
        RUN(p, "kubectl label node %s --overwrite %s", p->name,
            quoted(p, sw_arena_printf(p->arena, SW_LABEL_PLUGIN_CONFIG "=%s", key)));
    else if (p->plan.changes_device_plugin)
        RUN(p, "kubectl label node %s " SW_LABEL_PLUGIN_CONFIG "-", p->name);
    if (p->plan.changes_mig)
        set_mig_layout(p, layout ? layout : "all-disabled");
    if (p->target->mig_profile) {
        NOTE(
            p,
            "The cluster's MIG settings go back only when no node uses a layout of ours any more.");
        RUN(p, "IFS=, read -r STRATEGY LAYOUTS < mig-before.txt");
        RUN(p,
            "kubectl get nodes -o jsonpath='{.items[*].metadata.labels.nvidia\\.com/mig\\.config}' "
            "| grep -q sliceward- || " PATCH_POLICY
            "\"{\\\"spec\\\": {\\\"mig\\\": {\\\"strategy\\\": \\\"${STRATEGY:-single}\\\"}, "
            "\\\"migManager\\\": {\\\"config\\\": {\\\"name\\\": \\\"$LAYOUTS\\\"}}}}\"");
    }
    if (p->plan.changes_mig)
        wait_for_mig(p);
    uncordon(p);
}

struct json_object *sw_plan(const struct sw_analysis *analysis, const char *name,
                            struct sw_error *err)
{
    const struct sw_node_advice *node = sw_advice_node(&analysis->advice, name);

    if (!node) {
        sw_fail(err,
                sw_cluster_node(analysis->cluster, name) ? "node \"%s\" has no GPUs"
                                                         : "there is no node \"%s\"",
                name);
        return NULL;
    }
    if (node->recommendation.mode == SW_SLICING_NO_ADVICE) {
        sw_fail(err, "cannot plan for node \"%s\". %s", name, node->recommendation.reason.text);
        return NULL;
    }

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *result = sw_json_new_object();
    struct planner p = {.analysis = analysis,
                        .node = node,
                        .info = node->info,
                        .target = &node->recommendation,
                        .arena = &scratch};

    p.name = quoted(&p, name);
    p.plan = sw_plan_node(&analysis->advice, node, &scratch);
    p.steps = sw_json_set_array(result, "items");
    p.files = sw_json_set_array(result, "files");

    describe_advice(&p);
    if (!p.target->in_place || p.target->displaced.count > 0)
        list_affected(&p);
    if (p.target->in_place)
        return result;

    prepare(&p);
    if (p.plan.changes_mig)
        change_mig(&p);
    if (p.plan.changes_device_plugin)
        change_plugin(&p);
    check_afterwards(&p);
    undo(&p);
    return result;
}

static void lay_out(const struct sw_json *result, struct sw_buf *out)
{
    const struct sw_json steps = sw_json_get(result, "items"), files = sw_json_get(result, "files");

    SW_JSON_ITEMS (step, &steps) {
        const struct sw_json notes = sw_json_get(&step, "notes"),
                             commands = sw_json_get(&step, "commands");

        sw_buf_separate(out, "\n");
        sw_output_line(out, "%zu. %s", step.index + 1, sw_json_text(&step, "title"));
        SW_JSON_ITEMS (note, &notes)
            sw_output_line(out, "   %s", sw_json_as_text(&note));
        SW_JSON_ITEMS (command, &commands)
            sw_output_line(out, "   $ %s", sw_json_as_text(&command));
    }
    SW_JSON_ITEMS (file, &files)
        sw_buf_printf(out, "\n--- %s\n%s", sw_json_text(&file, "name"),
                      sw_json_text(&file, "content"));
}

const struct sw_layouts sw_plan_layouts = {lay_out, NULL};
