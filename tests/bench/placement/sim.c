#include "tests/bench/placement/sim.h"

#include <inttypes.h>
#include <stdlib.h>

#include "shared/codec/kinds.h"
#include "shared/os/clock.h"
#include "shared/telemetry/collector.h"
#include "tests/bench/placement/csv.h"

const char *const policy_names[POLICY_COUNT] = {"default", "MostAllocated", "best-fit", "FGD",
                                                "sliceward"};

struct sim sim_open(enum policy policy, int weight, int seed)
{
    struct sim sim = {.random = {0x330E, (unsigned short)seed, 0},
                      .policy = policy,
                      .weight = weight,
                      .now = 1800000000};

    sim_random(&sim, 1); /* neighbouring seeds give nearly the same first number */
    return sim;
}

void sim_done(struct sim *sim)
{
    if (sim->assumptions)
        sw_assumptions_free(sim->assumptions);
    sw_unref(sim->analysis);
    sw_unref(sim->cluster);
    sw_arena_done(&sim->arena);
}

size_t sim_random(struct sim *sim, size_t bound)
{
    return (size_t)(erand48(sim->random) * (double)bound);
}

void node_json(const struct node *node, struct sw_buf *out)
{
    SW_AUTO_BUF struct sw_buf resources = {0};

    sw_buf_printf(&resources,
                  "{\"cpu\":\"%" PRId64 "m\",\"memory\":\"%" PRId64 "Mi\",\"pods\":\"250\","
                  "\"nvidia.com/gpu%s\":\"%d\"}",
                  node->cpu_milli, node->memory_mib, node->sliced ? ".shared" : "",
                  node->gpus * (node->sliced ? REPLICAS : 1));
    sw_buf_printf(out,
                  "{\"apiVersion\":\"v1\",\"kind\":\"Node\",\"metadata\":{\"name\":\"%s\","
                  "\"labels\":{\"nvidia.com/gpu.product\":\"%s\",\"nvidia.com/gpu.count\":\"%d\","
                  "\"nvidia.com/gpu.replicas\":\"%d\"}},"
                  "\"status\":{\"capacity\":%s,\"allocatable\":%s}}",
                  node->name, node->model, node->gpus, node->sliced ? REPLICAS : 1, resources.data,
                  resources.data);
}

static void add_affinity(const char *models, struct sw_buf *out)
{
    sw_buf_add(out, "\"affinity\":{\"nodeAffinity\":{"
                    "\"requiredDuringSchedulingIgnoredDuringExecution\":{\"nodeSelectorTerms\":[{"
                    "\"matchExpressions\":[{\"key\":\"nvidia.com/gpu.product\",\"operator\":\"In\","
                    "\"values\":[\"");
    for (; *models; models++)
        sw_buf_append(out, *models == '|' ? "\",\"" : models, *models == '|' ? 3 : 1);
    sw_buf_add(out, "\"]}]}]}}},");
}

void pod_json(const struct pod *pod, struct sw_buf *out)
{
    bool fraction = pod->gpus > 0 && pod->each < SW_WHOLE_GPU && !pod->replica;

    sw_buf_printf(out,
                  "{\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"namespace\":\"%s\","
                  "\"name\":\"%s\",\"creationTimestamp\":\"%s\"",
                  pod->is_production ? "prod" : "default", pod->name,
                  sw_time_format(pod->created).text);
    if (pod->workload)
        sw_buf_printf(out, ",\"ownerReferences\":[{\"kind\":\"Deployment\",\"name\":\"%s\"%s}]",
                      pod->workload, pod->is_service ? ",\"controller\":true" : "");
    sw_buf_add(out, "},\"spec\":{");
    if (pod->node)
        sw_buf_printf(out, "\"nodeName\":\"%s\",", pod->node->name);
    if (*pod->models)
        add_affinity(pod->models, out);
    sw_buf_printf(out,
                  "\"containers\":[{\"name\":\"job\",\"image\":\"job\",\"resources\":{"
                  "\"requests\":{\"cpu\":\"%" PRId64 "m\",\"memory\":\"%" PRId64 "Mi\"},"
                  "\"limits\":{",
                  pod->cpu_milli, pod->memory_mib);
    if (pod->gpus > 0)
        sw_buf_printf(out, "\"nvidia.com/gpu%s\":\"%d\"", pod->replica ? ".shared" : "", pod->gpus);
    if (fraction)
        sw_buf_printf(out, ",\"nvidia.com/gpumem-percentage\":\"%.1f\"", pod->each / 10.0);
    sw_buf_add(out, "}}}]}}");
}

/* Returns a new object, which is in the cluster state as well. */
static const void *show(struct sim *sim, enum sw_kind kind, const struct sw_buf *text)
{
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *json = sw_json_parse(text->data, text->length, SIZE_MAX, &err);
    const struct sw_json root = sw_json_root(json, &err);
    const void *object = sw_decode(kind, &root, "default");

    if (!object)
        die("%s: %s", err.message, text->data);
    sw_cluster_put(&sim->cluster, kind, object, sim->now);
    return object;
}

static const struct sw_pod *show_pod(struct sim *sim, const struct pod *pod)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    pod_json(pod, &text);
    return show(sim, SW_KIND_POD, &text);
}

void sim_start(struct sim *sim)
{
    SW_AUTO_UNREF const struct sw_settings *settings = sw_settings_new();

    SW_EACH (node, sim->nodes)
        for (int gpu = 0; gpu < node->gpus; gpu++)
            node->free[gpu] = SW_WHOLE_GPU;
    if (sim->policy != POLICY_SLICEWARD)
        return;

    sim->cluster = sw_cluster_new(settings);
    sim->assumptions = sw_assumptions_new();
    SW_EACH (node, sim->nodes) {
        SW_AUTO_BUF struct sw_buf text = {0};

        node_json(node, &text);
        sw_unref(show(sim, SW_KIND_NODE, &text));
        node->info = sw_cluster_node(sim->cluster, node->name);
    }
}

static bool accepts_model(const char *models, const char *model)
{
    size_t length = strlen(model);

    for (const char *at = models; *at; at += strcspn(at, "|"), at += *at == '|')
        if (strcspn(at, "|") == length && strncmp(at, model, length) == 0)
            return true;
    return !*models;
}

bool sim_fits(const struct node *node, const struct pod *pod)
{
    int gpus = 0;

    if (node->used_cpu_milli + pod->cpu_milli > node->cpu_milli ||
        node->used_memory_mib + pod->memory_mib > node->memory_mib ||
        (pod->gpus > 0 && node->sliced != pod->replica))
        return false;
    for (int gpu = 0; gpu < node->gpus; gpu++)
        gpus += node->free[gpu] >= pod->each;
    return gpus >= pod->gpus && accepts_model(pod->models, node->model);
}

/* With the pod there. */
static double gpus_left(const struct node *node, const struct pod *pod)
{
    int free = -pod->gpus * pod->each;

    for (int gpu = 0; gpu < node->gpus; gpu++)
        free += node->free[gpu];
    return (double)free / SW_WHOLE_GPU;
}

/* NodeResourcesFit and NodeResourcesBalancedAllocation, each of weight 1, as of Kubernetes 1.34.
 * The other default plugins give these nodes equal scores. */
static double plugin_scores(const struct node *node, const struct pod *pod, bool most_allocated)
{
    int64_t cpu = node->used_cpu_milli + pod->cpu_milli,
            memory = node->used_memory_mib + pod->memory_mib;
    double imbalance =
        fabs((double)cpu / (double)node->cpu_milli - (double)memory / (double)node->memory_mib) / 2;
    int64_t fit = ((node->cpu_milli - cpu) * 100 / node->cpu_milli +
                   (node->memory_mib - memory) * 100 / node->memory_mib) /
                  2;

    if (most_allocated) {
        fit = cpu * 100 / node->cpu_milli + memory * 100 / node->memory_mib;
        fit = pod->gpus == 0 ? fit / 2
                             : (fit + (int64_t)(100 - 100 * gpus_left(node, pod) / node->gpus)) / 3;
    }
    return (double)fit + floor((1 - imbalance) * 100);
}

static double best_fit_score(const struct node *node, const struct pod *pod)
{
    return -(double)(node->cpu_milli - node->used_cpu_milli - pod->cpu_milli) / 128000 -
           gpus_left(node, pod) / 8;
}

/* With one node left the scheduler asks for no scores, and the filter makes the assumption. */
static void ask_sliceward(struct sim *sim, const struct pod *pod, struct sw_scored_node *scored,
                          size_t count)
{
    SW_AUTO_UNREF const struct sw_pod *seen = show_pod(sim, pod);

    sw_place(sim->assumptions, sim->cluster, sim->analysis, seen, scored, count, sim->now);
}

struct node *sim_schedule(struct sim *sim, const struct pod *pod)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_scored_node *scored = SW_NEW(&scratch, struct sw_scored_node, sim->nodes.count);
    struct node **feasible = SW_NEW(&scratch, struct node *, sim->nodes.count), *best = NULL;
    size_t count = 0, ties = 0;
    double top = -INFINITY;

    SW_EACH (node, sim->nodes) {
        if (sim_fits(node, pod)) {
            scored[count].info = node->info;
            feasible[count++] = node;
        }
    }
    if (sim->policy == POLICY_SLICEWARD)
        ask_sliceward(sim, pod, scored, count);

    for (size_t i = 0; i < count; i++) {
        double total = sim->policy == POLICY_BEST_FIT
                           ? best_fit_score(feasible[i], pod)
                           : plugin_scores(feasible[i], pod, sim->policy == POLICY_MOST_ALLOCATED) +
                                 10.0 * scored[i].score * sim->weight;

        ties = total > top ? 1 : ties + (total == top);
        if (total > top || (total == top && sim_random(sim, ties) == 0))
            best = feasible[i];
        top = fmax(top, total);
    }
    return best;
}

/* A replica comes from any GPU with the fewest in use; a fraction from the fullest that
 * holds it. */
static int pick_gpu(struct sim *sim, const struct node *node, const int *free,
                    const struct pod *pod, unsigned taken)
{
    int best = -1;
    size_t ties = 1;

    for (int gpu = 0; gpu < node->gpus; gpu++) {
        if (free[gpu] < pod->each || (taken & 1U << gpu))
            continue;
        if (best < 0 || (pod->replica ? free[gpu] > free[best] : free[gpu] < free[best])) {
            best = gpu;
            ties = 1;
        } else if (pod->replica && free[gpu] == free[best] && sim && sim_random(sim, ++ties) == 0) {
            best = gpu;
        }
    }
    return best;
}

int sim_take_gpus(struct sim *sim, const struct node *node, int *free, const struct pod *pod,
                  int gpu)
{
    unsigned taken = 0;

    for (int i = 0; i < pod->gpus; i++) {
        if (gpu < 0 || i > 0)
            gpu = pick_gpu(sim, node, free, pod, taken);
        if (gpu < 0)
            die("%s does not fit on %s", pod->name, node->name);
        free[gpu] -= pod->each;
        taken |= 1U << gpu;
    }
    return gpu;
}

static void deliver(struct sim *sim, size_t lag)
{
    while (sim->shown + lag < sim->placed.count)
        sw_unref(show_pod(sim, sim->placed.items[sim->shown++]));
}

void sim_bind(struct sim *sim, struct pod *pod, struct node *node, int gpu)
{
    pod->node = node;
    pod->gpu = sim_take_gpus(sim, node, node->free, pod, gpu);
    node->used_cpu_milli += pod->cpu_milli;
    node->used_memory_mib += pod->memory_mib;
    if (sim->policy == POLICY_SLICEWARD) {
        *SW_PUSH(&sim->arena, sim->placed) = pod;
        deliver(sim, WATCH_LAG);
    }
}

void sim_catch_up(struct sim *sim)
{
    deliver(sim, 0);
}

void sim_remove(struct sim *sim, const struct pod *pod)
{
    pod->node->free[pod->gpu] += pod->each;
    pod->node->used_cpu_milli -= pod->cpu_milli;
    pod->node->used_memory_mib -= pod->memory_mib;
    if (sim->policy == POLICY_SLICEWARD)
        sw_cluster_delete(&sim->cluster, SW_KIND_POD,
                          sw_arena_printf(&sim->arena, "default/%s", pod->name), sim->now);
}

void sim_advise(struct sim *sim, const struct sw_history *history)
{
    SW_AUTO_UNREF const struct sw_history *none =
        sw_history_after_failure(NULL, "there is no Prometheus", sim->now);

    if (sim->policy != POLICY_SLICEWARD)
        return;
    sw_unref(sim->analysis);
    sim->analysis = sw_analyze(sim->cluster, history ? history : none, sim->now);
}
