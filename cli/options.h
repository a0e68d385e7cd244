/* options.h: the command line. */
#pragma once

#include "server/config.h"
#include "shared/base/arena.h"
#include "shared/base/text.h"
#include "shared/report/output.h"

enum sw_exit {
    SW_EXIT_OK,
    SW_EXIT_FOUND,  /* a denial, a breach or an error */
    SW_EXIT_FAILED, /* the command could not do its job */
};

/* What was not given is NULL. */
struct sw_options {
    const struct sw_command *command;
    const char *argument;
    bool help, version;

    const char *config, *prometheus_url, *kubeconfig, *context;
    sw_texts snapshots;
    struct sw_serve_flags serve;

    sw_texts files;
    const char *namespace, *window, *at, *baseline, *by_label, *out;
    sw_texts statuses;
    enum sw_format format;
};

struct sw_command {
    const char *name, *summary;
    const char *argument; /* what its one argument is; NULL if it takes none */
    bool argument_optional;
    bool is_report;           /* only those come as CSV and HTML */
    const char *const *flags; /* beyond those that every command takes; ends with NULL */
    const char *examples;

    /* Sets `err` when it returns SW_EXIT_FAILED. */
    enum sw_exit (*run)(const struct sw_options *options, struct sw_error *err);
};

extern const struct sw_command sw_command_serve, sw_command_check, sw_command_audit,
    sw_command_report, sw_command_plan, sw_command_explain, sw_command_doctor;

SW_MUST_USE bool sw_options_parse(int argc, char **argv, struct sw_options *options,
                                  struct sw_arena *arena, struct sw_error *err);

/* For one command, or for the program if `command` is NULL. */
void sw_options_help(const struct sw_command *command, struct sw_buf *out);
