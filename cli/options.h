/* options.h: the command line. Each command declares its own flags and help, and reads the flags'
 * values by name. */
#pragma once

#include "shared/base/map.h"
#include "shared/report/output.h"

/* Commands that have a flag of the same name must agree on whether it takes a value. */
struct sw_flag {
    const char *name;
    const char *value; /* "FILE", or its choices in lower case, "text|json"; NULL for a switch */
    const char *help;  /* NULL if it is accepted but not listed */
};
#define SW_FLAGS(...) ((const struct sw_flag[]){__VA_ARGS__, {0}})
#define SW_FLAG_OUTPUT \
    { \
        "output", "table|json|yaml", "The output format. The default is table." \
    }
#define SW_FLAG_OUTPUT_FOR_CI \
    { \
        "output", "table|json|yaml|sarif|junit|github", \
            "The output format. The default is table. The last three are for CI systems." \
    }

struct sw_options {
    SW_LIST(const struct sw_command *) path; /* such as sliceward, report, nodes */
    const struct sw_command *command;        /* the last of those */
    const char *command_line;                /* their names, with spaces between */
    const char *argument;                    /* NULL if none was given */
    bool help, version;
    enum sw_format format;
    struct sw_map values; /* an sw_texts for each flag of any command */
};

struct sw_report_inputs;

struct sw_command {
    const char *name;
    const char *argument; /* "NODE", or "[POD]" if it is optional; NULL if it takes none */
    const char *summary, *description, *examples;
    const struct sw_flag *flags; /* may be NULL; its subcommands take these too */

    /* The argument chooses one of these, if there are any. The list ends with NULL. */
    const struct sw_command *const *subcommands;
    const char *subcommands_title; /* in the help */

    /* A command has `run`. A report has `report` instead, which `sliceward report` calls. That adds
     * columns to `table`, from which the CSV and the page are made, and writes `out`. */
    bool (*run)(const struct sw_options *options, struct sw_output *out, struct sw_error *err);
    bool (*report)(const struct sw_report_inputs *inputs, struct sw_table *table,
                   struct sw_output *out, struct sw_error *err);
    bool is_on_every_page; /* for a report that the page shows without being given its table */
};

extern const struct sw_command sw_command_serve, sw_command_check, sw_command_audit,
    sw_command_report, sw_command_plan, sw_command_explain, sw_command_doctor;

/* Takes zeroed options, which then live in `arena` and borrow from `argv`. */
SW_MUST_USE bool sw_options_parse(int argc, char **argv, struct sw_options *options,
                                  struct sw_arena *arena, struct sw_error *err);

/* Some command must declare the flag. The first returns its last value, or NULL if it was not
 * given. A switch that was given has the value "true". */
const char *sw_flag(const struct sw_options *options, const char *name);
sw_texts sw_flag_values(const struct sw_options *options, const char *name);

/* Adds the help of the options' command. scripts/convert-help.sh depends on its layout. */
void sw_options_help(const struct sw_options *options, struct sw_buf *out);
