#include "tests/support/truth/trial.h"

#include <inttypes.h>

#include "shared/telemetry/history_builder.h"
#include "tests/support/fixtures.h"
#include "tests/support/truth/render.h"
#include "tests/support/truth/room.h"

struct object_list {
    struct sw_arena arena;
    sw_texts items;
};

static void collect_object(void *context, const char *plural, const char *json)
{
    struct object_list *list = context;

    *SW_PUSH(&list->arena, list->items) = sw_arena_text(&list->arena, json);
}

static const struct sw_cluster_state *cluster_from(const struct true_fleet *fleet, bool reversed)
{
    SW_AUTO_BUF struct sw_buf config = {0}, text = {0};
    struct object_list list = {0};

    true_render_config(fleet, &config);
    true_render_objects(fleet, collect_object, &list);
    sw_buf_add(&text, "{\"kind\":\"List\",\"items\":[");
    for (size_t i = 0; i < list.items.count; i++)
        sw_buf_printf(&text, "%s%s", i > 0 ? "," : "",
                      list.items.items[reversed ? list.items.count - 1 - i : i]);
    sw_buf_add(&text, "]}");
    sw_arena_done(&list.arena);
    return cluster_of(config.data, text.data);
}

static void record_stretch(void *context, const struct true_stretch *stretch)
{
    struct sw_history_builder *builder = context;
    const char *profile = stretch->device.profile ? stretch->device.profile->name : "";
    const char *device =
        sw_is_set(profile)
            ? sw_arena_printf(&builder->arena, "GPU-%s-%d/%d%s", stretch->node->name, stretch->gpu,
                              stretch->slice, profile)
            : sw_arena_printf(&builder->arena, "GPU-%s-%d/", stretch->node->name, stretch->gpu);
    const struct sw_series identity = {
        .key =
            sw_arena_printf(&builder->arena, "%s %s/%s", device, stretch->namespace, stretch->pod),
        .device = device,
        .mig_profile = profile,
        .hostname = stretch->node->name,
        .node_label = "",
        .exporter = "",
        .namespace = stretch->namespace,
        .pod = stretch->pod,
        .model_name = stretch->device.model->name,
        .total_mib = (float)true_device_mib(stretch->device),
        .is_virtual = stretch->is_own_use,
        .owner_kind = "",
        .owner_name = "",
    };
    struct sw_series *series = sw_history_builder_series(builder, &identity);

    for (int i = 0; i < stretch->steps; i++)
        sw_history_builder_record(
            builder, series, stretch->first_step + i,
            (struct sw_sample){stretch->utilization[i], stretch->memory_mib[i]});
}

static const struct sw_history *history_from(const struct true_fleet *fleet)
{
    int64_t present = sw_step_of(fleet->now);
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = present - WINDOW_STEPS + 1,
                                         .last_step = present};

    true_render_series(fleet, builder.first_step, present, record_stretch, &builder);

    struct sw_history *history = sw_history_builder_finish(&builder);
    history->read_at = fleet->now;
    return history;
}

const struct sw_analysis *true_analyze(const struct true_fleet *fleet)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_from(fleet, false);
    SW_AUTO_UNREF const struct sw_history *history = history_from(fleet);

    return sw_analyze(cluster, history, fleet->now);
}

static void describe_workload(const struct true_workload *workload, struct sw_buf *out)
{
    sw_buf_printf(out, "%s/%s: %dm, %d GiB", workload->namespace->name, workload->name,
                  workload->cpu_milli, workload->gib);
    if (workload->gpus > 0)
        sw_buf_printf(out, ", %d %s, p95 %.1f %% (busy %.1f), needs %.0f MiB", workload->gpus,
                      workload->request.resource, workload->p95, workload->busy_p95,
                      true_needed_mib(workload));
    SW_EACH (label, workload->request.selector)
        sw_buf_printf(out, ", %s=%s", label->key, label->value);
    SW_EACH (term, workload->request.affinity)
        sw_buf_printf(out, ", affinity for %s", term->items->key);
    if (workload->reserved_fraction > 0)
        sw_buf_printf(out, ", reserves memory%s", workload->hints_memory ? " with a hint" : "");
    if (workload->avoids)
        sw_buf_printf(out, ", avoids %s", workload->avoids);
    sw_buf_printf(out, "%s%s; on", true_pins_node(workload) ? ", pinned" : "",
                  workload->volume == TRUE_ZONAL_VOLUME ? ", zonal volumes" : "");
    SW_EACH (pod, workload->pods) {
        sw_buf_printf(out, " %s", pod->node ? pod->node->name : "nothing");
        if (true_is_pending(pod))
            sw_buf_add(out, " (pending)");
        else if (pod->hours != ALL_HOURS)
            sw_buf_printf(out, " (hours %06" PRIx32 ")", pod->hours);
    }
    sw_buf_add_char(out, '\n');
}

void true_describe_fleet(const struct true_fleet *fleet, struct sw_buf *out)
{
    sw_buf_printf(out, "%s: %d steps of history, %d DaemonSets, %s strategy, the exporter %s pod\n",
                  fleet->description, fleet->history_steps, fleet->daemons,
                  fleet->has_single_strategy ? "single" : "mixed",
                  SW_TEXTS("names one", "names every", "measures each")[fleet->exporter]);
    SW_EACH (namespace, fleet->namespaces)
        if ((*namespace)->replica_cap >= 0)
            sw_buf_printf(out, "%s: cap %d\n", (*namespace)->name, (*namespace)->replica_cap);
    SW_EACH (entry, fleet->nodes) {
        const struct true_node *node = *entry;

        sw_buf_printf(out, "%s: %s, %s (%d %s, %d CPUs), %s, %d pods, %zu taints%s,", node->name,
                      node->pool->name, node->type->name, node->type->gpus, node->type->model->name,
                      node->type->cpus, node->zone, node->max_pods, node->pool->taints.count,
                      node->forbids_removal ? ", pinned" : "");
        SW_EACH (offer, node->offers)
            sw_buf_printf(out, " %d x %d %s", offer->devices, offer->device.replicas,
                          offer->device.profile ? offer->device.profile->name : "whole");
        sw_buf_add_char(out, '\n');
    }
    SW_EACH (workload, fleet->workloads)
        describe_workload(*workload, out);
}

void true_describe_plan(const struct sw_fleet_plan *plan, struct sw_buf *out)
{
    sw_buf_printf(out, "bill %.2f to %.2f, GPUs %" PRId64 " to %" PRId64 "\n", plan->bill,
                  plan->planned_bill, plan->gpus, plan->planned_gpus);
    SW_EACH (node, plan->nodes) {
        sw_buf_printf(out, "%s: %s in %s,", node->info->meta.name,
                      sw_node_action_names[node->action], node->pool->name);
        SW_EACH (resource, node->planned->resources)
            sw_buf_printf(out, " %" PRId64 " %s", resource->count, resource->name);
        SW_EACH (pod, node->leaving)
            sw_buf_printf(out, ", less %s", (*pod)->meta.name);
        sw_buf_printf(out, ". %s\n", node->reason);
    }
    SW_EACH (workload, plan->workloads) {
        sw_buf_printf(out, "%s: %s, %" PRId64 " on %s:", workload->workload.name,
                      SW_TEXTS("unchanged", "resized", "scaled to zero")[workload->change],
                      workload->peak_pods, workload->resource);
        SW_EACH (place, workload->nodes)
            sw_buf_printf(out, " %s=%" PRId64, place->node->info->meta.name, place->pods);
        sw_buf_printf(out, " %s\n", workload->left_alone ? workload->left_alone : "");
    }
    SW_EACH (note, plan->notes)
        sw_buf_printf(out, "%s\n", note->text);
}

void true_trial_done(struct true_trial *trial)
{
    true_faults_done(&trial->faults);
    true_faults_done(&trial->unsettled);
    true_faults_done(&trial->relearned);
}

static bool is_near(double a, double b)
{
    return isnan(a) ? isnan(b) : fabs(a - b) < 0.01;
}

static void check_other_stage(struct true_trial *trial, const struct true_fleet *fleet,
                              const struct sw_advice *advice, const struct sw_fleet_plan *plan,
                              enum sw_plan_stage stage)
{
    struct sw_plan_options options = plan->options;

    options.stage = stage;

    SW_AUTO_UNREF const struct sw_fleet_plan *other = sw_plan_fleet(advice, &options);
    int faults_before = trial->faults.count;
    true_fleet_free(true_verify(fleet, other, &trial->faults));
    if (trial->faults.count > faults_before)
        true_fault(&trial->faults, "(that was in the stage %s)", sw_plan_stage_names[stage]);
    for (enum sw_plan_stage common = 0; common <= SW_MIN(stage, plan->options.stage); common++)
        if (!is_near(plan->stages[common].monthly_savings, other->stages[common].monthly_savings) ||
            plan->stages[common].gpus_freed != other->stages[common].gpus_freed)
            true_fault(&trial->faults, "what %s saves depends on the stage that is asked for",
                       sw_plan_stage_names[common]);
}

static void check_headroom_cost(struct true_trial *trial, const struct sw_advice *advice,
                                const struct sw_fleet_plan *plan)
{
    struct sw_plan_options options = plan->options;

    if (options.headroom == 0 || isnan(plan->bill))
        return;
    options.headroom = 0;

    SW_AUTO_UNREF const struct sw_fleet_plan *tight = sw_plan_fleet(advice, &options);
    double cost = fmax(plan->planned_bill - tight->planned_bill, 0);
    if (!is_near(plan->headroom_cost, cost))
        true_fault(&trial->faults, "the headroom costs %.2f, not %.2f", cost, plan->headroom_cost);
}

static void check_repeats(struct true_trial *trial, const struct true_fleet *fleet,
                          const struct sw_analysis *analysis, const struct sw_fleet_plan *plan)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_from(fleet, true);
    SW_AUTO_UNREF const struct sw_analysis *again =
        sw_analyze(cluster, analysis->history, fleet->now);
    SW_AUTO_UNREF const struct sw_fleet_plan *other = sw_plan_fleet(&again->advice, &plan->options);
    SW_AUTO_BUF struct sw_buf first = {0}, second = {0};

    true_describe_plan(plan, &first);
    true_describe_plan(other, &second);
    if (!sw_streq(first.data, second.data))
        true_fault(&trial->faults, "the same fleet gives another plan");
}

static void check_shuffled(struct true_trial *trial, struct true_fleet *fleet,
                           const struct sw_fleet_plan *plan)
{
    true_shuffle(fleet, &(struct true_random){1});

    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
    SW_AUTO_UNREF const struct sw_fleet_plan *other =
        sw_plan_fleet(&analysis->advice, &plan->options);
    if (!is_near(plan->planned_bill, other->planned_bill) ||
        (isnan(plan->bill) && plan->planned_gpus != other->planned_gpus))
        true_fault(
            &trial->faults,
            "with the pods shuffled, %" PRId64 " GPUs stay for %.2f, and not %" PRId64 " for %.2f",
            other->planned_gpus, other->planned_bill, plan->planned_gpus, plan->planned_bill);
}

static bool hides_own_use(const struct true_fleet *fleet)
{
    SW_EACH (pool, fleet->pools)
        if (true_hides_own_use(fleet, *pool))
            return true;
    return false;
}

static void check_settled(struct true_trial *trial, const struct true_fleet *after,
                          const struct sw_plan_options *options, const char *when)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(after);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(&analysis->advice, options);
    struct true_faults *changes =
        hides_own_use(after->earlier) ? &trial->relearned : &trial->unsettled;

    SW_EACH (node, plan->nodes)
        if (node->action != SW_NODE_KEEP || node->leaving.count > 0)
            true_fault(changes, "%s, a second plan would %s %s", when,
                       node->action == SW_NODE_KEEP ? "move pods off"
                                                    : sw_node_action_names[node->action],
                       node->info->meta.name);
    SW_EACH (workload, plan->workloads)
        if (workload->change != SW_WORKLOAD_UNCHANGED)
            true_fault(changes, "%s, a second plan would change %s", when, workload->workload.name);
}

static void count_changes(struct true_trial *trial, const struct sw_fleet_plan *plan)
{
    trial->planned_bill = plan->planned_bill;
    SW_EACH (node, plan->nodes) {
        trial->removed += node->action == SW_NODE_REMOVE;
        trial->resliced += node->action == SW_NODE_RESLICE;
    }
    SW_EACH (workload, plan->workloads) {
        trial->resized += workload->change == SW_WORKLOAD_RESIZED;
        trial->scaled_to_zero += workload->change == SW_WORKLOAD_SCALED_TO_ZERO;
    }
}

struct true_trial true_trial_run(struct true_fleet *fleet, struct sw_plan_options options)
{
    struct true_trial trial = {0};
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(&analysis->advice, &options);

    for (enum sw_plan_stage stage = 0; stage < SW_PLAN_STAGE_COUNT; stage++)
        if (stage != options.stage)
            check_other_stage(&trial, fleet, &analysis->advice, plan, stage);
    check_headroom_cost(&trial, &analysis->advice, plan);
    check_repeats(&trial, fleet, analysis, plan);
    count_changes(&trial, plan);

    int faults_before = trial.faults.count;
    AUTO_TRUE_FLEET struct true_fleet *after = true_verify(fleet, plan, &trial.faults);
    if (trial.faults.count == faults_before) {
        trial.spare_nodes = true_spare_nodes(after, plan);
        after->applied_steps = HOUR_STEPS;
        check_settled(&trial, after, &options, "after an hour");
        after->applied_steps = 0;
        check_settled(&trial, after, &options, "after a whole window");
        true_shuffle(after, &(struct true_random){2});
        check_settled(&trial, after, &options, "with the pods shuffled");
    }
    check_shuffled(&trial, fleet, plan);
    return trial;
}
