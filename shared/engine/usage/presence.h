/* presence.h: cuts the steps for which the exporter names a pod down to those in which a pod of
 * that name was there. A name can come back days later, as a notebook's does, and the exporter goes
 * on naming a pod that has completed until the pod is deleted. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* Gives each of the node's pods one allocation for each unbroken interval on a device. A pod that
 * completed before its series begin is taken off the node and its workload. */
void sw_trim_to_presence(struct sw_node_usage *node, struct sw_arena *arena);
