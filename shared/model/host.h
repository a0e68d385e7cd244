/* host.h: a place where a pod can run, and what its GPUs really are. A host is made from a node,
 * or from a declared pool that has no node at the moment. An object (base/object.h). */
#pragma once

#include "shared/model/catalogue.h"
#include "shared/model/settings.h"

/* How long a GPU node that nothing describes may be waiting for its labels. */
#define SW_UNKNOWN_SECONDS 120

struct sw_offer {
    const char *resource;
    int64_t count;            /* the most that one pod can get */
    int64_t devices;          /* the cards or MIG slices behind it; 0 if unknown */
    int64_t replicas;         /* per device; 0 if unknown */
    enum sw_sharing sharing;  /* read it with sw_offer_sharing() */
    bool several_replicas_ok; /* GKE's MPS on one card adds replicas up, as the user expects */
    const char *mig_profile;  /* empty for a whole card */
};

struct sw_hardware {
    const char *product;              /* without -SHARED or -MIG-...; empty if unknown */
    const struct sw_gpu_model *model; /* NULL if not in the catalogue */
    int64_t cards, card_mib;          /* physical; 0 if unknown */
    bool mig_disallowed;              /* the node says that it cannot do MIG, whatever its model */
    bool hami;                        /* or Volcano's port of it */
};

struct sw_host {
    struct sw_meta meta;
    const struct sw_node *node;              /* NULL for a pool without nodes */
    const struct sw_declared_pool *declared; /* the pool that it belongs to, or NULL */

    /* The node's labels, with the last known GPU labels while those are missing. */
    sw_labels labels;
    sw_taints taints;
    int64_t cpu_milli, memory_bytes; /* 0 if unknown */
    struct sw_hardware hardware;
    SW_LIST(struct sw_offer) offers;
    int64_t unknown_until;

    /* Hosts with one fingerprint differ only in size and in the labels named by `own_keys`. */
    unsigned char fingerprint[32];
    sw_texts own_keys;

    /* The versions of the node that last offered GPUs, and that last described them. */
    const struct sw_node *offering, *describing;
    const struct sw_settings *settings;
};

/* `previous`, which may be NULL, is the host made for this node before. Takes its
 * own references. */
struct sw_host *sw_host_new(const struct sw_node *node, const struct sw_host *previous,
                            const struct sw_settings *settings, int64_t now);
struct sw_host *sw_host_for_pool(const struct sw_declared_pool *pool,
                                 const struct sw_settings *settings);

/* NULL if it does not offer the resource. */
const struct sw_offer *sw_host_offer(const struct sw_host *host, const char *resource);

/* An undescribed offer counts as whole once its labels are overdue. */
enum sw_sharing sw_offer_sharing(const struct sw_host *host, const struct sw_offer *offer,
                                 int64_t now);

/* The strongest sharing among its offers. */
enum sw_sharing sw_host_sharing(const struct sw_host *host, int64_t now);

/* Its declared pool, else its cloud's, else its instance type or GPU model. */
const char *sw_host_pool_name(const struct sw_host *host);

bool sw_host_has_mig(const struct sw_host *host);

/* Do they offer the same GPUs, under the same labels but for those that each node has its
 * own of? */
bool sw_host_is_like(const struct sw_host *a, const struct sw_host *b);

/* The stated memory of a slice of this profile, or of a card for "". NaN if unknown. */
double sw_host_device_mib(const struct sw_host *host, const char *mig_profile);

/* Its offer of whole cards, or NULL. */
const struct sw_offer *sw_host_whole_cards(const struct sw_host *host, int64_t now);

/* The memory of a card that HAMi or Volcano divides here; 0 if neither does. */
int64_t sw_host_divisible_mib(const struct sw_host *host);

/* The part of a physical card that one unit of the offer holds. */
double sw_offer_card_share(const struct sw_host *host, const struct sw_offer *offer);
