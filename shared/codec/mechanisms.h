/* mechanisms.h: the names under which this process's cluster has installed its sharing mechanisms.
 *
 * A process reads one cluster, and every decoder of pods and nodes needs these names, so they are
 * held once for the process. Safe from any thread, without a lock. */
#pragma once

#include "shared/json/reader.h"
#include "shared/model/settings.h"

/* Objects that are decoded from now on are read with the settings' renamed keys. */
void sw_renamed_keys_set(const struct sw_settings *settings);

/* The keys in force. They are never freed, so that pods can point at them. The address changes only
 * when the keys do, and objects that were decoded before then should be read again. */
const sw_renamed_keys *sw_renamed_keys_get(void);

/* Reads the config's `sharingMechanisms.renamed`. */
sw_renamed_keys sw_renamed_keys_decode(const struct sw_json *map, struct sw_arena *arena);
