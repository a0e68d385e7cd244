#include "shared/model/cluster_state.h"

#include "shared/base/buf.h"
#include "shared/model/allocation.h"
#include "shared/model/pod_claims.h"

struct revision {
    const char *deployment, *name;
    int64_t pods;
};

static void drop_pod_indexes(struct sw_cluster_state *cluster)
{
    sw_unref(SW_TAKE(cluster->gpu_pods));
    sw_unref(SW_TAKE(cluster->placed_pods));
    sw_unref(SW_TAKE(cluster->gpu_holders));
    sw_unref(SW_TAKE(cluster->claim_users));
    sw_unref(SW_TAKE(cluster->refusing_claim_users));
    sw_unref(SW_TAKE(cluster->template_users));
    sw_unref(SW_TAKE(cluster->revisions));
    sw_unref(SW_TAKE(cluster->occupancies));
    cluster->pods_with_tolerations = cluster->pods_without_tolerations = 0;
}

static void cluster_done(void *object)
{
    struct sw_cluster_state *cluster = object;

    sw_unref(cluster->settings);
    sw_unref(cluster->equivalence);
    sw_unref(cluster->discovery);
    sw_gpu_operator_unref(&cluster->gpu_operator);
    for (size_t kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_unref(cluster->objects[kind]);
    sw_unref(cluster->slices);
    sw_unref(cluster->deleted_pods.by_node);
    drop_pod_indexes(cluster);
}

static void regroup(struct sw_cluster_state *cluster)
{
    sw_unref(cluster->equivalence);
    cluster->equivalence = sw_node_equivalence_new(cluster->objects[SW_KIND_NODE],
                                                   cluster->settings, cluster->discovery);
}

static struct sw_discovery_inputs discovery_inputs(const struct sw_cluster_state *cluster)
{
    enum sw_access access = cluster->access[SW_KIND_CLUSTER_POLICY];

    return (struct sw_discovery_inputs){
        .settings = cluster->settings,
        .objects = cluster->objects,
        .gpu_operator = &cluster->gpu_operator,
        .may_miss_cluster_policy = !cluster->gpu_operator.policy &&
                                   (access == SW_ACCESS_PENDING || access == SW_ACCESS_FORBIDDEN ||
                                    access == SW_ACCESS_FAILED),
    };
}

static void discover_pools(struct sw_cluster_state *cluster)
{
    const struct sw_discovery_inputs inputs = discovery_inputs(cluster);

    sw_unref(cluster->discovery);
    cluster->discovery = sw_pool_discovery_new(&inputs);
}

struct sw_cluster_state *sw_cluster_new(const struct sw_settings *settings)
{
    struct sw_cluster_state *cluster = sw_refcount_new(sizeof *cluster, cluster_done);

    cluster->settings = sw_ref(settings);
    discover_pools(cluster);
    regroup(cluster);
    return cluster;
}

/* Returns a state that the caller may change. If `*place` is shared, a copy takes its place. */
static struct sw_cluster_state *make_writable(const struct sw_cluster_state **place)
{
    const struct sw_cluster_state *old = *place;
    if (!sw_refcount_is_shared(old))
        return (struct sw_cluster_state *)old;

    struct sw_cluster_state *cluster = sw_refcount_new(sizeof *cluster, cluster_done);
    cluster->settings = sw_ref(old->settings);
    cluster->equivalence = sw_ref(old->equivalence);
    cluster->gpu_operator = sw_gpu_operator_ref(&old->gpu_operator);
    cluster->discovery = sw_ref(old->discovery);
    memcpy(cluster->access, old->access, sizeof cluster->access);
    for (size_t kind = 0; kind < SW_KIND_COUNT; kind++)
        cluster->objects[kind] = sw_ref(old->objects[kind]);
    cluster->gpu_pods = sw_ref(old->gpu_pods);
    cluster->placed_pods = sw_ref(old->placed_pods);
    cluster->gpu_holders = sw_ref(old->gpu_holders);
    cluster->claim_users = sw_ref(old->claim_users);
    cluster->refusing_claim_users = sw_ref(old->refusing_claim_users);
    cluster->template_users = sw_ref(old->template_users);
    cluster->slices = sw_ref(old->slices);
    cluster->revisions = sw_ref(old->revisions);
    cluster->occupancies = sw_ref(old->occupancies);
    cluster->deleted_pods =
        (struct sw_deleted_pods){sw_ref(old->deleted_pods.by_node), old->deleted_pods.since};
    cluster->pods_with_tolerations = old->pods_with_tolerations;
    cluster->pods_without_tolerations = old->pods_without_tolerations;
    sw_unref(old);
    *place = cluster;
    return cluster;
}

const void *sw_cluster_get(const struct sw_cluster_state *cluster, enum sw_kind kind,
                           const char *key)
{
    return sw_cow_map_get(cluster->objects[kind], key);
}

const struct sw_node_info *sw_cluster_node(const struct sw_cluster_state *cluster, const char *name)
{
    return sw_cluster_get(cluster, SW_KIND_NODE, name);
}

const struct sw_runtime_class *sw_cluster_runtime_class(const struct sw_cluster_state *cluster,
                                                        const struct sw_pod *pod)
{
    const char *name = pod->gpu->runtime_class;

    return sw_is_set(name) ? sw_cluster_get(cluster, SW_KIND_RUNTIME_CLASS, name) : NULL;
}

const struct sw_occupancy *sw_cluster_occupancy(const struct sw_cluster_state *cluster,
                                                const char *node)
{
    return sw_cow_map_get(cluster->occupancies, node);
}

struct sw_gpu_operator sw_cluster_gpu_operator(const struct sw_cluster_state *cluster)
{
    return sw_gpu_operator_find(cluster->objects[SW_KIND_CLUSTER_POLICY],
                                cluster->objects[SW_KIND_CONFIG_MAP]);
}

struct sw_node_context sw_cluster_node_context(const struct sw_cluster_state *cluster)
{
    return (struct sw_node_context){.settings = cluster->settings,
                                    .gpu_operator = cluster->gpu_operator,
                                    .slices_by_node = cluster->slices,
                                    .device_classes = cluster->objects[SW_KIND_DEVICE_CLASS]};
}

void sw_cluster_tie_claims(const struct sw_cluster_state *cluster, const struct sw_pod **pod)
{
    SW_AUTO_UNREF const struct sw_pod *old = *pod;

    *pod = sw_pod_with_claims(old, cluster->objects);
}

bool sw_claim_has_other_pods(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                             const struct sw_claim_use *use)
{
    const struct sw_pod *other;

    if (use)
        SW_COW_MATCHES (other, cluster->claim_users, use->key)
            if (sw_pod_is_placed(other) && !sw_streq(other->meta.key, pod->meta.key))
                return true;
    return false;
}

enum change {
    REMOVE = -1,
    ADD = 1,
};

/* A pod counts for at most this much, which is more than any node has. So no sum overflows, and
 * removing a pod takes away exactly what adding it added. */
#define MOST_COUNTED (INT64_C(1) << 46)

/* A claim's allocation can reach us after its pod's binding, and says which GPUs the pod holds. */
static uint64_t gpu_pod_hash(const struct sw_pod *pod)
{
    uint64_t hash = sw_hash(pod->meta.key) * 31 + sw_hash(pod->meta.uid);

    SW_EACH (use, pod->gpu->claims)
        hash = hash * 31 + (use->claim ? 1 + use->claim->results.count : 0);
    return hash;
}

static void update_occupancy(struct sw_cluster_state *cluster, const struct sw_pod *pod,
                             enum change change)
{
    const struct sw_occupancy *old = sw_cluster_occupancy(cluster, pod->node_name);
    SW_AUTO_UNREF struct sw_occupancy *new = sw_refcount_new(sizeof *new, NULL);

    if (old) {
        *new = *old;
        sw_cow_map_remove(&cluster->occupancies, pod->node_name, old);
    }
    new->node = sw_arena_text(sw_refcount_arena(new), pod->node_name);
    new->pods += change;
    new->cpu_milli += SW_MIN(pod->cpu_milli, MOST_COUNTED) * change;
    new->memory_bytes += SW_MIN(pod->memory_bytes, MOST_COUNTED) * change;
    if (pod->gpu)
        new->gpu_pods ^= gpu_pod_hash(pod);
    if (new->pods > 0)
        sw_cow_map_add(&cluster->occupancies, new->node, new);
}

static const char *deployment_key(const struct sw_pod *pod, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s/%s/%s", pod->meta.namespace, pod->gpu->workload.kind,
                           pod->gpu->workload.name);
}

static void update_revision(struct sw_cluster_state *cluster, const struct sw_pod *pod,
                            enum change change)
{
    SW_AUTO_UNREF struct revision *new = sw_refcount_new(sizeof *new, NULL);
    struct sw_arena *arena = sw_refcount_arena(new);
    const struct revision *old;

    *new = (struct revision){deployment_key(pod, arena), sw_arena_text(arena, pod->gpu->revision),
                             change};
    SW_COW_MATCHES (old, cluster->revisions, new->deployment)
        if (sw_streq(old->name, new->name))
            break;
    if (old) {
        new->pods += old->pods;
        sw_cow_map_remove(&cluster->revisions, new->deployment, old);
    }
    if (new->pods > 0)
        sw_cow_map_add(&cluster->revisions, new->deployment, new);
}

bool sw_cluster_is_rolling_out(const struct sw_cluster_state *cluster, const struct sw_pod *pod)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct revision *revision;

    const struct sw_pod *other;

    if (!pod->gpu->revision)
        return false;
    if (sw_streq(pod->gpu->workload.kind, "DaemonSet")) {
        SW_COW_MATCHES (other, cluster->placed_pods, sw_pod_intended_node(pod))
            if (sw_pods_differ_in_revision(other, pod))
                return true;
        return false;
    }
    SW_COW_MATCHES (revision, cluster->revisions, deployment_key(pod, &scratch))
        if (!sw_streq(revision->name, pod->gpu->revision))
            return true;
    return false;
}

static void count_tolerations(struct sw_cluster_state *cluster, const struct sw_pod *pod,
                              enum change change)
{
    if (pod->planned || pod->gpu->demand.count == 0)
        return;
    if (sw_pod_has_resource_tolerations(pod))
        cluster->pods_with_tolerations += change;
    else
        cluster->pods_without_tolerations += change;
}

/* Adds the object to every index that it belongs in, or removes it. */
static void update_indexes(struct sw_cluster_state *cluster, enum sw_kind kind,
                           const struct sw_meta *object, enum change change)
{
    void (*update)(struct sw_cow_map **, const char *, const void *) =
        change == ADD ? sw_cow_map_add : sw_cow_map_remove;
    const struct sw_pod *pod = kind == SW_KIND_POD ? (const struct sw_pod *)object : NULL;

    if (pod && sw_pod_is_placed(pod))
        update_occupancy(cluster, pod, change);
    if (pod && pod->gpu) {
        update(&cluster->gpu_pods, object->namespace, object);
        count_tolerations(cluster, pod, change);
        if (sw_pod_is_placed(pod))
            update(&cluster->placed_pods, pod->node_name, object);
        if (sw_pod_is_placed(pod) || pod->planned)
            update(&cluster->gpu_holders, object->namespace, object);
        if (pod->gpu->revision && !pod->finished)
            update_revision(cluster, pod, change);
        SW_EACH (use, pod->gpu->claims) {
            if (use->kind != SW_KIND_DEVICE_CLASS)
                update(use->kind == SW_KIND_CLAIM ? &cluster->claim_users
                                                  : &cluster->template_users,
                       use->key, object);
            if (use->kind == SW_KIND_CLAIM && sw_pod_refuses_sharing(pod))
                update(&cluster->refusing_claim_users, use->key, object);
        }
    }
    if (kind == SW_KIND_RESOURCE_SLICE) {
        const struct sw_resource_slice *slice = (const struct sw_resource_slice *)object;

        if (sw_is_set(slice->node_name))
            update(&cluster->slices, slice->node_name, object);
    }
    update(&cluster->objects[kind], object->key, object);
}

/* A node's info is made from `previous`, or else from the one that it replaces. Returns whether the
 * equivalent nodes must be grouped again. */
static bool insert(struct sw_cluster_state *cluster, enum sw_kind kind,
                   const struct sw_meta *object, const struct sw_node_info *previous, int64_t now)
{
    const void *old = sw_cluster_get(cluster, kind, object->key);
    SW_AUTO_UNREF const void *derived = NULL;
    bool groups_changed = false;

    if (kind == SW_KIND_NODE) {
        previous = previous ? previous : old;

        const struct sw_node_context context = sw_cluster_node_context(cluster);

        object = derived =
            sw_node_info_new((const struct sw_node *)object, previous, &context, now);
        groups_changed = !sw_node_equivalence_holds(old, derived);
    } else if (kind == SW_KIND_POD) {
        object = derived = sw_pod_with_claims((const struct sw_pod *)object, cluster->objects);
    }
    if (old)
        update_indexes(cluster, kind, old, REMOVE);
    update_indexes(cluster, kind, object, ADD);
    return groups_changed;
}

/* Call it when something that a node's info rests on has changed, other than the node itself. The
 * time matters only to a node that has changed. Returns what insert() does. */
static bool derive_node_again(struct sw_cluster_state *cluster, const struct sw_node_info *previous)
{
    return previous && insert(cluster, SW_KIND_NODE, &previous->object->meta, previous, 0);
}

enum node_scope {
    DRA_NODES,
    GPU_NODES,
    ALL_NODES,
};

static bool derive_nodes_again(struct sw_cluster_state *cluster, enum node_scope scope)
{
    SW_AUTO_UNREF const struct sw_cow_map *nodes = sw_ref(cluster->objects[SW_KIND_NODE]);
    const struct sw_node_info *node;
    bool groups_changed = false;

    SW_COW_EACH (node, nodes)
        if (scope == ALL_NODES || (scope == GPU_NODES && node->resources.count > 0) ||
            node->slices.count > 0 || sw_cow_map_get(cluster->slices, node->meta.name))
            groups_changed |= derive_node_again(cluster, node);
    return groups_changed;
}

/* Derives the GPU nodes again if the GPU Operator now configures them differently. */
static void follow_gpu_operator(struct sw_cluster_state *cluster)
{
    const struct sw_gpu_operator found = sw_cluster_gpu_operator(cluster);
    if (sw_gpu_operator_digest(&found) == sw_gpu_operator_digest(&cluster->gpu_operator))
        return;
    sw_gpu_operator_unref(&cluster->gpu_operator);
    cluster->gpu_operator = sw_gpu_operator_ref(&found);
    derive_nodes_again(cluster, GPU_NODES);
}

/* Call it after any change to objects of `kind`. Most changes are to a status, and cost little. */
static void follow_pool_objects(struct sw_cluster_state *cluster, enum sw_kind kind)
{
    if (!sw_kind_describes_pools(kind))
        return;
    follow_gpu_operator(cluster);

    /* This digest covers the operator's too, so nodes that were derived again are regrouped. */
    const struct sw_discovery_inputs inputs = discovery_inputs(cluster);
    if (sw_discovery_digest(&inputs) != cluster->discovery->digest) {
        discover_pools(cluster);
        regroup(cluster);
    }
}

void sw_cluster_set_access(const struct sw_cluster_state **place, enum sw_kind kind,
                           enum sw_access access)
{
    if ((*place)->access[kind] == access)
        return;

    struct sw_cluster_state *cluster = make_writable(place);
    cluster->access[kind] = access;
    follow_pool_objects(cluster, kind);
}

/* Ties the pods that `index` has under `key` to their claims again. NULL stands for every key. */
static void tie_pods_again(struct sw_cluster_state *cluster, const struct sw_cow_map *index,
                           const char *key)
{
    SW_AUTO_UNREF const struct sw_cow_map *before = sw_ref(index);
    const struct sw_pod *pod;

    SW_COW_MATCHES (pod, before, key)
        if (pod->gpu->claims.count > 0 &&
            sw_cluster_get(cluster, SW_KIND_POD, pod->meta.key) == pod)
            insert(cluster, SW_KIND_POD, &pod->meta, NULL, 0);
}

/* Derives again the nodes and the pods that depend on a DRA object that has changed, or on any of
 * its kind if `object` is NULL. Returns whether the equivalent nodes must be grouped again. */
static bool update_dependents(struct sw_cluster_state *cluster, enum sw_kind kind,
                              const struct sw_meta *object)
{
    if (kind == SW_KIND_CLAIM || kind == SW_KIND_CLAIM_TEMPLATE)
        tie_pods_again(cluster,
                       kind == SW_KIND_CLAIM ? cluster->claim_users : cluster->template_users,
                       object ? object->key : NULL);
    if (kind == SW_KIND_DEVICE_CLASS)
        tie_pods_again(cluster, cluster->gpu_pods, NULL);
    if (kind == SW_KIND_RESOURCE_SLICE && object) {
        const struct sw_resource_slice *slice = (const struct sw_resource_slice *)object;

        return derive_node_again(cluster, sw_cluster_node(cluster, slice->node_name));
    }
    return (kind == SW_KIND_RESOURCE_SLICE || kind == SW_KIND_DEVICE_CLASS) &&
           derive_nodes_again(cluster, DRA_NODES);
}

void sw_cluster_put_all(const struct sw_cluster_state **place, enum sw_kind kind,
                        const sw_objects *objects, int64_t now)
{
    struct sw_cluster_state *cluster = make_writable(place);
    bool groups_changed = false;

    SW_EACH (object, *objects)
        groups_changed |= insert(cluster, kind, *object, NULL, now);
    if (objects->count > 0)
        groups_changed |=
            update_dependents(cluster, kind, objects->count == 1 ? objects->items[0] : NULL);
    if (groups_changed)
        regroup(cluster);
    follow_pool_objects(cluster, kind);
}

void sw_cluster_put(const struct sw_cluster_state **place, enum sw_kind kind, const void *object,
                    int64_t now)
{
    sw_cluster_put_all(place, kind, &(sw_objects){&object, 1}, now);
}

void sw_cluster_replace_all(const struct sw_cluster_state **place, enum sw_kind kind,
                            const sw_objects *objects, int64_t now)
{
    struct sw_cluster_state *cluster = make_writable(place);
    SW_AUTO_UNREF const struct sw_cow_map *old = SW_TAKE(cluster->objects[kind]);

    if (kind == SW_KIND_POD)
        drop_pod_indexes(cluster);
    if (kind == SW_KIND_RESOURCE_SLICE)
        sw_unref(SW_TAKE(cluster->slices));
    SW_EACH (object, *objects) {
        const struct sw_meta *meta = *object;

        insert(cluster, kind, meta, kind == SW_KIND_NODE ? sw_cow_map_get(old, meta->key) : NULL,
               now);
    }
    if (update_dependents(cluster, kind, NULL) || kind == SW_KIND_NODE)
        regroup(cluster);
    follow_pool_objects(cluster, kind);
}

void sw_cluster_remove(const struct sw_cluster_state **place, enum sw_kind kind, const char *key)
{
    SW_AUTO_UNREF const void *old = sw_ref(sw_cluster_get(*place, kind, key));
    if (!old)
        return;

    struct sw_cluster_state *cluster = make_writable(place);
    update_indexes(cluster, kind, old, REMOVE);
    if (update_dependents(cluster, kind, old) || kind == SW_KIND_NODE)
        regroup(cluster);
    follow_pool_objects(cluster, kind);
}

void sw_cluster_delete(const struct sw_cluster_state **place, enum sw_kind kind, const char *key,
                       int64_t now)
{
    const struct sw_pod *pod = kind == SW_KIND_POD ? sw_cluster_get(*place, kind, key) : NULL;
    const struct sw_node_info *node =
        pod && pod->gpu ? sw_cluster_node(*place, pod->node_name) : NULL;

    if (node && sw_allocation_total(pod, node).shares)
        sw_deleted_pods_add(&make_writable(place)->deleted_pods, pod, now);
    if (kind == SW_KIND_NODE)
        sw_deleted_pods_forget_node(&make_writable(place)->deleted_pods, key);
    sw_cluster_remove(place, kind, key);
}

void sw_cluster_configure(const struct sw_cluster_state **place, const struct sw_settings *settings)
{
    struct sw_cluster_state *cluster = make_writable(place);
    SW_AUTO_UNREF const struct sw_settings *old = cluster->settings;

    cluster->settings = sw_ref(settings);
    discover_pools(cluster);
    derive_nodes_again(cluster, ALL_NODES);
    regroup(cluster);
}

void sw_cluster_observe(const struct sw_cluster_state **place, const sw_objects *observations)
{
    bool groups_changed = false;

    SW_EACH (object, *observations) {
        const struct sw_observed_gpus *observed = *object;
        const struct sw_node_info *old = sw_cluster_node(*place, observed->node);
        if (!old || !sw_streq(old->meta.uid, observed->node_uid) ||
            sw_observed_gpus_equal(old->observed, observed))
            continue;

        /* A node info inherits the observation from the one before it. */
        struct sw_node_info previous = *old;
        previous.observed = observed;
        groups_changed |= derive_node_again(make_writable(place), &previous);
    }
    if (groups_changed)
        regroup(make_writable(place));
}

void sw_cluster_take_nodes(const struct sw_cluster_state **place,
                           const struct sw_cluster_state *before,
                           const struct sw_cluster_state *after)
{
    const struct sw_node_info *node;
    bool groups_changed = false;

    SW_COW_EACH (node, after->objects[SW_KIND_NODE]) {
        const struct sw_node_info *old = sw_cluster_node(before, node->meta.key);
        if (!old || old == node || old != sw_cluster_node(*place, node->meta.key))
            continue;

        struct sw_cluster_state *cluster = make_writable(place);
        groups_changed |= !sw_node_equivalence_holds(old, node);
        update_indexes(cluster, SW_KIND_NODE, &old->meta, REMOVE);
        update_indexes(cluster, SW_KIND_NODE, &node->meta, ADD);
    }
    if (groups_changed)
        regroup(make_writable(place));
}

void sw_objects_unref(sw_objects *objects)
{
    SW_EACH (object, *objects)
        sw_unref(*object);
    *objects = (sw_objects){0};
}

static int compare_ages(const void *left, const void *right)
{
    const struct sw_pod *const *a = left, *const *b = right;

    return sw_pod_is_older(*a, *b) ? -1 : 1;
}

sw_pod_list sw_cluster_pods_on(const struct sw_cluster_state *cluster, const char *node,
                               struct sw_arena *arena)
{
    const struct sw_pod *pod;
    sw_pod_list pods = {0};

    SW_COW_MATCHES (pod, cluster->placed_pods, node)
        *SW_PUSH(arena, pods) = pod;
    SW_SORT(pods, compare_ages);
    return pods;
}
