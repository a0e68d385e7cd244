/* args.h: what kube-scheduler sends an extender. */
#pragma once

#include "shared/http/route.h"
#include "shared/json/field_mask.h"
#include "shared/model/cluster_state.h"

/* A full list of 5,000 nodes, each with its images. */
#define SW_EXTENDER_MAX_BYTES (96 * SW_MIB)

struct sw_offered_node {
    const char *name;
    struct sw_span json;             /* its name, its Node, or its victims by UID */
    const struct sw_node *node;      /* only if the whole Node was sent */
    const struct sw_node_info *info; /* made from that */
};

/* It borrows from the request's body. A zeroed one is empty. */
struct sw_args {
    struct sw_arena arena;
    const struct sw_pod *pod;
    bool whole_nodes; /* the scheduler is not nodeCacheCapable */
    SW_LIST(struct sw_offered_node) nodes;
};

void sw_args_done(struct sw_args *args);
#define SW_AUTO_ARGS SW_CLEANUP(sw_args_done)

enum sw_verb {
    SW_VERB_FILTER, /* and prioritize */
    SW_VERB_PREEMPT,
};

/* On failure it writes a 400 to `reply`. */
SW_MUST_USE bool sw_args_read(struct sw_args *args, enum sw_verb verb,
                              const struct sw_request *request, struct sw_reply *reply);

/* Borrowed; NULL if the node is unknown. A Node in the request is newer than the cache's. */
const struct sw_node_info *sw_args_node_info(struct sw_offered_node *offered,
                                             const struct sw_cluster_state *cluster, int64_t now);

/* Makes `reply` a 200 whose body, JSON, the caller writes. */
struct sw_buf *sw_args_begin_reply(struct sw_reply *reply);
