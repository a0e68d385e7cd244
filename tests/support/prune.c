#include "tests/support/prune.h"

#include <string.h>

struct json_object *parse_with_json_c(const char *text, size_t length)
{
    struct json_tokener *tokener = json_tokener_new_ex(SW_JSON_MAX_DEPTH);
    struct json_object *value = json_tokener_parse_ex(tokener, text, (int)length);

    if (json_tokener_get_parse_end(tokener) != length)
        json_object_put(SW_TAKE(value));
    json_tokener_free(tokener);
    return value;
}

struct json_object *prune(struct json_object *value, const struct sw_field_mask *mask)
{
    if (mask && json_object_is_type(value, json_type_array)) {
        for (size_t i = 0; i < json_object_array_length(value); i++)
            prune(json_object_array_get_idx(value, i), mask);
    } else if (mask && json_object_is_type(value, json_type_object)) {
        for (struct lh_entry *next, *at = json_object_get_object(value)->head; at; at = next) {
            const char *key = lh_entry_k(at);
            const struct sw_field_mask *member = sw_field_mask_find(mask, key, strlen(key));

            next = at->next;
            if (member)
                prune(lh_entry_v(at), member->members);
            else
                json_object_object_del(value, key);
        }
    }
    return value;
}
