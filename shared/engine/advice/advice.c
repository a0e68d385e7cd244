#include "shared/engine/advice/advice.h"

#include "shared/engine/usage/node_profile.h"
#include "shared/engine/usage/workload_profile.h"

const char *sw_status_name(enum sw_status status)
{
    static const char *const names[] = {"no-data", "idle", "under-used", "ok"};

    return names[status];
}

const char *sw_intensity_name(enum sw_intensity intensity)
{
    static const char *const names[] = {"low", "medium", "high"};

    return names[intensity];
}

const char *sw_slicing_name(enum sw_slicing slicing)
{
    static const char *const names[] = {"", "none", "time-slicing", "mig"};

    return names[slicing];
}

const char *sw_suggestion_name(enum sw_suggestion_kind kind)
{
    static const char *const names[] = {"scale-to-zero", "time-slicing", "mig", "smaller-gpu"};

    return names[kind];
}

enum sw_intensity sw_intensity_of_load(const struct sw_engine_settings *settings, double load)
{
    if (load < settings->low_below)
        return SW_INTENSITY_LOW;
    return load < settings->medium_below ? SW_INTENSITY_MEDIUM : SW_INTENSITY_HIGH;
}

static void advice_done(void *object)
{
    const struct sw_advice *advice = object;

    sw_unref(advice->cluster);
    sw_unref(advice->history);
}

static int compare_profiles(const void *a, const void *b)
{
    return strcmp((*(struct sw_workload_profile *const *)a)->key,
                  (*(struct sw_workload_profile *const *)b)->key);
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp((*(struct sw_node_advice *const *)a)->info->meta.name,
                  (*(struct sw_node_advice *const *)b)->info->meta.name);
}

static void prepare_scores(struct sw_advice *advice, struct sw_arena *arena)
{
    const struct sw_cluster_state *cluster = advice->cluster;

    advice->mix = sw_mix_of(cluster, arena);
    SW_EACH (entry, advice->nodes) {
        struct sw_node_advice *node = *entry;
        const struct sw_occupancy *occupancy = sw_cluster_occupancy(cluster, node->info->meta.name);
        const struct sw_room *room = &node->outlook.room;

        node->gpu_pods = occupancy ? occupancy->gpu_pods : 0;
        node->outlook = sw_outlook_of(cluster, advice, node->info, NULL, arena);
        node->takers = sw_mix_takers(&advice->mix, cluster, room, advice->now, arena);
        node->fragmentation = sw_fragmentation(node->takers, room, &room->space);
    }
}

struct sw_advice *sw_advice_new(const struct sw_cluster_state *cluster,
                                const struct sw_history *history, int64_t now)
{
    struct sw_advice *advice = sw_refcount_new(sizeof *advice, advice_done);
    struct sw_arena *arena = sw_refcount_arena(advice);
    SW_CLEANUP(sw_usage_done) struct sw_usage usage = sw_usage_join(cluster, history, now);

    *advice =
        (struct sw_advice){.cluster = sw_ref(cluster), .history = sw_ref(history), .now = now};
    SW_EACH (group, usage.groups) {
        struct sw_workload_profile *profile = sw_profile_new(&usage, *group, arena);

        (*group)->profile = profile;
        *SW_PUSH(arena, advice->profiles) = profile;
        sw_map_set(&advice->profiles_by_key, arena, profile->key, profile);
    }
    SW_EACH (site, usage.sites) {
        const struct sw_node_info *info = (*site)->info;

        if (!info || info->resources.count == 0)
            continue;

        struct sw_node_advice *node = sw_node_advice_new(&usage, *site, arena);
        *SW_PUSH(arena, advice->nodes) = node;
        sw_map_set(&advice->nodes_by_name, arena, info->meta.name, node);
    }
    SW_SORT(advice->profiles, compare_profiles);
    SW_SORT(advice->nodes, compare_nodes);
    prepare_scores(advice, arena);
    return advice;
}

const struct sw_node_advice *sw_advice_node(const struct sw_advice *advice, const char *name)
{
    return sw_map_get(&advice->nodes_by_name, name);
}
