/* share.h: the ways in which a pod can share a GPU, and how to describe them. */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/dra_inventory.h"
#include "shared/model/pod.h"

/* One way in which a pod would share a GPU. */
struct sw_share {
    enum sw_share_kind {
        SW_SHARE_NONE,
        SW_SHARE_NODE,     /* the node hands out replicas */
        SW_SHARE_FRACTION, /* the pod asks for part of a GPU */
        SW_SHARE_CLAIM,    /* a DRA claim of the pod is shared */
        SW_SHARE_DEVICE,   /* its claim gets a device that other claims can get too */
    } kind;
    enum sw_sharing sharing; /* unknown if it only might share */
    int64_t replicas;        /* all that the pod would hold, in this way and any other */

    const struct sw_container *container; /* for SW_SHARE_NODE, with its request */
    const struct sw_amount *request;
    const struct sw_fraction *fraction;
    const struct sw_claim_use *claim;
    const struct sw_pod *neighbour; /* another pod that names the claim, if that is the reason */

    /* For SW_SHARE_DEVICE. `second_option` is set if the fault is that both get one device. */
    const struct sw_request_option *option, *second_option;
    const struct sw_claim_result *result; /* NULL until the claim is allocated */
    const struct sw_node_device *device;  /* NULL if it is not known */

    double memory_share; /* of one GPU; only reserved-memory sets it */

    /* A rule sets this if the container that it blames is not the one that asks for the GPU. */
    const char *blamed_container;
};

static inline struct sw_share sw_share_of_unread_claim(const struct sw_claim_use *use)
{
    return (struct sw_share){SW_SHARE_CLAIM, SW_SHARING_UNKNOWN, .replicas = 1, .claim = use};
}

/* Could the choice of another node avoid it? */
static inline bool sw_share_depends_on_node(const struct sw_share *share)
{
    return share->kind == SW_SHARE_NODE || (share->kind == SW_SHARE_DEVICE && !share->result);
}

/* Could the scheduler still avoid it on this node, by its choice of devices? */
static inline bool sw_share_awaits_allocation(const struct sw_share *share)
{
    return share->kind == SW_SHARE_DEVICE && !share->result && share->sharing == SW_SHARING_UNKNOWN;
}

/* The name of the container at fault, or "" if it is the pod as a whole. */
const char *sw_share_container_at_fault(const struct sw_share *share);

/* Adds, for example, `container "server" asks for 2 nvidia.com/gpu`. */
void sw_share_describe(const struct sw_share *share, struct sw_buf *out);
