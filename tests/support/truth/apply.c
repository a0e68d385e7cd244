#include "tests/support/truth/apply.h"

#include "tests/support/truth/room.h"

struct application {
    const struct true_fleet *before;
    const struct sw_fleet_plan *plan;
    struct true_fleet *after;
    struct true_faults *faults;
    struct sw_arena *arena;
    struct sw_map nodes_before, nodes_after; /* by name */
    struct sw_map leaving;                   /* the plan's pods, by key */
    const struct true_pool **pools;          /* for each of the plan's; NULL until it is known */
};

/* A node that the plan gives a workload, and for how many more of its pods. */
struct place {
    struct true_node *node;
    int64_t room;
};
typedef SW_LIST(struct place) place_list;

void true_fault(struct true_faults *faults, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&faults->text, format, args);
    va_end(args);
    sw_buf_add_char(&faults->text, '\n');
    faults->count++;
}

void true_faults_done(struct true_faults *faults)
{
    sw_buf_done(&faults->text);
}

const struct sw_planned_workload *true_planned_workload(const struct sw_fleet_plan *plan,
                                                        const struct true_workload *workload)
{
    SW_EACH (planned, plan->workloads)
        if (sw_streq(planned->workload.name, workload->name) &&
            sw_streq(planned->namespace, workload->namespace->name))
            return planned;
    return NULL;
}

static struct true_layout layout_of(struct application *application,
                                    const struct sw_planned_node *planned,
                                    const struct true_model *model)
{
    const struct sw_pool_layout *stated = &planned->pool->layout;
    struct true_layout layout = {stated->sharing, (int)stated->replicas};

    SW_EACH (resource, planned->planned->resources)
        layout.is_renamed |= sw_endswith(resource->name, ".shared");
    SW_EACH (slice, stated->slices) {
        int index = 0;

        while (model->profiles && index < MIG_PROFILES &&
               !sw_streq(model->profiles[index].name, slice->resource))
            index++;
        if (model->profiles && index < MIG_PROFILES)
            layout.slices[index] = (int)slice->count;
        else
            true_fault(application->faults, "a %s has no slice %s", model->name, slice->resource);
    }
    if (true_layout_is_possible(&layout, model))
        return layout;
    true_fault(application->faults, "the GPUs of %s cannot be cut so", planned->info->meta.name);
    return (struct true_layout){.replicas = 1};
}

static bool is_pool_label(const char *key)
{
    if (sw_startswith(key, "nvidia.com/"))
        return sw_is_one_of(key,
                            SW_TEXTS("nvidia.com/mig.config", "nvidia.com/device-plugin.config"));
    return !sw_is_one_of(key, SW_TEXTS(SW_LABEL_HOSTNAME, SW_LABEL_ZONE, SW_LABEL_INSTANCE_TYPE));
}

static const struct true_pool *pool_for(struct application *application,
                                        const struct sw_planned_node *planned,
                                        const struct true_node *node)
{
    const struct true_pool **known =
        &application->pools[planned->pool - application->plan->pools.items];

    if (!*known) {
        struct true_pool *pool = SW_NEW(application->arena, struct true_pool, 1);

        pool->name = planned->pool->name;
        pool->model = node->type->model;
        pool->layout = layout_of(application, planned, pool->model);
        pool->taints = planned->planned->taints;
        SW_EACH (label, planned->planned->labels)
            if (is_pool_label(label->key))
                sw_labels_set(&pool->labels, application->arena, label->key, label->value);
        *SW_PUSH(application->arena, application->after->pools) = *known = pool;
    }
    if ((*known)->model == node->type->model)
        return *known;
    true_fault(application->faults, "%s joins a pool of another GPU model", node->name);
    return node->pool;
}

static void check_resources(struct application *application, const struct true_node *node,
                            const struct sw_node_info *planned)
{
    bool is_right = planned->resources.count == node->offers.count;

    SW_EACH (resource, planned->resources) {
        const struct true_offer *offer = true_offer_of(node, resource->name);

        is_right &= offer && resource->count == (int64_t)offer->devices * offer->device.replicas;
    }
    if (!is_right)
        true_fault(application->faults, "%s would not offer what the plan says", node->name);
}

static void apply_to_node(struct application *application, const struct sw_planned_node *planned,
                          const struct true_node *earlier)
{
    struct true_node model = *earlier;

    SW_EACH (pod, planned->leaving)
        sw_map_set(&application->leaving, application->arena, (*pod)->meta.key, *pod);
    if (planned->action == SW_NODE_REMOVE)
        return;
    if (planned->action == SW_NODE_RESLICE)
        model.pool = pool_for(application, planned, earlier);

    struct true_node *node = true_add_node(application->after, &model);
    node->earlier = earlier;
    sw_map_set(&application->nodes_after, application->arena, node->name, node);
    check_resources(application, node, planned->planned);
}

static void apply_to_nodes(struct application *application)
{
    const struct sw_fleet_plan *plan = application->plan;
    struct sw_map listed = {0};

    SW_EACH (node, application->before->nodes)
        sw_map_set(&application->nodes_before, application->arena, (*node)->name, *node);
    SW_EACH (planned, plan->nodes) {
        const struct true_node *node =
            sw_map_get(&application->nodes_before, planned->info->meta.name);

        sw_map_set(&listed, application->arena, planned->info->meta.name, planned);
        if (node)
            application->pools[planned->pool_today - plan->pools.items] = node->pool;
    }
    if (listed.count != plan->nodes.count || listed.count != application->before->nodes.count)
        true_fault(application->faults, "the plan does not list each node once");
    SW_EACH (node, application->before->nodes)
        if (sw_map_get(&listed, (*node)->name))
            apply_to_node(application, sw_map_get(&listed, (*node)->name), *node);
}

static place_list places_of(struct application *application,
                            const struct sw_planned_workload *planned)
{
    place_list places = {0};

    if (!planned)
        return places;
    SW_EACH (entry, planned->nodes) {
        const char *name = entry->node->info->meta.name;
        struct true_node *node = sw_map_get(&application->nodes_after, name);

        if (node)
            *SW_PUSH(application->arena, places) = (struct place){node, entry->pods};
        else
            true_fault(application->faults, "%s has pods on %s, which goes", planned->workload.name,
                       name);
    }
    return places;
}

static void change_request(struct application *application, struct true_workload *workload,
                           const struct sw_planned_workload *planned)
{
    const struct sw_gpu_spec *spec = planned->planned_pod->gpu;

    workload->was_resized = true;
    workload->request = (struct true_request){planned->resource,
                                              spec->node_selector,
                                              {spec->affinity.items, spec->affinity.count},
                                              spec->tolerations};
    if (planned->server)
        workload->reserved_fraction = planned->server_fraction;
    if (spec->demand.count != 1 ||
        sw_amounts_get(&spec->demand, planned->resource) != workload->gpus)
        true_fault(application->faults, "the new pods of %s ask for other GPUs than the plan says",
                   workload->name);
}

/* Its load is restated for the new model, so that the next plan measures it there. */
static void change_device(struct true_workload *workload, const struct true_node *node)
{
    const struct true_offer *offer = true_offer_of(node, workload->request.resource);

    if (!offer)
        return;

    double slowdown = true_slowdown(workload->device.model, offer->device.model);
    workload->level *= slowdown;
    workload->p95 *= slowdown;
    workload->busy_p95 *= slowdown;
    workload->device = offer->device;
    workload->pool = node->pool;
}

static struct true_workload *copy_workload(struct application *application,
                                           const struct true_workload *earlier,
                                           const struct sw_planned_workload *planned)
{
    struct true_workload *workload = SW_NEW(application->arena, struct true_workload, 1);

    *workload = *earlier;
    workload->earlier = earlier;
    workload->was_resized = false;
    if (planned && planned->change == SW_WORKLOAD_SCALED_TO_ZERO)
        workload->pods.count = 0;
    if (planned && planned->change == SW_WORKLOAD_RESIZED)
        change_request(application, workload, planned);
    SW_MOVE(application->arena, workload->pods);
    SW_EACH (pod, workload->pods) {
        pod->workload = workload;
        pod->node = NULL;
        pod->has_moved = false;
    }
    *SW_PUSH(application->arena, application->after->workloads) = workload;
    return workload;
}

static const struct true_pod *earlier_pod(const struct true_pod *pod)
{
    return &pod->workload->earlier->pods.items[pod->ordinal];
}

/* `why` is what speaks against it, or NULL. */
static void put(struct application *application, struct true_pod *pod, struct true_node *node,
                const char *why)
{
    if (why)
        true_fault(application->faults, "a pod of %s does not fit %s: %s", pod->workload->name,
                   node->name, why);
    true_place(application->after, pod, node);
}

static bool is_listed_as_leaving(struct application *application, const struct true_pod *pod)
{
    const char *key = sw_arena_printf(application->arena, "%s/%s", pod->workload->namespace->name,
                                      true_pod_name(application->before, pod, 0).text);
    const struct sw_pod *listed = sw_map_get(&application->leaving, key);
    bool must_end = true_is_batch(pod->workload) || pod->workload->kind == TRUE_SESSIONS;

    if (listed && true_pins_node(pod->workload))
        true_fault(application->faults, "%s is pinned, and would have to leave", key);
    if (listed && must_end && !sw_pod_is_waited_for(listed))
        true_fault(application->faults, "%s would be drained, and not waited for", key);
    return listed != NULL;
}

static void keep_if_staying(struct application *application, struct true_pod *pod,
                            place_list places)
{
    const struct true_pod *earlier = earlier_pod(pod);
    const struct true_workload *workload = pod->workload;

    if (!true_runs(earlier, 0) || !earlier->node || is_listed_as_leaving(application, earlier))
        return;

    struct true_node *node = sw_map_get(&application->nodes_after, earlier->node->name);
    if (!node || node->pool != earlier->node->pool || workload->was_resized) {
        true_fault(application->faults, "a pod of %s must leave %s, and the plan does not say so",
                   workload->name, earlier->node->name);
        return;
    }

    bool is_counted = workload->gpus == 0 || true_is_batch(workload);
    SW_EACH (place, places) {
        if (place->node == node && place->room > 0) {
            place->room--;
            is_counted = true;
        }
    }
    if (!is_counted)
        true_fault(application->faults, "a pod of %s stays on %s, where the plan does not count it",
                   workload->name, node->name);
    put(application, pod, node, true_obstacle(application->after, pod, node));
}

/* The lower the better. The plan's counts leave open which pod goes where. */
static int crowding(const struct true_pod *pod, const struct true_node *node)
{
    int crowding = pod->volume_zone && !sw_streq(pod->volume_zone, node->zone) ? 1000 : 0;

    SW_EACH (other, pod->workload->pods)
        if (other->node)
            crowding += (other->node == node) + sw_streq(other->node->zone, node->zone);
    return crowding;
}

static void note_move(struct true_pod *pod)
{
    const struct true_pod *earlier = earlier_pod(pod);

    pod->has_moved = true_runs(earlier, 0) || pod->workload->was_resized || !earlier->node ||
                     earlier->node != pod->node->earlier || earlier->node->pool != pod->node->pool;
    pod->devices = 0;
    if (true_is_pending(pod))
        pod->age_steps = 1;
}

static void move_as_planned(struct application *application, struct true_pod *pod,
                            place_list places)
{
    const struct true_workload *earlier = pod->workload->earlier;
    struct place *best = NULL;

    SW_EACH (place, places)
        if (place->room > 0 && (!best || crowding(pod, place->node) < crowding(pod, best->node)))
            best = place;
    if (!best)
        return;
    best->room--;

    const struct true_offer *offer = true_offer_of(best->node, pod->workload->request.resource);
    const char *why = true_obstacle(application->after, pod, best->node);
    bool is_measured = application->before->history_steps > 0;

    /* A workload that has never run has no known size. */
    if (!why && !true_devices_equal(offer->device, earlier->device) &&
        !true_is_pending(earlier->pods.items))
        why = true_misfit(earlier, offer->device);
    if (!why && is_measured && !best->node->pool->is_overfull && !best->node->pool->is_overloaded)
        why = true_overload(pod, best->node);
    put(application, pod, best->node, why);
    note_move(pod);
}

static void check_counts(struct application *application, const struct true_workload *workload,
                         place_list places)
{
    SW_EACH (place, places)
        if (place->room > 0)
            true_fault(application->faults, "the plan has more pods of %s than its peak of %zu",
                       workload->name, workload->pods.count);
}

static void find_room(struct application *application, struct true_pod *pod)
{
    struct true_fleet *after = application->after;
    const struct true_workload *workload = pod->workload;
    bool may_be_unlisted = workload->gpus == 0 || true_is_batch(workload);
    const struct true_pool *pool = workload->pool;
    bool may_seem_short =
        pool && (pool->is_overfull || pool->is_overloaded || true_hides_own_use(after, pool));
    bool is_excused = workload->fits_nowhere || (may_seem_short && !true_runs(earlier_pod(pod), 0));

    if (!may_be_unlisted && !is_excused)
        true_fault(application->faults, "a pod of %s has no place in the plan", workload->name);
    pod->was_left_out = !may_be_unlisted;
    if (true_is_pending(pod))
        return;
    if (true_place_tightly(after, pod, pool ? true_nodes_of(after, pool) : after->nodes, NULL))
        note_move(pod);
    else if (is_excused)
        pod->was_left_out = true;
    else if (may_be_unlisted)
        true_fault(application->faults, "no room is left for a pod of %s", workload->name);
}

static void apply_to_workloads(struct application *application)
{
    const struct true_fleet *before = application->before, *after = application->after;
    place_list *places = SW_NEW(application->arena, place_list, before->workloads.count);

    for (size_t i = 0; i < before->workloads.count; i++) {
        const struct true_workload *earlier = before->workloads.items[i];
        const struct sw_planned_workload *planned =
            earlier->gpus > 0 ? true_planned_workload(application->plan, earlier) : NULL;
        struct true_workload *workload = copy_workload(application, earlier, planned);

        places[i] = places_of(application, planned);
        if (workload->was_resized && places[i].count > 0)
            change_device(workload, places[i].items->node);
        SW_EACH (pod, workload->pods)
            keep_if_staying(application, pod, places[i]);
    }
    for (size_t i = 0; i < after->workloads.count; i++) {
        SW_EACH (pod, after->workloads.items[i]->pods)
            if (!pod->node)
                move_as_planned(application, pod, places[i]);
        check_counts(application, after->workloads.items[i], places[i]);
    }
    for (int gpus = 8; gpus >= 0; gpus--)
        SW_EACH (workload, after->workloads)
            SW_EACH (pod, (*workload)->pods)
                if (!pod->node && (*workload)->gpus == gpus)
                    find_room(application, pod);
}

struct true_fleet *true_apply(const struct true_fleet *fleet, const struct sw_fleet_plan *plan,
                              struct true_faults *faults)
{
    struct true_fleet *after = true_fleet_new();
    struct application application = {fleet, plan, after, faults, &after->arena};

    *after = (struct true_fleet){
        .description = fleet->description,
        .now = fleet->now,
        .history_steps = fleet->history_steps,
        .exporter = fleet->exporter,
        .has_single_strategy = fleet->has_single_strategy && !plan->needs_mixed_strategy,
        .is_owned = fleet->is_owned,
        .unpriced = fleet->unpriced,
        .daemons = fleet->daemons,
        .namespaces = fleet->namespaces,
        .earlier = fleet,
    };
    SW_EACH (pool, fleet->pools)
        *SW_PUSH(&after->arena, after->pools) = *pool;
    application.pools = SW_NEW(&after->arena, const struct true_pool *, plan->pools.count);
    apply_to_nodes(&application);
    apply_to_workloads(&application);
    true_hand_out_devices(after);
    return after;
}
