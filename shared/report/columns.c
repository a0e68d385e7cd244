#include "shared/report/columns.h"

#include "shared/base/arena.h"
#include "shared/base/text.h"

enum {
    COLUMN_GAP = 3,
    MAX_LISTED = 3, /* of a list in one cell */
};

static struct sw_json cell_of(const struct sw_json *item, const struct sw_column *column)
{
    struct json_object *value = NULL;

    return sw_json_root(json_pointer_get(item->value, column->pointer, &value) == 0 ? value : NULL,
                        item->err);
}

static const char *cell_text(const struct sw_json *value, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    if (sw_json_is(value, json_type_array)) {
        size_t count = json_object_array_length(value->value);

        for (size_t i = 0; i < SW_MIN(count, (size_t)MAX_LISTED); i++) {
            sw_buf_separate(&text, ",");
            sw_buf_add_printable(
                &text, json_object_get_string(json_object_array_get_idx(value->value, i)));
        }
        if (count > MAX_LISTED)
            sw_buf_printf(&text, " +%zu", count - MAX_LISTED);
    } else if (sw_json_is(value, json_type_object)) {
        SW_JSON_MEMBERS (member, value) {
            sw_buf_separate(&text, ", ");
            sw_buf_add_printable(&text, member.key);
            sw_buf_printf(&text, ": %s", sw_json_dump(member.value));
        }
    } else if (sw_json_is(value, json_type_double) && json_object_get_double(value->value) >= 10) {
        sw_buf_printf(&text, "%.0f", json_object_get_double(value->value));
    } else if (value->value) {
        sw_buf_add_printable(&text, json_object_get_string(value->value));
    }
    return text.length > 0 ? sw_arena_text(arena, text.data) : "-";
}

static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xC0) == 0x80 ? 0 : 1;
    return width;
}

void sw_columns_add_text(struct sw_buf *out, const struct sw_json *items,
                         const struct sw_column *columns, size_t count)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    size_t *widths = SW_NEW(&scratch, size_t, count);
    sw_texts cells = {0};

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        *SW_PUSH(&scratch, cells) = columns[i].title;
    SW_JSON_ITEMS (item, items) {
        for (size_t i = 0; i < count; i++) {
            const struct sw_json value = cell_of(&item, &columns[i]);

            *SW_PUSH(&scratch, cells) = cell_text(&value, &scratch);
        }
    }

    for (size_t i = 0; i < cells.count; i++)
        widths[i % count] = SW_MAX(widths[i % count], width_of(cells.items[i]));
    for (size_t i = 0; i < cells.count; i++) {
        if (i % count == count - 1)
            sw_buf_printf(out, "%s\n", cells.items[i]);
        else
            sw_buf_printf(out, "%s%*s", cells.items[i],
                          (int)(widths[i % count] - width_of(cells.items[i]) + COLUMN_GAP), "");
    }
}

static void add_field(struct sw_buf *out, const char *text, bool is_text)
{
    SW_AUTO_BUF struct sw_buf printable = {0};

    sw_buf_add(&printable, is_text && *text && strchr("=+-@", text[strspn(text, " ")]) ? "'" : "");
    sw_buf_add_printable(&printable, text);

    bool quote = strpbrk(printable.data, ",;\"") != NULL;
    sw_buf_add(out, quote ? "\"" : "");
    for (const char *at = printable.data; *at; at++)
        sw_buf_append(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    sw_buf_add(out, quote ? "\"" : "");
}

void sw_columns_add_csv(struct sw_buf *out, const struct sw_json *items,
                        const struct sw_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sw_buf_printf(out, "%s%s", columns[i].title, i + 1 < count ? "," : "\r\n");
    SW_JSON_ITEMS (item, items) {
        for (size_t i = 0; i < count; i++) {
            const struct sw_json cell = cell_of(&item, &columns[i]);

            add_field(out, cell.value ? json_object_get_string(cell.value) : "",
                      sw_json_is(&cell, json_type_string));
            sw_buf_add(out, i + 1 < count ? "," : "\r\n");
        }
    }
}
