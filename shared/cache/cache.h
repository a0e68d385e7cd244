/* cache.h: holds the current state of the cluster.
 *
 * Any thread may write; writers take turns, and each builds the next state aside and swaps it in.
 * Readers take a reference to a whole state, and never wait for a writer. */
#pragma once

#include <stdatomic.h>

#include "shared/cache/assumptions.h"
#include "shared/cache/filter_history.h"
#include "shared/cache/reservations.h"
#include "shared/kube/api.h"
#include "shared/os/shared_ref.h"

struct sw_cache {
    struct sw_reservations *reservations;
    struct sw_filter_history *filter_history;
    struct sw_assumptions *assumptions;

    /* Set it before any reader starts. While it is zeroed, what the cache lacks counts as absent.
     */
    struct sw_fetcher fetcher;

    /* Only cache.c uses the rest. */
    pthread_mutex_t writer;
    struct sw_shared_ref state;
    bool logs_problems;
    const struct sw_pool_discovery *logged; /* the last whose problems were logged */
    atomic_bool listed[SW_KIND_COUNT];
    _Atomic int64_t touched_ms[SW_KIND_COUNT];
};

struct sw_cache *sw_cache_new(const struct sw_settings *settings);
void sw_cache_free(struct sw_cache *cache);
SW_DEFINE_CLEANUP(struct sw_cache *, sw_cache_free)

/* Returns a new reference. */
SW_MUST_USE const struct sw_cluster_state *sw_cache_state(struct sw_cache *cache);

/* Have nodes, namespaces and pods each been listed? Once true, it stays true. */
bool sw_cache_is_synced(const struct sw_cache *cache);

/* Has this kind been listed, and not gone from the API since? */
bool sw_cache_knows(const struct sw_cache *cache, enum sw_kind kind);

/* Notes that the API server has just given a list, an event or a bookmark for this kind. */
void sw_cache_touch(struct sw_cache *cache, enum sw_kind kind);

/* The time since it last did; negative if it never has. */
int64_t sw_cache_age_ms(const struct sw_cache *cache, enum sw_kind kind);

/* These take their own references. */
void sw_cache_replace(struct sw_cache *cache, enum sw_kind kind, const sw_objects *objects);
void sw_cache_put(struct sw_cache *cache, enum sw_kind kind, const void *object);
void sw_cache_configure(struct sw_cache *cache, const struct sw_settings *settings);

/* Takes over what the nodes of `analyzed`, which the engine made from the earlier state `read`,
 * know of their GPUs from the series. */
void sw_cache_observe(struct sw_cache *cache, const struct sw_cluster_state *read,
                      const struct sw_cluster_state *analyzed);

void sw_cache_remove(struct sw_cache *cache, enum sw_kind kind, const char *key);

/* Records how listing a kind has gone, if it describes pools or volumes, or belongs to DRA. */
void sw_cache_set_access(struct sw_cache *cache, enum sw_kind kind, enum sw_access access);

/* For a server, before its reflectors start. It marks those kinds as pending, each until its first
 * list has succeeded or failed. Once none is, each pool that cannot be understood is logged.
 * Neither that nor the second function waits for volumes. */
void sw_cache_expect_lists(struct sw_cache *cache);
bool sw_cache_awaits_lists(struct sw_cache *cache);

/* Drops every object of an optional kind that the API server no longer serves. */
void sw_cache_forget(struct sw_cache *cache, enum sw_kind kind);
