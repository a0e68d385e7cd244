/* webhook.h: the admission webhook's routes, and the reviewers behind them. */
#pragma once

#include "webhook/review.h"

/* POST /validate judges pods, their updates, bindings, claims and workloads. POST /mutate steers a
 * pod away from shared nodes by node affinity. The context of both is a struct sw_cache. */
sw_handler sw_validate_handle, sw_mutate_handle;

/* The binding guard judges a pod on the node that any scheduler has chosen. It reviews
 * pods/binding, and the older bindings resource. */
sw_reviewer sw_review_binding;

/* Judges what an update changes in a pod: its annotations, or its ephemeral containers. */
sw_reviewer sw_review_pod_update;

/* Judges the pods that a DRA claim is being reserved for. It reviews resourceclaims/status. */
sw_reviewer sw_review_claim;

/* Judges a workload's pod template, so that `kubectl apply` shows the verdict. It reviews any kind
 * that has `spec.template` or `spec.jobTemplate`. */
sw_reviewer sw_review_workload;
