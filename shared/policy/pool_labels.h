/* pool_labels.h: the labels by which steering can tell a shared pool from nodes with whole GPUs,
 * and the nodes and pools that have none. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/model/label_set.h"

/* Answers for one GPU resource. Start with the first three fields. It reads a key's values from the
 * nodes once, when it first meets that key. */
struct sw_pool_labels {
    const struct sw_cluster_state *cluster;
    const char *resource;
    struct sw_arena *arena;
    struct sw_label_set on_whole_gpus;
};

bool sw_label_is_only_on_shared_nodes(struct sw_pool_labels *labels, const struct sw_label *label);

/* The one label that stands for a shared pool, or NULL. It is borrowed from the pool. */
const struct sw_label *sw_pool_label(struct sw_pool_labels *labels,
                                     const struct sw_declared_pool *pool);

/* What steering cannot exclude. */
struct sw_unmarked {
    sw_texts nodes; /* that are shared, until the leader has labelled them; sorted */
    sw_texts pools; /* that are shared, with no label that tells them from nodes with whole GPUs */
};

/* The names are borrowed from the state. */
struct sw_unmarked sw_unmarked_of(const struct sw_cluster_state *cluster, struct sw_arena *arena);
