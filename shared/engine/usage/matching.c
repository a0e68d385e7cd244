#include "shared/engine/usage/matching.h"

/* How far a device usually is from what its pods are expected to use, in points and in MiB. */
#define LOAD_ERROR 5
#define MEMORY_ERROR 200

/* A change in the residual counts this many times as much as the residual: see misfit_of(). */
#define CHANGE_WEIGHT 2

/* The search costs the square of the pods, so it stops early on a node with very many. */
#define MAX_TRIES 4000

/* A move must gain more than rounding could. */
#define MIN_GAIN 0.01F

/* A device that is this busy may be asked for more than it shows. */
#define SATURATED_PERCENT 97

/* What a device's pods are expected to use at each step, and how far that is from what it shows. */
struct device_match {
    struct sw_sample expected[SW_MATCHED_STEPS];
    float misfit;
};

struct matcher {
    int64_t first_step;
    size_t device_count;
    struct sw_sample (*measured)[SW_MATCHED_STEPS];
    struct device_match *devices;
    struct sw_sample even_split; /* stands in for a pod's use where that is unknown */
    int tries;
};

static float square(float value)
{
    return value * value;
}

/* This grows as a square at first and then more slowly, so that one pod that is unlike its workload
 * does not displace the others. */
static float penalty(float residual, float error)
{
    return isnan(residual) ? 0 : sqrtf(1 + square(residual / error)) - 1;
}

/* An error in a pod's expected use shows at each of its steps, but changes the residual only at its
 * start and end. So those changes count as well as the residual itself. */
static float misfit_of(const struct sw_sample *expected, const struct sw_sample *measured)
{
    struct sw_sample before = {NAN, NAN};
    float misfit = 0;

    for (size_t i = 0; i < SW_MATCHED_STEPS; i++) {
        float load = measured[i].utilization;
        const struct sw_sample residual = {load >= SATURATED_PERCENT &&
                                                   expected[i].utilization > load
                                               ? 0
                                               : load - expected[i].utilization,
                                           measured[i].memory_mib - expected[i].memory_mib};

        misfit +=
            penalty(residual.utilization, LOAD_ERROR) + penalty(residual.memory_mib, MEMORY_ERROR);
        misfit += CHANGE_WEIGHT * (penalty(residual.utilization - before.utilization, LOAD_ERROR) +
                                   penalty(residual.memory_mib - before.memory_mib, MEMORY_ERROR));
        before = residual;
    }
    return misfit;
}

/* `sign` is 1 to put the pod on the device, and -1 to take it off. `pod` may be NULL. */
static void add_pod(const struct matcher *matcher, struct device_match *device,
                    const struct sw_matched_pod *pod, float sign)
{
    if (!pod)
        return;

    float load =
        isnan(pod->use.utilization) ? matcher->even_split.utilization : pod->use.utilization;
    float memory_mib =
        isnan(pod->use.memory_mib) ? matcher->even_split.memory_mib : pod->use.memory_mib;

    for (size_t i = 0; i < SW_MATCHED_STEPS; i++) {
        if (!sw_steps_cover(pod->steps, matcher->first_step + (int64_t)i))
            continue;
        device->expected[i].utilization += sign * load;
        device->expected[i].memory_mib += sign * memory_mib;
    }
}

/* The device with one pod put on it and another taken off. Either may be NULL. */
static struct device_match changed(const struct matcher *matcher, size_t index,
                                   const struct sw_matched_pod *in,
                                   const struct sw_matched_pod *out)
{
    struct device_match device = matcher->devices[index];

    add_pod(matcher, &device, in, 1);
    add_pod(matcher, &device, out, -1);
    device.misfit = misfit_of(device.expected, matcher->measured[index]);
    return device;
}

static void place(struct matcher *matcher, struct sw_matched_pod *pod)
{
    float least = INFINITY;

    for (size_t i = 0; !pod->is_located && i < matcher->device_count; i++) {
        float growth = changed(matcher, i, pod, NULL).misfit - matcher->devices[i].misfit;

        if (growth < least) {
            least = growth;
            pod->device = i;
        }
    }
    matcher->devices[pod->device] = changed(matcher, pod->device, pod, NULL);
}

/* Moves `pod` to a device if that matches better. `other`, if given, moves the other way. */
static bool try_move(struct matcher *matcher, struct sw_matched_pod *pod, size_t to,
                     struct sw_matched_pod *other)
{
    const size_t from = pod->device;
    if (from == to || matcher->tries++ >= MAX_TRIES)
        return false;

    const struct device_match source = changed(matcher, from, other, pod),
                              target = changed(matcher, to, pod, other);
    if (source.misfit + target.misfit >
        matcher->devices[from].misfit + matcher->devices[to].misfit - MIN_GAIN)
        return false;
    matcher->devices[from] = source;
    matcher->devices[to] = target;
    pod->device = to;
    if (other)
        other->device = from;
    return true;
}

static bool improve(struct matcher *matcher, struct sw_matched_pod *pods, size_t count)
{
    bool has_improved = false;

    for (size_t i = 0; i < count && matcher->tries < MAX_TRIES; i++) {
        if (pods[i].is_located)
            continue;
        for (size_t device = 0; device < matcher->device_count; device++)
            has_improved |= try_move(matcher, &pods[i], device, NULL);
        for (size_t j = 0; j < i; j++)
            if (!pods[j].is_located)
                has_improved |= try_move(matcher, &pods[i], pods[j].device, &pods[j]);
    }
    return has_improved;
}

/* The mean use of the pods on the devices at the last step. */
static struct sw_sample even_split(const struct matcher *matcher, const struct sw_matched_pod *pods,
                                   size_t count)
{
    struct sw_sample sum = {0};

    for (size_t i = 0; i < matcher->device_count; i++) {
        const struct sw_sample sample = matcher->measured[i][SW_MATCHED_STEPS - 1];

        sum.utilization += sw_larger(sample.utilization, 0);
        sum.memory_mib += sw_larger(sample.memory_mib, 0);
    }

    float present = 0;
    for (size_t i = 0; i < count; i++)
        present += pods[i].steps.to >= matcher->first_step + SW_MATCHED_STEPS - 1 ? 1 : 0;
    return (struct sw_sample){sum.utilization / fmaxf(present, 1),
                              sum.memory_mib / fmaxf(present, 1)};
}

void sw_match_pods(struct sw_matched_pod *pods, size_t count, const sw_device_list *devices,
                   int64_t last_step)
{
    size_t located = 0;

    for (size_t i = 0; i < count; i++) {
        located += pods[i].is_located;
        pods[i].device = pods[i].is_located ? pods[i].device : 0;
    }
    if (located == count || devices->count == 1)
        return;

    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct matcher matcher = {
        .first_step = last_step - SW_MATCHED_STEPS + 1,
        .device_count = devices->count,
        .measured = sw_arena_alloc(&scratch, devices->count, sizeof *matcher.measured),
        .devices = SW_NEW(&scratch, struct device_match, devices->count),
    };

    for (size_t device = 0; device < devices->count; device++) {
        for (size_t i = 0; i < SW_MATCHED_STEPS; i++)
            matcher.measured[device][i] =
                sw_series_list_at(&devices->items[device]->series, matcher.first_step + (int64_t)i);
        matcher.devices[device] = changed(&matcher, device, NULL, NULL);
    }
    matcher.even_split = even_split(&matcher, pods, count);
    for (size_t i = 0; i < count; i++)
        if (pods[i].is_located)
            place(&matcher, &pods[i]);
    /* The newest go first, since a start within the hour shows their device most clearly. */
    for (size_t i = count; i-- > 0;)
        if (!pods[i].is_located)
            place(&matcher, &pods[i]);
    while (improve(&matcher, pods, count))
        ;
}
