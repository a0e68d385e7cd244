#include "tests/support/steer.h"

#include "shared/json/reader.h"
#include "tests/support/fixtures.h"

bool apply_patch(struct json_object *answer, struct json_object *pod)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    if (!sw_buf_add_from_base64(&text, text_at(answer, "/response/patch")))
        return false;

    SW_AUTO_JSON struct json_object *patch =
        text.length > 0 ? sw_json_parse(text.data, text.length, SIZE_MAX, &err) : NULL;
    const struct sw_json operations = sw_json_root(patch, &err);
    SW_JSON_ITEMS (operation, &operations)
        if (!sw_streq(sw_json_text(&operation, "op"), "add") ||
            json_pointer_set(&pod, sw_json_text(&operation, "path"),
                             json_object_get(sw_json_get(&operation, "value").value)) != 0)
            return false;
    return !sw_failed(&err);
}
