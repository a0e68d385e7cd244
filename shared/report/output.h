/* output.h: what a command prints. The command computes its result as a struct, and writes both its
 * JSON and its text from that. The format that the user chose then picks one of them. */
#pragma once

#include "shared/report/ci_formats.h"
#include "shared/report/table.h"

enum sw_format {
    SW_FORMAT_TABLE,
    SW_FORMAT_JSON,
    SW_FORMAT_YAML,
    SW_FORMAT_CSV, /* only reports have this and the next; they replace their text with it */
    SW_FORMAT_HTML,
    SW_FORMAT_SARIF, /* only check and audit have this and the rest */
    SW_FORMAT_JUNIT,
    SW_FORMAT_GITHUB,
};

/* A zeroed one is empty. */
struct sw_output {
    struct sw_arena arena;    /* for the command's result */
    struct json_object *json; /* is printed for `-o json` and `-o yaml` */
    struct sw_ci_report ci;   /* is printed for `-o sarif`, `-o junit` and `-o github` */
    struct sw_buf text;       /* is printed for every other format */
    bool found_fault;         /* a denial, a violation or an error, which gives exit status 1 */
    sw_texts problems; /* inputs that were left out, which go to standard error and give status 2 */
};

void sw_output_done(struct sw_output *out);
#define SW_AUTO_OUTPUT SW_CLEANUP(sw_output_done)

/* Returns the object that `json` holds, which it makes on the first call. */
struct json_object *sw_output_json(struct sw_output *out);

/* Adds one line to the text, and escapes anything in it that could mislead a terminal. */
SW_PRINTF(2, 3) void sw_output_line(struct sw_output *out, const char *format, ...);

/* Adds an empty line, unless there is no text yet. */
void sw_output_gap(struct sw_output *out);

/* Adds the table to the text, and to the JSON as the array `key`. */
void sw_output_table(struct sw_output *out, const char *key, const struct sw_table *table);

void sw_output_format(const struct sw_output *out, enum sw_format format, struct sw_buf *printed);

/* Adds one YAML document. */
void sw_buf_add_yaml(struct sw_buf *out, struct json_object *json);

/* Prints one line on standard error. */
void sw_print_problem(const char *message);
