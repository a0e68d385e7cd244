/* attribution.c: runs generated workloads on time-sliced GPUs, gives the engine what dcgm-exporter
 * would show of them, and compares each workload's `own` figures with what it really used.
 *
 * Every workload has a mean load of 2 to 50 % and 0.5 to 4 GiB of memory. At each step each pod's
 * load is off by a normal error of 20 %, and its memory by one of 5 %. A GPU's load is cut off at
 * 100 %. Pods go to random nodes, and there to a GPU with the fewest pods. Without
 * kube-state-metrics, the engine learns of a pod that is gone only from the exporter's labels.
 *
 * Usage: attribution [accuracy | speed [GPUS-PER-NODE]] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "shared/base/time_text.h"
#include "shared/codec/kinds.h"
#include "shared/engine/engine.h"
#include "shared/engine/usage/fit.h"
#include "shared/telemetry/history_builder.h"
#include "tests/support/fixtures.h"

enum {
    REPLICAS = 4,
    FULL_PERCENT = 70,
    GPU_MIB = 23034,
    DAY_STEPS = 24 * SW_STEPS_PER_HOUR,
    FLEET_NODES = 5000,
    SEEDS = 3,
    TIMINGS = 2,
};

/* Which of a GPU's pods its series name. */
enum naming {
    NAMES_ALL,      /* the exporter's virtual-GPU mode, with a copy of the figures for each */
    NAMES_ANY,      /* one, chosen anew at each step */
    NAMES_THE_SAME, /* one, for as long as it is there */
};

static const char *const naming_names[] = {"all", "any one", "the same one"};

struct setting {
    int nodes, gpus_per_node, workloads, steps;
    int replaced; /* pods at each step */
    enum naming naming;
    bool has_kube_state;  /* so the times of pods that are gone are on record */
    bool follows_the_day; /* each workload swings by 60 % about its mean, and peaks at its own hour
                           */
};

struct workload {
    const char *name;
    double load, memory_mib, peak_step;
    float *loads, *pods; /* the sum of its pods' demand at each step, and their number */
    float peak_mib;
};

struct pod {
    const char *name;
    struct workload *workload;
    int64_t started;
    struct sw_series *series;
};

struct gpu {
    struct pod pods[REPLICAS];
    size_t count;
    struct sw_series *unnamed;
};

struct world {
    struct setting setting;
    struct sw_arena arena;
    struct sw_history_builder builder;
    unsigned short random[3];
    struct workload *workloads;
    struct gpu *gpus;
    size_t gpu_count, started;
    struct sw_records *records;
};

static void world_done(struct world *world)
{
    sw_unref(world->records);
    sw_history_builder_done(&world->builder);
    sw_arena_done(&world->arena);
}

static size_t pick(struct world *world, size_t bound)
{
    return (size_t)(erand48(world->random) * (double)bound);
}

static float with_noise(struct world *world, double value, double share)
{
    double radius = sqrt(-2 * log(1 - erand48(world->random)));

    return (float)fmax(0, value * (1 + share * radius * cos(2 * M_PI * erand48(world->random))));
}

static void start_pod(struct world *world, int64_t step)
{
    size_t per_node = (size_t)world->setting.gpus_per_node;
    struct gpu *best;

    do {
        struct gpu *node = &world->gpus[pick(world, (size_t)world->setting.nodes) * per_node];
        size_t first = pick(world, per_node);

        best = &node[first];
        for (size_t i = 0; i < per_node; i++)
            if (node[(first + i) % per_node].count < best->count)
                best = &node[(first + i) % per_node];
    } while (best->count == REPLICAS);

    struct workload *workload = &world->workloads[pick(world, (size_t)world->setting.workloads)];
    best->pods[best->count++] =
        (struct pod){sw_arena_printf(&world->arena, "%s-%zu", workload->name, world->started++),
                     workload, (step - 1) * SW_STEP_SECONDS + 1};
}

/* The pod has ended with the step before this one. */
static void record_end(struct world *world, const struct gpu *gpu, const struct pod *pod,
                       int64_t step)
{
    static struct sw_amount replica = {"nvidia_com_gpu", 1};
    int64_t ended = (step - 1) * SW_STEP_SECONDS;
    ptrdiff_t node = (gpu - world->gpus) / world->setting.gpus_per_node;

    *SW_PUSH(&world->arena, world->records->pods) =
        (struct sw_pod_record){.namespace = "dev",
                               .name = pod->name,
                               .uid = pod->name,
                               .node = sw_arena_printf(&world->arena, "n%td", node),
                               .owner_kind = "StatefulSet",
                               .owner_name = pod->workload->name,
                               .requests = {&replica, 1},
                               .started = pod->started,
                               .completed = ended,
                               .last_seen = ended};
}

static void end_pod(struct world *world, int64_t step)
{
    for (;;) {
        struct gpu *gpu = &world->gpus[pick(world, world->gpu_count)];
        size_t i = pick(world, REPLICAS);

        if (i < gpu->count) {
            record_end(world, gpu, &gpu->pods[i], step);
            memmove(&gpu->pods[i], &gpu->pods[i + 1], (--gpu->count - i) * sizeof *gpu->pods);
            return;
        }
    }
}

/* `pod` is NULL for a free GPU. */
static void record(struct world *world, struct gpu *gpu, struct pod *pod, int64_t step,
                   struct sw_sample sample)
{
    struct sw_series **series = pod ? &pod->series : &gpu->unnamed;

    if (!*series) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        ptrdiff_t index = gpu - world->gpus;
        const struct sw_series identity = {
            .key = sw_arena_printf(&scratch, "%td %s", index, pod ? pod->name : ""),
            .device = sw_arena_printf(&scratch, "GPU-%td/", index),
            .hostname = sw_arena_printf(&scratch, "n%td", index / world->setting.gpus_per_node),
            .namespace = pod ? "dev" : "",
            .pod = pod ? pod->name : "",
            .total_mib = GPU_MIB,
            .owner_kind = "",
            .owner_name = "",
            .mig_profile = "",
            .node_label = "",
            .exporter = "",
            .model_name = "NVIDIA L4",
        };

        *series = sw_history_builder_series(&world->builder, &identity);
    }
    sw_history_builder_record(&world->builder, *series, step, sample);
}

static void run_gpu(struct world *world, struct gpu *gpu, int64_t step)
{
    size_t at = (size_t)(step - world->builder.first_step);
    struct sw_sample total = {0};

    for (size_t i = 0; i < gpu->count; i++) {
        struct workload *workload = gpu->pods[i].workload;
        double swing = world->setting.follows_the_day
                           ? 0.6 * cos(2 * M_PI * ((double)at - workload->peak_step) / DAY_STEPS)
                           : 0;
        float load = with_noise(world, workload->load * (1 + swing), 0.2);
        float memory_mib = with_noise(world, workload->memory_mib, 0.05);

        workload->loads[at] += load;
        workload->pods[at]++;
        workload->peak_mib = fmaxf(workload->peak_mib, memory_mib);
        total.utilization += load;
        total.memory_mib += memory_mib;
    }
    total = (struct sw_sample){roundf(fminf(total.utilization, 100)), roundf(total.memory_mib)};

    size_t named = world->setting.naming == NAMES_ANY ? pick(world, gpu->count) : 0;
    for (size_t i = 0; i < gpu->count; i++)
        if (i == named || world->setting.naming == NAMES_ALL)
            record(world, gpu, &gpu->pods[i], step, total);
    if (gpu->count == 0)
        record(world, gpu, NULL, step, total);
}

static void put(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *yaml)
{
    SW_AUTO_UNREF const void *object = object_of(kind, yaml);

    sw_cluster_put(cluster, kind, object, NOW);
}

static const struct sw_cluster_state *cluster_now(const struct world *world)
{
    const struct sw_cluster_state *cluster = cluster_of(NULL, NAMESPACE("dev", ""));
    int per_node = world->setting.gpus_per_node;

    for (int i = 0; i < (int)world->gpu_count; i++) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};
        const struct gpu *gpu = &world->gpus[i];

        if (i % per_node == 0)
            put(&cluster, SW_KIND_NODE,
                sw_arena_printf(
                    &scratch,
                    "{kind: Node, metadata: {name: n%d, labels: {nvidia.com/gpu.product: "
                    "NVIDIA-L4-SHARED, nvidia.com/gpu.count: '%d', nvidia.com/gpu.replicas: '%d', "
                    "nvidia.com/gpu.sharing-strategy: time-slicing}}, "
                    "status: {allocatable: {nvidia.com/gpu: %d}}}",
                    i / per_node, per_node, REPLICAS, per_node * REPLICAS));
        for (const struct pod *pod = gpu->pods; pod < gpu->pods + gpu->count; pod++)
            put(&cluster, SW_KIND_POD,
                sw_arena_printf(&scratch,
                                POD_WITH("dev", "%s",
                                         "creationTimestamp: '%s', " OWNER("StatefulSet", "%s"),
                                         "nodeName: n%d, " GPUS(1)),
                                pod->name, sw_time_format(pod->started).text, pod->workload->name,
                                i / per_node));
    }
    return cluster;
}

/* Returns the history. */
static const struct sw_history *play(struct world *world, int seed)
{
    const struct setting *setting = &world->setting;
    struct sw_arena *arena = &world->arena;
    int64_t last = sw_step_of(NOW), first = last - setting->steps + 1;

    memcpy(world->random, (unsigned short[]){0x330E, (unsigned short)seed, 0},
           sizeof world->random);
    world->builder = (struct sw_history_builder){.first_step = first, .last_step = last};
    world->gpu_count = (size_t)setting->nodes * (size_t)setting->gpus_per_node;
    world->records = sw_refcount_new(sizeof *world->records, NULL);
    *world->records = (struct sw_records){.first_step = first, .last_step = last};
    world->gpus = SW_NEW(arena, struct gpu, world->gpu_count);
    world->workloads = SW_NEW(arena, struct workload, (size_t)setting->workloads);
    for (int i = 0; i < setting->workloads; i++) {
        struct workload *workload = &world->workloads[i];

        workload->name = sw_arena_printf(arena, "w%d", i);
        workload->peak_step = (double)pick(world, DAY_STEPS);
        workload->load = 2 + (double)pick(world, 49);
        workload->memory_mib = 512 + (double)pick(world, 3585);
        workload->loads = SW_NEW(arena, float, (size_t)setting->steps);
        workload->pods = SW_NEW(arena, float, (size_t)setting->steps);
    }
    for (size_t i = 0; i < world->gpu_count * REPLICAS * FULL_PERCENT / 100; i++)
        start_pod(world, first - DAY_STEPS);
    for (int64_t step = first; step <= last; step++) {
        for (int i = 0; i < setting->replaced; i++)
            end_pod(world, step);
        for (int i = 0; i < setting->replaced; i++)
            start_pod(world, step);
        for (size_t i = 0; i < world->gpu_count; i++)
            run_gpu(world, &world->gpus[i], step);
    }

    struct sw_history *history = sw_history_builder_finish(&world->builder);
    history->read_at = NOW;
    history->records = setting->has_kube_state ? sw_ref(world->records) : NULL;
    return history;
}

/* Leaves the engine with the even split. */
static void forget_fit(struct sw_join *join)
{
    SW_EACH (node, join->nodes) {
        SW_EACH (device, (*node)->devices)
            memset(&(*device)->periods, 0, sizeof(*device)->periods);
        SW_EACH (pod, (*node)->pods)
            (*pod)->fitted = NULL;
    }
}

struct errors {
    struct sw_mean load, p95, memory_mib, undersized;
};

/* A workload without `own` counts with the figures that the engine then works with. */
static void compare(const struct sw_workload_profile *profile, const struct workload *workload,
                    struct sw_summary load, struct errors *errors)
{
    const struct sw_own_use *own = &profile->own;
    bool is_known = own->method != SW_OWN_UNKNOWN;
    const struct sw_summary found = is_known ? own->load : profile->mean_load;
    double peak_mib = is_known ? own->memory_mib.peak : profile->expected_memory_mib.peak;

    sw_mean_add(&errors->load, fabs(found.mean - load.mean), 1);
    sw_mean_add(&errors->p95, fabs(found.p95 - load.p95), 1);
    sw_mean_add(&errors->memory_mib, fabs(peak_mib - workload->peak_mib), 1);
    if (is_known)
        sw_mean_add(&errors->undersized,
                    profile->load.p95 < load.p95 || profile->memory_need_mib < workload->peak_mib,
                    1);
}

struct outcome {
    struct errors even, fitted, published;
    struct sw_mean has_own;
};

static void measure_accuracy(struct setting setting, int seed, struct outcome *outcome)
{
    SW_CLEANUP(world_done) struct world world = {.setting = setting};
    SW_AUTO_UNREF const struct sw_history *history = play(&world, seed);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_now(&world);
    SW_AUTO_UNREF struct sw_join *join = sw_join_new(cluster, history, NOW);
    const struct sw_usage fitted = sw_usage_of(join, &world.arena);

    forget_fit(join);

    const struct sw_usage even = sw_usage_of(join, &world.arena);
    for (int i = 0; i < setting.workloads; i++) {
        struct workload *workload = &world.workloads[i];
        const struct sw_workload_profile *profile =
            sw_map_get(&fitted.workloads_by_key,
                       sw_arena_printf(&world.arena, "dev/StatefulSet/%s", workload->name));
        if (!profile)
            continue;

        for (int step = 0; step < setting.steps; step++)
            workload->loads[step] /= workload->pods[step] > 0 ? workload->pods[step] : NAN;

        const struct sw_summary load = sw_summarize(workload->loads, (size_t)setting.steps);
        compare(&even.workloads.items[profile->index], workload, load, &outcome->even);
        compare(profile, workload, load, &outcome->fitted);
        sw_mean_add(&outcome->has_own, profile->own.method != SW_OWN_UNKNOWN, 1);
        if (profile->own.method != SW_OWN_UNKNOWN)
            compare(profile, workload, load, &outcome->published);
    }
}

static void print_accuracy(struct setting setting)
{
    struct outcome outcome = {0};

    for (int seed = 1; seed <= SEEDS; seed++)
        measure_accuracy(setting, seed, &outcome);

    double even = sw_mean_of(&outcome.even.load), fitted = sw_mean_of(&outcome.fitted.load);
    double target = setting.gpus_per_node == 1 ? 1.0 / 3 : 0.5;
    printf("%-7d%-6d%-14s%-5s%-10d%-8s%4.1f > %4.1f  %4.2f %-7s%4.1f > %4.1f  %4.0f > %4.0f  %4.0f "
           "%%  "
           "%7.1f  %5.0f of %.0f\n",
           setting.nodes, setting.gpus_per_node, naming_names[setting.naming],
           setting.has_kube_state ? "yes" : "no", setting.replaced,
           setting.follows_the_day ? "daily" : "steady", even, fitted, fitted / even,
           fitted <= even * target ? "met" : "MISSED", sw_mean_of(&outcome.even.p95),
           sw_mean_of(&outcome.fitted.p95), sw_mean_of(&outcome.even.memory_mib),
           sw_mean_of(&outcome.fitted.memory_mib), 100 * sw_mean_of(&outcome.has_own),
           sw_mean_of(&outcome.published.load), outcome.published.undersized.sum,
           outcome.published.undersized.weight);
    fflush(stdout);
}

static void run_accuracy(void)
{
    static const struct setting turnovers[] = {
        {.replaced = 0},
        {.replaced = 5, .has_kube_state = true},
        {.replaced = 50, .has_kube_state = true},
        {.replaced = 5},
        {.replaced = 50},
    };

    printf(
        "Mean error, even split > sliceward (34 workloads, a day, %d seeds).\n"
        "The target for the mean's ratio is 0.33 with 1 GPU a node, and 0.5 with 8.\n\n"
        "nodes  GPUs  pods named    KSM  replaced  load    mean, points ratio       p95, points  "
        "peak, MiB    has own  its error  undersized\n",
        SEEDS);
    for (int gpus = 1; gpus <= 8; gpus += 7) {
        struct setting setting = {256 / gpus, gpus, .workloads = 34, .steps = DAY_STEPS};

        for (setting.naming = NAMES_ALL; setting.naming <= NAMES_THE_SAME; setting.naming++) {
            for (size_t i = 0; i < SW_COUNT(turnovers); i++) {
                setting.replaced = turnovers[i].replaced;
                setting.has_kube_state = turnovers[i].has_kube_state;
                print_accuracy(setting);
            }
        }
        setting.naming = NAMES_THE_SAME;
        setting.replaced = 5;
        setting.has_kube_state = true;
        setting.follows_the_day = true;
        print_accuracy(setting);
    }

    /* Above, 32 nodes whose pods never change give fewer equations than there are workloads. */
    print_accuracy(
        (struct setting){64, 8, .workloads = 34, .steps = DAY_STEPS, .naming = NAMES_THE_SAME});
}

/* Returns the CPU time since `*since`, which it moves to now. */
static double lap(double *since)
{
    struct timespec now;
    double before = *since;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    *since = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    return *since - before;
}

/* Runs the rest of the engine. */
static double percent_with_own(const struct sw_join *join)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_analyze_join(join);
    struct sw_mean has_own = {0};

    SW_EACH (profile, analysis->usage.workloads)
        sw_mean_add(&has_own, profile->own.method != SW_OWN_UNKNOWN, 1);
    return 100 * sw_mean_of(&has_own);
}

/* The join includes the fit, so the fit is run again by itself to tell the two apart. */
static void print_speed(struct setting setting)
{
    SW_CLEANUP(world_done) struct world world = {.setting = setting};
    SW_AUTO_UNREF const struct sw_history *history = play(&world, 1);
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_now(&world);
    double joining = INFINITY, fitting = INFINITY, fitted = INFINITY, even = INFINITY, clock = 0;
    double has_own = 0;

    for (int i = 0; i < TIMINGS; i++) {
        SW_AUTO_ARENA struct sw_arena scratch = {0};

        lap(&clock);
        SW_AUTO_UNREF struct sw_join *join = sw_join_new(cluster, history, NOW);
        joining = fmin(joining, lap(&clock));
        has_own = percent_with_own(join);
        fitted = fmin(fitted, lap(&clock));
        forget_fit(join);
        sw_unref(sw_analyze_join(join));
        even = fmin(even, lap(&clock));
        sw_fit_shared_use(&join->nodes, history, &scratch);
        fitting = fmin(fitting, lap(&clock));
    }

    double without = joining - fitting + even, with = joining + fitted;
    printf("%-7d%-6d%-14s%-6d%-11d%5.0f %% %9.2f s %7.2f s %+6.0f %%  %s\n", setting.nodes,
           setting.gpus_per_node, naming_names[setting.naming], setting.steps / DAY_STEPS,
           setting.workloads, has_own, without, with, 100 * (with / without - 1),
           with <= 1.25 * without ? "met" : "MISSED");
    fflush(stdout);
}

/* Every GPU is shared, which is the most work for the fit. */
static void run_speed(int only_gpus)
{
    printf("The engine's CPU time, least of %d runs. The target is at most 25 %% more.\n\n"
           "nodes  GPUs  pods named    days  workloads  has own  even split  with fit  added\n",
           TIMINGS);
    for (int gpus = 1; gpus <= 8; gpus += 7) {
        struct setting setting = {FLEET_NODES,
                                  gpus,
                                  .workloads = FLEET_NODES * gpus * 7 / 10,
                                  .steps = (gpus == 1 ? 7 : 1) * DAY_STEPS,
                                  .replaced = gpus,
                                  .has_kube_state = true};

        if (only_gpus != 0 && only_gpus != gpus)
            continue;
        for (setting.naming = NAMES_ANY; setting.naming <= NAMES_THE_SAME; setting.naming++)
            print_speed(setting);
    }
}

int main(int argc, char **argv)
{
    const char *part = argc > 1 ? argv[1] : NULL;
    int64_t gpus = 0;

    if (argc > 3 || (part && !sw_streq(part, "accuracy") && !sw_streq(part, "speed")) ||
        (argc == 3 && (!sw_parse_int(argv[2], &gpus) || (gpus != 1 && gpus != 8)))) {
        fputs("usage: attribution [accuracy | speed [1 | 8]]\n", stderr);
        return 2;
    }
    if (!part || sw_streq(part, "accuracy"))
        run_accuracy();
    if (!part)
        putchar('\n');
    if (!part || sw_streq(part, "speed"))
        run_speed((int)gpus);
    return 0;
}
