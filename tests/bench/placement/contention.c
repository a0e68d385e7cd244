/* contention.c: keeps a pool of time-sliced GPUs partly full of measured training jobs, each at a
 * constant load, and counts the GPUs that are asked for more than they have.
 *
 * sliceward gets what DCGM would show: a GPU's figures, cut off at its capacity, under the names
 * of all its pods or of one. Each job has run alone for an hour before, at up to a tenth more or
 * less load and a twentieth more memory. With "-new" after all or one, it has not. A round lasts
 * five minutes.
 *
 * Usage: contention JOBS.csv GPUS-PER-NODE PERCENT-FULL all|one default|sliceward WEIGHT SEED
 * Prints, in per cent: pods on an overloaded GPU, GPUs short of memory, and demand unserved. */
#include <stdio.h>

#include "shared/telemetry/history_builder.h"
#include "tests/bench/placement/csv.h"
#include "tests/bench/placement/sim.h"

enum {
    GPUS = 256,
    GPU_MIB = 16384,
    HEAVIEST_JOB = 50,
    BURST = 50,
    ROUNDS = 40,
    MEASURED_ROUNDS = 20,
    MAX_STEPS = 128,
};

struct job {
    const char *name;
    struct sw_sample use;
};

struct tenant {
    struct pod pod;
    const struct job *job;
};

struct pool {
    struct sim sim;
    struct sw_history_builder builder;
    struct sim chance; /* for arrivals and departures, so that they are the same under any policy */
    bool names_all;
    SW_LIST(struct job) jobs;
    struct tenant *tenants[GPUS * REPLICAS];
    size_t count, arrived;
};

static void pool_done(struct pool *pool)
{
    sim_done(&pool->sim);
    sw_history_builder_done(&pool->builder);
}

static void record(struct pool *pool, const char *node, int gpu, const struct pod *pod,
                   struct sw_sample sample)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_series identity = {
        .key = sw_arena_printf(&scratch, "%s %d %s", node, gpu, pod ? pod->name : ""),
        .device = sw_arena_printf(&scratch, "%d/", gpu),
        .hostname = node,
        .namespace = pod ? "default" : "",
        .pod = pod ? pod->name : "",
        .owner_kind = pod ? "Deployment" : "",
        .owner_name = pod ? pod->workload : "",
        .total_mib = GPU_MIB,
        .mig_profile = "",
        .node_label = "",
        .exporter = "",
        .model_name = "",
    };

    sw_history_builder_record(&pool->builder, sw_history_builder_series(&pool->builder, &identity),
                              sw_step_of(pool->sim.now), sample);
}

static void read_jobs(struct pool *pool, const char *path)
{
    struct sw_arena *arena = &pool->sim.arena;
    const struct csv csv = csv_read(path, arena);

    for (size_t row = 0; row < csv.rows.count; row++)
        if (csv_number(&csv, row, "gpu_util") <= HEAVIEST_JOB)
            *SW_PUSH(arena, pool->jobs) = (struct job){
                sw_arena_printf(arena, "job%zu", row),
                {(float)csv_number(&csv, row, "gpu_util"), (float)csv_number(&csv, row, "gmem")}};
    if (pool->jobs.count == 0)
        die("%s has no job at or under %d %%", path, HEAVIEST_JOB);
}

static void run_jobs_alone(struct pool *pool, bool recorded)
{
    int64_t start = pool->sim.now;

    SW_EACH (job, pool->jobs) {
        float error = 0.9F + (float)sim_random(&pool->chance, 201) / 1000;

        for (int step = 1; step <= SW_STEPS_PER_HOUR; step++) {
            pool->sim.now = start + step * SW_STEP_SECONDS;
            if (recorded)
                record(
                    pool, job->name, 0, &(struct pod){.name = job->name, .workload = job->name},
                    (struct sw_sample){job->use.utilization * error, job->use.memory_mib * 1.05F});
        }
    }
}

static size_t gpu_of(const struct pool *pool, const struct pod *pod)
{
    return (size_t)(pod->node - pool->sim.nodes.items) * (size_t)pod->node->gpus + (size_t)pod->gpu;
}

static void add_up(const struct pool *pool, struct sw_sample *demand)
{
    for (size_t i = 0; i < pool->count; i++) {
        struct sw_sample *gpu = &demand[gpu_of(pool, &pool->tenants[i]->pod)];

        gpu->utilization += pool->tenants[i]->job->use.utilization;
        gpu->memory_mib += pool->tenants[i]->job->use.memory_mib;
    }
}

static void let_a_step_pass(struct pool *pool)
{
    struct sw_sample seen[GPUS] = {0};
    bool named[GPUS] = {0};
    size_t gpu = 0;

    pool->sim.now += SW_STEP_SECONDS;
    if (pool->sim.policy != POLICY_SLICEWARD)
        return;
    sim_catch_up(&pool->sim);
    add_up(pool, seen);
    for (size_t i = 0; i < GPUS; i++)
        seen[i] =
            (struct sw_sample){fminf(seen[i].utilization, 100), fminf(seen[i].memory_mib, GPU_MIB)};
    for (size_t i = 0; i < pool->count; i++) {
        const struct pod *pod = &pool->tenants[i]->pod;

        if (pool->names_all || !named[gpu_of(pool, pod)])
            record(pool, pod->node->name, pod->gpu, pod, seen[gpu_of(pool, pod)]);
        named[gpu_of(pool, pod)] = true;
    }
    SW_EACH (node, pool->sim.nodes)
        for (int i = 0; i < node->gpus; i++, gpu++)
            if (!named[gpu])
                record(pool, node->name, i, NULL, seen[gpu]);
}

static void advise(struct pool *pool)
{
    if (pool->sim.policy != POLICY_SLICEWARD)
        return;

    SW_AUTO_UNREF struct sw_history *history = sw_history_builder_finish(&pool->builder);
    history->last_step = sw_step_of(pool->sim.now);
    history->read_at = pool->sim.now;
    sim_advise(&pool->sim, history);
}

static void play_round(struct pool *pool, size_t leaving, size_t arriving)
{
    struct sim *sim = &pool->sim;

    let_a_step_pass(pool);
    for (; leaving > 0; leaving--) {
        struct tenant **place = &pool->tenants[sim_random(&pool->chance, pool->count)];

        sim_remove(sim, &(*place)->pod);
        *place = pool->tenants[--pool->count];
    }
    advise(pool);
    for (; arriving > 0; arriving--) {
        struct tenant *tenant = pool->tenants[pool->count++] =
            SW_NEW(&sim->arena, struct tenant, 1);

        tenant->job = &pool->jobs.items[sim_random(&pool->chance, pool->jobs.count)];
        tenant->pod =
            (struct pod){.name = sw_arena_printf(&sim->arena, "pod-%05zu", pool->arrived++),
                         .workload = tenant->job->name,
                         .models = "",
                         .cpu_milli = 2000,
                         .memory_mib = 8192,
                         .created = sim->now + 1,
                         .gpus = 1,
                         .each = SW_WHOLE_GPU / REPLICAS,
                         .replica = true};
        sim_bind(sim, &tenant->pod, sim_schedule(sim, &tenant->pod), -1);
    }
}

struct outcome {
    double overloaded_pods, short_gpus, unserved;
};

static void measure(const struct pool *pool, struct outcome *sum)
{
    struct sw_sample demand[GPUS] = {0};
    double excess = 0, all = 0;

    add_up(pool, demand);
    for (size_t i = 0; i < pool->count; i++)
        if (demand[gpu_of(pool, &pool->tenants[i]->pod)].utilization > 100)
            sum->overloaded_pods += 100.0 / (double)pool->count;
    for (size_t i = 0; i < GPUS; i++) {
        sum->short_gpus += demand[i].memory_mib > GPU_MIB ? 100.0 / GPUS : 0;
        excess += fmaxf(0, demand[i].utilization - 100);
        all += demand[i].utilization;
    }
    sum->unserved += 100 * excess / all;
}

int main(int argc, char **argv)
{
    int64_t gpus, percent, weight, seed;

    if (argc != 8 || !sw_parse_int(argv[2], &gpus) || gpus < 1 || gpus > MAX_GPUS ||
        GPUS % gpus != 0 || !sw_parse_int(argv[3], &percent) || percent < 10 || percent > 100 ||
        !sw_parse_int(argv[6], &weight) || !sw_parse_int(argv[7], &seed))
        die("usage: contention JOBS.csv GPUS-PER-NODE PERCENT-FULL all|one POLICY WEIGHT SEED");

    SW_CLEANUP(pool_done)
    struct pool pool = {
        .sim = sim_open(sw_streq(argv[5], "sliceward") ? POLICY_SLICEWARD : POLICY_DEFAULT,
                        (int)weight, (int)seed),
        .chance = sim_open(POLICY_DEFAULT, 0, (int)-seed),
        .names_all = sw_startswith(argv[4], "all") != NULL,
    };
    size_t target = (size_t)(percent * GPUS * REPLICAS / 100);
    struct outcome sum = {0};

    pool.builder.first_step = sw_step_of(pool.sim.now) + 1;
    pool.builder.last_step = pool.builder.first_step + MAX_STEPS;
    for (int64_t i = 0; i < GPUS / gpus; i++)
        *SW_PUSH(&pool.sim.arena, pool.sim.nodes) =
            (struct node){.name = sw_arena_printf(&pool.sim.arena, "node-%03d", (int)i),
                          .model = "Tesla-V100-SXM2-16GB",
                          .cpu_milli = 12000 * gpus,
                          .memory_mib = 49152 * gpus,
                          .gpus = (int)gpus,
                          .sliced = true};
    sim_start(&pool.sim);
    read_jobs(&pool, argv[1]);
    run_jobs_alone(&pool, !strchr(argv[4], '-'));

    while (pool.count < target)
        play_round(&pool, 0, SW_MIN(target - pool.count, (size_t)BURST));
    for (int round = 0; round < ROUNDS; round++) {
        play_round(&pool, BURST, BURST);
        if (round >= ROUNDS - MEASURED_ROUNDS)
            measure(&pool, &sum);
    }
    printf("%.3f %.3f %.3f\n", sum.overloaded_pods / MEASURED_ROUNDS,
           sum.short_gpus / MEASURED_ROUNDS, sum.unserved / MEASURED_ROUNDS);
    return 0;
}
