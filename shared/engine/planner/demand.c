#include "shared/engine/planner/demand.h"

#include <inttypes.h>

#include "shared/base/time_text.h"
#include "shared/engine/advice/sizing.h"
#include "shared/engine/planner/peaks.h"
#include "shared/model/reservation_pods.h"
#include "shared/policy/verdict.h"

/* fits_pool() remembers no more, so that its list stays quicker than a verdict. */
#define MAX_REFUSED_KINDS 32

struct collector {
    const struct sw_fleet *fleet;
    struct sw_demand demand;
    struct sw_arena scratch;
    struct sw_map sessions;      /* by their key */
    struct sw_map sessions_like; /* a `struct namesakes` for each name_key() of their pods */
};

static bool is_live(const struct sw_pod *pod)
{
    return !pod->finished && (!pod->gpu || pod->gpu->grace_ends == 0);
}

static void add_if_daemon(const struct sw_fleet *fleet, struct sw_fleet_node *node,
                          const struct sw_pod *pod)
{
    const struct sw_allocation_total held = sw_allocation_total(pod, node->info);

    if (pod->eviction.controller != SW_CONTROLLER_NODE)
        return;
    if (held.units > 0) {
        *SW_PUSH(fleet->arena, node->gpu_daemons) = pod;
    } else {
        node->daemons.pods++;
        node->daemons.cpu_milli = sw_quantity_add(node->daemons.cpu_milli, pod->cpu_milli);
        node->daemons.memory_bytes = sw_quantity_add(node->daemons.memory_bytes, pod->memory_bytes);
    }
}

static int compare_pods(const void *left, const void *right)
{
    const struct sw_pod *const *a = left, *const *b = right;

    return strcmp((*a)->meta.key, (*b)->meta.key);
}

/* Does it need room, and belong to no GPU workload? */
static bool is_plain(const struct sw_pod *pod)
{
    return pod->eviction.controller != SW_CONTROLLER_NODE &&
           !(pod->gpu && sw_pod_requests_gpu(pod));
}

/* The pods are sorted, so that sums do not depend on the order of a hash table. */
static void read_nodes(struct collector *c)
{
    const struct sw_fleet *fleet = c->fleet;
    sw_pod_list pods = {0};
    const struct sw_pod *found;

    SW_COW_EACH (found, fleet->cluster->objects[SW_KIND_POD])
        if (is_live(found) && sw_fleet_find_node(fleet, found->node_name) &&
            !(found->gpu && sw_pod_reserves_gpu(fleet->cluster, found)))
            *SW_PUSH(&c->scratch, pods) = found;
    SW_SORT(pods, compare_pods);

    /* A list that grew would leave its earlier copies in the arena. */
    size_t without_gpus = 0;
    SW_EACH (pod, pods)
        without_gpus += is_plain(*pod);
    c->demand.without_gpus.items = SW_NEW(fleet->arena, struct sw_pod_demand, without_gpus);
    SW_EACH (entry, pods) {
        const struct sw_pod *pod = *entry;
        struct sw_fleet_node *node = sw_fleet_find_node(fleet, pod->node_name);

        add_if_daemon(fleet, node, pod);
        if (!is_plain(pod))
            continue;

        struct sw_pod_demand demand = sw_demand_of_pod(fleet, pod, node);
        sw_demand_set_pool(&demand, node->pool, NAN, NAN);
        c->demand.without_gpus.items[c->demand.without_gpus.count++] = demand;
        node->fullness += sw_disruption_of(&demand);
    }
}

static struct sw_fleet_workload *add_workload(struct collector *c, const char *key,
                                              const struct sw_workload_profile *profile,
                                              enum sw_workload_class class)
{
    struct sw_fleet_workload *workload = SW_NEW(c->fleet->arena, struct sw_fleet_workload, 1);

    *workload = (struct sw_fleet_workload){
        .key = key, .namespace = profile->namespace, .workload = profile->workload, .class = class};
    *SW_PUSH(c->fleet->arena, c->demand.workloads) = workload;
    return workload;
}

static void add_profile(const struct collector *c, struct sw_fleet_workload *workload,
                        const struct sw_workload_profile *profile)
{
    *SW_PUSH(c->fleet->arena, workload->profiles) = profile;
    SW_EACH (entry, profile->pods) {
        const struct sw_pod *pod = *entry, *newest = workload->newest;

        if (is_live(pod))
            *SW_PUSH(c->fleet->arena, workload->pods) = pod;
        if (!newest || is_live(pod) > is_live(newest) ||
            (is_live(pod) == is_live(newest) && sw_pod_is_older(newest, pod)))
            workload->newest = pod;
    }
}

/* We know only the name and the GPUs of a session that has ended. A spawner gives all its pods the
 * same prefix, so ended sessions are dealt out among the present ones with that prefix. */
struct namesakes {
    SW_LIST(struct sw_fleet_workload *) workloads; /* once for each present session */
    size_t turn;
};

/* `period` may be NULL, for any pool. */
static const char *name_key(struct collector *c, const struct sw_workload_profile *profile,
                            const struct sw_pod_period *period)
{
    const char *name = profile->workload.name;
    const struct sw_node_info *node = period ? period->node : NULL;

    return sw_arena_printf(&c->scratch, "%s\n%.*s\n%" PRId64 "\n%s\n%s", profile->namespace,
                           (int)strcspn(name, "-"), name, profile->units_per_pod,
                           node ? sw_node_pool_name(node) : "", node ? period->mig_profile : "");
}

static void add_namesake(struct collector *c, const char *key, struct sw_fleet_workload *workload)
{
    struct namesakes *namesakes = sw_map_get(&c->sessions_like, key);

    if (!namesakes) {
        namesakes = SW_NEW(&c->scratch, struct namesakes, 1);
        sw_map_set(&c->sessions_like, &c->scratch, key, namesakes);
    }
    *SW_PUSH(&c->scratch, namesakes->workloads) = workload;
}

static const struct sw_pod_period *last_period_of(const struct sw_workload_profile *profile)
{
    const struct sw_pod_period *last = NULL;

    SW_EACH (period, profile->periods)
        if (!last || period->steps.to > last->steps.to)
            last = period;
    return last;
}

/* Returns NULL if the workload is not like a session. */
static struct sw_fleet_workload *sessions_like(struct collector *c,
                                               const struct sw_workload_profile *profile)
{
    struct namesakes *namesakes =
        sw_map_get(&c->sessions_like, name_key(c, profile, last_period_of(profile)));

    if (!namesakes)
        namesakes = sw_map_get(&c->sessions_like, name_key(c, profile, NULL));
    if (!namesakes || !sw_is_one_of(profile->workload.kind, SW_TEXTS("Pod", "StatefulSet")))
        return NULL;
    return namesakes->workloads.items[namesakes->turn++ % namesakes->workloads.count];
}

static void add_session(struct collector *c, const struct sw_workload_profile *profile,
                        const struct sw_pod *pod)
{
    const sw_amounts *demand = &pod->gpu->demand;
    const char *key =
        sw_arena_printf(c->fleet->arena, "%s/Sessions/%s/%s/%" PRId64, profile->namespace,
                        pod->gpu->session_profile,
                        demand->count > 0 ? demand->items[0].resource : "", profile->units_per_pod);
    struct sw_fleet_workload *workload = sw_map_get(&c->sessions, key);

    if (!workload) {
        workload = add_workload(c, key, profile, SW_CLASS_SESSIONS);
        workload->workload = (struct sw_workload){"Sessions", pod->gpu->session_profile};
        sw_map_set(&c->sessions, &c->scratch, key, workload);
    }
    add_profile(c, workload, profile);
    add_namesake(c, name_key(c, profile, NULL), workload);
    if (last_period_of(profile))
        add_namesake(c, name_key(c, profile, last_period_of(profile)), workload);
}

static const struct sw_pod *first_live_pod(const struct sw_workload_profile *profile)
{
    SW_EACH (pod, profile->pods)
        if (is_live(*pod))
            return *pod;
    return NULL;
}

static void add_present(struct collector *c, const struct sw_workload_profile *profile,
                        const struct sw_pod *pod)
{
    enum sw_controller controller = pod->eviction.controller;

    if (pod->gpu->session_profile)
        add_session(c, profile, pod);
    else if (controller != SW_CONTROLLER_NODE)
        add_profile(
            c,
            add_workload(c, profile->key, profile,
                         controller == SW_CONTROLLER_BATCH ? SW_CLASS_BATCH : SW_CLASS_SERVICE),
            profile);
}

/* A service with no pod may have been deleted, or be scaled to zero for now. It keeps its room like
 * batch work, unless it was idle. */
static void add_absent(struct collector *c, const struct sw_workload_profile *profile)
{
    const char *kind = profile->workload.kind;
    bool is_service =
        sw_is_one_of(kind, SW_TEXTS("Deployment", "Rollout", "ReplicaSet", "StatefulSet"));
    struct sw_fleet_workload *sessions = sessions_like(c, profile);

    if (sessions)
        *SW_PUSH(c->fleet->arena, sessions->profiles) = profile;
    else if (!sw_streq(kind, "DaemonSet") &&
             (!is_service || profile->returns || profile->status != SW_STATUS_IDLE))
        add_profile(c, add_workload(c, profile->key, profile, SW_CLASS_BATCH), profile);
}

/* Sessions can be anybody's, so each is taken to be like the busiest. */
static void find_use(const struct sw_fleet *fleet, struct sw_fleet_workload *workload)
{
    workload->load = workload->memory_mib = NAN;
    workload->is_own_use_known = true;
    SW_EACH (entry, workload->profiles) {
        const struct sw_workload_profile *profile = *entry;
        const struct sw_device_need need =
            sw_device_need_of(&fleet->cluster->settings->engine, profile);
        double of_gpus = profile->busiest_utilization.p95 * profile->own.gpu_share;

        workload->measured_steps += profile->utilization.samples;
        workload->is_own_use_known &= !need.is_bound;
        workload->load =
            fmax(workload->load, need.is_bound ? fmin(need.load, of_gpus) : profile->load.p95);
        workload->memory_mib = fmax(workload->memory_mib, need.memory_mib);
    }
    if (workload->measured_steps < SW_STEPS_PER_HOUR)
        workload->load = workload->memory_mib = NAN;
    workload->is_own_use_known &= !isnan(workload->load + workload->memory_mib);
}

/* Most workloads get one demand for each pod. Making room for those at once leaves no smaller
 * copies of the list in the arena. */
static void make_room_for_a_demand(struct sw_fleet_workload *workload, struct sw_arena *arena)
{
    const sw_pod_demands old = workload->demands;
    if (old.count < workload->room_for_demands)
        return;

    workload->room_for_demands = SW_MAX(SW_MAX(workload->pods.count, 1), 2 * old.count);
    workload->demands.items = SW_NEW(arena, struct sw_pod_demand, workload->room_for_demands);
    for (size_t i = 0; i < old.count; i++)
        workload->demands.items[i] = old.items[i];
}

void sw_workload_add_demand(const struct sw_fleet *fleet, struct sw_fleet_workload *workload,
                            struct sw_pod_demand demand, struct sw_fleet_pool *pool)
{
    demand.workload = workload;
    sw_demand_set_pool(&demand, pool, workload->load, workload->memory_mib);
    make_room_for_a_demand(workload, fleet->arena);
    workload->demands.items[workload->demands.count++] = demand;
    pool->held_gpus += demand.gpus;
}

static bool is_equivalent_to_any(const struct sw_node_info *node, const sw_objects *others)
{
    SW_EACH (other, *others)
        if (sw_nodes_are_equivalent(node, *other))
            return true;
    return false;
}

/* A rule that refuses one node refuses all that are equivalent, and a pool has few kinds. */
static bool fits_pool(const struct sw_pod_demand *demand, const struct sw_fleet_pool *pool)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_objects refused = {0};

    SW_EACH (entry, pool->nodes) {
        const struct sw_node_info *node = (*entry)->info;

        if (is_equivalent_to_any(node, &refused))
            continue;
        if (sw_demand_fits(demand, node, NULL))
            return true;
        if (refused.count < MAX_REFUSED_KINDS && demand->input &&
            sw_verdict_filter(demand->input, node).rule)
            *SW_PUSH(&scratch, refused) = node;
    }
    return false;
}

static void add_running(const struct sw_fleet *fleet, struct sw_fleet_workload *workload,
                        const struct sw_pod *pod, struct sw_fleet_node *node)
{
    struct sw_pod_demand demand = sw_demand_of_pod(fleet, pod, node);

    if (!demand.pinned_because && !sw_demand_fits(&demand, node->info, NULL) &&
        !fits_pool(&demand, node->pool)) {
        demand.may_change_pool = true;
        demand.breaks_a_rule = sw_verdict_filter(demand.input, node->info).rule != NULL;
        demand.pinned_because = demand.breaks_a_rule
                                    ? "breaks a rule there, and so would not get a node again"
                                    : "would fit no node of its pool if it were evicted";
    }
    sw_workload_add_demand(fleet, workload, demand, node->pool);
    node->fullness += sw_disruption_of(&workload->demands.items[workload->demands.count - 1]);
}

/* A pod without a node goes where its workload's last pod is, or else where most is free. */
static void add_unplaced(const struct sw_fleet *fleet, struct sw_fleet_workload *workload,
                         struct sw_pod_demand demand)
{
    const sw_pod_demands *others = &workload->demands;
    struct sw_fleet_pool *pool = others->items ? others->items[others->count - 1].pool : NULL;

    if (!pool || !fits_pool(&demand, pool)) {
        pool = NULL;
        SW_EACH (other, fleet->pools)
            if ((!pool || sw_free_gpus_of(*other) > sw_free_gpus_of(pool)) &&
                fits_pool(&demand, *other))
                pool = *other;
    }
    if (pool)
        sw_workload_add_demand(fleet, workload, demand, pool);
    else if (demand.existing)
        *SW_PUSH(fleet->arena, workload->without_pool) = demand.existing;
}

static int64_t peak_pods(const struct sw_fleet_workload *workload)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_period_list periods = {0};

    SW_EACH (profile, workload->profiles)
        SW_EACH (period, (*profile)->periods)
            *SW_PUSH(&scratch, periods) = period;
    if (sw_is_one_of(workload->workload.kind, SW_TEXTS("Deployment", "Rollout")))
        return sw_peak_pods_of_a_revision(&periods);
    return sw_streq(workload->workload.kind, "Pod") ? 1 : sw_peak_pods(&periods).amount;
}

/* Each pool is packed by itself, so a workload in several pools keeps each pod in its zone. */
static void find_spread(const struct sw_fleet *fleet, struct sw_fleet_workload *workload)
{
    const struct sw_fleet_node *first = NULL;
    bool has_one_pool = true;

    if (workload->class != SW_CLASS_SERVICE || !workload->profiles.items[0]->is_production)
        return;
    SW_EACH (demand, workload->demands) {
        has_one_pool &= demand->pool == workload->demands.items[0].pool;
        first = first ? first : demand->node;
        if (demand->node) {
            workload->needs_two_nodes |= demand->node != first;
            workload->needs_two_zones |= !sw_streq(demand->node->zone, first->zone);
        }
    }
    workload->prefers_two_nodes = workload->demands.count > 1;
    if (has_one_pool)
        return;
    SW_EACH (demand, workload->demands)
        if (workload->needs_two_zones)
            sw_demand_keep_label(demand, SW_LABEL_ZONE, fleet->arena);
    workload->prefers_two_nodes = workload->needs_two_nodes = workload->needs_two_zones = false;
}

/* Sessions that have just come to a pool have not had their peak there, and the earlier ones cannot
 * be told from those of other profiles. */
static void wait_for_peak(const struct sw_fleet *fleet, const struct sw_fleet_workload *workload)
{
    int64_t day_ago = sw_step_of(fleet->now - SW_DAY);

    if (workload->class != SW_CLASS_SESSIONS || !fleet->has_day_of_history ||
        workload->demands.count == 0)
        return;

    struct sw_fleet_pool *pool = workload->demands.items[0].pool;
    SW_EACH (profile, workload->profiles) {
        SW_EACH (period, (*profile)->periods) {
            const struct sw_fleet_node *node =
                period->node ? sw_fleet_find_node(fleet, period->node->meta.name) : NULL;

            if (period->steps.from <= day_ago && (!node || node->pool == pool))
                return;
        }
    }
    if (!pool->frozen_because)
        pool->frozen_because = "Its pool has had some of its notebook sessions for under a day, so "
                               "their peak is not known.";
}

static void add_running_pods(const struct sw_fleet *fleet, struct sw_fleet_workload *workload)
{
    SW_SORT(workload->pods, compare_pods);
    find_use(fleet, workload);
    SW_EACH (pod, workload->pods) {
        struct sw_fleet_node *node = sw_fleet_find_node(fleet, (*pod)->node_name);

        if (node)
            add_running(fleet, workload, *pod, node);
    }
}

/* A Deployment's pods share their volumes, so further pods have the bounds of the present ones. */
static void add_peak_pods(const struct sw_fleet *fleet, struct sw_fleet_workload *workload)
{
    size_t present = workload->demands.count;
    bool has_own_volumes =
        workload->class == SW_CLASS_SESSIONS || sw_streq(workload->workload.kind, "StatefulSet");

    for (int64_t more = peak_pods(workload) - (int64_t)workload->pods.count; more > 0; more--) {
        struct sw_pod_demand demand = sw_demand_like_pod(fleet, workload->newest);
        const struct sw_pod_demand *like =
            present > 0 ? &workload->demands.items[(size_t)more % present] : NULL;

        if (like && !has_own_volumes && !like->pinned_because)
            demand.bounds = like->bounds;
        add_unplaced(fleet, workload, demand);
    }
}

static void add_other_pods(const struct sw_fleet *fleet, struct sw_fleet_workload *workload)
{
    SW_EACH (pod, workload->pods)
        if (!sw_fleet_find_node(fleet, (*pod)->node_name))
            add_unplaced(fleet, workload, sw_demand_of_pod(fleet, *pod, NULL));
    if (workload->class != SW_CLASS_BATCH)
        add_peak_pods(fleet, workload);
    find_spread(fleet, workload);
    wait_for_peak(fleet, workload);
}

struct sw_demand sw_demand_of(const struct sw_fleet *fleet)
{
    const struct sw_usage *usage = fleet->advice->usage;
    struct collector c = {.fleet = fleet};

    read_nodes(&c);
    SW_EACH (profile, usage->workloads)
        if (first_live_pod(profile))
            add_present(&c, profile, first_live_pod(profile));
    SW_EACH (profile, usage->workloads)
        if (!first_live_pod(profile))
            add_absent(&c, profile);
    sw_arena_done(&c.scratch);

    SW_SORT(c.demand.workloads, sw_by_first_text_of_pointer);
    SW_EACH (workload, c.demand.workloads) {
        (*workload)->index = (size_t)(workload - c.demand.workloads.items);
        add_running_pods(fleet, *workload);
    }
    SW_EACH (workload, c.demand.workloads)
        add_other_pods(fleet, *workload);
    return c.demand;
}
