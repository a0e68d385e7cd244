#include "tests/bench/placement/fgd.h"

#define COVERED_SHARE 0.95

struct shape {
    struct pod pod; /* with no memory, which FGD ignores */
    size_t count;
};

/* A node's score for a shape holds until the node changes. */
struct choice {
    bool known;
    int score, gpu;
};

struct fgd {
    struct sim *sim;
    SW_LIST(struct shape) shapes; /* commonest first */
    size_t typical, typical_pods;
    struct choice *choices; /* by node, then by shape */
};

static struct shape *find_shape(const struct fgd *fgd, const struct pod *pod)
{
    SW_EACH (shape, fgd->shapes)
        if (shape->pod.cpu_milli == pod->cpu_milli && shape->pod.gpus == pod->gpus &&
            shape->pod.each == pod->each && sw_streq(shape->pod.models, pod->models))
            return shape;
    return NULL;
}

static int compare_shapes(const void *left, const void *right)
{
    const struct shape *a = left, *b = right;

    return a->count != b->count ? (a->count < b->count ? 1 : -1) : strcmp(a->pod.name, b->pod.name);
}

struct fgd *fgd_new(struct sim *sim, const struct pod *list, size_t count)
{
    struct fgd *fgd = SW_NEW(&sim->arena, struct fgd, 1);

    fgd->sim = sim;
    for (const struct pod *pod = list; pod < list + count; pod++) {
        struct shape *shape = find_shape(fgd, pod);

        if (!shape) {
            shape = SW_PUSH(&sim->arena, fgd->shapes);
            shape->pod = *pod;
            shape->pod.memory_mib = 0;
        }
        shape->count++;
    }
    SW_SORT(fgd->shapes, compare_shapes);
    SW_EACH (shape, fgd->shapes) {
        if ((double)fgd->typical_pods < COVERED_SHARE * (double)count) {
            fgd->typical++;
            fgd->typical_pods += shape->count;
        }
    }
    fgd->choices = SW_NEW(&sim->arena, struct choice, sim->nodes.count * fgd->shapes.count);
    return fgd;
}

static double fragmentation(const struct fgd *fgd, const struct node *node)
{
    double waste = 0;

    for (size_t i = 0; i < fgd->typical; i++) {
        const struct shape *shape = &fgd->shapes.items[i];
        bool runs = shape->pod.gpus > 0 && sim_fits(node, &shape->pod);

        for (int gpu = 0; gpu < node->gpus; gpu++)
            if (!runs || node->free[gpu] < shape->pod.each)
                waste += (double)shape->count * node->free[gpu];
    }
    return waste / (double)fgd->typical_pods;
}

static struct choice choose_gpu(const struct fgd *fgd, const struct node *node,
                                const struct pod *pod)
{
    bool has_choice = pod->gpus == 1 && pod->each < SW_WHOLE_GPU && !pod->replica;
    double before = fragmentation(fgd, node);
    struct choice best = {true, -1, -1};

    for (int gpu = has_choice ? 0 : -1; gpu < (has_choice ? node->gpus : 0); gpu++) {
        struct node after = *node;

        if (has_choice && node->free[gpu] < pod->each)
            continue;
        after.used_cpu_milli += pod->cpu_milli;
        sim_take_gpus(NULL, node, after.free, pod, gpu);

        int score = (int)(100 / (1 + exp((fragmentation(fgd, &after) - before) / 1000)));
        if (score > best.score)
            best = (struct choice){true, score, gpu};
    }
    return best;
}

/* The node list is in order of name, so the first of equals wins. */
struct node *fgd_schedule(struct fgd *fgd, const struct pod *pod, int *gpu)
{
    size_t shapes = fgd->shapes.count, shape = (size_t)(find_shape(fgd, pod) - fgd->shapes.items);
    struct node *nodes = fgd->sim->nodes.items, *best = NULL;
    int top = -1;

    for (size_t i = 0; i < fgd->sim->nodes.count; i++) {
        struct choice *choice = &fgd->choices[i * shapes + shape];

        if (!sim_fits(&nodes[i], pod))
            continue;
        if (!choice->known)
            *choice = choose_gpu(fgd, &nodes[i], pod);
        if (choice->score > top) {
            top = choice->score;
            best = &nodes[i];
            *gpu = choice->gpu;
        }
    }
    if (best)
        memset(&fgd->choices[(size_t)(best - nodes) * shapes], 0, shapes * sizeof(struct choice));
    return best;
}
