/* fleet_writer.h: a fleet's runbook as it is being written, and what its kinds of step share. */
#pragma once

#include "shared/report/runbook/kubectl_steps.h"
#include "shared/report/runbook/wave.h"

#define SW_LABEL_TEMPORARY SW_PREFIX "temporary"

#define NOTE(w, ...) sw_steps_note(&(w)->steps, __VA_ARGS__)
#define RUN(w, ...) sw_steps_run(&(w)->steps, __VA_ARGS__)
#define WORD(w, text) sw_shell_word(text, (w)->arena)
#define TEXT(w, ...) sw_arena_printf((w)->arena, __VA_ARGS__)

struct sw_fleet_writer {
    const struct sw_fleet_plan *plan;
    struct sw_arena *arena;
    struct sw_step_writer steps;
    sw_texts patch_files;
    sw_planned_nodes protected_nodes;     /* from the autoscalers */
    bool *is_protected;                   /* for each of the plan's nodes */
    SW_LIST(struct sw_added_nodes) added; /* the number in a label counts these from 1 */
    size_t removed;                       /* how many of them are gone again */
};

sw_texts sw_writer_names_of(const struct sw_fleet_writer *w, const sw_planned_nodes *nodes);

/* Their names, as words for the shell. */
const char *sw_writer_words_of(const struct sw_fleet_writer *w, const sw_planned_nodes *nodes);

/* A node that somebody had cordoned stays cordoned. */
void sw_writer_set_cordon(struct sw_fleet_writer *w, const char *command,
                          const sw_planned_nodes *nodes);

/* Begins a step with a title such as "Drain 2 nodes". */
void sw_writer_begin_counted(struct sw_fleet_writer *w, const char *verb, size_t count,
                             const char *noun, const char *rest);

void sw_writer_taint(struct sw_fleet_writer *w, sw_texts nodes, const char *taint);

/* Removing a taint that is not there is an error, so a step that is repeated adds it first. */
void sw_writer_untaint(struct sw_fleet_writer *w, sw_texts nodes, const char *text);

/* Warns of a lack of room, and uncordons the wave's borrowed nodes. */
void sw_writer_open_wave(struct sw_fleet_writer *w, const struct sw_wave *wave);

/* The label of the nodes in `added` at this index. */
const char *sw_writer_temporary_label(const struct sw_fleet_writer *w, size_t index);

/* The fences go up after a step's long waits, and come down as soon as its pods have moved. */
void sw_writer_put_up_fences(struct sw_fleet_writer *w, const struct sw_wave *wave);

void sw_writer_take_down_fences(struct sw_fleet_writer *w, const struct sw_wave *wave);

/* With semicolons between them. */
const char *sw_writer_joined(const struct sw_fleet_writer *w, const sw_texts *texts);

/* Names the pods that would lose data, and stops until someone agrees. */
void sw_writer_ask_about_empty_dirs(struct sw_fleet_writer *w, sw_pod_list pods);

/* `nodes` are words for the shell, and they are cordoned. */
void sw_writer_empty_nodes(struct sw_fleet_writer *w, const struct sw_wave *wave, const char *nodes,
                           const sw_pod_list *pods);
