/* alike_nodes.h: finds the nodes that a score can tell apart only by their devices' load and
 * memory, so that a request works out the rest once for all of them. Such nodes are equivalent
 * (equivalent_nodes.h), and have the same advice and the same resources free. */
#pragma once

#include "shared/engine/advice/advice.h"
#include "shared/model/capacity.h"

/* The nodes that were added so far. A zeroed one is empty. */
struct sw_alike_nodes {
    struct sw_map first_nodes; /* a node info, by what a score reads of one */
    struct sw_map numbers;     /* a size_t, by that and by the node's capacity and advice */
    struct sw_arena arena;
};

void sw_alike_nodes_done(struct sw_alike_nodes *alike);

/* Returns the number of an earlier node that is alike, or else the next number, counting from 0.
 * Alike nodes still differ in their names and in labels such as the host name.
 *
 * It also points the capacity at the first node that differs only in those and in its pods.
 * So a request reads a few node infos that stay in the CPU's cache, and not thousands. */
size_t sw_alike_nodes_add(struct sw_alike_nodes *alike, const struct sw_node_advice *advice,
                          struct sw_node_capacity *capacity);
