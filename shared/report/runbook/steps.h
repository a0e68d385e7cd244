/* steps.h: what a runbook is made of, and how one is put together.
 * Commands are for bash, one to a line. Nothing here changes the cluster. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/cluster_state.h"
#include "shared/report/output.h"
#include "shared/report/runbook/quoting.h"

struct sw_runbook_step {
    const char *title;
    sw_texts notes, commands;
    sw_texts undo; /* the commands that reverse this step, once the later steps are undone */
};

struct sw_runbook_file {
    const char *name, *content; /* the name is a relative path */
};

struct sw_runbook {
    SW_LIST(struct sw_runbook_step) steps;
    SW_LIST(struct sw_runbook_file) files;
};

/* A runbook that is being written. Set the first two, and zero the rest. */
struct sw_step_writer {
    const struct sw_cluster_state *cluster;
    struct sw_arena *arena; /* for the runbook */

    struct sw_runbook runbook;
    struct sw_runbook_step *step; /* the one that was begun last */
    sw_texts *commands;           /* its commands, or its undo */
    struct sw_map pods_by_node;
};

void sw_steps_begin(struct sw_step_writer *steps, const char *title);

/* The step's commands from here on are its undo. */
void sw_steps_begin_undo(struct sw_step_writer *steps);

/* Each adds a line to the step. A command's caller quotes every name that is not its own. */
SW_PRINTF(2, 3) void sw_steps_note(struct sw_step_writer *steps, const char *format, ...);
SW_PRINTF(2, 3) void sw_steps_run(struct sw_step_writer *steps, const char *format, ...);

/* This empties `content`. */
void sw_steps_add_file(struct sw_step_writer *steps, const char *name, struct sw_buf *content);

void sw_steps_add_yaml(struct sw_step_writer *steps, const char *name,
                       struct json_object *document);

const char *sw_yaml_text(struct json_object *document, struct sw_arena *arena);
