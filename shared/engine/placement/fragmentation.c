#include "shared/engine/placement/fragmentation.h"

#include <inttypes.h>
#include <math.h>

#include "shared/base/buf.h"
#include "shared/model/fit.h"
#include "shared/model/pod_claims.h"
#include "shared/policy/production.h"
#include "shared/policy/verdict.h"

/* The paper counts free GPU as usable as long as one more pod fits. We count this share of it only
 * as far as the node's free CPU and memory would serve it, so a shortage shows early. */
#define CPU_AND_MEMORY_WEIGHT 0.25

/* A class that has next to nowhere left to go must not take all of the weight. */
#define MAX_SCARCITY 20.0

/* Only the commonest classes count, which bounds the time that a score takes. */
#define MAX_CLASSES ((size_t)128)

/* A pod class's CPU and memory, and the GPU that it uses with one unit of each. */
struct variant {
    int64_t cpu_milli, memory_bytes;
    double gpu_per_cpu, gpu_per_byte;
    struct sw_pod_class *pod_class;
};

/* The pod classes that ask for the same GPUs. */
struct request_class {
    size_t group;
    int64_t count;
    int32_t each;
    SW_LIST(struct variant) variants;
};

struct sw_eligible_classes {
    SW_LIST(struct request_class) requests;
    bool has_classes; /* in a cluster with no GPU pods, nothing is known to be unusable */
};

static void add_text(struct sw_buf *key, const char *text)
{
    sw_buf_add(key, text);
    sw_buf_add(key, " ");
}

static void write_class_key(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                            struct sw_buf *key)
{
    const struct sw_gpu_spec *gpu = pod->gpu;

    sw_buf_truncate(key, 0);
    sw_buf_printf(key, "%" PRId64 " %" PRId64 " %" PRId64 " %d ", pod->cpu_milli, pod->memory_bytes,
                  gpu->fraction_gpus,
                  sw_pod_refuses_sharing(pod) || sw_is_production(cluster, pod->meta.namespace));
    SW_EACH (demand, gpu->demand)
        sw_buf_printf(key, "%s=%" PRId64 " ", demand->resource, demand->count);
    SW_EACH (fraction, gpu->fractions) {
        add_text(key, fraction->key->name);
        add_text(key, fraction->amount);
    }
    sw_claimed_gpus_describe(pod, key);
    SW_EACH (label, gpu->node_selector) {
        add_text(key, label->key);
        add_text(key, label->value);
    }
    SW_EACH (term, gpu->affinity) {
        SW_EACH (requirement, *term) {
            sw_buf_printf(key, "%s:%d ", requirement->key, (int)requirement->op);
            SW_EACH (value, requirement->values)
                add_text(key, *value);
        }
        add_text(key, "|");
    }
    SW_EACH (toleration, gpu->tolerations) {
        add_text(key, toleration->key);
        add_text(key, toleration->value);
    }
}

/* A GPU replica or a slice counts as one GPU, which is near enough for a ratio of CPU to GPUs. */
static double gpus_of(const struct sw_pod *pod)
{
    const struct sw_allocation allocation = sw_allocation_of(pod, NULL, 0);

    return (double)SW_MIN(allocation.units, SW_MAX_DEVICES) * fmin(allocation.fraction, 1);
}

static int compare_classes(const void *left, const void *right)
{
    const struct sw_pod_class *a = left, *b = right;

    if (a->pods != b->pods)
        return a->pods > b->pods ? -1 : 1;
    return strcmp(a->example->meta.key, b->example->meta.key);
}

struct sw_pod_classes sw_pod_classes_of(const struct sw_cluster_state *cluster, int64_t now,
                                        struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_BUF struct sw_buf key = {0};
    SW_LIST(struct sw_pod_class *) all = {0};
    struct sw_map by_key = {0};
    struct sw_pod_classes classes = {.cluster = cluster, .now = now};
    const struct sw_pod *pod;
    double gpus = 0, cpu_milli = 0;

    SW_COW_EACH (pod, cluster->gpu_pods) {
        if (sw_allocation_count(pod) == 0)
            continue;
        write_class_key(cluster, pod, &key);

        struct sw_pod_class *pod_class = sw_map_get(&by_key, key.data);
        if (!pod_class) {
            pod_class = SW_NEW(&scratch, struct sw_pod_class, 1);
            *SW_PUSH(&scratch, all) = pod_class;
            sw_map_set(&by_key, &scratch, sw_arena_text(&scratch, key.data), pod_class);
        }
        if (!pod_class->example || strcmp(pod->meta.key, pod_class->example->meta.key) < 0)
            pod_class->example = pod;
        pod_class->pods++;
    }
    SW_EACH (pod_class, all) {
        gpus += (double)(*pod_class)->pods * gpus_of((*pod_class)->example);
        cpu_milli += (double)(*pod_class)->pods * (double)(*pod_class)->example->cpu_milli;
        *SW_PUSH(arena, classes.all) = **pod_class;
    }
    SW_SORT(classes.all, compare_classes);
    classes.all.count = SW_MIN(classes.all.count, MAX_CLASSES);
    classes.cpu_milli_per_gpu = gpus > 0 ? cpu_milli / gpus : 0;
    return classes;
}

/* The answer must hold for all equivalent nodes. Those differ in size, which is checked for each
 * node later, and in their own labels, so a pod that selects by one of those does not count. */
static bool is_eligible(const struct sw_pod_classes *classes, const struct sw_pod *pod,
                        const struct sw_node_info *node)
{
    const struct sw_policy_input input =
        sw_policy_input_uncapped(classes->cluster, pod, SW_STAGE_PLACEMENT, classes->now);
    enum sw_obstacle obstacle = sw_pod_fit(pod, node, NULL).obstacle;

    return (obstacle == SW_OBSTACLE_NONE || obstacle == SW_OBSTACLE_TOO_SMALL) &&
           !sw_pod_selects_by_per_node_label(pod, node) && !sw_verdict_filter(&input, node).rule;
}

static void add_eligible(struct sw_eligible_classes *eligible,
                         const struct sw_node_capacity *capacity,
                         const struct sw_gpu_request *request, struct sw_pod_class *pod_class,
                         struct sw_arena *arena)
{
    const struct sw_pod *pod = pod_class->example;
    size_t group = (size_t)(request->group - capacity->groups.items);
    double gpu = (double)request->count * request->each;
    struct request_class *found = NULL;

    SW_EACH (other, eligible->requests)
        if (other->group == group && other->count == request->count && other->each == request->each)
            found = other;
    if (!found) {
        found = SW_PUSH(arena, eligible->requests);
        *found =
            (struct request_class){.group = group, .count = request->count, .each = request->each};
    }
    *SW_PUSH(arena, found->variants) = (struct variant){
        pod->cpu_milli, pod->memory_bytes, gpu / fmax((double)pod->cpu_milli, 1e-3),
        gpu / fmax((double)pod->memory_bytes, 1e-3), pod_class};
}

static const struct sw_eligible_classes *
eligible_classes_of(struct sw_pod_classes *classes, const struct sw_node_capacity *capacity,
                    struct sw_arena *arena)
{
    const struct sw_node_info *node = capacity->node;
    char key[2 * sizeof node->fingerprint + 1] = {0};

    for (size_t i = 0; i < sizeof node->fingerprint; i++) {
        key[2 * i] = (char)('a' + node->fingerprint[i] / 16);
        key[2 * i + 1] = (char)('a' + node->fingerprint[i] % 16);
    }

    struct sw_eligible_classes *eligible = sw_map_get(&classes->eligible, key);
    if (eligible)
        return eligible;

    eligible = SW_NEW(arena, struct sw_eligible_classes, 1);
    eligible->has_classes = classes->all.count > 0;
    SW_EACH (pod_class, classes->all) {
        /* The example stands for pods that are yet to be placed, so it holds no devices. */
        struct sw_pod example = *pod_class->example;

        example.node_name = "";

        const struct sw_gpu_request request = sw_gpu_request_of(capacity, &example, 0);
        if (sw_request_has_devices(&request) && is_eligible(classes, pod_class->example, node))
            add_eligible(eligible, capacity, &request, pod_class, arena);
    }
    sw_map_set(&classes->eligible, arena, sw_arena_text(arena, key), eligible);
    return eligible;
}

/* The free amount on the devices that could hold the request. */
static double amount_for(const struct request_class *wanted,
                         const struct sw_node_capacity *capacity,
                         const struct sw_free_resources *available)
{
    const struct sw_gpu_request request = {.group = &capacity->groups.items[wanted->group],
                                           .count = wanted->count,
                                           .each = wanted->each};

    return (double)sw_available_for_request(available, &request);
}

/* How much of that amount the node's free CPU and memory leave usable. */
static double usable_by(const struct variant *variant, double amount,
                        const struct sw_free_resources *available)
{
    if (variant->cpu_milli > available->cpu_milli ||
        variant->memory_bytes > available->memory_bytes)
        return 0;

    double by_cpu = (double)available->cpu_milli * variant->gpu_per_cpu;
    double by_memory = (double)available->memory_bytes * variant->gpu_per_byte;
    double served = SW_MIN(by_cpu, by_memory);

    return (1 - CPU_AND_MEMORY_WEIGHT) * amount + CPU_AND_MEMORY_WEIGHT * SW_MIN(served, amount);
}

const struct sw_eligible_classes *sw_pod_classes_add_node(struct sw_pod_classes *classes,
                                                          const struct sw_node_capacity *capacity,
                                                          struct sw_arena *arena)
{
    const struct sw_eligible_classes *eligible = eligible_classes_of(classes, capacity, arena);

    classes->free_gpu += (double)sw_available_sum(&capacity->free, 0, capacity->device_count);
    SW_EACH (wanted, eligible->requests) {
        double amount = amount_for(wanted, capacity, &capacity->free);

        SW_EACH (variant, wanted->variants)
            variant->pod_class->usable_gpu += usable_by(variant, amount, &capacity->free);
    }
    return eligible;
}

void sw_pod_classes_weigh(struct sw_pod_classes *classes)
{
    double total = 0;

    SW_EACH (pod_class, classes->all) {
        double scarcity = pod_class->usable_gpu * MAX_SCARCITY > classes->free_gpu
                              ? classes->free_gpu / pod_class->usable_gpu
                              : MAX_SCARCITY;

        pod_class->weight = (double)pod_class->pods * scarcity;
        total += pod_class->weight;
    }
    SW_EACH (pod_class, classes->all)
        pod_class->weight /= total;
}

double sw_fragmentation(const struct sw_eligible_classes *eligible,
                        const struct sw_node_capacity *capacity,
                        const struct sw_free_resources *available)
{
    double usable = 0;

    SW_EACH (wanted, eligible->requests) {
        double amount = amount_for(wanted, capacity, available);

        if (amount == 0)
            continue;
        SW_EACH (variant, wanted->variants)
            usable += variant->pod_class->weight * usable_by(variant, amount, available);
    }
    return eligible->has_classes
               ? (double)sw_available_sum(available, 0, capacity->device_count) - usable
               : 0;
}
