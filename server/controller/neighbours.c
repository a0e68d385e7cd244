#include "server/controller/neighbours.h"

#include "shared/engine/advice/advice.h"
#include "shared/engine/usage/stats.h"

enum {
    MAX_NAMED = 5
};

/* Whoever may read this pod may not know what runs in other namespaces, so those are
 * only counted. */
static void add_neighbours(const struct sw_outlook *outlook, const struct sw_seat *own,
                           struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t others = 0, elsewhere = 0;
    sw_texts names = {0};

    SW_EACH (seat, outlook->seats) {
        const char *name = seat->pod->gpu->workload.name;

        if (seat == own || seat->stock != own->stock)
            continue;
        others++;
        if (!sw_streq(seat->pod->meta.namespace, own->pod->meta.namespace))
            elsewhere++;
        else if (!sw_texts_contain(&names, name))
            *SW_PUSH(&scratch, names) = name;
    }
    if (others == 0) {
        sw_buf_add(out, "with no other pod yet.");
        return;
    }
    sw_texts_sort(&names);
    sw_buf_printf(out, "with %zu other pod%s: ", others, sw_plural(others));
    for (size_t i = 0; i < SW_MIN(names.count, (size_t)MAX_NAMED); i++)
        sw_buf_printf(out, "%s%s", i > 0 ? ", " : "", names.items[i]);
    if (names.count > MAX_NAMED)
        sw_buf_add(out, " and more");
    if (elsewhere > 0)
        sw_buf_printf(out, "%s%zu from other namespaces", names.count > 0 ? ", and " : "",
                      elsewhere);
    sw_buf_add(out, ".");
}

/* Of the pod's own device if that is known, else the mean of those that have pods. */
static struct sw_pressure pressure_at(const struct sw_outlook *outlook, const struct sw_seat *seat)
{
    struct sw_mean load = {0}, memory = {0};
    struct sw_pressure pressure = outlook->pressures[seat->device];

    for (size_t i = seat->stock->first; i < seat->stock->first + seat->stock->count; i++) {
        if (seat->certain ? i != seat->device : outlook->room.space.free[i] == seat->stock->size)
            continue;
        sw_mean_add(&load, outlook->pressures[i].load, 1);
        sw_mean_add(&memory, outlook->pressures[i].memory_mib, 1);
        pressure.measured &= outlook->pressures[i].measured;
    }
    pressure.load = sw_mean_of(&load);
    pressure.memory_mib = sw_mean_of(&memory);
    return pressure;
}

static void add_expectation(const struct sw_pressure *pressure, bool certain, struct sw_buf *out)
{
    if (!pressure->measured) {
        sw_buf_add(out, "\nThere is no recent telemetry, so how busy it will be is not known.");
        return;
    }
    sw_buf_printf(out, "\nExpect %s to be asked for about %.0f%% of its time",
                  certain ? "its GPU" : "the average one", pressure->load);
    if (pressure->memory_mib > 0 && !isnan(pressure->total_mib))
        sw_buf_printf(out, ", and %.1f GiB of its %.1f GiB", pressure->memory_mib / SW_MIB_PER_GIB,
                      pressure->total_mib / SW_MIB_PER_GIB);
    sw_buf_add(out, ".");
    if (pressure->memory_mib > pressure->total_mib + 1)
        sw_buf_add(out, "\nIts pods may run out of GPU memory.");
    else if (pressure->load > 100)
        sw_buf_add(out, "\nIts pods will slow each other down.");
}

static void describe_seat(const struct sw_outlook *outlook, const struct sw_seat *seat,
                          struct sw_buf *out)
{
    const struct sw_gpu_resource *resource = seat->stock->resource;
    const char *device = *resource->mig_profile ? "MIG slice" : "GPU";

    if (seat->stock->count == 1)
        sw_buf_printf(out, "It shares the node's %s ", device);
    else
        sw_buf_printf(out, "It shares the node's %zu %ss ", seat->stock->count, device);
    add_neighbours(outlook, seat, out);

    if (resource->sharing == SW_SHARING_MPS) {
        sw_buf_printf(out, "\nMPS holds each replica to 1/%d of a GPU's compute and memory.",
                      seat->stock->size / seat->stock->unit);
    } else {
        const struct sw_pressure pressure = pressure_at(outlook, seat);

        add_expectation(&pressure, seat->certain, out);
    }
}

void sw_neighbours_describe(const struct sw_outlook *outlook, const struct sw_pod *pod,
                            struct sw_buf *out)
{
    SW_EACH (seat, outlook->seats) {
        if (seat->pod == pod) {
            describe_seat(outlook, seat, out);
            return;
        }
    }
    if (sw_ask_count(pod) == 0 || outlook->room.info->hardware.hami)
        return;

    /* Its neighbours go unnamed: they do not matter, and each change would be a write. */
    const struct sw_ask ask = sw_ask_of(&outlook->room, pod, 0);
    if (ask.stock && ask.each == ask.stock->size && ask.stock->resource->sharing == SW_SHARING_NONE)
        sw_buf_printf(out, "It has its %s%s to itself, so other pods on the node cannot slow %s.",
                      *ask.stock->resource->mig_profile ? "MIG slice" : "GPU",
                      sw_plural((size_t)ask.count), ask.count == 1 ? "it" : "them");
}
