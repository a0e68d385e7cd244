/* policy_input.h: a pod with everything that the rules need to know about it, and how it would
 * share a GPU on a given node. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/policy/share.h"

enum sw_stage {
    SW_STAGE_ADMISSION, /* no node is chosen yet */
    SW_STAGE_PLACEMENT, /* a node is being chosen, or bound */
    SW_STAGE_EXISTING,  /* the pod already exists, as in an audit */
};

/* Why a pod must not share. */
enum sw_protection {
    SW_UNPROTECTED,
    SW_PROTECTED_BY_NAMESPACE,
    SW_PROTECTED_BY_ANNOTATION,
    SW_PROTECTED_BY_NEIGHBOUR, /* its claim is already held by a pod that must not share */
    SW_PROTECTED_IN_DOUBT,     /* its namespace could not be read */
};

/* It borrows the cluster state and the pod, whose `gpu` must be set. */
struct sw_policy_input {
    const struct sw_cluster_state *cluster;
    const struct sw_pod *pod;
    enum sw_stage stage;
    int64_t now;

    enum sw_protection protection;
    struct sw_share claim_share;
    /* The counts are 0 if there is no cap. */
    int64_t replica_cap;       /* or SW_NO_CAP */
    int64_t replicas_in_use;   /* by the namespace's other placed pods */
    int64_t replicas_replaced; /* the most that one pod of an earlier revision holds of those */
    int64_t replicas_in_doubt; /* those of them whose pods may not run when this one does */
    int64_t replicas_left_out; /* held by the present pods of a template's workload */

    /* The keys of the namespace's placed and planned pods, less some that are in no rollout. With
     * NULL, all of its pods are searched. */
    const sw_texts *holders_in_rollouts;
};

/* Under a cap, this counts the namespace's pods. cap_tally.h does that once for many pods. */
struct sw_policy_input sw_policy_input_of(const struct sw_cluster_state *cluster,
                                          const struct sw_pod *pod, enum sw_stage stage,
                                          int64_t now);

/* The input as if there were no cap. This saves the cost of counting the namespace's pods. */
struct sw_policy_input sw_policy_input_uncapped(const struct sw_cluster_state *cluster,
                                                const struct sw_pod *pod, enum sw_stage stage,
                                                int64_t now);

/* The GPU replicas that a placed or planned pod holds. `counts_unknown` is sw_is_being_placed() for
 * the pod that is judged. */
int64_t sw_replicas_held(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                         int64_t now, bool counts_unknown);

/* Does a placed or planned pod still count against its namespace's cap? */
bool sw_pod_holds_replicas(const struct sw_pod *pod, int64_t now);

bool sw_pod_is_of_job(const struct sw_pod *pod);
bool sw_is_cron_job_template(const struct sw_pod *pod);

/* Adds a placed or planned pod of the namespace to the counts, with its sw_replicas_held(). */
void sw_policy_input_add_holder(struct sw_policy_input *input, const struct sw_pod *holder,
                                int64_t replicas);

/* Notes that a pod which the cluster state lacks names one of the pod's claims. It is borrowed. */
void sw_policy_input_add_neighbour(struct sw_policy_input *input, const struct sw_claim_use *use,
                                   const struct sw_pod *neighbour);

/* Another rollout's pod that has taken the namespace over its cap, or NULL. It is borrowed. A pod
 * that runs already waits for no rollout, so it gets NULL. */
const struct sw_pod *sw_rollout_pod_over_cap(const struct sw_policy_input *input);

/* Is the pod getting its node now, from a scheduler or by being created with nodeName? */
bool sw_is_being_placed(const struct sw_policy_input *input);

/* Would denying the pod stall its controller? A rollout frees a GPU replica only after its new pod
 * runs, and a DaemonSet creates no more pods after a denial, not even for other nodes. */
bool sw_denial_stalls_controller(const struct sw_policy_input *input);

/* Two placeholders for a node. On the first, the pod gets exactly the sharing that it asks for. The
 * second is a node that the cluster state lacks, so its sharing is unknown. */
extern const struct sw_node_info sw_node_as_asked, sw_node_unseen;

/* How `resource` is shared on `node`. */
enum sw_sharing sw_sharing_on_node(const struct sw_policy_input *input,
                                   const struct sw_node_info *node, const char *resource);

/* The most certain of the ways in which the pod would share a GPU on `node`. Its `replicas` adds up
 * all of them. */
struct sw_share sw_share_on_node(const struct sw_policy_input *input,
                                 const struct sw_node_info *node);
