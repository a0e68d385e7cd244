/* fleet.h: the current view of the cluster.
 *
 * Any thread may write; writers take turns, and each builds the next view aside and swaps it in.
 * Readers take a reference to a whole view, and never wait for a writer. */
#pragma once

#include "shared/base/error.h"
#include "shared/fleet/assumptions.h"
#include "shared/fleet/ledger.h"

struct sw_fleet;

struct sw_fleet *sw_fleet_new(const struct sw_settings *settings);
void sw_fleet_free(struct sw_fleet *fleet);
SW_DEFINE_CLEANUP(struct sw_fleet *, sw_fleet_free)

/* Returns a new reference. */
SW_MUST_USE const struct sw_cluster *sw_fleet_view(struct sw_fleet *fleet);
struct sw_ledger *sw_fleet_ledger(struct sw_fleet *fleet);
struct sw_assumptions *sw_fleet_assumptions(struct sw_fleet *fleet);

/* Have nodes, namespaces and pods each been listed? Once true, it stays true. */
bool sw_fleet_is_synced(const struct sw_fleet *fleet);

/* Has this kind been listed, and not gone from the API since? */
bool sw_fleet_knows(const struct sw_fleet *fleet, enum sw_kind kind);

/* Notes that the API server has just given a list, an event or a bookmark for this kind. */
void sw_fleet_touch(struct sw_fleet *fleet, enum sw_kind kind);

/* The time since it last did; negative if it never has. */
int64_t sw_fleet_age_ms(const struct sw_fleet *fleet, enum sw_kind kind);

/* These take their own references. */
void sw_fleet_replace(struct sw_fleet *fleet, enum sw_kind kind, const sw_objects *objects);
void sw_fleet_put(struct sw_fleet *fleet, enum sw_kind kind, const void *object);
void sw_fleet_configure(struct sw_fleet *fleet, const struct sw_settings *settings);

void sw_fleet_remove(struct sw_fleet *fleet, enum sw_kind kind, const char *key);

/* The API server no longer serves this optional kind. */
void sw_fleet_forget(struct sw_fleet *fleet, enum sw_kind kind);

enum sw_fetched {
    SW_FETCH_FAILED,
    SW_FETCH_FORBIDDEN, /* trying again will not help */
    SW_FETCH_ANSWERED,
};

/* Reads one object that the view lacks. It may block for a moment, on any thread. */
struct sw_fetcher {
    /* Stores a new reference, or NULL if there is no such object. */
    enum sw_fetched (*fetch)(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                             const void **object, struct sw_error *err);
    void *context;
};

/* Call it before any reader starts. Without one, what the view lacks does not exist. */
void sw_fleet_set_fetcher(struct sw_fleet *fleet, struct sw_fetcher fetcher);
const struct sw_fetcher *sw_fleet_fetcher(const struct sw_fleet *fleet);
