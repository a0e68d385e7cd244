/* args.h: what kube-scheduler sends an extender. */
#pragma once

#include "shared/http/route.h"
#include "shared/model/cluster_state.h"

/* This is enough for 5,000 Node objects, each with its list of images. */
#define SW_EXTENDER_MAX_BYTES (96 * SW_MIB)

struct sw_offered_node {
    const char *name;
    struct sw_span json;             /* what the reply repeats: its name, Node or victims */
    const struct sw_node *node;      /* NULL unless the Node object was sent */
    const struct sw_node_info *info; /* made from `node` on first use */
};

/* It borrows from the request's body. A zeroed one is empty. */
struct sw_args {
    struct sw_arena arena;
    const struct sw_pod *pod;
    bool has_objects; /* the scheduler is not nodeCacheCapable, so it sends objects, not names */
    SW_LIST(struct sw_offered_node) nodes;
};

void sw_args_done(struct sw_args *args);
#define SW_AUTO_ARGS SW_CLEANUP(sw_args_done)

enum sw_verb {
    SW_VERB_FILTER, /* prioritize has the same arguments */
    SW_VERB_PREEMPT,
};

/* On failure it writes a 400 to `reply`. */
SW_MUST_USE bool sw_args_read(struct sw_args *args, enum sw_verb verb,
                              const struct sw_request *request, struct sw_reply *reply);

/* Borrowed; NULL if the node is unknown. A Node in the request is newer than the cache's. */
const struct sw_node_info *sw_args_node_info(struct sw_offered_node *offered,
                                             const struct sw_cluster_state *cluster, int64_t now);
