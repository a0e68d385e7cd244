/* packing.c: fills an empty cluster from a pod list in the openb format, until as much GPU has been
 * asked for as there is. No pod leaves or tries again.
 *
 * Usage: packing NODES.csv PODS.csv stock|tainted|fractional POLICY|objects WEIGHT SEED [SERVICES]
 * Prints the per cent of GPUs allocated, and the 8-GPU pods placed and submitted. For "objects" it
 * prints the nodes and the pods instead, for a real scheduler.
 *
 * SERVICES is "none", "other" or "production". With the last two, the pods that ask for whole GPUs
 * belong to Deployments, which sliceward spreads. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/bench/placement/csv.h"
#include "tests/bench/placement/fgd.h"

enum {
    PODS_PER_ADVICE = 100,
    PODS_PER_SERVICE = 6,
};

enum services {
    SERVICES_NONE,
    SERVICES_OTHER,
    SERVICES_PRODUCTION,
};

enum setting {
    SETTING_STOCK,   /* some nodes are time-sliced, and a fractional pod takes one replica */
    SETTING_TAINTED, /* the same, with pods that ask for no GPU kept off the GPU nodes */
    SETTING_FRACTIONAL,
};

typedef SW_LIST(struct pod) pod_list;

static void shuffle(struct sim *sim, void *items, size_t count, size_t size)
{
    char *bytes = items, *spare = sw_arena_alloc(&sim->arena, 1, size);

    for (size_t i = count; i > 1; i--) {
        char *last = bytes + (i - 1) * size, *other = bytes + sim_random(sim, i) * size;

        memcpy(spare, last, size);
        memmove(last, other, size);
        memcpy(other, spare, size);
    }
}

static void read_nodes(struct sim *sim, const char *path)
{
    const struct csv csv = csv_read(path, &sim->arena);

    for (size_t row = 0; row < csv.rows.count; row++) {
        const struct node node = {.name = sw_arena_printf(&sim->arena, "node-%05zu", row),
                                  .model = csv_text(&csv, row, "model"),
                                  .cpu_milli = (int64_t)csv_number(&csv, row, "cpu_milli"),
                                  .memory_mib = (int64_t)csv_number(&csv, row, "memory_mib"),
                                  .gpus = (int)fmin(csv_number(&csv, row, "gpu"), MAX_GPUS + 1)};

        if (node.gpus < 1 || node.gpus > MAX_GPUS || node.cpu_milli == 0 || node.memory_mib == 0)
            die("%s:%zu: a node needs CPU, memory and 1 to %d GPUs", path, row + 2, MAX_GPUS);
        *SW_PUSH(&sim->arena, sim->nodes) = node;
    }
}

static pod_list read_pods(struct sim *sim, const char *path, enum setting setting)
{
    const struct csv csv = csv_read(path, &sim->arena);
    pod_list pods = {0};
    bool any_gpu = false;

    for (size_t row = 0; row < csv.rows.count; row++) {
        struct pod pod = {.name = csv_text(&csv, row, "name"),
                          .models = csv_text(&csv, row, "gpu_spec"),
                          .cpu_milli = (int64_t)csv_number(&csv, row, "cpu_milli"),
                          .memory_mib = (int64_t)csv_number(&csv, row, "memory_mib"),
                          .gpus = (int)fmin(csv_number(&csv, row, "num_gpu"), 1000),
                          .each = (int)fmin(csv_number(&csv, row, "gpu_milli"), SW_WHOLE_GPU)};

        if (pod.gpus == 0 || pod.each == 0)
            pod.gpus = pod.each = 0;
        pod.replica = setting != SETTING_FRACTIONAL && pod.gpus == 1 && pod.each < SW_WHOLE_GPU;
        if (setting != SETTING_FRACTIONAL && pod.gpus > 0)
            pod.each = SW_WHOLE_GPU / (pod.replica ? REPLICAS : 1);
        if (pod.gpus > 0 || setting != SETTING_TAINTED)
            *SW_PUSH(&sim->arena, pods) = pod;
        any_gpu |= pod.gpus > 0;
    }
    if (!any_gpu)
        die("no pod in %s asks for a GPU", path);
    return pods;
}

static int64_t capacity_of(const struct sim *sim)
{
    int64_t capacity = 0;

    SW_EACH (node, sim->nodes)
        capacity += (int64_t)node->gpus * SW_WHOLE_GPU;
    return capacity;
}

/* Random nodes, holding the replicas' share of the demand. */
static void slice_nodes(struct sim *sim, const pod_list *pods)
{
    struct node **order = SW_NEW(&sim->arena, struct node *, sim->nodes.count);
    double asked = 0, as_replicas = 0;

    SW_EACH (pod, *pods) {
        asked += pod->gpus * pod->each;
        as_replicas += pod->replica ? pod->each : 0;
    }
    for (size_t i = 0; i < sim->nodes.count; i++)
        order[i] = &sim->nodes.items[i];
    shuffle(sim, order, sim->nodes.count, sizeof *order);

    double left = (double)capacity_of(sim) * as_replicas / asked;
    for (size_t i = 0; i < sim->nodes.count && left > 0; i++) {
        order[i]->sliced = true;
        left -= order[i]->gpus * SW_WHOLE_GPU;
    }
}

/* The list in random order, and then random copies. */
static pod_list arrivals_of(struct sim *sim, pod_list *list)
{
    pod_list arrivals = {0};

    shuffle(sim, list->items, list->count, sizeof *list->items);
    for (int64_t left = capacity_of(sim); left > 0;) {
        size_t index = arrivals.count;
        struct pod *pod = SW_PUSH(&sim->arena, arrivals);

        *pod = list->items[index < list->count ? index : sim_random(sim, list->count)];
        pod->name = sw_arena_printf(&sim->arena, "pod-%06zu", index);
        pod->created = sim->now + (int64_t)index;
        left -= (int64_t)pod->gpus * pod->each;
    }
    return arrivals;
}

/* Each Deployment takes the next pods that ask for the same. */
static void group_into_services(struct sim *sim, const pod_list *arrivals, enum services services)
{
    struct sw_map counts = {0};

    SW_EACH (pod, *arrivals) {
        if (services == SERVICES_NONE || pod->each < SW_WHOLE_GPU)
            continue;

        const char *shape = sw_arena_printf(&sim->arena, "%d-%" PRId64 "-%" PRId64 "-%s", pod->gpus,
                                            pod->cpu_milli, pod->memory_mib, pod->models);
        size_t *count = sw_map_get(&counts, shape);

        if (!count) {
            count = SW_NEW(&sim->arena, size_t, 1);
            sw_map_set(&counts, &sim->arena, shape, count);
        }
        pod->workload =
            sw_arena_printf(&sim->arena, "%s-%zu", shape, (*count)++ / PODS_PER_SERVICE);
        pod->is_service = true;
        pod->is_production = services == SERVICES_PRODUCTION;
    }
}

static void print_objects(const struct sim *sim, const pod_list *arrivals)
{
    SW_AUTO_BUF struct sw_buf out = {0};

    SW_EACH (node, sim->nodes) {
        node_json(node, &out);
        sw_buf_add(&out, "\n");
    }
    SW_EACH (pod, *arrivals) {
        pod_json(pod, &out);
        sw_buf_add(&out, "\n");
    }
    fputs(sw_buf_text(&out), stdout);
}

static void replay(struct sim *sim, const pod_list *list, const pod_list *arrivals)
{
    struct fgd *fgd = sim->policy == POLICY_FGD ? fgd_new(sim, list->items, list->count) : NULL;
    size_t large = 0, large_placed = 0;
    int64_t granted = 0;

    sim_start(sim);
    SW_EACH (pod, *arrivals) {
        int gpu = -1;

        if ((pod - arrivals->items) % PODS_PER_ADVICE == 0)
            sim_advise(sim, NULL);

        struct node *node = fgd ? fgd_schedule(fgd, pod, &gpu) : sim_schedule(sim, pod);
        if (node)
            sim_bind(sim, pod, node, gpu);
        granted += node ? pod->gpus * pod->each : 0;
        large += pod->gpus == 8;
        large_placed += pod->gpus == 8 && node;
    }
    printf("%.3f %zu %zu\n", 100.0 * (double)granted / (double)capacity_of(sim), large_placed,
           large);
}

static size_t index_of(const char *word, const char *const *choices, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sw_streq(word, choices[i]))
            return i;
    die("unknown argument \"%s\"", word);
}

int main(int argc, char **argv)
{
    int64_t weight, seed;

    if (argc < 7 || argc > 8 || !sw_parse_int(argv[5], &weight) || !sw_parse_int(argv[6], &seed))
        die("usage: packing NODES.csv PODS.csv SETTING POLICY|objects WEIGHT SEED [SERVICES]");

    bool objects = sw_streq(argv[4], "objects");
    enum setting setting =
        (enum setting)index_of(argv[3], SW_TEXTS("stock", "tainted", "fractional"), 3);
    SW_CLEANUP(sim_done)
    struct sim sim = sim_open(objects ? POLICY_DEFAULT
                                      : (enum policy)index_of(argv[4], policy_names, POLICY_COUNT),
                              (int)weight, (int)seed);

    read_nodes(&sim, argv[1]);
    pod_list list = read_pods(&sim, argv[2], setting);
    slice_nodes(&sim, &list);
    const pod_list arrivals = arrivals_of(&sim, &list);

    group_into_services(&sim, &arrivals,
                        (enum services)index_of(argc > 7 ? argv[7] : "none",
                                                SW_TEXTS("none", "other", "production"), 3));
    if (objects)
        print_objects(&sim, &arrivals);
    else
        replay(&sim, &list, &arrivals);
    return 0;
}
