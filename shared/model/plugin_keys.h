/* plugin_keys.h: the device plugin's configs that sliceward's plans add. */
#pragma once

#include "shared/base/arena.h"

/* What a key of the device plugin's ConfigMap sets. One replica stands for whole GPUs. */
struct sw_plugin_sharing {
    int64_t replicas;
    bool renamed, uses_mps;
};

#define SW_PLUGIN_KEY_WHOLE "sliceward-whole"

/* A name spells out all of its settings, so an existing key of that name is the same. */
const char *sw_plugin_key_name(struct sw_plugin_sharing sharing, struct sw_arena *arena);
