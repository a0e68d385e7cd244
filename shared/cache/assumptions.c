#include "shared/cache/assumptions.h"

#include <pthread.h>
#include <stdlib.h>

#include "shared/base/alloc.h"

/* This is far more than a scheduler places before the watch catches up. Past it, the oldest go. */
enum {
    CAPACITY = 512
};

struct entry {
    const struct sw_pod *pod;
    char *node;
    int64_t expires;
};

struct sw_assumptions {
    pthread_mutex_t lock;
    struct entry entries[CAPACITY]; /* oldest first */
    size_t count;
};

struct sw_assumptions *sw_assumptions_new(void)
{
    struct sw_assumptions *assumptions = sw_calloc(1, sizeof *assumptions);

    pthread_mutex_init(&assumptions->lock, NULL);
    return assumptions;
}

static void remove_at(struct sw_assumptions *assumptions, size_t index)
{
    struct entry *entry = &assumptions->entries[index];

    sw_unref(entry->pod);
    free(entry->node);
    memmove(entry, entry + 1, (--assumptions->count - index) * sizeof *entry);
}

void sw_assumptions_free(struct sw_assumptions *assumptions)
{
    while (assumptions->count > 0)
        remove_at(assumptions, assumptions->count - 1);
    pthread_mutex_destroy(&assumptions->lock);
    free(assumptions);
}

/* The uid is ignored, since only one pod has a name at a time. */
static void remove_pod(struct sw_assumptions *assumptions, const struct sw_meta *pod)
{
    for (size_t i = assumptions->count; i-- > 0;)
        if (sw_streq(assumptions->entries[i].pod->meta.key, pod->key))
            remove_at(assumptions, i);
}

void sw_assumptions_drop(struct sw_assumptions *assumptions, const struct sw_meta *pod)
{
    pthread_mutex_lock(&assumptions->lock);
    remove_pod(assumptions, pod);
    pthread_mutex_unlock(&assumptions->lock);
}

void sw_assume(struct sw_assumptions *assumptions, const struct sw_pod *pod, const char *node,
               int64_t now)
{
    pthread_mutex_lock(&assumptions->lock);
    remove_pod(assumptions, &pod->meta);
    if (assumptions->count == CAPACITY)
        remove_at(assumptions, 0);
    assumptions->entries[assumptions->count++] =
        (struct entry){sw_ref(pod), sw_strdup(node), now + SW_ASSUMPTION_SECONDS};
    pthread_mutex_unlock(&assumptions->lock);
}

void sw_assumed_done(struct sw_assumed *assumed)
{
    sw_objects_unref(&assumed->held);
    sw_arena_done(&assumed->arena);
}

static bool is_outdated(const struct entry *entry, const struct sw_cluster_state *cluster,
                        int64_t now)
{
    const struct sw_pod *seen = sw_cluster_get(cluster, SW_KIND_POD, entry->pod->meta.key);

    return now >= entry->expires ||
           (seen && sw_is_same_object(&seen->meta, &entry->pod->meta) && !sw_pod_is_pending(seen));
}

static void copy_entry(struct sw_assumed *assumed, const struct entry *entry)
{
    struct sw_arena *arena = &assumed->arena;
    sw_pod_list *pods = sw_map_get(&assumed->by_node, entry->node);

    if (!pods) {
        pods = SW_NEW(arena, sw_pod_list, 1);
        sw_map_set(&assumed->by_node, arena, sw_arena_text(arena, entry->node), pods);
    }
    *SW_PUSH(arena, *pods) = entry->pod;
    *SW_PUSH(arena, assumed->held) = sw_ref(entry->pod);
}

struct sw_assumed sw_assumptions_read(struct sw_assumptions *assumptions,
                                      const struct sw_cluster_state *cluster, int64_t now)
{
    struct sw_assumed assumed = {0};

    pthread_mutex_lock(&assumptions->lock);
    for (size_t i = 0; i < assumptions->count;) {
        if (is_outdated(&assumptions->entries[i], cluster, now))
            remove_at(assumptions, i);
        else
            copy_entry(&assumed, &assumptions->entries[i++]);
    }
    pthread_mutex_unlock(&assumptions->lock);
    return assumed;
}

void sw_place(struct sw_assumptions *assumptions, const struct sw_cluster_state *cluster,
              const struct sw_analysis *analysis, const struct sw_pod *pod,
              struct sw_scored_node *nodes, size_t count, int64_t now)
{
    sw_assumptions_drop(assumptions, &pod->meta);

    SW_AUTO_ASSUMED struct sw_assumed assumed = sw_assumptions_read(assumptions, cluster, now);
    const struct sw_score_context context = sw_score_context_of(
        cluster, analysis ? &analysis->placement : NULL, &assumed.by_node, pod, now);
    const struct sw_scored_node *winner = sw_score_all(&context, nodes, count);

    if (winner)
        sw_assume(assumptions, pod, winner->info->meta.name, now);
}
