#include "tests/support/truth/room.h"

#include <math.h>

/* True figures may exceed a limit by this factor, which covers rounding in the series. */
#define ROUNDING 1.005

/* Our own placements stay this far under a limit, so that no rounding makes them look overloaded.
 */
#define CLEARLY_WITHIN 0.97

enum {
    MAX_NODE_DEVICES = 64,
    MAX_NODE_REPLICAS = 128,
    SHUFFLE_TRIES = 3,
};

static bool meets_requirement(const struct true_node *node, const struct sw_requirement *wanted)
{
    const char *value = wanted->on_name ? node->name : sw_labels_get(&node->labels, wanted->key);
    bool is_listed = value && sw_texts_contain(&wanted->values, value);

    switch (wanted->op) {
    case SW_OP_IN:
        return is_listed;
    case SW_OP_NOT_IN:
        return !is_listed;
    case SW_OP_EXISTS:
        return value != NULL;
    case SW_OP_DOES_NOT_EXIST:
        return value == NULL;
    default: /* neither the generator nor a plan compares numbers */
        return false;
    }
}

static bool is_selected(const struct true_request *request, const struct true_node *node)
{
    SW_EACH (label, request->selector)
        if (!sw_labels_has(&node->labels, label->key, label->value))
            return false;
    SW_EACH (term, request->affinity) {
        bool matches = term->count > 0;

        SW_EACH (requirement, *term)
            matches = matches && meets_requirement(node, requirement);
        if (matches)
            return true;
    }
    return request->affinity.count == 0;
}

static bool tolerates(const struct true_request *request, const struct sw_taint *taint)
{
    SW_EACH (toleration, request->tolerations)
        if ((!sw_is_set(toleration->key) || sw_streq(toleration->key, taint->key)) &&
            (!sw_is_set(toleration->effect) || sw_streq(toleration->effect, taint->effect)) &&
            (sw_streq(toleration->op, "Exists") || sw_streq(toleration->value, taint->value)))
            return true;
    return sw_streq(taint->effect, "PreferNoSchedule");
}

static const char *why_not_eligible(const struct true_workload *workload,
                                    const struct true_node *node)
{
    if (workload->request.resource && !true_offer_of(node, workload->request.resource))
        return "the node lacks its resource";
    if (!is_selected(&workload->request, node))
        return "its selectors leave the node out";
    SW_EACH (taint, node->pool->taints)
        if (!tolerates(&workload->request, taint))
            return "it does not tolerate a taint";
    return NULL;
}

bool true_is_eligible(const struct true_workload *workload, const struct true_node *node)
{
    return why_not_eligible(workload, node) == NULL;
}

static uint32_t claimed_hours(const struct true_pod *pod)
{
    return true_is_batch(pod->workload) ? pod->hours : ALL_HOURS;
}

static bool avoids(const struct true_workload *one, const struct true_workload *other)
{
    return one->avoids && one->namespace == other->namespace && sw_streq(one->avoids, other->name);
}

static const char *shortage(const struct true_fleet *fleet, const struct true_pod *pod,
                            const struct true_node *node, uint32_t hours)
{
    const struct true_workload *workload = pod->workload;
    const struct true_offer *offer = true_offer_of(node, workload->request.resource);
    int pods = fleet->daemons + 1, units = workload->gpus;
    int cpu_milli = fleet->daemons * DAEMON_CPU_MILLI + workload->cpu_milli;
    int gib = fleet->daemons * DAEMON_GIB + workload->gib;

    SW_EACH (entry, node->pods) {
        const struct true_workload *other = (*entry)->workload;

        if (!(claimed_hours(*entry) & hours))
            continue;
        if (avoids(workload, other) || avoids(other, workload))
            return "anti-affinity keeps it off the node";
        pods++;
        cpu_milli += other->cpu_milli;
        gib += other->gib;
        if (true_offer_of(node, other->request.resource) == offer)
            units += other->gpus;
    }
    if (offer && units > offer->devices * offer->device.replicas)
        return "the node has too few GPUs";
    if (cpu_milli > node->type->cpus * 1000)
        return "the node has too little CPU";
    if (gib > node->type->gib)
        return "the node has too little memory";
    return pods > node->max_pods ? "the node is at its pod limit" : NULL;
}

const char *true_obstacle(const struct true_fleet *fleet, const struct true_pod *pod,
                          const struct true_node *node)
{
    const struct true_workload *workload = pod->workload;
    const char *why = why_not_eligible(workload, node);

    if (why)
        return why;
    if (workload->zone && !sw_streq(workload->zone, node->zone))
        return "it selects another zone";
    if (pod->volume_zone && !sw_streq(pod->volume_zone, node->zone))
        return "its volume is in another zone";
    if (workload->gpus > 0 && node->pool->layout.replicas > 1 &&
        (workload->namespace->is_production || workload->refuses_sharing || workload->gpus > 1))
        return "a rule keeps it off shared GPUs";
    for (int shift = 0; shift < SHIFTS && !why; shift++)
        if (claimed_hours(pod) & SHIFT(shift))
            why = shortage(fleet, pod, node, SHIFT(shift));
    return why;
}

/* Overwrites the values that it takes. */
static double sum_of_largest(double *values, int count, int how_many)
{
    double sum = 0;

    for (; how_many > 0; how_many--) {
        int largest = 0;

        for (int i = 1; i < count; i++)
            largest = values[i] > values[largest] ? i : largest;
        sum += values[largest];
        values[largest] = 0;
    }
    return sum;
}

/* `slack` scales what the GPU has. */
static const char *overload(const struct true_pod *pod, const struct true_node *node, double slack)
{
    const struct true_offer *offer = true_offer_of(node, pod->workload->request.resource);
    double loads[MAX_NODE_REPLICAS] = {0}, needs[MAX_NODE_REPLICAS] = {0};
    int count = 0;

    if (!offer || offer->device.replicas == 1)
        return NULL;
    for (size_t i = 0; i <= node->pods.count && count < MAX_NODE_REPLICAS; i++) {
        const struct true_pod *other = i < node->pods.count ? node->pods.items[i] : pod;
        const struct true_workload *workload = other->workload;

        if (true_offer_of(node, workload->request.resource) != offer)
            continue;
        loads[count] = workload->p95 * true_slowdown(workload->device.model, offer->device.model);
        needs[count++] = true_needed_mib(workload);
    }

    int meeting = (count + offer->devices - 1) / offer->devices;
    if (meeting == 1)
        return NULL;
    if (sum_of_largest(loads, count, meeting) > 100 * true_device_compute(offer->device) * slack)
        return "the pods that could meet on a shared GPU overload it";
    if (sum_of_largest(needs, count, meeting) > true_device_mib(offer->device) * slack)
        return "the pods that could meet on a shared GPU need more memory than it has";
    return NULL;
}

const char *true_overload(const struct true_pod *pod, const struct true_node *node)
{
    return overload(pod, node, ROUNDING);
}

const char *true_misfit(const struct true_workload *workload, struct true_device device)
{
    double limit = workload->namespace->is_production ? PRODUCTION_LOAD_LIMIT : 100;
    double load = workload->busy_p95 * true_slowdown(workload->device.model, device.model);

    if (true_needed_mib(workload) * device.replicas > true_device_mib(device) * ROUNDING)
        return "it needs more GPU memory than the device has";
    if (load * device.replicas > limit * true_device_compute(device) * ROUNDING)
        return "its load is too much for the device";
    return NULL;
}

void true_place(struct true_fleet *fleet, struct true_pod *pod, struct true_node *node)
{
    pod->node = node;
    *SW_PUSH(&fleet->arena, node->pods) = pod;
}

void true_unplace(struct true_pod *pod)
{
    struct true_node *node = SW_TAKE(pod->node);
    size_t kept = 0;

    SW_EACH (entry, node->pods)
        if (*entry != pod)
            node->pods.items[kept++] = *entry;
    node->pods.count = kept;
}

bool true_has_room(const struct true_fleet *fleet, const struct true_pod *pod,
                   const struct true_node *node)
{
    const struct true_offer *offer = true_offer_of(node, pod->workload->request.resource);

    return (!offer || true_devices_equal(offer->device, pod->workload->device)) &&
           !true_obstacle(fleet, pod, node) &&
           (node->pool->is_overloaded || !overload(pod, node, CLEARLY_WITHIN));
}

static double held_during(const struct true_node *node, uint32_t hours)
{
    double held = 0;

    SW_EACH (entry, node->pods) {
        const struct true_workload *workload = (*entry)->workload;
        const struct true_offer *offer = true_offer_of(node, workload->request.resource);

        if (offer && claimed_hours(*entry) & hours)
            held += workload->gpus * true_device_compute(offer->device) / offer->device.replicas;
    }
    return held;
}

bool true_place_tightly(struct true_fleet *fleet, struct true_pod *pod, true_nodes nodes,
                        const struct true_node *except)
{
    struct true_node *best = NULL;
    double least_free = INFINITY;

    SW_EACH (node, nodes) {
        double free = true_offered_gpus(*node) - held_during(*node, claimed_hours(pod));

        if (*node != except && free < least_free && true_has_room(fleet, pod, *node)) {
            best = *node;
            least_free = free;
        }
    }
    if (best)
        true_place(fleet, pod, best);
    return best != NULL;
}

true_nodes true_nodes_of(struct true_fleet *fleet, const struct true_pool *pool)
{
    true_nodes nodes = {0};

    SW_EACH (node, fleet->nodes)
        if ((*node)->pool == pool)
            *SW_PUSH(&fleet->arena, nodes) = *node;
    return nodes;
}

struct true_spread true_spread_of(const struct true_workload *workload, bool only_running)
{
    const struct true_node *first = NULL;
    struct true_spread spread = {0};

    SW_EACH (pod, workload->pods) {
        if (!pod->node || (only_running && !true_runs(pod, 0)))
            continue;
        first = first ? first : pod->node;
        spread.nodes = SW_MAX(spread.nodes, pod->node == first ? 1 : 2);
        spread.zones = SW_MAX(spread.zones, sw_streq(pod->node->zone, first->zone) ? 1 : 2);
    }
    return spread;
}

int true_gpu_pods(const struct true_node *node)
{
    int count = 0;

    SW_EACH (pod, node->pods)
        count += (*pod)->workload->gpus > 0;
    return count;
}

double true_held_gpus(const struct true_node *node, int shift)
{
    return held_during(node, SHIFT(shift));
}

double true_offered_gpus(const struct true_node *node)
{
    double offered = 0;

    SW_EACH (offer, node->offers)
        offered += offer->devices * true_device_compute(offer->device);
    return offered;
}

int true_replicas_held(const struct true_fleet *fleet, const struct true_namespace *namespace)
{
    int most = 0;

    for (int shift = 0; shift < SHIFTS; shift++) {
        int held = 0;

        SW_EACH (workload, fleet->workloads) {
            if ((*workload)->namespace != namespace)
                continue;
            SW_EACH (pod, (*workload)->pods)
                if (pod->node && pod->node->pool->layout.replicas > 1 &&
                    claimed_hours(pod) & SHIFT(shift))
                    held += (*workload)->gpus;
        }
        most = SW_MAX(most, held);
    }
    return most;
}

/* The plugin takes the device with the fewest replicas in use. */
static void hand_out(struct true_pod *pod)
{
    const struct true_offer *offer = true_offer_of(pod->node, pod->workload->request.resource);
    int users[MAX_NODE_DEVICES] = {0};

    SW_EACH (other, pod->node->pods)
        for (int device = 0; device < MAX_NODE_DEVICES; device++)
            if ((*other)->devices >> device & 1 && claimed_hours(*other) & claimed_hours(pod))
                users[device]++;
    for (int unit = 0; offer && unit < pod->workload->gpus; unit++) {
        int best = offer->first;

        for (int device = best; device < offer->first + offer->devices; device++)
            best = users[device] < users[best] ? device : best;
        users[best]++;
        pod->devices |= UINT64_C(1) << best;
    }
}

void true_hand_out_devices(const struct true_fleet *fleet)
{
    SW_EACH (node, fleet->nodes) {
        /* Those that are there all day go first, so that the shifts can take turns on the rest. */
        for (int in_shifts = 0; in_shifts <= 1; in_shifts++)
            SW_EACH (pod, (*node)->pods)
                if ((*pod)->workload->gpus > 0 && (*pod)->devices == 0 &&
                    (claimed_hours(*pod) != ALL_HOURS) == in_shifts)
                    hand_out(*pod);
    }
}

static bool may_shuffle(const struct true_pod *pod)
{
    return pod->node && !true_pins_node(pod->workload) && pod->workload->kind != TRUE_CRON_JOB &&
           pod->node->pool->layout.replicas == 1;
}

static bool keeps_spread(const struct true_workload *workload, struct true_spread before)
{
    struct true_spread now = true_spread_of(workload, true);

    return !workload->namespace->is_production ||
           (now.nodes == before.nodes && now.zones == before.zones);
}

/* `other` is a pod of `target` that takes this one's place, or NULL. */
static void try_move(struct true_fleet *fleet, struct true_pod *pod, struct true_node *target,
                     struct true_pod *other)
{
    struct true_pod *const pods[] = {pod, other};
    struct true_node *const nodes[] = {pod->node, target};
    struct true_spread spreads[2];
    size_t count = other ? 2 : 1;
    bool is_valid = true;

    for (size_t i = 0; i < count; i++)
        spreads[i] = true_spread_of(pods[i]->workload, true);
    for (size_t i = 0; i < count; i++)
        true_unplace(pods[i]);
    for (size_t i = 0; i < count; i++) {
        is_valid = is_valid && true_has_room(fleet, pods[i], nodes[1 - i]);
        true_place(fleet, pods[i], nodes[1 - i]);
    }
    for (size_t i = 0; i < count; i++)
        is_valid = is_valid && keeps_spread(pods[i]->workload, spreads[i]);
    for (size_t i = 0; i < count && !is_valid; i++) {
        true_unplace(pods[i]);
        true_place(fleet, pods[i], nodes[i]);
    }
}

void true_shuffle(struct true_fleet *fleet, struct true_random *random)
{
    SW_EACH (workload, fleet->workloads) {
        SW_EACH (pod, (*workload)->pods) {
            pod->devices = 0;
            if (!may_shuffle(pod))
                continue;

            const true_nodes nodes = true_nodes_of(fleet, pod->node->pool);
            for (int i = 0; i < SHUFFLE_TRIES; i++) {
                struct true_node *target = nodes.items[true_below(random, nodes.count)];
                size_t index = (size_t)true_below(random, target->pods.count + 1);
                struct true_pod *other =
                    index < target->pods.count ? target->pods.items[index] : NULL;

                if (target != pod->node && (!other || may_shuffle(other)))
                    try_move(fleet, pod, target, other);
            }
        }
    }
    true_hand_out_devices(fleet);
}
