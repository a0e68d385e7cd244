#include "shared/json/yaml.h"

#include "shared/json/lines.h"
#include "shared/json/loader.h"

static struct json_object *load_documents(const struct sw_file_text *text, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *documents = sw_lines_start(sw_json_new_array(), 1);
    SW_AUTO_LOADER struct sw_loader loader = {0};

    sw_loader_start(&loader, text, err);
    while (sw_loader_next(&loader)) {
        if (loader.event.type == SW_EVENT_END)
            return SW_TAKE(documents);

        SW_AUTO_JSON struct json_object *document = NULL;
        unsigned line = loader.event.line;
        if (!sw_load_value(&loader, &document))
            break;
        if (document)
            sw_lines_add(documents, NULL, SW_TAKE(document), line);
    }
    return NULL;
}

struct json_object *sw_yaml_parse(const char *text, size_t length, enum sw_file_role role,
                                  struct sw_error *err)
{
    struct sw_file_text file = {.role = role};

    sw_buf_append(&file.bytes, text, length);

    struct json_object *documents =
        sw_file_text_prepare(&file, err) ? load_documents(&file, err) : NULL;
    sw_buf_done(&file.bytes);
    return documents;
}

struct json_object *sw_yaml_parse_one(const char *text, size_t length, struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *documents = sw_yaml_parse(text, length, SW_FILE_SETTINGS, err);
    if (!documents)
        return NULL;

    size_t count = json_object_array_length(documents);
    if (count > 1) {
        sw_fail(err, "a second document starts here, but only one is read");
        err->line = sw_line_of_child(documents, NULL, 1);
        return NULL;
    }
    return count == 1 ? json_object_get(json_object_array_get_idx(documents, 0))
                      : sw_json_new_object();
}
