#include "shared/engine/planner/node_choice.h"

/* In a pool of more nodes than this, one node matters too little to try each in turn. */
#define MAX_NODES_TO_TRY_EACH 32

#define ROUNDING 1e-6

/* Nodes of one kind are alike but for their zone and their pods. */
struct candidate {
    const struct sw_fleet_node *node;
    bool must_stay, is_borrowed;
    double gpus;
    const char *instance_type;
    double fullness;     /* by the pods that could stay on it */
    size_t rank_in_zone; /* among those of its kind; 0 is the best to keep */
    bool is_chosen;
};

typedef SW_LIST(struct candidate) candidate_list;

struct chooser {
    const struct sw_packer *packer;
    struct sw_arena scratch;
    double gpus, cpu_milli, memory_bytes; /* of all the pods */
};

static int compare_numbers(double a, double b)
{
    return (a > b) - (a < b);
}

static int compare_kinds(const struct candidate *a, const struct candidate *b)
{
    int order = b->must_stay - a->must_stay;

    order = order ? order : a->is_borrowed - b->is_borrowed;
    order = order ? order : compare_numbers(a->node->weight / a->gpus, b->node->weight / b->gpus);
    order = order ? order : compare_numbers(b->gpus, a->gpus);
    return order ? order : strcmp(a->instance_type, b->instance_type);
}

static int compare_worth(const struct candidate *a, const struct candidate *b)
{
    int order = a->node->was_removed_before - b->node->was_removed_before;

    order = order ? order : compare_numbers(b->fullness, a->fullness);
    return order ? order : strcmp(a->node->info->meta.name, b->node->info->meta.name);
}

static int by_kind_and_worth(const void *a, const void *b)
{
    int order = compare_kinds(a, b);

    return order ? order : compare_worth(a, b);
}

static int by_kind_and_zone(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_kinds(a, b);

    order = order ? order : strcmp(a->node->zone, b->node->zone);
    return order ? order : compare_worth(a, b);
}

static int by_kind_and_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_kinds(a, b);

    order = order ? order : compare_numbers((double)a->rank_in_zone, (double)b->rank_in_zone);
    return order ? order : strcmp(a->node->zone, b->node->zone);
}

/* The zones take turns, so that a few nodes are already in several. */
static void put_in_order(candidate_list *candidates)
{
    SW_SORT(*candidates, by_kind_and_zone);
    SW_EACH (at, *candidates) {
        bool follows = at > candidates->items && compare_kinds(at, at - 1) == 0 &&
                       sw_streq(at->node->zone, at[-1].node->zone);

        at->rank_in_zone = follows ? at[-1].rank_in_zone + 1 : 0;
    }
    SW_SORT(*candidates, by_kind_and_rank);
}

static candidate_list candidates_of(struct chooser *c, const sw_fleet_nodes *spare)
{
    const struct sw_fleet_pool *pool = c->packer->pool;
    bool *is_pinned = SW_NEW(&c->scratch, bool, pool->nodes.count);
    double *fullness = SW_NEW(&c->scratch, double, pool->nodes.count);
    candidate_list candidates = {0};

    SW_EACH (entry, c->packer->demands) {
        const struct sw_pod_demand *demand = *entry;

        const struct sw_fleet_node *node = sw_node_to_stay_on(demand);

        if (node) {
            is_pinned[node->index_in_pool] |= demand->pinned_because != NULL;
            fullness[node->index_in_pool] += sw_disruption_of(demand);
        }
    }
    for (size_t i = 0; i < pool->nodes.count + spare->count; i++) {
        bool is_own = i < pool->nodes.count;
        const struct sw_fleet_node *node =
            is_own ? pool->nodes.items[i] : spare->items[i - pool->nodes.count];
        bool must_stay = is_own && (is_pinned[i] || node->kept_because);

        if (must_stay || !node->is_cordoned)
            *SW_PUSH(&c->scratch, candidates) = (struct candidate){
                node, must_stay, !is_own,
                sw_offered_gpus(is_own ? node->info : pool->about.example),
                sw_labels_first(&node->info->labels, SW_TEXTS(SW_LABEL_INSTANCE_TYPE)),
                /* A node of another pool must be drained, so the emptiest is the best. */
                .fullness = is_own ? fullness[i] : -node->fullness};
    }
    put_in_order(&candidates);
    return candidates;
}

static sw_fleet_nodes nodes_of(const candidate_list *candidates, struct sw_arena *arena)
{
    sw_fleet_nodes nodes = {0};

    SW_EACH (candidate, *candidates)
        *SW_PUSH(arena, nodes) = candidate->node;
    return nodes;
}

static double weight_of(const sw_fleet_nodes *nodes)
{
    double weight = 0;

    SW_EACH (node, *nodes)
        weight += (*node)->weight;
    return weight;
}

/* Sets `is_chosen` for the candidates that are among `nodes`. */
static void mark(struct chooser *c, const candidate_list *candidates, const sw_fleet_nodes *nodes)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    bool *is_listed = SW_NEW(&scratch, bool, c->packer->fleet->nodes.count);

    SW_EACH (node, *nodes)
        is_listed[(*node)->index] = true;
    SW_EACH (candidate, *candidates)
        candidate->is_chosen = is_listed[candidate->node->index];
}

static candidate_list chosen_of(struct chooser *c, const candidate_list *candidates)
{
    candidate_list chosen = {0};

    SW_EACH (candidate, *candidates)
        if (candidate->is_chosen)
            *SW_PUSH(&c->scratch, chosen) = *candidate;
    return chosen;
}

/* If the sums do not fit, there is no need to pack. */
static bool may_hold(const struct chooser *c, const candidate_list *candidates)
{
    double gpus = 0, cpu_milli = 0, memory_bytes = 0;

    SW_EACH (candidate, *candidates) {
        const struct sw_node_info *node = candidate->node->info;

        gpus += candidate->gpus;
        cpu_milli += node->cpu_milli > 0 ? (double)node->cpu_milli : INFINITY;
        memory_bytes += node->memory_bytes > 0 ? (double)node->memory_bytes : INFINITY;
    }
    return c->gpus <= gpus + ROUNDING && c->cpu_milli <= cpu_milli &&
           c->memory_bytes <= memory_bytes;
}

/* Replaces `best` if the pods fit these nodes for less. */
static bool try_nodes(struct chooser *c, const candidate_list *candidates,
                      enum sw_packing_method method, struct sw_packing *best)
{
    if (!may_hold(c, candidates))
        return false;

    SW_AUTO_ARENA struct sw_arena arena = {0};
    const sw_fleet_nodes nodes = nodes_of(candidates, &arena);
    const struct sw_packing packing = sw_pack(c->packer, &nodes, method, &arena);
    if (packing.unplaced > 0 ||
        (best->unplaced == 0 && weight_of(&packing.nodes) >= weight_of(&best->nodes) - ROUNDING))
        return false;
    *best = packing;
    sw_arena_take(&c->scratch, &arena);
    return true;
}

/* First fit can use up the CPU of some nodes and the GPUs of others. Dealing the pods out mixes
 * them, but needs the number of nodes beforehand. */
static void try_in_turn(struct chooser *c, const candidate_list *order, struct sw_packing *best)
{
    size_t low = 0, high = order->count;

    while (low < order->count && order->items[low].must_stay)
        low++;
    if (best->unplaced == 0) {
        if (best->nodes.count <= low)
            return;
        high = best->nodes.count - 1;
    }
    for (size_t count = high; low <= high; count = low + (high - low) / 2) {
        if (try_nodes(c, &(candidate_list){order->items, count}, SW_PACK_IN_TURN, best)) {
            if (count == low)
                return;
            high = count - 1;
        } else {
            low = count + 1;
        }
        if (low > high)
            return;
    }
}

/* Tries to do without one node, with the help of the unused ones that cost less. */
static bool try_without_one(struct chooser *c, const candidate_list *order, struct sw_packing *best)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    candidate_list tried = {0};

    mark(c, order, &best->nodes);
    for (size_t at = order->count; at-- > 0;) {
        const struct candidate *dropped = &order->items[at];
        bool is_new = dropped->is_chosen && !dropped->must_stay;
        candidate_list others = {0};

        SW_EACH (earlier, tried)
            is_new &= compare_kinds(earlier, dropped) != 0 ||
                      !sw_streq(earlier->node->zone, dropped->node->zone);
        if (!is_new)
            continue;
        *SW_PUSH(&scratch, tried) = *dropped;
        SW_EACH (other, *order)
            if (other->is_chosen ? other != dropped : other->node->weight < dropped->node->weight)
                *SW_PUSH(&scratch, others) = *other;
        if (try_nodes(c, &others, SW_PACK_FIRST_FIT, best) ||
            try_nodes(c, &others, SW_PACK_IN_TURN, best))
            return true;
    }
    return false;
}

static bool takes_pods(const struct candidate *candidate)
{
    return !candidate->node->is_down && !candidate->node->is_cordoned;
}

/* The first of the pool's own unused nodes, unless a cheaper one has all the GPUs that are missing.
 */
static struct candidate *next_for_headroom(const candidate_list *order, double missing)
{
    struct candidate *best = NULL;

    SW_EACH (candidate, *order)
        if (!candidate->is_chosen && !candidate->is_borrowed &&
            (!best || (candidate->gpus >= missing && candidate->node->weight < best->node->weight)))
            best = candidate;
    return best;
}

/* No pool grows for the sake of headroom, so a pool that gains nodes gets none. */
static void add_headroom(struct chooser *c, const candidate_list *order,
                         struct sw_node_choice *choice)
{
    const struct sw_fleet_pool *pool = c->packer->pool;
    bool grows = choice->packing.nodes.count > pool->nodes.count;
    double needed = pool->headroom > 0 && !grows ? c->gpus / (1 - pool->headroom) - ROUNDING : 0;
    double gpus = 0;

    mark(c, order, &choice->packing.nodes);
    SW_EACH (candidate, *order)
        gpus += candidate->is_chosen && takes_pods(candidate) ? candidate->gpus : 0;
    while (gpus < needed) {
        struct candidate *added = next_for_headroom(order, needed - gpus);
        if (!added)
            break;

        added->is_chosen = true;
        gpus += added->gpus;
        *SW_PUSH(&c->scratch, choice->for_headroom) = added->node;
    }

    const candidate_list chosen = chosen_of(c, order);
    choice->packing.nodes = nodes_of(&chosen, &c->scratch);
    choice->weight = weight_of(&choice->packing.nodes);
    choice->is_complete = choice->packing.unplaced == 0 && gpus >= needed;
}

/* A large node that was added for headroom may be able to do the work of a smaller one as well. */
static bool try_without_smaller(struct chooser *c, const candidate_list *order,
                                struct sw_node_choice *choice)
{
    const candidate_list chosen = chosen_of(c, order);
    double gpus = 0;

    SW_EACH (candidate, chosen)
        gpus += takes_pods(candidate) ? candidate->gpus : 0;
    for (size_t at = chosen.count; at-- > 0;) {
        candidate_list others = {0};
        struct sw_node_choice smaller = {.packing.unplaced = 1};
        if (chosen.items[at].must_stay ||
            (gpus - chosen.items[at].gpus) * (1 - c->packer->pool->headroom) < c->gpus - ROUNDING)
            continue;

        SW_EACH (other, chosen)
            if (other != &chosen.items[at])
                *SW_PUSH(&c->scratch, others) = *other;
        if (!try_nodes(c, &others, SW_PACK_FIRST_FIT, &smaller.packing))
            continue;
        add_headroom(c, &others, &smaller);
        *choice = smaller;
        mark(c, order, &choice->packing.nodes);
        return true;
    }
    return false;
}

/* Marks the chosen ones in `order`. */
static struct sw_node_choice choose_among(struct chooser *c, const candidate_list *order)
{
    const sw_fleet_nodes nodes = nodes_of(order, &c->scratch);
    struct sw_node_choice choice = {.packing =
                                        sw_pack(c->packer, &nodes, SW_PACK_FIRST_FIT, &c->scratch)};

    try_in_turn(c, order, &choice.packing);
    while (choice.packing.unplaced == 0 && choice.packing.nodes.count <= MAX_NODES_TO_TRY_EACH &&
           try_without_one(c, order, &choice.packing)) {
    }
    add_headroom(c, order, &choice);
    while (choice.is_complete && choice.for_headroom.count > 0 &&
           choice.packing.nodes.count <= MAX_NODES_TO_TRY_EACH &&
           try_without_smaller(c, order, &choice)) {
    }
    return choice;
}

/* The same number of each kind as in `nodes`, but the best to keep from any zone. */
static sw_fleet_nodes fullest_like(struct chooser *c, const candidate_list *all,
                                   const sw_fleet_nodes *nodes)
{
    candidate_list sorted = *all;
    sw_fleet_nodes fullest = {0};

    SW_MOVE(&c->scratch, sorted);
    SW_SORT(sorted, by_kind_and_worth);
    mark(c, &sorted, nodes);
    for (size_t first = 0, end = 0; first < sorted.count; first = end) {
        size_t next = first;

        for (; end < sorted.count && compare_kinds(&sorted.items[first], &sorted.items[end]) == 0;
             end++)
            if (sorted.items[end].is_chosen)
                *SW_PUSH(&c->scratch, fullest) = sorted.items[next++].node;
    }
    return fullest;
}

static double disruption_of(const struct sw_packer *packer, const struct sw_packing *packing)
{
    double disruption = 0;

    for (size_t i = 0; i < packer->demands.count; i++) {
        const struct sw_pod_demand *demand = packer->demands.items[i];

        if (sw_node_to_stay_on(demand) && packing->places[i] != sw_node_to_stay_on(demand))
            disruption += sw_disruption_of(demand);
    }
    return disruption;
}

/* So far each zone keeps its own fullest nodes. Fewer pods may have to move if the pool keeps its
 * fullest nodes whatever their zones, so both sets are tried. */
static void move_fewest_pods(struct chooser *c, const candidate_list *all,
                             struct sw_node_choice *choice)
{
    const sw_fleet_nodes sets[] = {fullest_like(c, all, &choice->packing.nodes),
                                   choice->packing.nodes};
    const struct sw_map *removed_before = c->packer->fleet->options->removed_before;
    double least = INFINITY;

    for (size_t i = 0; i < SW_COUNT(sets); i++) {
        const struct sw_packing packing = sw_pack(c->packer, &sets[i], SW_PACK_STAY, &c->scratch);

        if (packing.unplaced == 0 && disruption_of(c->packer, &packing) < least - ROUNDING) {
            least = disruption_of(c->packer, &packing);
            choice->packing = (struct sw_packing){packing.places, 0, sets[i]};
            if (removed_before && removed_before->count > 0)
                return; /* The first set holds to the earlier plan. */
        }
    }
}

/* A later plan has only the chosen nodes to choose from, and must not find a better choice. */
static void settle(struct chooser *c, const candidate_list *all, struct sw_node_choice *choice)
{
    for (;;) {
        move_fewest_pods(c, all, choice);
        mark(c, all, &choice->packing.nodes);

        candidate_list chosen = chosen_of(c, all);
        if (chosen.count == all->count)
            return;
        put_in_order(&chosen);

        const struct sw_node_choice again = choose_among(c, &chosen);
        if (!again.is_complete || again.weight >= choice->weight - ROUNDING)
            return;
        *choice = again;
    }
}

struct sw_node_choice sw_choose_nodes(const struct sw_packer *packer, const sw_fleet_nodes *spare,
                                      enum sw_effort effort, struct sw_arena *arena)
{
    struct chooser c = {.packer = packer};

    SW_EACH (demand, packer->demands) {
        c.gpus += (*demand)->gpus;
        c.cpu_milli += (double)(*demand)->pod->cpu_milli;
        c.memory_bytes += (double)(*demand)->pod->memory_bytes;
    }

    const candidate_list all = candidates_of(&c, spare);
    struct sw_node_choice choice = choose_among(&c, &all);
    if (choice.is_complete && effort == SW_EFFORT_FULL)
        settle(&c, &all, &choice);

    choice.packing.places = sw_arena_copy(arena, choice.packing.places, packer->demands.count,
                                          sizeof(const struct sw_fleet_node *));
    SW_MOVE(arena, choice.packing.nodes);
    SW_MOVE(arena, choice.for_headroom);
    sw_arena_done(&c.scratch);
    return choice;
}

struct sw_node_choice sw_keep_all_nodes(const struct sw_packer *packer, struct sw_arena *arena)
{
    const sw_fleet_nodes *nodes = &packer->pool->nodes;
    struct sw_packing packing = sw_pack(packer, nodes, SW_PACK_AS_TODAY, arena);

    packing.nodes = *nodes;
    return (struct sw_node_choice){packing, .weight = weight_of(nodes),
                                   .is_complete = packing.unplaced == 0};
}
