#include "shared/model/label_set.h"

void sw_label_set_add(struct sw_label_set *set, struct sw_arena *arena, const char *key,
                      const char *value)
{
    struct sw_map *values = sw_map_get(&set->values_by_key, key);

    if (!values) {
        values = SW_NEW(arena, struct sw_map, 1);
        sw_map_set(&set->values_by_key, arena, key, values);
    }
    if (value)
        sw_map_set(values, arena, value, value);
}

bool sw_label_set_has(const struct sw_label_set *set, const char *key, const char *value)
{
    const struct sw_map *values = sw_map_get(&set->values_by_key, key);

    return values && value && sw_map_get(values, value);
}

bool sw_label_set_has_key(const struct sw_label_set *set, const char *key)
{
    return sw_map_get(&set->values_by_key, key) != NULL;
}
