#include "tests/support/truth/fleet.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "shared/base/alloc.h"

struct true_fleet *true_fleet_new(void)
{
    return sw_calloc(1, sizeof(struct true_fleet));
}

void true_fleet_free(struct true_fleet *fleet)
{
    sw_arena_done(&fleet->arena);
    free(fleet);
}

static void set_label(struct sw_arena *arena, struct true_node *node, const char *resource,
                      const char *property, const char *value)
{
    sw_labels_set(&node->labels, arena, sw_arena_printf(arena, "%s.%s", resource, property), value);
}

static void describe(struct sw_arena *arena, struct true_node *node, const char *resource,
                     const char *product, int count, int mib, int replicas)
{
    const struct true_layout *layout = &node->pool->layout;
    bool is_marked = replicas > 1 && !layout->is_renamed;

    set_label(arena, node, resource, "product",
              sw_arena_printf(arena, "%s%s", product, is_marked ? "-SHARED" : ""));
    set_label(arena, node, resource, "count", sw_arena_printf(arena, "%d", count));
    set_label(arena, node, resource, "memory", sw_arena_printf(arena, "%d", mib));
    set_label(arena, node, resource, "replicas", sw_arena_printf(arena, "%d", replicas));
    set_label(arena, node, resource, "sharing-strategy",
              replicas > 1 ? sw_sharing_names[layout->sharing] : "none");
}

static void add_offer(struct true_fleet *fleet, struct true_node *node,
                      const struct true_profile *profile, int per_gpu)
{
    struct sw_arena *arena = &fleet->arena;
    const struct true_pool *pool = node->pool;
    const struct true_device device = {pool->model, profile, pool->layout.replicas};
    const char *resource = SW_GPU, *product = pool->model->product;
    int first = 0, devices = per_gpu * node->type->gpus;

    if (profile && !fleet->has_single_strategy)
        resource = sw_arena_printf(arena, "nvidia.com/mig-%s", profile->name);
    if (profile)
        product = sw_arena_printf(arena, "%s-MIG-%s", product, profile->name);
    describe(arena, node, resource, product, devices, true_device_mib(device), device.replicas);

    if (pool->layout.is_renamed)
        resource = sw_arena_printf(arena, "%s.shared", resource);
    SW_EACH (offer, node->offers)
        first += offer->devices;
    *SW_PUSH(arena, node->offers) = (struct true_offer){resource, device, first, devices};
}

struct true_node *true_add_node(struct true_fleet *fleet, const struct true_node *model)
{
    struct sw_arena *arena = &fleet->arena;
    struct true_node *node = SW_NEW(arena, struct true_node, 1);
    const struct true_pool *pool = model->pool;

    *node = (struct true_node){model->name, model->zone,     model->type,
                               pool,        model->max_pods, model->forbids_removal};
    SW_EACH (label, pool->labels)
        sw_labels_set(&node->labels, arena, label->key, label->value);
    sw_labels_set(&node->labels, arena, SW_LABEL_HOSTNAME, node->name);
    sw_labels_set(&node->labels, arena, SW_LABEL_ZONE, node->zone);
    if (node->type == fleet->unpriced && !fleet->is_owned) /* Its real name has a list price. */
        sw_labels_set(&node->labels, arena, SW_LABEL_INSTANCE_TYPE,
                      sw_arena_printf(arena, "unlisted-%s", node->type->name));
    else if (!fleet->is_owned)
        sw_labels_set(&node->labels, arena, SW_LABEL_INSTANCE_TYPE, node->type->name);
    set_label(arena, node, "nvidia.com/mig", "capable", pool->model->profiles ? "true" : "false");
    set_label(arena, node, "nvidia.com/mig", "strategy",
              fleet->has_single_strategy ? "single" : "mixed");

    describe(arena, node, SW_GPU, pool->model->product, node->type->gpus, pool->model->mib, 0);
    if (true_layout_profiles(&pool->layout) == 0)
        add_offer(fleet, node, NULL, 1);
    for (int i = 0; i < MIG_PROFILES; i++)
        if (pool->layout.slices[i] > 0)
            add_offer(fleet, node, &pool->model->profiles[i], pool->layout.slices[i]);
    *SW_PUSH(arena, fleet->nodes) = node;
    return node;
}

const struct true_offer *true_offer_of(const struct true_node *node, const char *resource)
{
    SW_EACH (offer, node->offers)
        if (resource && sw_streq(offer->resource, resource))
            return offer;
    return NULL;
}

double true_monthly_cost(const struct true_fleet *fleet, const struct true_node *node)
{
    return fleet->is_owned || node->type == fleet->unpriced ? NAN : node->type->hourly_price * 730;
}

bool true_pins_node(const struct true_workload *workload)
{
    return workload->kind == TRUE_BARE_POD || workload->volume == TRUE_LOCAL_VOLUME ||
           workload->forbids_disruption;
}

int true_run_start(const struct true_pod *pod, int steps_ago)
{
    int hour = steps_ago / HOUR_STEPS;

    if (pod->hours == ALL_HOURS || true_is_pending(pod))
        return SW_MAX(pod->age_steps - 1, 0);
    while (pod->hours >> ((hour + 1) % 24) & 1)
        hour++;
    return SW_MIN((hour + 1) * HOUR_STEPS, pod->age_steps) - 1;
}

/* The output function of SplitMix64. */
static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

int true_below(struct true_random *random, size_t limit)
{
    random->state += UINT64_C(0x9e3779b97f4a7c15);
    return (int)(scramble(random->state) % limit);
}

/* Not sw_hash(), which may differ from one process to the next. */
static uint64_t seed_of(const struct true_workload *workload, int salt)
{
    uint64_t seed = (uint64_t)salt;

    for (const char *c = workload->name; *c; c++)
        seed = seed * 1000003 + (unsigned char)*c;
    return scramble(seed);
}

const char *true_revision(const struct true_workload *workload)
{
    return workload->was_resized ? "5f8b7c6d9" : "7d9c6b5f44";
}

struct true_name true_owner_name(const struct true_fleet *fleet, const struct true_pod *pod,
                                 int steps_ago)
{
    const struct true_workload *workload = pod->workload;
    int64_t minute = fleet->now / 60 - INT64_C(5) * (true_run_start(pod, steps_ago) + 1);
    struct true_name name;

    if (workload->kind == TRUE_DEPLOYMENT)
        snprintf(name.text, sizeof name.text, "%s-%s", workload->name, true_revision(workload));
    else if (workload->kind == TRUE_CRON_JOB)
        snprintf(name.text, sizeof name.text, "%s-%" PRId64, workload->name, minute);
    else
        snprintf(name.text, sizeof name.text, "%s", workload->name);
    return name;
}

struct true_name true_pod_name(const struct true_fleet *fleet, const struct true_pod *pod,
                               int steps_ago)
{
    static const char letters[] = "bcdfghjklmnpqrstvwxz2456789";
    const struct true_workload *workload = pod->workload;
    struct true_name name = true_owner_name(fleet, pod, steps_ago);
    size_t length = strlen(name.text);
    int run = pod->hours == ALL_HOURS ? 0 : true_run_start(pod, steps_ago);
    uint64_t seed = seed_of(workload, (run * 64 + pod->ordinal) * 2 + pod->has_moved);
    char suffix[9] = "";

    for (size_t i = 0; i + 1 < sizeof suffix; i++, seed /= sizeof letters - 1)
        suffix[i] = letters[seed % (sizeof letters - 1)];
    if (workload->kind == TRUE_SESSIONS)
        snprintf(name.text, sizeof name.text, "jupyter-u%s", suffix);
    else if (workload->kind == TRUE_STATEFUL_SET)
        snprintf(name.text + length, sizeof name.text - length, "-%d", pod->ordinal);
    else if (workload->kind != TRUE_BARE_POD)
        snprintf(name.text + length, sizeof name.text - length, "-%.5s", suffix);
    return name;
}

double true_load(const struct true_pod *pod, int steps_ago)
{
    const struct true_workload *workload = pod->workload;
    uint64_t seed = seed_of(workload, 0);
    int phase = (int)((seed % DAY_STEPS + (uint64_t)steps_ago) % DAY_STEPS);
    double noise = (double)(scramble(seed + (uint64_t)steps_ago) % 1000) / 10000;
    double load = workload->level * (pod->ordinal == 0 ? 1 : workload->others) * (1 - noise);

    switch (workload->pattern) {
    case TRUE_DAILY:
        return load * (0.6 + 0.4 * cos(2 * M_PI * phase / DAY_STEPS));
    case TRUE_OFFICE:
        return phase % 30 < 6 ? load : 0;
    case TRUE_SPELLS:
        return phase % 72 < 2 ? load : 0;
    case TRUE_FLAT:
        break;
    }
    return load;
}

int true_used_mib(const struct true_workload *workload, struct true_device device)
{
    if (workload->reserved_fraction > 0)
        return (int)(workload->reserved_fraction * true_device_mib(device));
    return workload->memory_mib;
}

double true_needed_mib(const struct true_workload *workload)
{
    if (workload->reserved_fraction > 0 && !workload->hints_memory)
        return true_used_mib(workload, workload->device);
    return workload->memory_mib * MEMORY_MARGIN;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Of two values that it lies between, this takes the lower. */
static double p95_of(const double *sorted, size_t count)
{
    return count > 0 ? sorted[(count - 1) * 95 / 100] : 0;
}

void true_measure(const struct true_fleet *fleet, struct true_workload *workload)
{
    const struct true_pod *busiest = workload->pods.items;
    double loads[WINDOW_STEPS];
    size_t count = 0, idle = 0;

    for (int ago = 0; workload->pods.count > 0 && ago < fleet->history_steps; ago++)
        if (true_runs(busiest, ago) || true_is_pending(busiest))
            loads[count++] = true_load(busiest, ago);
    sw_sort(loads, count, sizeof *loads, by_value);
    while (idle < count && loads[idle] < IDLE_BELOW * true_device_compute(workload->device))
        idle++;

    workload->p95 = p95_of(loads, count);
    workload->busy_p95 =
        idle < count && 2 * idle > count ? p95_of(loads + idle, count - idle) : workload->p95;
}
