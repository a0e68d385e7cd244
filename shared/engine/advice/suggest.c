#include "shared/engine/advice/suggest.h"

#include "shared/engine/cost/price.h"

struct suggester {
    const struct sw_cluster_state *cluster;
    const struct sw_engine_settings *settings;
    const struct sw_node_info *info;
    struct sw_workload_profile *profile;
    int64_t now;
    struct sw_arena *arena;
};

static void add(const struct suggester *s, enum sw_suggestion_kind kind, const char *target,
                double savings, const char *message)
{
    *SW_PUSH(s->arena, s->profile->suggestions) =
        (struct sw_suggestion){kind, message, target, savings};
}

static void suggest_scale_to_zero(const struct suggester *s)
{
    const struct sw_workload_profile *profile = s->profile;

    if (profile->utilization.peak < s->settings->idle_below) {
        add(s, SW_SUGGEST_SCALE_TO_ZERO, "", profile->monthly_cost,
            "Idle: scale it to zero while it is not needed.");
        return;
    }
    add(s, SW_SUGGEST_SCALE_TO_ZERO, "", profile->unused_monthly_cost,
        sw_arena_printf(
            s->arena,
            "Idle but for rare busy spells, of up to %.0f%%: scale it to zero between them.",
            profile->utilization.peak));
}

static void suggest_time_slicing(const struct suggester *s)
{
    const struct sw_workload_profile *profile = s->profile;

    if (profile->must_not_share || *profile->mig_profile)
        return;
    for (int replicas = s->settings->max_replicas; replicas >= 2; replicas--) {
        if (profile->memory_need_mib * replicas > profile->memory_total_mib ||
            profile->load.p95 * replicas > 100)
            continue;
        add(s, SW_SUGGEST_TIME_SLICING, sw_arena_printf(s->arena, "%d replicas", replicas),
            profile->monthly_cost * (1 - 1.0 / replicas),
            sw_arena_printf(
                s->arena,
                "Use a GPU time-sliced into %d replicas: it needs %.1f GiB and %.0f%% of a card.",
                replicas, profile->memory_need_mib / SW_MIB_PER_GIB, profile->load.p95));
        return;
    }
}

static void suggest_mig(const struct suggester *s)
{
    const struct sw_workload_profile *profile = s->profile;
    const struct sw_gpu_model *model = s->info->hardware.model;
    double held = sw_mig_profile_share(model, profile->mig_profile);

    if (!model || s->info->hardware.mig_disallowed)
        return;
    SW_EACH (slice, model->profiles) {
        double share = sw_mig_profile_share(model, slice->name);

        if (slice->per_gpu < 2 || share >= held ||
            profile->memory_need_mib > (double)slice->memory_mib || profile->load.p95 > 100 * share)
            continue;
        add(s, SW_SUGGEST_MIG, slice->name, profile->monthly_cost * (1 - share / held),
            sw_arena_printf(s->arena, "Use a %s MIG slice: it needs %.1f GiB and %.0f%% of a card.",
                            slice->name, profile->memory_need_mib / SW_MIB_PER_GIB,
                            profile->load.p95));
        return;
    }
}

/* The cheapest whole card of a model in this cluster; NaN if none is priced. */
static double cheapest_card(const struct suggester *s, const struct sw_gpu_model *model,
                            bool *present)
{
    double cheapest = NAN;

    *present = false;
    SW_EACH (pool, s->cluster->equivalence->all) {
        const struct sw_node_info *info = pool->nodes.items[0];

        if (info->hardware.model == model && sw_node_whole_gpus(info, s->now)) {
            *present = true;
            cheapest = fmin(cheapest, sw_card_monthly_cost(s->cluster->settings, info));
        }
    }
    return cheapest;
}

/* The load is taken to grow as the card's compute or its bandwidth shrinks, whichever is worse. */
static bool would_do(const struct sw_workload_profile *profile, const struct sw_gpu_model *current,
                     const struct sw_gpu_model *smaller)
{
    double slowdown = fmax((double)current->tflops / smaller->tflops,
                           (double)current->bandwidth_gbs / smaller->bandwidth_gbs);

    return !smaller->retired && smaller->tflops > 0 && smaller->bandwidth_gbs > 0 &&
           current->tflops > 0 && current->bandwidth_gbs > 0 &&
           smaller->memory_mib < current->memory_mib - sw_gpu_model_slack_mib(current) &&
           smaller->tflops <= current->tflops &&
           profile->memory_need_mib <= (double)smaller->memory_mib &&
           profile->load.p95 * slowdown <= 100;
}

/* A model that the cluster has comes first, then the smallest. */
static void suggest_smaller_gpu(const struct suggester *s)
{
    const struct sw_workload_profile *profile = s->profile;
    const struct sw_gpu_model *current = s->info->hardware.model, *best = NULL, *model;
    double best_savings = NAN;
    bool best_present = false;

    for (size_t i = 0; current && !*profile->mig_profile &&
                       (model = sw_gpu_model_at(&s->cluster->settings->models, i));
         i++) {
        bool present;
        double savings =
            profile->monthly_cost - (double)profile->gpus * cheapest_card(s, model, &present);

        if (!would_do(profile, current, model) || savings <= 0)
            continue;
        if (!best || present > best_present ||
            (present == best_present && model->memory_mib < best->memory_mib)) {
            best = model;
            best_present = present;
            best_savings = savings;
        }
    }
    if (best)
        add(s, SW_SUGGEST_SMALLER_GPU, best->name, best_savings,
            sw_arena_printf(s->arena, "Move to a smaller GPU such as the %s: it needs %.1f GiB.",
                            best->name, profile->memory_need_mib / SW_MIB_PER_GIB));
}

void sw_suggest(const struct sw_cluster_state *cluster, const struct sw_node_info *info,
                struct sw_workload_profile *profile, int64_t now, struct sw_arena *arena)
{
    const struct suggester s = {cluster, &cluster->settings->engine, info, profile, now, arena};

    if (profile->placed_pods == 0 || sw_profile_is_young(profile))
        return;
    if (profile->status == SW_STATUS_IDLE)
        suggest_scale_to_zero(&s);

    /* Nothing can be sized without memory figures, and a replica is the least there is to hold. */
    if (profile->status != SW_STATUS_UNDER_USED || !info || isnan(profile->memory_need_mib) ||
        isnan(profile->memory_total_mib) || profile->shares)
        return;
    if (profile->utilization.p95 < s.settings->under_used_below && profile->gpus_per_pod == 1 &&
        !info->hardware.hami) {
        suggest_mig(&s); /* first, since it isolates */
        suggest_time_slicing(&s);
    }
    suggest_smaller_gpu(&s);
}
