/* case.h: a pod with everything that the rules need to know about it, and how it would share a
 * GPU on a given host. */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/cluster.h"

enum sw_stage {
    SW_STAGE_ADMISSION, /* no node is chosen yet */
    SW_STAGE_PLACEMENT, /* a node is being chosen, or bound */
    SW_STAGE_AUDIT,     /* the pod is running */
};

/* Why a pod must not share. */
enum sw_protection {
    SW_UNPROTECTED,
    SW_PROTECTED_BY_NAMESPACE,
    SW_PROTECTED_BY_ANNOTATION,
    SW_PROTECTED_BY_NEIGHBOUR, /* its claim is already held by a pod that must not share */
    SW_PROTECTED_IN_DOUBT,     /* its namespace could not be read */
};

/* One way in which a pod would share a GPU. */
struct sw_share {
    enum sw_share_kind {
        SW_SHARE_NONE,
        SW_SHARE_NODE,     /* the node hands out replicas */
        SW_SHARE_FRACTION, /* the pod asks for part of a card */
        SW_SHARE_CLAIM,
    } kind;
    enum sw_sharing sharing; /* unknown if it only might share */
    int64_t replicas;        /* all that the pod would hold */

    const struct sw_container *container; /* for SW_SHARE_NODE, with its request */
    const struct sw_amount *request;
    const struct sw_fraction *fraction;
    const struct sw_claim_use *claim;
    const struct sw_pod *neighbour; /* another pod that names the claim, if that is the reason */
};

static inline struct sw_share sw_share_of_unread_claim(const struct sw_claim_use *use)
{
    return (struct sw_share){SW_SHARE_CLAIM, SW_SHARING_UNKNOWN, .replicas = 1, .claim = use};
}

/* It borrows the view and the pod, which must have a GPU part. */
struct sw_case {
    const struct sw_cluster *cluster;
    const struct sw_pod *pod;
    enum sw_stage stage;
    int64_t now;

    enum sw_protection protection;
    struct sw_share claim_share;
    int64_t replica_cap;     /* or SW_NO_CAP */
    int64_t replicas_in_use; /* by the namespace's other pods; counted only under a cap */
};

struct sw_case sw_case_open(const struct sw_cluster *cluster, const struct sw_pod *pod,
                            enum sw_stage stage, int64_t now);

/* The same as if there were no cap, which spares it counting the namespace's pods. */
struct sw_case sw_case_open_uncounted(const struct sw_cluster *cluster, const struct sw_pod *pod,
                                      enum sw_stage stage, int64_t now);

/* Two stand-ins for a host. On the first, the pod gets exactly the sharing that it asks for. The
 * second is a node that the view lacks, where nothing can be ruled out. */
extern const struct sw_host sw_host_as_asked, sw_host_unseen;

/* How `resource` is shared on `host`. */
enum sw_sharing sw_case_sharing(const struct sw_case *c, const struct sw_host *host,
                                const char *resource);

/* The pod's most certain way of sharing on `host`, with the replicas of all its ways. */
struct sw_share sw_case_share(const struct sw_case *c, const struct sw_host *host);

/* Adds, for example, `container "server" asks for 2 nvidia.com/gpu`. */
void sw_share_describe(const struct sw_share *share, struct sw_buf *out);

/* What to do to stop sharing, as a sentence with no full stop; "" if the choice of node decides. */
const char *sw_share_remedy(const struct sw_share *share);
