#include "shared/engine/placement/fragmentation.h"

#include <inttypes.h>
#include <math.h>

#include "shared/base/buf.h"
#include "shared/policy/candidates.h"
#include "shared/policy/production.h"
#include "shared/policy/verdict.h"

/* To the paper, idle GPU is of use as long as one more pod fits. We count this part of it only as
 * far as the CPU and memory that are left would feed it, which sees stranding coming. */
#define FORESIGHT 0.25

/* Bounds the cost of a score. */
enum {
    MAX_SHAPES = 128
};

/* A pod's CPU and memory, and the GPU that one unit of each feeds. */
struct variant {
    int64_t cpu_milli, memory_bytes;
    double gpu_per_cpu, gpu_per_byte;
    double weight;
};

/* Shapes that ask for the same GPUs. */
struct kin {
    size_t stock;
    int64_t count;
    int32_t each;
    SW_LIST(struct variant) variants;
};

struct sw_takers {
    SW_LIST(struct kin) kins;
    bool has_mix; /* with no GPU pods at all, nothing is known to be of no use */
};

static void add_text(struct sw_buf *key, const char *text)
{
    sw_buf_add(key, text);
    sw_buf_add(key, " ");
}

static void describe_shape(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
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

/* Near enough for a ratio: a replica or a slice counts as one. */
static double gpus_of(const struct sw_pod *pod)
{
    const struct sw_gpu_spec *gpu = pod->gpu;
    const struct sw_fraction *fraction = sw_pod_fraction(pod, 0);
    double share = fraction ? sw_fraction_share(fraction->key, fraction->amount, 0) : 1;
    int64_t count = gpu->demand.count > 0 ? gpu->demand.items[0].count : gpu->fraction_gpus;

    return (double)SW_MIN(count, SW_ROOM_DEVICES) * (isnan(share) ? 1 : share);
}

static int compare_shapes(const void *left, const void *right)
{
    const struct sw_mix_shape *a = left, *b = right;

    if (a->pods != b->pods)
        return a->pods > b->pods ? -1 : 1;
    return strcmp(a->example->meta.key, b->example->meta.key);
}

struct sw_mix sw_mix_of(const struct sw_cluster_state *cluster, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_BUF struct sw_buf key = {0};
    SW_LIST(struct sw_mix_shape *) all = {0};
    struct sw_map by_key = {0};
    struct sw_mix mix = {0};
    const struct sw_pod *pod;
    double gpus = 0, cpu_milli = 0, total = 0;

    SW_COW_EACH (pod, cluster->gpu_pods) {
        if (sw_ask_count(pod) == 0)
            continue;
        describe_shape(cluster, pod, &key);

        struct sw_mix_shape *shape = sw_map_get(&by_key, key.data);
        if (!shape) {
            shape = *SW_PUSH(&scratch, all) = SW_NEW(&scratch, struct sw_mix_shape, 1);
            sw_map_set(&by_key, &scratch, sw_arena_text(&scratch, key.data), shape);
        }
        if (!shape->example || strcmp(pod->meta.key, shape->example->meta.key) < 0)
            shape->example = pod;
        shape->pods++;
    }
    SW_EACH (shape, all) {
        gpus += (double)(*shape)->pods * gpus_of((*shape)->example);
        cpu_milli += (double)(*shape)->pods * (double)(*shape)->example->cpu_milli;
        *SW_PUSH(arena, mix.shapes) = **shape;
    }
    SW_SORT(mix.shapes, compare_shapes);
    mix.shapes.count = SW_MIN(mix.shapes.count, (size_t)MAX_SHAPES);
    SW_EACH (shape, mix.shapes)
        total += (double)shape->pods;
    SW_EACH (shape, mix.shapes)
        shape->weight = (double)shape->pods / total;
    mix.cpu_milli_per_card = gpus > 0 ? cpu_milli / gpus : 0;
    return mix;
}

/* A pod that names its node says nothing about the rest of the pool. */
static bool may_run_on(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                       const struct sw_node_info *info, int64_t now)
{
    const struct sw_policy_input input =
        sw_policy_input_uncapped(cluster, pod, SW_STAGE_PLACEMENT, now);

    return !sw_pod_selects_by_own_label(pod, info) && sw_pod_selects(pod, info) &&
           sw_pod_tolerates_all(pod, info) && !sw_verdict_filter(&input, info).rule;
}

static void add_taker(struct sw_takers *takers, const struct sw_room *room,
                      const struct sw_ask *ask, const struct sw_mix_shape *shape,
                      struct sw_arena *arena)
{
    const struct kin wanted = {
        (size_t)(ask->stock - room->stocks.items), ask->count, ask->each, {0}};
    struct kin *kin = NULL;

    SW_EACH (other, takers->kins)
        if (other->stock == wanted.stock && other->count == wanted.count &&
            other->each == wanted.each)
            kin = other;
    if (!kin)
        *(kin = SW_PUSH(arena, takers->kins)) = wanted;

    const struct sw_pod *pod = shape->example;
    double gpu = (double)ask->count * ask->each;
    *SW_PUSH(arena, kin->variants) = (struct variant){
        pod->cpu_milli, pod->memory_bytes, gpu / fmax((double)pod->cpu_milli, 1e-3),
        gpu / fmax((double)pod->memory_bytes, 1e-3), shape->weight};
}

const struct sw_takers *sw_mix_takers(struct sw_mix *mix, const struct sw_cluster_state *cluster,
                                      const struct sw_room *room, int64_t now,
                                      struct sw_arena *arena)
{
    char pool[2 * sizeof room->info->fingerprint + 1] = {0};

    for (size_t i = 0; i < sizeof room->info->fingerprint; i++) {
        pool[2 * i] = (char)('a' + room->info->fingerprint[i] / 16);
        pool[2 * i + 1] = (char)('a' + room->info->fingerprint[i] % 16);
    }

    struct sw_takers *takers = sw_map_get(&mix->takers, pool);
    if (takers)
        return takers;
    takers = SW_NEW(arena, struct sw_takers, 1);
    takers->has_mix = mix->shapes.count > 0;
    SW_EACH (shape, mix->shapes) {
        const struct sw_ask ask = sw_ask_of(room, shape->example, 0);

        if (ask.stock && may_run_on(cluster, shape->example, room->info, now))
            add_taker(takers, room, &ask, shape, arena);
    }
    sw_map_set(&mix->takers, arena, sw_arena_text(arena, pool), takers);
    return takers;
}

double sw_fragmentation(const struct sw_takers *takers, const struct sw_room *room,
                        const struct sw_space *space)
{
    double usable = 0;

    SW_EACH (kin, takers->kins) {
        const struct sw_ask ask = {&room->stocks.items[kin->stock], kin->count, kin->each};
        double amount = (double)sw_space_usable(space, &ask);

        if (amount == 0)
            continue;
        SW_EACH (variant, kin->variants) {
            if (variant->cpu_milli > space->cpu_milli ||
                variant->memory_bytes > space->memory_bytes)
                continue;

            double by_cpu = (double)space->cpu_milli * variant->gpu_per_cpu,
                   by_memory = (double)space->memory_bytes * variant->gpu_per_byte,
                   fed = SW_MIN(by_cpu, by_memory);
            usable +=
                variant->weight * ((1 - FORESIGHT) * amount + FORESIGHT * SW_MIN(fed, amount));
        }
    }
    return takers->has_mix ? (double)sw_space_idle(space, room->devices) - usable : 0;
}
