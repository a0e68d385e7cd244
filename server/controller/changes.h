/* changes.h: the writes that would bring the cluster in line with the advice. No I/O. */
#pragma once

#include "server/controller/pruned_fields.h"
#include "shared/engine/engine.h"

/* The most JSON values that are read of one NodeTwin or WorkloadProfile. */
#define SW_MAX_STATUS_VALUES 1000000

enum sw_change_kind {
    SW_CHANGE_PATCH,      /* `body` is a merge patch */
    SW_CHANGE_NOTIFY,     /* `event` is an Event, and `body` a merge patch that says it was sent */
    SW_CHANGE_CREATE,     /* `body` is the object, and `status` a JSON patch to follow it */
    SW_CHANGE_SET_STATUS, /* `status` is a JSON patch */
    SW_CHANGE_DELETE,     /* `body` is the options */
};

struct sw_change {
    enum sw_change_kind what;
    enum sw_kind kind;
    const char *namespace, *key;
    const char *seen_version; /* of the object that the change was worked out from; "" if none */
    const char *body, *status, *event;
};
typedef SW_LIST(struct sw_change) sw_changes;

/* Compares the analysis with `cluster`, which may be newer than the analysis's own state, for one
 * kind: nodes, pods, NodeTwins or WorkloadProfiles. It stops once it has found `limit` changes.
 * The `pruned` fields are sent with a change, but are never the reason for one. The result
 * lives in `arena`, and borrows nothing. */
sw_changes sw_changes_find(const struct sw_analysis *analysis,
                           const struct sw_cluster_state *cluster, enum sw_kind kind,
                           const struct sw_pruned_fields *pruned, size_t limit,
                           struct sw_arena *arena);

/* The name of a workload's WorkloadProfile, such as "deployment-api". It is always a valid object
 * name, and differs between workloads. */
const char *sw_profile_object_name(struct sw_workload workload, struct sw_arena *arena);
