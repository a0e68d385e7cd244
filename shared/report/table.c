#include "shared/report/table.h"

#include <math.h>

enum {
    COLUMN_GAP = 3,
    MAX_LISTED = 3,        /* how many items of a list one cell shows */
    NO_DECIMALS_FROM = 10, /* larger numbers are rounded in text */
};

void sw_table_add_column(struct sw_table *table, const char *key, const char *title,
                         const char *header)
{
    *SW_PUSH(table->arena, table->columns) =
        (struct sw_column){.key = key, .title = title, .header = header};
}

void sw_table_add_cell(struct sw_table *table, struct sw_cell cell)
{
    struct sw_column *column = &table->columns.items[table->columns.count - 1];
    bool is_number = cell.type == SW_CELL_NUMBER || cell.type == SW_CELL_USD;

    if (is_number) /* as JSON rounds it, so that the formats agree */
        cell.number = round(cell.number * 100) / 100;
    if ((is_number && !isfinite(cell.number)) || (cell.type == SW_CELL_TEXT && !cell.text))
        cell = SW_UNKNOWN_CELL;
    *SW_PUSH(table->arena, column->cells) = cell;
    table->row_count = column->cells.count;
}

void sw_cell_encode(struct sw_cell cell, struct json_object *object, const char *key)
{
    if (cell.type == SW_CELL_TEXT) {
        sw_json_set_text(object, key, cell.text);
    } else if (cell.type == SW_CELL_NUMBER || cell.type == SW_CELL_USD) {
        sw_json_set_number(object, key, cell.number);
    } else if (cell.type == SW_CELL_BOOL) {
        sw_json_set_bool(object, key, cell.is_true);
    } else if (cell.type == SW_CELL_LIST) {
        sw_json_set_texts(object, key, cell.list);
    } else if (cell.type == SW_CELL_MAP) {
        struct json_object *map = sw_json_set_object(object, key);

        SW_EACH (entry, cell.map)
            sw_json_set_number(map, entry->name, entry->value);
    }
}

static void encode_at_path(struct sw_cell cell, struct json_object *item, const char *path,
                           struct sw_arena *arena)
{
    const char *dot = strchr(path, '.');

    if (dot)
        item = sw_json_ensure_object(item, sw_arena_slice(arena, path, (size_t)(dot - path)));
    sw_cell_encode(cell, item, dot ? dot + 1 : path);
}

void sw_table_encode(const struct sw_table *table, struct json_object *array)
{
    for (size_t row = 0; row < table->row_count; row++) {
        struct json_object *item = sw_json_append(array, sw_json_new_object());

        SW_EACH (column, table->columns)
            if (column->key && column->cells.items[row].type != SW_CELL_UNKNOWN)
                encode_at_path(column->cells.items[row], item, column->key, table->arena);
    }
}

static void add_dollars(struct sw_buf *out, double amount, struct sw_arena *arena)
{
    bool shows_cents = amount != 0 && fabs(amount) < NO_DECIMALS_FROM;
    const char *digits = sw_arena_printf(arena, "%.*f", shows_cents ? 2 : 0, fabs(amount));

    sw_buf_add(out, amount < 0 ? "-$" : "$");
    for (size_t left = strlen(digits); left > 0; left--) {
        sw_buf_add_char(out, *digits++);
        if (!shows_cents && left > 1 && left % 3 == 1)
            sw_buf_add(out, ",");
    }
}

static const char *text_of(struct sw_cell cell, size_t max_listed, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    if (cell.type == SW_CELL_TEXT) {
        sw_buf_add_printable(&text, cell.text);
    } else if (cell.type == SW_CELL_NUMBER) {
        sw_buf_printf(&text, cell.number >= NO_DECIMALS_FROM ? "%.0f" : "%.15g", cell.number);
    } else if (cell.type == SW_CELL_USD && isfinite(cell.number)) {
        add_dollars(&text, cell.number, arena);
    } else if (cell.type == SW_CELL_BOOL) {
        sw_buf_add(&text, cell.is_true ? "true" : "false");
    } else if (cell.type == SW_CELL_LIST) {
        for (size_t i = 0; i < cell.list.count && i < max_listed; i++) {
            sw_buf_separate(&text, ",");
            sw_buf_add_printable(&text, cell.list.items[i]);
        }
        if (cell.list.count > max_listed)
            sw_buf_printf(&text, " +%zu", cell.list.count - max_listed);
    } else if (cell.type == SW_CELL_MAP) {
        SW_EACH (entry, cell.map) {
            sw_buf_separate(&text, ", ");
            sw_buf_add_printable(&text, entry->name);
            sw_buf_printf(&text, ": %.15g", entry->value);
        }
    }
    return sw_arena_text(arena, sw_buf_text(&text));
}

const char *sw_cell_text(struct sw_cell cell, struct sw_arena *arena)
{
    const char *text = text_of(cell, MAX_LISTED, arena);

    return sw_is_set(text) ? text : "-";
}

/* Counts the characters of UTF-8 text. */
static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text != '\0'; text++)
        if ((*text & 0xC0) != 0x80)
            width++;
    return width;
}

void sw_table_write_text(const struct sw_table *table, struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_buf) lines = {0};
    size_t widest = 0;

    if (table->row_count == 0)
        return;
    lines.count = table->row_count + 1; /* the titles come first */
    lines.items = SW_NEW(&scratch, struct sw_buf, lines.count);
    SW_EACH (column, table->columns) {
        size_t start = widest > 0 ? widest + COLUMN_GAP : 0;

        for (size_t i = 0; column->title && i < lines.count; i++) {
            struct sw_buf *line = &lines.items[i];
            const char *text =
                i == 0 ? column->title : sw_cell_text(column->cells.items[i - 1], &scratch);

            sw_buf_printf(line, "%*s%s", (int)(start - width_of(sw_buf_text(line))), "", text);
            widest = SW_MAX(widest, start + width_of(text));
        }
    }
    SW_EACH (line, lines) {
        sw_buf_printf(out, "%s\n", sw_buf_text(line));
        sw_buf_done(line);
    }
}

static void add_csv_cell(struct sw_buf *out, struct sw_cell cell, struct sw_arena *arena)
{
    if (cell.type == SW_CELL_NUMBER || cell.type == SW_CELL_USD) {
        sw_buf_printf(out, "%.15g", cell.number);
        return;
    }

    const char *text = text_of(cell, SIZE_MAX, arena);
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    bool is_formula = sw_is_set(text) && strchr("=+-@", text[strspn(text, " ")]) != NULL;

    sw_buf_printf(out, "%s%s", quote, is_formula ? "'" : "");
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '"')
            sw_buf_add_char(out, '"');
        sw_buf_add_char(out, *at);
    }
    sw_buf_add(out, quote);
}

void sw_table_write_csv(const struct sw_table *table, struct sw_buf *out)
{
    for (size_t line = 0; line <= table->row_count; line++) {
        const char *separator = "";

        SW_EACH (column, table->columns) {
            if (!column->header)
                continue;
            sw_buf_add(out, separator);
            separator = ",";
            if (line == 0)
                sw_buf_add(out, column->header);
            else
                add_csv_cell(out, column->cells.items[line - 1], table->arena);
        }
        sw_buf_add(out, "\r\n");
    }
}
