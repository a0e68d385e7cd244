#include "shared/engine/usage/node_load.h"

#include "shared/engine/advice/advice.h"

/* After this long a pod shows in its card's recent figures, named or not. */
#define SETTLED_SECONDS (2 * SW_STEP_SECONDS)

/* What the pods on a device that its measurement already includes are known to use. */
struct accounted {
    double load, memory_mib;
    const struct sw_recent_use *measurement; /* NULL without fresh telemetry */
};

struct builder {
    const struct sw_advice *advice;
    struct sw_arena *scratch;
    struct sw_outlook outlook;
    struct accounted accounted[SW_ROOM_DEVICES];
};

/* MPS holds each replica to its share, so neighbours can take neither its time nor its memory. */
static bool is_contended(const struct sw_stock *stock)
{
    return stock->resource->sharing == SW_SHARING_TIME_SLICING;
}

static double load_on(const struct sw_stock *stock, const struct sw_usage_estimate *estimate)
{
    return estimate->load * SW_WHOLE_CARD / stock->size;
}

static double memory_on(const struct sw_stock *stock, const struct sw_pressure *device,
                        const struct sw_usage_estimate *estimate)
{
    return isnan(estimate->memory_mib) ? device->total_mib * stock->unit / stock->size
                                       : estimate->memory_mib;
}

static void add_measurements(struct builder *builder, const struct sw_node_advice *node)
{
    const struct sw_room *room = &builder->outlook.room;

    SW_EACH (stock, room->stocks) {
        size_t next = stock->first, end = stock->first + stock->count;

        for (size_t i = next; i < end; i++)
            builder->outlook.pressures[i].total_mib =
                sw_node_device_mib(room->info, stock->resource->mig_profile);
        if (!node || node->telemetry != SW_TELEMETRY_FRESH)
            continue;
        SW_EACH (use, node->recent) {
            if (next == end || !sw_streq(use->mig_profile, stock->resource->mig_profile))
                continue;

            struct sw_pressure *device = &builder->outlook.pressures[next];
            *device = (struct sw_pressure){
                use->load, isnan(use->memory_mib) ? 0 : use->memory_mib,
                isnan(use->total_mib) ? device->total_mib : use->total_mib, true};
            builder->accounted[next++].measurement = use;
        }
    }
}

/* SIZE_MAX if the exporter names it on none of the stock's devices. */
static size_t named_device(const struct builder *builder, const struct sw_stock *stock,
                           const struct sw_pod *pod)
{
    for (size_t i = stock->first; i < stock->first + stock->count; i++)
        if (builder->accounted[i].measurement &&
            sw_texts_contain(&builder->accounted[i].measurement->pods, pod->meta.key))
            return i;
    return SIZE_MAX;
}

/* Of the devices with the fewest replicas in use, the one whose figures most call for a pod. */
static size_t likely_device(const struct builder *builder, const struct sw_stock *stock)
{
    const int32_t *free = builder->outlook.room.space.free;
    size_t best = stock->first;
    double most = -INFINITY;

    for (size_t i = stock->first; i < stock->first + stock->count; i++) {
        const struct sw_pressure *device = &builder->outlook.pressures[i];
        double unexplained =
            device->load - builder->accounted[i].load +
            (device->memory_mib - builder->accounted[i].memory_mib) / SW_MIB_PER_GIB;

        if (free[i] > free[best] || (free[i] == free[best] && unexplained > most)) {
            best = i;
            most = unexplained;
        }
    }
    return best;
}

/* A measurement shows a pod as it is now, and its history what it may come to: the larger counts.
 * A pod that no measurement includes yet comes on top, and one that has just started may
 * be still loading. */
static void add_pressure(struct builder *builder, const struct sw_seat *seat, bool settled,
                         bool is_old)
{
    const struct sw_usage_estimate estimate = sw_estimate_pod(builder->advice, seat->pod);
    struct sw_pressure *device = &builder->outlook.pressures[seat->device];
    struct accounted *accounted = &builder->accounted[seat->device];
    double load = fmin(100, load_on(seat->stock, &estimate));
    double memory_mib = fmax(0, memory_on(seat->stock, device, &estimate));

    if (!settled || !device->measured) {
        device->load += load;
        device->memory_mib += memory_mib;
        return;
    }
    /* For an old pod with no history, the measurement is better than our default. */
    if (estimate.load_from != SW_FROM_DEFAULT || !is_old) {
        accounted->load += load;
        device->load = fmax(device->load, accounted->load);
    }
    if (estimate.memory_from != SW_FROM_DEFAULT || !is_old) {
        accounted->memory_mib += memory_mib;
        device->memory_mib = fmax(device->memory_mib, accounted->memory_mib);
    } else if (isnan(accounted->measurement->memory_mib)) {
        device->memory_mib += memory_mib;
    }
}

/* Pods are seated in this order, so that guesses fill the gaps that facts leave. */
enum turn {
    TURN_NAMED,
    TURN_SETTLED,
    TURN_NEW,
};

static void seat(struct builder *builder, const struct sw_pod *pod, enum turn turn)
{
    struct sw_outlook *outlook = &builder->outlook;
    bool is_old = *pod->node_name && builder->advice &&
                  pod->started <= builder->advice->now - SETTLED_SECONDS;

    for (size_t i = 0; i < sw_ask_count(pod); i++) {
        struct sw_ask ask = sw_ask_of(&outlook->room, pod, i);

        if (!ask.stock)
            continue;
        if (!sw_stock_has_replicas(ask.stock)) {
            if (turn == TURN_NEW)
                sw_space_take(&outlook->room.space, &ask);
            continue;
        }

        size_t named = *pod->node_name ? named_device(builder, ask.stock, pod) : SIZE_MAX;
        if (turn != (named != SIZE_MAX ? TURN_NAMED : is_old ? TURN_SETTLED : TURN_NEW))
            continue;

        struct sw_seat *taken = SW_PUSH(builder->scratch, outlook->seats);
        *taken = (struct sw_seat){pod, ask.stock,
                                  named != SIZE_MAX ? named : likely_device(builder, ask.stock),
                                  named != SIZE_MAX || ask.stock->count == 1};
        outlook->room.space.free[taken->device] =
            SW_MAX(outlook->room.space.free[taken->device] - ask.each, 0);
        ask.count--;
        sw_space_take(&outlook->room.space, &ask);
        add_pressure(builder, taken, turn != TURN_NEW, is_old);
    }
}

static int compare_ages(const void *a, const void *b)
{
    return sw_pod_is_older(*(const struct sw_pod *const *)a, *(const struct sw_pod *const *)b) ? -1
                                                                                               : 1;
}

struct sw_outlook sw_outlook_of(const struct sw_cluster_state *cluster,
                                const struct sw_advice *advice, const struct sw_node_info *info,
                                const sw_pod_list *assumed, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct builder builder = {
        .advice = advice, .scratch = &scratch, .outlook.room = sw_room_empty(info, arena)};
    struct sw_room *room = &builder.outlook.room;
    const struct sw_pod *placed;
    sw_pod_list pods = {0};

    builder.outlook.pressures = SW_NEW(arena, struct sw_pressure, room->devices);
    add_measurements(&builder, advice ? sw_advice_node(advice, info->meta.name) : NULL);
    sw_room_set_occupancy(room, sw_cluster_occupancy(cluster, info->meta.name));

    SW_COW_MATCHES (placed, cluster->placed_pods, info->meta.name)
        *SW_PUSH(&scratch, pods) = placed;
    SW_SORT(pods, compare_ages);
    for (size_t i = 0; assumed && i < assumed->count; i++) {
        *SW_PUSH(&scratch, pods) = assumed->items[i];
        sw_space_take_cpu_and_memory(&room->space, assumed->items[i]);
    }
    for (enum turn turn = TURN_NAMED; turn <= TURN_NEW; turn++)
        SW_EACH (pod, pods)
            seat(&builder, *pod, turn);
    SW_MOVE(arena, builder.outlook.seats);
    return builder.outlook;
}

static void add_outcome(struct sw_forecast *sum, const struct sw_stock *stock,
                        const struct sw_pressure *device, const struct sw_usage_estimate *estimate)
{
    double load = load_on(stock, estimate), memory_mib = memory_on(stock, device, estimate);
    double before = 0, total_mib = device->total_mib;

    if (is_contended(stock)) {
        before = device->load;
        memory_mib += device->memory_mib;
    } else {
        load *= (double)stock->size / stock->unit;
        /* Nothing suggests that it wants more than it asked for. */
        if (estimate->load_from == SW_FROM_DEFAULT)
            load = fmin(load, 100);
        total_mib *= (double)stock->unit / stock->size;
    }
    sum->load += before + load;
    sum->memory_mib += memory_mib;
    sum->total_mib += total_mib;
    sum->overflow_chance += memory_mib > total_mib + 1;
    sum->overflow += memory_mib > total_mib + 1 ? memory_mib / total_mib - 1 : 0;
    sum->overload_chance += before + load > 100;
    sum->added_overload += fmax(0, before + load - fmax(before, 100));
    sum->measured &= device->measured;
}

struct sw_forecast sw_forecast_of(const struct sw_outlook *outlook, const struct sw_stock *stock,
                                  const struct sw_usage_estimate *estimate)
{
    const int32_t *free = outlook->room.space.free;
    struct sw_forecast sum = {.measured = true};
    size_t end = stock->first + (is_contended(stock) ? stock->count : 1);
    int32_t most_free = 0;
    double devices = 0;

    for (size_t i = stock->first; i < end; i++)
        most_free = SW_MAX(most_free, free[i]);
    for (size_t i = stock->first; i < end; i++) {
        if (free[i] == most_free) {
            add_outcome(&sum, stock, &outlook->pressures[i], estimate);
            devices++;
        }
    }
    return (struct sw_forecast){sum.load / devices,
                                sum.memory_mib / devices,
                                sum.total_mib / devices,
                                sum.overflow_chance / devices,
                                sum.overflow / devices,
                                sum.overload_chance / devices,
                                sum.added_overload / devices,
                                end - stock->first > 1 ? (stock->size - most_free) / stock->unit
                                                       : 0,
                                sum.measured};
}
