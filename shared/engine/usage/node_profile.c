#include "shared/engine/usage/node_profile.h"

#include "shared/base/time_text.h"
#include "shared/engine/advice/recommend.h"
#include "shared/engine/cost/price.h"
#include "shared/engine/usage/attribution.h"
#include "shared/engine/usage/stats.h"
#include "shared/policy/candidates.h"

/* Data is recent for this many steps. Load is the mean of the newest two, as the last may hold
 * only one sample. */
enum {
    RECENT_STEPS = 3,
    LOAD_STEPS = 2,
};

/* A device's id starts with its card's. */
static size_t card_index(struct sw_node_advice *node, const struct sw_device *device,
                         struct sw_arena *arena)
{
    size_t length = strcspn(device->id, "/"), i = 0;

    while (i < node->cards.count && !(strlen(node->cards.items[i].id) == length &&
                                      sw_startswith(device->id, node->cards.items[i].id)))
        i++;
    if (i == node->cards.count)
        SW_PUSH(arena, node->cards)->id = sw_arena_slice(arena, device->id, length);
    return i;
}

static bool has_tenant(const struct sw_site *site, const struct sw_device *device)
{
    SW_EACH (tenant, site->tenants)
        if (sw_tenant_may_use(*tenant, device))
            return true;
    return false;
}

static void measure(const struct sw_usage *usage, const struct sw_site *site,
                    struct sw_node_advice *node, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t steps = site->devices.count > 0 ? usage->steps : 0;
    struct sw_mean *by_card = SW_NEW(&scratch, struct sw_mean, site->devices.count),
                   *by_step = SW_NEW(&scratch, struct sw_mean, steps);
    float *values = SW_NEW(&scratch, float, steps);
    double idle_below = usage->cluster->settings->engine.idle_below, unexplained = 0;

    SW_EACH (device, site->devices) {
        size_t card = card_index(node, *device, arena);
        double busy_steps = 0;

        for (size_t i = 0; i < steps; i++) {
            int64_t step = usage->history->first_step + (int64_t)i;
            const struct sw_sample sample = sw_series_list_at(&(*device)->series, step);

            node->has_memory |= !isnan(sample.memory_mib);
            if (!sw_device_is_sliced_at(site, *device, step)) {
                sw_mean_add(&by_card[card], sample.utilization, (*device)->card_share);
                sw_mean_add(&by_step[i], sample.utilization, (*device)->card_share);
                busy_steps += sample.utilization >= idle_below;
            }
        }
        node->cards.items[card].utilization = sw_mean_of(&by_card[card]);
        unexplained += has_tenant(site, *device) ? 0 : busy_steps * (*device)->card_share;
    }
    for (size_t i = 0; i < steps; i++)
        values[i] = (float)sw_mean_of(&by_step[i]);
    node->utilization = sw_summarize(values, steps);
    node->unexplained_cards = unexplained / fmax(1, (double)node->utilization.samples);
}

static bool holds_at(const struct sw_tenant *tenant, const struct sw_device *device, int64_t step)
{
    SW_EACH (holding, tenant->holdings)
        if (holding->device == device && sw_holding_covers(holding, step))
            return true;
    return false;
}

static struct sw_sample without_the_departed(const struct sw_site *site,
                                             const struct sw_device *device, int64_t step,
                                             int64_t last_step)
{
    struct sw_sample sample = sw_series_list_at(&device->series, step);

    SW_EACH (tenant, site->tenants) {
        /* While its series goes on, a pod that is nothing to us may be one that we have missed. */
        bool has_left = !(*tenant)->pod &&
                        ((*tenant)->group->pods.count > 0 || !holds_at(*tenant, device, last_step));

        if (!has_left || !holds_at(*tenant, device, step))
            continue;

        const struct sw_usage_estimate gone = sw_estimate_workload((*tenant)->group->profile);
        if (gone.load_from == SW_FROM_HISTORY)
            sample.utilization -=
                fminf(sample.utilization, (float)(gone.load / device->card_share));
        if (gone.memory_from == SW_FROM_HISTORY)
            sample.memory_mib -= fminf(sample.memory_mib, (float)gone.memory_mib);
    }
    return sample;
}

static void add_recent_use(const struct sw_usage *usage, const struct sw_site *site,
                           const struct sw_device *device, struct sw_node_advice *node,
                           struct sw_arena *arena)
{
    struct sw_mean load = {0}, memory = {0};
    int64_t newest = sw_step_of(usage->now), last_step = 0;

    SW_EACH (series, device->series) {
        last_step = SW_MAX(last_step, (*series)->steps.end - 1);
        if ((*series)->xid_step > newest - SW_RECENT_XID_STEPS)
            node->recent_xid = (*series)->xid;
    }

    for (int64_t step = newest; step >= newest - RECENT_STEPS && load.weight < LOAD_STEPS; step--) {
        const struct sw_sample sample = without_the_departed(site, device, step, last_step);

        sw_mean_add(&load, sample.utilization, 1);
        sw_mean_add(&memory, sample.memory_mib, 1);
    }
    if (load.weight == 0)
        return;

    struct sw_recent_use *use = SW_PUSH(arena, node->recent);
    *use = (struct sw_recent_use){
        device->mig_profile, sw_mean_of(&load), sw_mean_of(&memory), device->total_mib, {0}};
    SW_EACH (tenant, site->tenants)
        if ((*tenant)->pod && (*tenant)->shares &&
            holds_at(*tenant, device, usage->history->last_step))
            *SW_PUSH(arena, use->pods) = (*tenant)->pod->meta.key;
}

static void judge_telemetry(const struct sw_history *history, struct sw_node_advice *node)
{
    if (history->read_at == 0) {
        node->telemetry = SW_TELEMETRY_UNAVAILABLE;
        node->telemetry_note = history->problem;
    } else if (node->utilization.samples == 0) {
        node->telemetry = SW_TELEMETRY_NO_SERIES;
        node->telemetry_note = "Prometheus has no DCGM utilisation for this node; check that "
                               "dcgm-exporter runs on it and is scraped";
    } else if (*history->problem || node->recent.count == 0) {
        node->telemetry = SW_TELEMETRY_STALE;
        node->telemetry_note = *history->problem
                                   ? history->problem
                                   : "no DCGM data has arrived from this node for 15 minutes";
    } else {
        node->telemetry = SW_TELEMETRY_FRESH;
        node->telemetry_note = "DCGM data is current";
    }
}

static const char *why_unsliceable(const struct sw_site *site)
{
    const struct sw_hardware *hardware = &site->info->hardware;
    bool nvidia_plugin = false, has_fractions = hardware->hami;

    SW_EACH (tenant, site->tenants)
        has_fractions |= (*tenant)->pod && sw_pod_fraction((*tenant)->pod, 0);
    SW_EACH (resource, site->info->resources)
        nvidia_plugin |= sw_resource_is_nvidia(resource->name);
    if (has_fractions || !nvidia_plugin)
        return "a fractional scheduler divides its GPUs";
    if (!*hardware->product)
        return "no label names its GPU model";
    if (!hardware->model && !(hardware->mig_disallowed && hardware->gpu_mib > 0))
        return "its GPU model is not in the catalogue";
    return hardware->gpus == 0 ? "no label gives its number of GPUs" : NULL;
}

/* Was `other` there when `anchor` left, or is it there with it now? A successor that starts in the
 * step where `anchor` ends was not. */
static bool outlasts(const struct sw_tenant *other, const struct sw_tenant *anchor)
{
    if (anchor->pod)
        return other->pod != NULL;
    return other->from_step < anchor->to_step && other->to_step >= anchor->to_step;
}

/* A workload's pods count only while they were there together, not one after another. */
static void add_stay(struct sw_stay *stay, const struct sw_site *site,
                     const struct sw_tenant *anchor)
{
    double cards = 0;
    int64_t gpus = 0;

    SW_EACH (tenant, site->tenants) {
        if (*tenant == anchor || ((*tenant)->group == anchor->group && outlasts(*tenant, anchor))) {
            gpus += (*tenant)->gpus;
            cards += sw_tenant_cards(*tenant);
        }
    }
    stay->gpus = SW_MAX(stay->gpus, gpus);
    stay->cards = fmax(stay->cards, cards);
}

static sw_stays collect_stays(const struct sw_site *site, size_t node_steps, struct sw_arena *arena)
{
    sw_stays stays = {0};

    SW_EACH (tenant, site->tenants) {
        const struct sw_workload_profile *profile = (*tenant)->group->profile;
        struct sw_stay *stay = NULL;

        if (profile->status == SW_STATUS_NO_DATA && !(*tenant)->pod)
            continue;
        SW_EACH (existing, stays)
            if (existing->profile == profile)
                stay = existing;
        if (!stay) {
            stay = SW_PUSH(arena, stays);
            stay->profile = profile;
        }
        add_stay(stay, site, *tenant);
        stay->is_there_now |= (*tenant)->pod != NULL;
        stay->presence +=
            (double)((*tenant)->to_step - (*tenant)->from_step + 1) * (double)(*tenant)->gpus;
    }
    SW_EACH (stay, stays)
        stay->presence =
            stay->is_there_now
                ? 1
                : fmin(1, stay->presence / fmax(1, (double)stay->gpus * (double)node_steps));
    return stays;
}

static int compare_stays(const void *a, const void *b)
{
    return strcmp(((const struct sw_stay *)a)->profile->key,
                  ((const struct sw_stay *)b)->profile->key);
}

/* Half a day of history can mislead, so confidence grows until there is a whole one. */
static double confidence(const struct sw_node_advice *node)
{
    size_t steps = 0;

    SW_EACH (stay, node->residents)
        steps += stay->profile->utilization.samples;
    if (node->utilization.samples > 0)
        steps = SW_MIN(steps, node->utilization.samples);
    return fmin(1, (double)node->workloads / 10) *
           fmin(1, (double)steps * SW_STEP_SECONDS / SW_DAY);
}

/* A pod that would take any node does not count, or every new one would change the advice. */
static const struct sw_workload_profile *awaited_by(const struct sw_usage *usage,
                                                    const struct sw_node_info *info)
{
    const struct sw_workload_profile *first = NULL;

    SW_EACH (waiting, usage->waiting) {
        const struct sw_workload_profile *profile = waiting->group->profile;

        if (profile->must_not_share && (!first || strcmp(profile->key, first->key) < 0) &&
            !sw_pod_is_unselective(waiting->pod) && sw_pod_selects(waiting->pod, info))
            first = profile;
    }
    return first;
}

struct sw_node_advice *sw_node_advice_new(const struct sw_usage *usage, const struct sw_site *site,
                                          struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_node_advice *node = SW_NEW(arena, struct sw_node_advice, 1);
    const struct sw_hardware *hardware = &site->info->hardware;

    node->info = site->info;
    node->awaited_by = awaited_by(usage, site->info);
    measure(usage, site, node, arena);
    SW_EACH (tenant, site->tenants) {
        const struct sw_pod *pod = (*tenant)->pod;

        node->names_pods |= (*tenant)->holdings.count > 0;
        node->omits_pods |= pod && (*tenant)->shares && (*tenant)->holdings.count == 0 &&
                            pod->started < usage->now - SW_HOUR;
    }
    SW_EACH (device, site->devices)
        add_recent_use(usage, site, *device, node, &scratch);
    SW_MOVE(arena, node->recent);
    SW_EACH (use, node->recent)
        SW_MOVE(arena, use->pods);
    judge_telemetry(usage->history, node);

    node->residents = collect_stays(site, node->utilization.samples, &scratch);
    SW_MOVE(arena, node->residents);
    SW_SORT(node->residents, compare_stays);
    SW_EACH (stay, node->residents)
        node->workloads += stay->profile->status != SW_STATUS_NO_DATA;
    node->unsliceable = why_unsliceable(site);
    node->supports_mig =
        hardware->model && hardware->model->profiles.count > 0 && !hardware->mig_disallowed;
    node->recommendation = sw_recommend(node, &usage->cluster->settings->engine, arena);
    node->recommendation.monthly_savings =
        (double)node->recommendation.cards_freed *
        sw_card_monthly_cost(usage->cluster->settings, site->info);
    if (node->recommendation.mode != SW_SLICING_NO_ADVICE)
        node->recommendation.confidence = confidence(node);
    return node;
}
