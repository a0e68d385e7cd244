/* label_set.h: a scratch set of labels, in which a key may have many values. A zeroed set is empty.
 * With many pools, it takes the place of a walk over all of them for each one. */
#pragma once

#include "shared/base/map.h"

struct sw_label_set {
    struct sw_map values_by_key;
};

/* The texts are not copied. With a NULL `value`, it only notes the key. */
void sw_label_set_add(struct sw_label_set *set, struct sw_arena *arena, const char *key,
                      const char *value);

/* A NULL `value` is never there. */
bool sw_label_set_has(const struct sw_label_set *set, const char *key, const char *value);

bool sw_label_set_has_key(const struct sw_label_set *set, const char *key);
