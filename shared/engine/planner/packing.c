#include "shared/engine/planner/packing.h"

#include "shared/engine/planner/new_pools.h"
#include "shared/engine/planner/shared_load.h"
#include "shared/model/fit.h"
#include "shared/model/fit_key.h"

/* How often SW_PACK_STAY starts again, with more pods that go before those that stay. */
#define MAX_RESTARTS 8

/* Among more open nodes than this, a pod's search starts where that of a similar pod ended. Pods
 * whose shares of a GPU are in the same one of so many classes are similar. */
#define MAX_NODES_TO_SEARCH_AGAIN 64
#define SHARE_CLASSES 32

struct bin {
    const struct sw_fleet_node *node;
    struct sw_node_capacity capacity;
    sw_demand_list pods; /* those with GPUs */
    bool is_open, has_anti_affinity;
};

/* Where a production service's pods have gone so far. */
struct spread {
    size_t placed;
    const struct sw_fleet_node *first;
    bool has_two_nodes, has_two_zones;
};

struct pass {
    const struct sw_packer *packer;
    struct sw_arena scratch;
    SW_LIST(struct bin) bins;
    struct bin **by_node; /* of the pool's own nodes, by their index in it */
    struct spread *spreads;
    struct sw_packing result;

    SW_LIST(struct bin *) open; /* in the order in which they were opened */
    size_t first_closed;        /* among `bins` */

    /* Room only shrinks, so a search need not start at the first open node. It starts at
     * `first_with_units` for its resource, or at `first_with_room` after a pod of the same size. */
    size_t *first_with_units, first_with_room;
    const struct sw_pod_demand *previous;
    size_t last_found; /* where the search for that pod ended */
};

static bool is_pinned(const struct sw_pod_demand *demand)
{
    return demand->pinned_because != NULL;
}

static bool is_constrained(const struct sw_pod_demand *demand)
{
    return demand->bounds.count > 0 || demand->pod->eviction.anti_affinity ||
           (demand->workload && demand->workload->prefers_two_nodes);
}

static double share_of(const struct sw_pod_demand *demand)
{
    return demand->shares ? fmax(demand->load_share, demand->memory_share) : 0;
}

struct entry {
    const struct sw_pod_demand *demand;
    size_t spread, index;
    double keys[6]; /* the larger comes first */
};

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    for (size_t i = 0; i < SW_COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] > b->keys[i] ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

struct sw_packer sw_packer_of(const struct sw_fleet *fleet, struct sw_fleet_pool *pool,
                              sw_demand_list demands, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_packer packer = {fleet, pool, demands,
                               .spreads = SW_NEW(arena, size_t, demands.count)};
    SW_LIST(struct entry) entries = {SW_NEW(&scratch, struct entry, demands.count), demands.count};

    for (size_t i = 0; i < demands.count; i++) {
        const struct sw_pod_demand *demand = demands.items[i];
        /* The pods of a peak are not always there, so they spread nothing. */
        bool spreads = demand->workload && demand->workload->prefers_two_nodes && demand->existing;

        if (spreads &&
            (!packer.spread_pods.items || demands.items[i - 1]->workload != demand->workload))
            *SW_PUSH(arena, packer.spread_pods) = 0;
        if (spreads)
            packer.spread_pods.items[packer.spread_pods.count - 1]++;
        entries.items[i] = (struct entry){demand,
                                          spreads ? packer.spread_pods.count : 0,
                                          i,
                                          {is_pinned(demand), demand->gpus, is_constrained(demand),
                                           share_of(demand), (double)demand->pod->cpu_milli,
                                           (double)demand->pod->memory_bytes}};
    }
    SW_SORT(entries, compare_entries);
    for (size_t i = 0; i < demands.count; i++) {
        demands.items[i] = entries.items[i].demand;
        packer.spreads[i] = entries.items[i].spread;
    }
    return packer;
}

/* A node that joins the pool gets the pool's DaemonSets, and we assume that it keeps its own. */
static struct bin bin_of(struct pass *pass, const struct sw_fleet_node *node)
{
    const struct sw_packer *packer = pass->packer;
    const struct sw_node_info *info = sw_node_in_pool(packer->fleet, node, packer->pool);
    const struct sw_fleet_node *like =
        node->pool == packer->pool ? node : packer->pool->example_node;
    struct bin bin = {node, .capacity = sw_capacity_empty(info, &pass->scratch)};

    sw_capacity_set_occupancy(
        &bin.capacity,
        &(struct sw_occupancy){
            .pods = SW_MAX(node->daemons.pods, like->daemons.pods),
            .cpu_milli = SW_MAX(node->daemons.cpu_milli, like->daemons.cpu_milli),
            .memory_bytes = SW_MAX(node->daemons.memory_bytes, like->daemons.memory_bytes)});
    SW_EACH (pod, like->gpu_daemons)
        sw_capacity_take_pod(&bin.capacity, *pod);
    return bin;
}

static bool has_units(const struct bin *bin, const struct sw_pod_demand *demand, int64_t units)
{
    return units == 0 || bin->capacity.groups.items[demand->resource].free_units >= units;
}

/* This is a quick part of sw_demand_fits(). */
static bool has_room(const struct bin *bin, const struct sw_pod_demand *demand)
{
    return has_units(bin, demand, demand->units) && bin->capacity.free_pods > 0 &&
           demand->pod->cpu_milli <= bin->capacity.free.cpu_milli &&
           demand->pod->memory_bytes <= bin->capacity.free.memory_bytes;
}

static bool accepts(const struct bin *bin, const struct sw_pod_demand *demand)
{
    if (bin->node->is_down || bin->node->is_cordoned || !has_room(bin, demand) ||
        (demand->shares && !sw_can_share(demand, &bin->pods, bin->capacity.node)))
        return false;
    if (bin->has_anti_affinity || demand->pod->eviction.anti_affinity)
        SW_EACH (other, bin->pods)
            if (!sw_pods_may_share_node(demand->pod, (*other)->pod))
                return false;
    return sw_demand_fits(demand, bin->capacity.node, &bin->capacity);
}

/* What the last pod of a production service must differ in from the first, if all the others are
 * together. `node` is NULL for any other pod. */
struct apart {
    const struct sw_fleet_node *node;
    bool by_zone, is_optional;
};

static struct apart apart_of(const struct pass *pass, size_t index)
{
    size_t at = pass->packer->spreads[index];
    if (at == 0 || pass->spreads[at - 1].placed + 1 < pass->packer->spread_pods.items[at - 1])
        return (struct apart){0};

    const struct spread *spread = &pass->spreads[at - 1];
    const struct sw_fleet_workload *workload = pass->packer->demands.items[index]->workload;
    bool by_zone = workload->needs_two_zones && !spread->has_two_zones;
    if (!by_zone && spread->has_two_nodes)
        return (struct apart){0};
    return (struct apart){spread->first, by_zone, !workload->needs_two_nodes};
}

static bool is_apart(const struct bin *bin, struct apart apart)
{
    return !apart.node ||
           (apart.by_zone ? !sw_streq(bin->node->zone, apart.node->zone) : bin->node != apart.node);
}

static void open_bin(struct pass *pass, struct bin *bin)
{
    if (!bin->is_open)
        *SW_PUSH(&pass->scratch, pass->open) = bin;
    bin->is_open = true;
}

static void put(struct pass *pass, size_t index, struct bin *bin)
{
    const struct sw_pod_demand *demand = pass->packer->demands.items[index];

    open_bin(pass, bin);
    sw_capacity_take_pod(&bin->capacity, demand->pod);
    if (demand->workload || demand->pod->eviction.anti_affinity)
        *SW_PUSH(&pass->scratch, bin->pods) = demand;
    bin->has_anti_affinity |= demand->pod->eviction.anti_affinity != NULL;
    pass->result.places[index] = bin->node;
    pass->result.unplaced--;
    if (pass->packer->spreads[index] == 0)
        return;

    struct spread *spread = &pass->spreads[pass->packer->spreads[index] - 1];
    if (spread->placed++ == 0)
        spread->first = bin->node;
    spread->has_two_nodes |= bin->node != spread->first;
    spread->has_two_zones |= !sw_streq(bin->node->zone, spread->first->zone);
}

/* Does it ask for GPUs that no number of units describes, as with a claim or a fraction? */
static bool has_no_units(const struct sw_pod_demand *demand)
{
    return demand->units == 0 && sw_allocation_count(demand->pod) > 0;
}

static bool is_same_size(const struct sw_pod_demand *a, const struct sw_pod_demand *b)
{
    if (!a || a->resource != b->resource || a->units != b->units ||
        a->pod->cpu_milli != b->pod->cpu_milli || a->pod->memory_bytes != b->pod->memory_bytes)
        return false;
    return (!has_no_units(a) && !has_no_units(b)) || sw_fit_keys_equal(a->pod, b->pod);
}

static bool is_too_full(const struct bin *bin, const struct sw_pod_demand *demand)
{
    return !has_room(bin, demand) ||
           (has_no_units(demand) && !sw_capacity_holds(&bin->capacity, demand->pod));
}

/* Would the nodes that refused the first pod most likely refuse the second too? */
static bool is_refused_alike(const struct sw_pod_demand *a, const struct sw_pod_demand *b)
{
    if (!a || a->resource != b->resource || a->units != b->units ||
        a->bounds.count + b->bounds.count > 0)
        return false;
    if (a->workload && a->workload == b->workload)
        return true;
    return a->shares && b->shares && !is_constrained(a) &&
           floor(share_of(a) * SHARE_CLASSES) == floor(share_of(b) * SHARE_CLASSES);
}

static struct bin *first_open(struct pass *pass, const struct sw_pod_demand *demand,
                              struct apart apart)
{
    size_t *with_units = &pass->first_with_units[demand->resource];
    bool resumes = is_refused_alike(pass->previous, demand);

    while (demand->units > 0 && *with_units < pass->open.count &&
           !has_units(pass->open.items[*with_units], demand, 1))
        ++*with_units;
    if (!is_same_size(pass->previous, demand))
        pass->first_with_room = demand->units > 0 ? *with_units : 0;
    pass->previous = demand;
    while (pass->first_with_room < pass->open.count &&
           is_too_full(pass->open.items[pass->first_with_room], demand))
        pass->first_with_room++;
    size_t i = resumes && pass->open.count > MAX_NODES_TO_SEARCH_AGAIN
                   ? SW_MAX(pass->first_with_room, pass->last_found)
                   : pass->first_with_room;
    while (i < pass->open.count &&
           !(is_apart(pass->open.items[i], apart) && accepts(pass->open.items[i], demand)))
        i++;
    if (!apart.node) /* Otherwise it may have passed over nodes that have room. */
        pass->last_found = i;
    else if (!resumes)
        pass->last_found = 0;
    return i < pass->open.count ? pass->open.items[i] : NULL;
}

static struct bin *first_closed(struct pass *pass, const struct sw_pod_demand *demand,
                                struct apart apart)
{
    while (pass->first_closed < pass->bins.count && pass->bins.items[pass->first_closed].is_open)
        pass->first_closed++;
    for (size_t i = pass->first_closed; i < pass->bins.count; i++) {
        struct bin *bin = &pass->bins.items[i];

        if (!bin->is_open && is_apart(bin, apart) && accepts(bin, demand))
            return bin;
    }
    return NULL;
}

static void put_first_fit(struct pass *pass, size_t index)
{
    const struct sw_pod_demand *demand = pass->packer->demands.items[index];
    struct apart apart = apart_of(pass, index);
    struct bin *bin = first_open(pass, demand, apart);

    if (!bin && apart.is_optional) {
        apart = (struct apart){0};
        bin = first_open(pass, demand, apart);
    }
    if (!bin)
        bin = first_closed(pass, demand, apart);
    if (bin)
        put(pass, index, bin);
}

static void put_in_turn(struct pass *pass)
{
    size_t next = 0;

    for (size_t index = 0; index < pass->packer->demands.count; index++) {
        struct apart apart = apart_of(pass, index);

        for (size_t i = 0; i < pass->bins.count && !pass->result.places[index]; i++) {
            struct bin *bin = &pass->bins.items[next++ % pass->bins.count];

            if ((apart.is_optional || is_apart(bin, apart)) &&
                accepts(bin, pass->packer->demands.items[index]))
                put(pass, index, bin);
        }
        if (!pass->result.places[index])
            return;
    }
}

static struct bin *own_bin(const struct pass *pass, const struct sw_pod_demand *demand)
{
    const struct sw_fleet_node *node = sw_node_to_stay_on(demand);

    return node ? pass->by_node[node->index_in_pool] : NULL;
}

/* Places the pods that are `chosen`, or all that are left if that is NULL. */
static void put_staying_first(struct pass *pass, const bool *chosen)
{
    size_t count = pass->packer->demands.count;

    for (size_t index = 0; index < count; index++) {
        const struct sw_pod_demand *demand = pass->packer->demands.items[index];
        const struct apart apart = apart_of(pass, index);
        struct bin *bin = own_bin(pass, demand);

        if (bin && !pass->result.places[index] && (!chosen || chosen[index]) &&
            (apart.is_optional || is_apart(bin, apart)) && accepts(bin, demand))
            put(pass, index, bin);
    }
    for (size_t index = 0; index < count; index++)
        if (!pass->result.places[index] && (!chosen || chosen[index]))
            put_first_fit(pass, index);
}

static void put_all(struct pass *pass, enum sw_packing_method method, const bool *goes_first)
{
    const sw_demand_list *demands = &pass->packer->demands;

    for (size_t i = 0; i < demands->count; i++)
        if (demands->items[i]->node && own_bin(pass, demands->items[i]) &&
            (is_pinned(demands->items[i]) || method == SW_PACK_AS_TODAY))
            put(pass, i, own_bin(pass, demands->items[i]));

    if (method == SW_PACK_IN_TURN) {
        put_in_turn(pass);
    } else if (method == SW_PACK_FIRST_FIT) {
        for (size_t i = 0; i < demands->count; i++)
            if (!pass->result.places[i])
                put_first_fit(pass, i);
    } else {
        if (goes_first)
            put_staying_first(pass, goes_first);
        put_staying_first(pass, NULL);
    }
}

static struct sw_packing pack_once(const struct sw_packer *packer, const sw_fleet_nodes *nodes,
                                   enum sw_packing_method method, const bool *goes_first,
                                   struct sw_arena *arena)
{
    struct pass pass = {
        .packer = packer,
        .result = {SW_NEW(arena, const struct sw_fleet_node *, packer->demands.count),
                   .unplaced = packer->demands.count},
    };

    pass.by_node = SW_NEW(&pass.scratch, struct bin *, packer->pool->nodes.count);
    pass.spreads = SW_NEW(&pass.scratch, struct spread, packer->spread_pods.count);
    pass.first_with_units =
        SW_NEW(&pass.scratch, size_t, packer->pool->about.example->resources.count);
    pass.bins.items = SW_NEW(&pass.scratch, struct bin, nodes->count);
    SW_EACH (entry, *nodes) {
        const struct sw_fleet_node *node = *entry;
        struct bin *bin = &pass.bins.items[pass.bins.count++];

        *bin = bin_of(&pass, node);
        if (node->pool == packer->pool)
            pass.by_node[node->index_in_pool] = bin;
        if (node->kept_because)
            open_bin(&pass, bin);
    }
    put_all(&pass, method, goes_first);
    SW_EACH (bin, pass.bins)
        if (bin->is_open)
            *SW_PUSH(arena, pass.result.nodes) = bin->node;
    sw_arena_done(&pass.scratch);
    return pass.result;
}

/* A pod that found no place goes first next time, together with the pods that it must avoid. */
static bool choose_more(const struct sw_packer *packer, const struct sw_packing *failed,
                        bool *goes_first)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool *has_failed = SW_NEW(&scratch, bool, packer->spread_pods.count + 1), has_more = false;

    for (size_t i = 0; i < packer->demands.count; i++)
        has_failed[packer->spreads[i]] |= !failed->places[i] && packer->spreads[i] > 0;
    for (size_t i = 0; i < packer->demands.count; i++) {
        if (!goes_first[i] && (!failed->places[i] || has_failed[packer->spreads[i]])) {
            goes_first[i] = true;
            has_more = true;
        }
    }
    return has_more;
}

struct sw_packing sw_pack(const struct sw_packer *packer, const sw_fleet_nodes *nodes,
                          enum sw_packing_method method, struct sw_arena *arena)
{
    struct sw_packing packing = pack_once(packer, nodes, method, NULL, arena);
    if (method != SW_PACK_STAY || packing.unplaced == 0)
        return packing;

    /* Those that go first take the last nodes, which have the fewest pods to displace. */
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool *goes_first = SW_NEW(&scratch, bool, packer->demands.count);
    sw_fleet_nodes reversed = {0};

    for (size_t i = nodes->count; i-- > 0;)
        *SW_PUSH(&scratch, reversed) = nodes->items[i];
    for (int i = 0;
         i < MAX_RESTARTS && packing.unplaced > 0 && choose_more(packer, &packing, goes_first); i++)
        packing = pack_once(packer, &reversed, method, goes_first, arena);
    return packing;
}
