#include "shared/telemetry/owners.h"

#include "shared/model/workload.h"

enum {
    SETTLED_STEPS = 2, /* if kube-state-metrics does not know a pod this old, it never will */
};

/* One step up the chain of owners. */
static const struct hop {
    const char *kind, *metric, *label;
} hops[] = {
    {"Pod", "kube_pod_owner", "pod"},
    {"ReplicaSet", "kube_replicaset_owner", "replicaset"},
    {"Job", "kube_job_owner", "job_name"},
};

struct lookup {
    const struct hop *hop;
    struct sw_arena *arena;
    struct sw_map owners; /* by "NAMESPACE/NAME"; an object with no owner is its own */
};

typedef SW_LIST(struct sw_series *) series_list;

static void on_owner(void *context, const sw_labels *labels, const sw_points *points)
{
    struct lookup *lookup = context;
    const char *name = sw_series_label(labels, lookup->hop->label);
    const char *kind = sw_series_label(labels, "owner_kind");
    const char *key =
        sw_arena_printf(lookup->arena, "%s/%s", sw_series_label(labels, "namespace"), name);
    struct sw_workload *owner = SW_NEW(lookup->arena, struct sw_workload, 1);

    (void)points;
    if (sw_streq(sw_series_label(labels, "owner_is_controller"), "false") &&
        sw_map_get(&lookup->owners, key))
        return;

    /* Stop at the same owner as for a running pod, or a workload's history would be split. */
    bool owned = lookup->hop == hops
                     ? !sw_is_one_of(kind, SW_TEXTS("", "<none>", "Node"))
                     : sw_is_one_of(kind, SW_TEXTS("Deployment", "Rollout", "CronJob"));
    owner->kind = sw_arena_text(lookup->arena, owned ? kind : lookup->hop->kind);
    owner->name =
        sw_arena_text(lookup->arena, owned ? sw_series_label(labels, "owner_name") : name);
    sw_map_set(&lookup->owners, lookup->arena, key, owner);
}

static bool look_up(const struct sw_prometheus *prometheus,
                    const struct sw_history_builder *builder, const sw_texts *names,
                    struct lookup *lookup, struct sw_error *err)
{
    const sw_texts batches = sw_promql_batches(lookup->arena, lookup->hop->label, names);

    SW_EACH (matcher, batches) {
        const char *selector =
            sw_promql_selector(lookup->arena, lookup->hop->metric, *matcher, &prometheus->selector);
        const struct sw_query query = {
            .text = sw_arena_printf(lookup->arena, "max_over_time(%s[$window])", selector),
            .first_step = builder->first_step,
            .last_step = builder->last_step,
            .visit = on_owner,
            .context = lookup};

        if (sw_prometheus_query_window(prometheus, &query, err) != SW_QUERY_OK)
            return false;
    }
    return true;
}

static struct sw_workload current_owner(const struct sw_series *series)
{
    return sw_is_set(series->owner_kind)
               ? (struct sw_workload){series->owner_kind, series->owner_name}
               : (struct sw_workload){"Pod", series->pod};
}

static bool follow_hop(const struct sw_prometheus *prometheus, struct sw_history_builder *builder,
                       const series_list *pending, const struct hop *hop, struct sw_error *err)
{
    struct lookup lookup = {.hop = hop, .arena = &builder->arena};
    struct sw_map listed = {0};
    sw_texts names = {0};

    SW_EACH (series, *pending) {
        const struct sw_workload owner = current_owner(*series);

        if (sw_streq(owner.kind, hop->kind) && !sw_map_get(&listed, owner.name)) {
            sw_map_set(&listed, lookup.arena, owner.name, owner.name);
            *SW_PUSH(lookup.arena, names) = owner.name;
        }
    }
    if (!look_up(prometheus, builder, &names, &lookup, err))
        return false;

    SW_EACH (series, *pending) {
        struct sw_workload owner = current_owner(*series);
        const struct sw_workload *found =
            sw_map_get(&lookup.owners,
                       sw_arena_printf(lookup.arena, "%s/%s", (*series)->namespace, owner.name));

        if (!sw_streq(owner.kind, hop->kind) || (!found && hop == hops))
            continue;
        owner = found ? *found
                      : sw_workload_of_owner(lookup.arena, owner, &(sw_labels){0},
                                             builder->last_step * SW_STEP_SECONDS);
        (*series)->owner_kind = owner.kind;
        (*series)->owner_name = owner.name;
    }
    return true;
}

bool sw_owners_read(const struct sw_prometheus *prometheus, struct sw_history_builder *builder,
                    struct sw_error *err)
{
    series_list pending = {0};

    sw_history_builder_flush(builder);
    SW_EACH (series, builder->all)
        if (sw_is_set((*series)->pod) && !(*series)->owner_settled)
            *SW_PUSH(&builder->arena, pending) = *series;
    for (size_t i = 0; i < SW_COUNT(hops); i++)
        if (!follow_hop(prometheus, builder, &pending, &hops[i], err))
            return false;
    SW_EACH (series, pending)
        (*series)->owner_settled = sw_is_set((*series)->owner_kind) ||
                                   (*series)->steps.first <= builder->last_step - SETTLED_STEPS;
    return true;
}
