#include "shared/model/plugin_keys.h"

#include <inttypes.h>

const char *sw_plugin_key_name(struct sw_plugin_sharing sharing, struct sw_arena *arena)
{
    if (sharing.replicas <= 1)
        return SW_PLUGIN_KEY_WHOLE;
    return sw_arena_printf(arena, "sliceward-%s-%" PRId64 "%s",
                           sharing.uses_mps ? "mps" : "time-slicing", sharing.replicas,
                           sharing.renamed ? "-renamed" : "");
}
