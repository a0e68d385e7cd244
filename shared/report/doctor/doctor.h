/* doctor.h: what is misconfigured, and how to fix it. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/model/extender_calls.h"
#include "shared/report/output.h"

enum sw_severity {
    SW_SEVERITY_OK,
    SW_SEVERITY_WARNING,
    SW_SEVERITY_ERROR,
};

struct sw_problem {
    const char *check;
    enum sw_severity severity;
    const char *message, *fix;
    sw_texts subjects; /* the nodes, namespaces or keys that have the problem, sorted */
};

/* The problems are in order of check, and then of severity. A check that found nothing has one
 * entry, with the severity OK. */
struct sw_diagnosis {
    SW_LIST(struct sw_problem) problems;
    bool has_error;
};

enum sw_check_scope {
    SW_CHECK_ALL,
    SW_CHECK_METRICS_ONLY,
};

/* `left_out` names the DRA objects that could not be read. `calls` is NULL if they were not. The
 * diagnosis lives in `arena`, and borrows from the analysis. */
struct sw_diagnosis sw_doctor(const struct sw_analysis *analysis, enum sw_check_scope scope,
                              sw_texts left_out, const struct sw_extender_calls *calls,
                              struct sw_arena *arena);

/* Returns a new object. */
struct json_object *sw_diagnosis_encode(const struct sw_diagnosis *diagnosis);
void sw_diagnosis_write(const struct sw_diagnosis *diagnosis, struct sw_output *out);

/* Returns the problem as one line, with its first subjects and without its fix. */
const char *sw_problem_summary(const struct sw_problem *problem, struct sw_arena *arena);

/* One check while it runs. Each check is a file in this folder. */
struct sw_doctor_check {
    const struct sw_analysis *analysis;
    const struct sw_cluster_state *cluster;
    sw_texts left_out;
    const struct sw_extender_calls *calls; /* may be NULL */
    struct sw_arena *arena;
    SW_LIST(struct sw_problem) problems;
};
void sw_check_metrics(struct sw_doctor_check *check);
void sw_check_device_plugin(struct sw_doctor_check *check);
void sw_check_dra(struct sw_doctor_check *check);
void sw_check_policy(struct sw_doctor_check *check);
void sw_check_placement(struct sw_doctor_check *check);
void sw_check_pools(struct sw_doctor_check *check);
void sw_check_costs(struct sw_doctor_check *check);

/* Records a fact that is no problem. It takes the place of "No problem was found". */
void sw_doctor_note(struct sw_doctor_check *check, const char *subject, const char *message);

/* Parts of sw_check_device_plugin(), for one node. The first returns false if it found a problem,
 * which then also explains whatever is wrong with the node's resources. */
bool sw_check_mig(struct sw_doctor_check *check, const struct sw_node_info *node,
                  const struct sw_node_config *config);
void sw_check_node_resources(struct sw_doctor_check *check, const struct sw_node_info *node);

/* Do the node's labels show that no device is behind this resource any more? */
bool sw_is_leftover_resource(const struct sw_node_info *node, const char *resource);

/* Both record that `subject`, which may be NULL, has a problem. Subjects with the same message are
 * listed together. No text is copied. */
void sw_doctor_warning(struct sw_doctor_check *check, const char *subject, const char *message,
                       const char *fix);
void sw_doctor_error(struct sw_doctor_check *check, const char *subject, const char *message,
                     const char *fix);
