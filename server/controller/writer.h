/* writer.h: makes the leader's changes to the cluster. It does not repeat a write that the cache
 * has yet to show, and an object whose write fails does not hold up the others. */
#pragma once

#include "server/controller/changes.h"
#include "shared/kube/lease.h"

/* It belongs to one thread. Set the first five fields, and free `response` at the end. */
struct sw_writer {
    struct sw_kube *kube;
    const struct sw_lease *lease;
    const struct sw_task *task;
    const char *subject; /* for the log, such as "advice" */
    int64_t gap_ms;      /* between two writes */

    struct sw_response response;
    enum sw_refusal refusal;
    struct sw_error err;
};

/* How the writes to one kind of object have gone. Set the first two fields, and zero the rest. */
struct sw_write_state {
    enum sw_kind kind;
    const char *permissions; /* to grant, if a write is forbidden */

    bool forbidden;
    size_t failures; /* in a row */
    int64_t paused_until_ms;
    struct sw_arena arena;
    struct sw_map last_writes; /* by key */
    struct sw_pruned_fields pruned;
    int64_t pruned_until_ms;
};

/* Forgets the last writes and the pruned fields, and frees their memory. */
void sw_write_state_reset(struct sw_write_state *state);

/* Forgets the pruned fields an hour after they were learnt, so that one write
 * finds out whether the CRD has been upgraded. Returns true if it did. */
bool sw_pruned_fields_expire(struct sw_write_state *state);

/* Exports the kind's counters at 0, so that an alert sees their first increase. */
void sw_write_metrics_start(enum sw_kind kind);

/* They are paused for a few seconds after the API server has failed. */
bool sw_writes_are_paused(const struct sw_write_state *state);

/* How many changes are worth working out for the next pass. */
size_t sw_changes_wanted(const struct sw_write_state *state);

/* Makes one pass. Returns false if some changes were left for the next one. */
bool sw_write_changes(struct sw_write_state *state, struct sw_writer *writer,
                      const sw_changes *changes);
