#include "shared/json/stored.h"

/* Returns the position after the string that starts at `at`, or `end`. */
static char *repair_string(char *at, char *end)
{
    for (at++; at < end && *at != '"'; at++) {
        if (sw_startswith(at, "\\u0000")) { /* 3f is a question mark */
            at[4] = '3';
            at[5] = 'f';
        }
        at += *at == '\\' && at + 1 < end;
    }
    return at < end ? at + 1 : end;
}

/* The text keeps its length, so an error in it keeps its place. */
static void repair(struct sw_buf *text)
{
    char *end = text->data + text->length;
    int depth = 0;

    for (char *at = text->data; at < end;) {
        char *next = *at == '"' ? repair_string(at, end) : at + 1;

        depth -= *at == '}' || *at == ']';

        bool is_too_deep = depth >= SW_JSON_MAX_DEPTH - 1;
        depth += *at == '{' || *at == '[';
        if (is_too_deep)
            memset(at, ' ', (size_t)(next - at));
        at = next;
    }
}

struct json_object *sw_json_pick_stored(const char *text, size_t length,
                                        const struct sw_field_mask *mask, size_t max_values,
                                        struct sw_error *err)
{
    struct json_object *tree = sw_json_pick(text, length, mask, max_values, &(struct sw_error){0});
    if (tree)
        return tree;

    SW_AUTO_BUF struct sw_buf copy = {0};
    sw_buf_append(&copy, text, length);
    repair(&copy);
    return sw_json_pick(copy.data, copy.length, mask, max_values, err);
}
