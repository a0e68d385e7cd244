/* discovery_note.h: what a command says about its search for Prometheus. */
#pragma once

#include "shared/report/output.h"
#include "shared/telemetry/discovery.h"

/* Returns a sentence for each Service that was not chosen and is worth a mention, and for what
 * went wrong. If a store was chosen, those are only its rivals in other namespaces. */
sw_texts sw_discovery_notes(const struct sw_store_discovery *discovery, struct sw_arena *arena);

/* Adds `tried`, and `problem` if there is one. */
void sw_discovery_encode(const struct sw_store_discovery *discovery, struct json_object *object);
