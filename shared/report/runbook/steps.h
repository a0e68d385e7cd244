/* steps.h: what a runbook is made of, and the steps that a node's and a fleet's runbook share.
 * Commands are for bash, one to a line. Nothing here changes the cluster. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/cluster_state.h"
#include "shared/report/output.h"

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

/* The first adds `items` and `files` to a JSON object. The second adds the text as well. */
void sw_runbook_encode(const struct sw_runbook *runbook, struct json_object *object);
void sw_runbook_write(const struct sw_runbook *runbook, struct sw_output *out);

/* The files are left out. */
void sw_runbook_write_markdown(const struct sw_runbook *runbook, const char *title,
                               const sw_texts *introduction, struct sw_buf *out);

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

/* Joins the parts into a name that is safe as a file's, and differs for different parts. */
const char *sw_yaml_file_name(const char *const *parts, struct sw_arena *arena);

/* Returns the text as one word for bash, with no control character in it. */
const char *sw_shell_word(const char *text, struct sw_arena *arena);

/* The same for several texts, with spaces between them. */
const char *sw_shell_words(sw_texts texts, struct sw_arena *arena);

/* Every kind of pod that is placed on the node, by namespace and name. */
sw_pod_list sw_steps_pods_on(struct sw_step_writer *steps, const char *node);

/* In what follows, `nodes` holds at least one name, not quoted. */

/* A NULL value removes the label. */
void sw_steps_label(struct sw_step_writer *steps, sw_texts nodes, const char *key,
                    const char *value);

/* The notes name each pod that would lose emptyDir data. Pods move, so the commands look again, and
 * fail before the drain until someone has agreed to lose the data of exactly those pods. */
void sw_steps_drain(struct sw_step_writer *steps, sw_texts nodes);

/* The same, where `names` are words for the shell, and the notes are about `pods`. */
void sw_steps_drain_pods(struct sw_step_writer *steps, const char *names, const sw_pod_list *pods);

/* Notes each PodDisruptionBudget that would refuse to evict one of the pods. A drain does this. */
void sw_steps_name_budgets(struct sw_step_writer *steps, const sw_pod_list *pods);

/* Sets the nodes' MIG layout, and waits until the MIG manager has built it. */
void sw_steps_set_mig_layout(struct sw_step_writer *steps, sw_texts nodes, const char *layout);

void sw_steps_wait_for_resource(struct sw_step_writer *steps, sw_texts nodes, const char *resource,
                                int64_t count);

/* Sets the variable that SW_KUBECTL_OPERATOR reads. */
void sw_steps_set_operator_namespace(struct sw_step_writer *steps);
#define SW_KUBECTL_OPERATOR "kubectl -n \"$GPU_OPERATOR_NAMESPACE\""

/* The operator's pods read mounted ConfigMaps, which a kubelet refreshes late, and do not try again
 * after a label has named an entry that they lack. `apps` is one of the next two. */
void sw_steps_restart_operator_pods(struct sw_step_writer *steps, sw_texts nodes, const char *apps);
#define SW_APPS_MIG "nvidia-mig-manager"
#define SW_APPS_PLUGIN "nvidia-device-plugin-daemonset,gpu-feature-discovery"

/* NVIDIA's ClusterPolicy, as two words for kubectl. Kyverno has a kind of the same name. */
const char *sw_steps_cluster_policy(const struct sw_step_writer *steps);
