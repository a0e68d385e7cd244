/* table.h: a list of results as named columns, from which JSON, aligned text and CSV are written.
 * Each field is named once, in a call of SW_COLUMN:
 *
 *     SW_COLUMN(&table, accounts, "costUSD", "COST", SW_USD_CELL(row->cost));
 */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/text.h"
#include "shared/json/json.h"

struct sw_named_number {
    const char *name;
    double value;
};
typedef SW_LIST(struct sw_named_number) sw_named_numbers;

/* A cell borrows what it points to. NULL text and NaN are unknown values, which are left out of
 * JSON, empty in CSV and a dash in text. */
struct sw_cell {
    enum sw_cell_type {
        SW_CELL_UNKNOWN,
        SW_CELL_TEXT,
        SW_CELL_NUMBER,
        SW_CELL_USD,
        SW_CELL_BOOL,
        SW_CELL_LIST,
        SW_CELL_MAP,
    } type;
    union {
        const char *text;
        double number;
        bool is_true;
        sw_texts list;
        sw_named_numbers map;
    };
};
#define SW_UNKNOWN_CELL ((struct sw_cell){.type = SW_CELL_UNKNOWN})
#define SW_TEXT_CELL(value) ((struct sw_cell){SW_CELL_TEXT, .text = (value)})
#define SW_NUMBER_CELL(value) ((struct sw_cell){SW_CELL_NUMBER, .number = (double)(value)})
#define SW_USD_CELL(value) ((struct sw_cell){SW_CELL_USD, .number = (value)})
#define SW_BOOL_CELL(value) ((struct sw_cell){SW_CELL_BOOL, .is_true = (value)})
#define SW_LIST_CELL(value) ((struct sw_cell){SW_CELL_LIST, .list = (value)})
#define SW_MAP_CELL(value) ((struct sw_cell){SW_CELL_MAP, .map = (value)})
#define SW_CELL_IF(is_known, cell) ((is_known) ? (cell) : SW_UNKNOWN_CELL)

/* A name that is NULL leaves the column out of that format. */
struct sw_column {
    const char *key;    /* in JSON; "a.b" puts b in the object a */
    const char *title;  /* in text */
    const char *header; /* in CSV */
    SW_LIST(struct sw_cell) cells;
};

/* A table with only its arena set is empty. All of its columns must have the same rows. */
struct sw_table {
    struct sw_arena *arena;
    SW_LIST(struct sw_column) columns;
    size_t row_count;
};

/* Adds a column. `cell` is evaluated once for each element of the SW_LIST `rows`, with the variable
 * `row` pointing at that element. The CSV header is the JSON key. */
#define SW_COLUMN(table, rows, key, title, cell) \
    SW_COLUMN_WITH_HEADER(table, rows, key, title, key, cell)
#define SW_COLUMN_WITH_HEADER(table, rows, key, title, header, cell) \
    do { \
        sw_table_add_column(table, key, title, header); \
        SW_EACH (row, rows) \
            sw_table_add_cell(table, cell); \
    } while (0)
void sw_table_add_column(struct sw_table *table, const char *key, const char *title,
                         const char *header);
void sw_table_add_cell(struct sw_table *table, struct sw_cell cell);

/* Appends one object for each row to `array`. */
void sw_table_encode(const struct sw_table *table, struct json_object *array);

/* Adds nothing if there are no rows. */
void sw_table_write_text(const struct sw_table *table, struct sw_buf *out);

/* Follows RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void sw_table_write_csv(const struct sw_table *table, struct sw_buf *out);

/* Sets the member `key` of `object`, unless the value is unknown. */
void sw_cell_encode(struct sw_cell cell, struct json_object *object, const char *key);

/* Returns the cell as people read it, such as "$343,265". The text is safe for a terminal. */
const char *sw_cell_text(struct sw_cell cell, struct sw_arena *arena);
