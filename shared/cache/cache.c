#include "shared/cache/cache.h"

#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/codec/kinds.h"
#include "shared/codec/mechanisms.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

struct sw_cache *sw_cache_new(const struct sw_settings *settings)
{
    struct sw_cache *cache = sw_calloc(1, sizeof *cache);
    SW_AUTO_UNREF const struct sw_cluster_state *empty = sw_cluster_new(settings);

    sw_renamed_keys_set(settings);
    pthread_mutex_init(&cache->writer, NULL);
    sw_shared_ref_set(&cache->state, empty);
    cache->reservations = sw_reservations_new();
    cache->filter_history = sw_filter_history_new();
    cache->assumptions = sw_assumptions_new();
    return cache;
}

void sw_cache_free(struct sw_cache *cache)
{
    if (!cache)
        return;
    sw_reservations_free(cache->reservations);
    sw_filter_history_free(cache->filter_history);
    sw_assumptions_free(cache->assumptions);
    sw_shared_ref_done(&cache->state);
    sw_unref(cache->logged);
    pthread_mutex_destroy(&cache->writer);
    free(cache);
}

const struct sw_cluster_state *sw_cache_state(struct sw_cache *cache)
{
    return sw_shared_ref_get(&cache->state);
}

bool sw_cache_knows(const struct sw_cache *cache, enum sw_kind kind)
{
    return atomic_load(&cache->listed[kind]);
}

void sw_cache_touch(struct sw_cache *cache, enum sw_kind kind)
{
    atomic_store(&cache->touched_ms[kind], sw_monotonic_ms());
}

int64_t sw_cache_age_ms(const struct sw_cache *cache, enum sw_kind kind)
{
    int64_t touched_ms = atomic_load(&cache->touched_ms[kind]);

    return touched_ms > 0 ? sw_monotonic_ms() - touched_ms : -1;
}

bool sw_cache_is_synced(const struct sw_cache *cache)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (sw_kinds[kind].use == SW_USE_ALWAYS && !sw_cache_knows(cache, kind))
            return false;
    return true;
}

static const struct sw_cluster_state *begin_write(struct sw_cache *cache)
{
    pthread_mutex_lock(&cache->writer);
    return sw_cache_state(cache);
}

/* These kinds may be absent or forbidden, but a verdict that did not wait for them could deny a pod
 * whose whole GPUs are in a pool or on a DRA node. */
static bool is_awaited(enum sw_kind kind)
{
    return sw_kinds[kind].use == SW_USE_FOR_POOLS || sw_kinds[kind].use == SW_USE_IF_SERVED;
}

static bool awaits_lists(const struct sw_cluster_state *cluster)
{
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (is_awaited(kind) && cluster->access[kind] == SW_ACCESS_PENDING)
            return true;
    return false;
}

static bool has_problem(const struct sw_pool_discovery *discovery,
                        const struct sw_discovery_problem *problem)
{
    const struct sw_discovery_problem *found =
        discovery && discovery->problems.count > 0
            ? bsearch(problem, discovery->problems.items, discovery->problems.count,
                      sizeof *problem, sw_by_first_text)
            : NULL;

    return found && sw_streq(found->cause, problem->cause);
}

static void log_new_problems(struct sw_cache *cache, const struct sw_cluster_state *next)
{
    if (!cache->logs_problems || next->discovery == cache->logged || awaits_lists(next))
        return;
    SW_EACH (problem, next->discovery->problems)
        if (!has_problem(cache->logged, problem))
            sw_log(SW_LOG_WARNING, "passing over %s: %s", problem->subject, problem->cause);
    sw_unref(cache->logged);
    cache->logged = sw_ref(next->discovery);
}

static void end_write(struct sw_cache *cache, const struct sw_cluster_state *next)
{
    log_new_problems(cache, next);
    sw_shared_ref_set(&cache->state, next);
    pthread_mutex_unlock(&cache->writer);
    sw_unref(next);
}

void sw_cache_replace(struct sw_cache *cache, enum sw_kind kind, const sw_objects *objects)
{
    const struct sw_cluster_state *next = begin_write(cache);

    sw_cluster_replace_all(&next, kind, objects, sw_now());
    end_write(cache, next);
    atomic_store(&cache->listed[kind], true);
}

/* Only the advisor waits for the kinds that plans read. */
static bool is_tracked(enum sw_kind kind)
{
    return is_awaited(kind) || sw_kinds[kind].use == SW_USE_TO_PLAN;
}

void sw_cache_set_access(struct sw_cache *cache, enum sw_kind kind, enum sw_access access)
{
    if (!is_tracked(kind))
        return;

    const struct sw_cluster_state *next = begin_write(cache);
    sw_cluster_set_access(&next, kind, access);
    end_write(cache, next);
}

void sw_cache_expect_lists(struct sw_cache *cache)
{
    const struct sw_cluster_state *next = begin_write(cache);

    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (is_tracked(kind))
            sw_cluster_set_access(&next, kind, SW_ACCESS_PENDING);
    cache->logs_problems = true;
    end_write(cache, next);
}

bool sw_cache_awaits_lists(struct sw_cache *cache)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);

    return awaits_lists(cluster);
}

void sw_cache_forget(struct sw_cache *cache, enum sw_kind kind)
{
    if (!atomic_exchange(&cache->listed[kind], false))
        return;

    const struct sw_cluster_state *next = begin_write(cache);
    sw_cluster_replace_all(&next, kind, &(sw_objects){0}, sw_now());
    end_write(cache, next);
}

void sw_cache_put(struct sw_cache *cache, enum sw_kind kind, const void *object)
{
    const struct sw_cluster_state *next = begin_write(cache);

    sw_cluster_put(&next, kind, object, sw_now());
    end_write(cache, next);
}

void sw_cache_observe(struct sw_cache *cache, const struct sw_cluster_state *read,
                      const struct sw_cluster_state *analyzed)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const struct sw_node_info *node;
    sw_objects observed = {0};

    SW_COW_EACH (node, analyzed->objects[SW_KIND_NODE])
        if (node->observed)
            *SW_PUSH(&arena, observed) = node->observed;

    const struct sw_cluster_state *next = begin_write(cache);
    /* With the same node infos as the analysis, a score need not work every node out again. */
    sw_cluster_take_nodes(&next, read, analyzed);
    sw_cluster_observe(&next, &observed);
    end_write(cache, next);
}

void sw_cache_remove(struct sw_cache *cache, enum sw_kind kind, const char *key)
{
    const struct sw_cluster_state *next = begin_write(cache);
    SW_AUTO_UNREF const struct sw_meta *removed = sw_ref(sw_cluster_get(next, kind, key));

    sw_cluster_delete(&next, kind, key, sw_now());
    if (removed && kind == SW_KIND_POD && ((const struct sw_pod *)removed)->gpu) {
        sw_reservations_note_deleted(cache->reservations, removed);
        sw_filter_history_drop(cache->filter_history, removed);
    }
    if (removed && kind == SW_KIND_POD)
        sw_assumptions_drop(cache->assumptions, removed);
    if (kind == SW_KIND_NAMESPACE)
        sw_reservations_forget(cache->reservations, key);
    end_write(cache, next);
}

void sw_cache_configure(struct sw_cache *cache, const struct sw_settings *settings)
{
    const struct sw_cluster_state *next = begin_write(cache);

    sw_renamed_keys_set(settings);
    sw_cluster_configure(&next, settings);
    end_write(cache, next);
}
