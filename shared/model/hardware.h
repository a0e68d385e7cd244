/* hardware.h: reading a host's GPUs from its labels and its counts. Used by host.c alone. */
#pragma once

#include "shared/model/host.h"

/* Is this one of the labels that GPU feature discovery writes, and may take away for a while? */
bool sw_label_is_discovered(const char *key);

/* Do the node's own labels or annotations say what its GPUs are? */
bool sw_node_describes_gpus(const struct sw_node *node);

/* Fills in the hardware and the offers of a host whose labels and pool are set. */
void sw_host_read_gpus(struct sw_host *host);
