#include "shared/engine/usage/observe.h"

#include "shared/base/map.h"

/* One physical GPU, from all of its series. */
struct gpu {
    const char *id, *model_name;
    float total_mib;
    bool is_sliced;
    bool is_in_newest_step, is_in_step_before;
};

struct node_series {
    int64_t newest_step;
    SW_LIST(struct gpu *) gpus; /* those that report in that step or the one before */
};

struct observer {
    struct sw_arena arena;
    struct sw_map nodes;  /* a node's name to its struct node_series */
    struct sw_map gpus;   /* "NODE/ID" to a struct gpu */
    struct sw_map prices; /* a node's name to its newest record of OpenCost's price */
};

static void note_newest_step(struct observer *observer, const char *name,
                             const struct sw_series *series)
{
    struct node_series *node = sw_map_get(&observer->nodes, name);

    if (!node) {
        node = SW_NEW(&observer->arena, struct node_series, 1);
        sw_map_set(&observer->nodes, &observer->arena, name, node);
    }
    if (series->steps.first < series->steps.end)
        node->newest_step = SW_MAX(node->newest_step, series->steps.end - 1);
}

static void add_series(struct observer *observer, const char *name, const struct sw_series *series)
{
    struct sw_arena *arena = &observer->arena;
    struct node_series *node = sw_map_get(&observer->nodes, name);
    bool is_in_newest_step = sw_sample_exists(sw_series_at(series, node->newest_step));
    bool is_in_step_before = sw_sample_exists(sw_series_at(series, node->newest_step - 1));
    if (!is_in_newest_step && !is_in_step_before)
        return;

    const char *id = sw_arena_slice(arena, series->device, strcspn(series->device, "/"));
    const char *key = sw_arena_printf(arena, "%s/%s", name, id);
    struct gpu *gpu = sw_map_get(&observer->gpus, key);
    if (!gpu) {
        gpu = SW_NEW(arena, struct gpu, 1);
        *gpu = (struct gpu){.id = id, .model_name = ""};
        sw_map_set(&observer->gpus, arena, key, gpu);
        *SW_PUSH(arena, node->gpus) = gpu;
    }
    if (sw_is_set(series->model_name))
        gpu->model_name = series->model_name;
    if (sw_is_set(series->mig_profile))
        gpu->is_sliced = true;
    else if (!series->is_virtual) /* A pod's own series may hold only that pod's memory. */
        gpu->total_mib = fmaxf(gpu->total_mib, series->total_mib);
    gpu->is_in_newest_step |= is_in_newest_step;
    gpu->is_in_step_before |= is_in_step_before;
}

static void read_model(struct sw_observed_gpus *observed, const struct node_series *node)
{
    const char *product = NULL;
    float total_mib = 0;

    SW_EACH (entry, node->gpus) {
        const struct gpu *gpu = *entry;
        if (!gpu->is_in_newest_step)
            continue;

        product = !product || sw_streq(product, gpu->model_name) ? gpu->model_name : "";
        if (!gpu->is_sliced)
            total_mib = fmaxf(total_mib, gpu->total_mib);
        observed->gpus++;
    }
    if (sw_is_set(product)) {
        observed->product = sw_arena_text(sw_refcount_arena(observed), product);
        observed->gpu_mib = (int64_t)total_mib;
    }
}

static void count_present(struct sw_observed_gpus *observed, const char *model_name)
{
    struct sw_arena *arena = sw_refcount_arena(observed);

    SW_EACH (model, observed->present) {
        if (sw_streq(model->name, model_name)) {
            model->gpus++;
            return;
        }
    }
    *SW_PUSH(arena, observed->present) =
        (struct sw_observed_model){sw_arena_text(arena, model_name), 1};
}

/* This count can make a node pass for unshared, so it must never be too high. A GPU and the one
 * that replaces it can share one step, but not two. An earlier node of the same name has no sample
 * in a step that began after this one was created. Only a UUID tells one GPU from another. */
static void read_present(struct sw_observed_gpus *observed, const struct node_series *node,
                         const struct sw_node_info *info, int64_t now)
{
    int64_t newest_began = (node->newest_step - 1) * SW_STEP_SECONDS;
    if (node->newest_step < sw_step_of(now) - SW_RECENT_STEPS || newest_began < info->meta.created)
        return;

    SW_EACH (entry, node->gpus) {
        const struct gpu *gpu = *entry;

        observed->has_slices |= gpu->is_sliced;
        if (gpu->is_in_newest_step && gpu->is_in_step_before && sw_startswith(gpu->id, "GPU-"))
            count_present(observed, gpu->model_name);
    }
    SW_SORT(observed->present, sw_by_first_text);
}

/* `node` is NULL if it has no series. */
static struct sw_observed_gpus *observe_node(const struct sw_node_info *info,
                                             const struct node_series *node, int64_t now)
{
    struct sw_observed_gpus *observed = sw_refcount_new(sizeof *observed, NULL);
    struct sw_arena *arena = sw_refcount_arena(observed);

    observed->node = sw_arena_text(arena, info->meta.name);
    observed->node_uid = sw_arena_text(arena, info->meta.uid);
    observed->product = "";
    if (node) {
        read_model(observed, node);
        read_present(observed, node, info, now);
    }
    return observed;
}

static void note_prices(struct observer *observer, const struct sw_records *records)
{
    SW_EACH (record, records->nodes)
        if (record->fact == SW_FACT_OPENCOST_PRICE)
            sw_map_set(&observer->prices, &observer->arena, record->node, record);
}

/* An earlier node of the same name may have been of another type. */
static double opencost_price(const struct observer *observer, const struct sw_node_info *info)
{
    const struct sw_node_record *record = sw_map_get(&observer->prices, info->meta.name);

    return record && record->last_step >= sw_step_of(info->meta.created) ? record->value : 0;
}

const struct sw_cluster_state *sw_observe_gpus(const struct sw_cluster_state *cluster,
                                               const struct sw_history *history,
                                               const char *const *node_names, int64_t now)
{
    struct observer observer = {0};
    const struct sw_node_info *info;
    sw_objects all = {0};

    for (size_t i = 0; i < history->series.count; i++)
        note_newest_step(&observer, node_names[i], &history->series.items[i]);
    for (size_t i = 0; i < history->series.count; i++)
        add_series(&observer, node_names[i], &history->series.items[i]);
    if (history->records)
        note_prices(&observer, history->records);
    SW_COW_EACH (info, cluster->objects[SW_KIND_NODE]) {
        const struct node_series *node = sw_map_get(&observer.nodes, info->meta.name);
        double price = info->resources.count > 0 ? opencost_price(&observer, info) : 0;
        if (!node && !info->observed && price == 0)
            continue;

        struct sw_observed_gpus *observed = observe_node(info, node, now);
        observed->opencost_hourly = price;
        *SW_PUSH(&observer.arena, all) = observed;
    }

    const struct sw_cluster_state *result = sw_ref(cluster);
    sw_cluster_observe(&result, &all);
    sw_objects_unref(&all);
    sw_arena_done(&observer.arena);
    return result;
}
