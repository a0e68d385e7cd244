/* doctor.h: what is misconfigured, and how to fix it. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

enum sw_severity {
    SW_SEVERITY_OK,
    SW_SEVERITY_WARNING,
    SW_SEVERITY_ERROR,
};

/* The findings of one check, as it runs. */
struct sw_diagnosis {
    const struct sw_analysis *analysis;
    const struct sw_cluster_state *cluster;
    const char *check;
    struct json_object *items;
    enum sw_severity worst;
    struct sw_arena arena;
};

/* `subjects`, which may be NULL, are the nodes, namespaces or keys that it is about. If it is given
 * and empty, there is no finding. */
void sw_diagnose(struct sw_diagnosis *diagnosis, enum sw_severity severity,
                 const sw_texts *subjects, const char *message, const char *fix);

/* Each is one file. */
void sw_check_metrics(struct sw_diagnosis *diagnosis);
void sw_check_device_plugin(struct sw_diagnosis *diagnosis);
void sw_check_policy(struct sw_diagnosis *diagnosis);
void sw_check_placement(struct sw_diagnosis *diagnosis);

enum sw_checkup {
    SW_CHECK_ALL,
    SW_CHECK_METRICS_ONLY,
};

/* `failed` says whether a check found an error. */
struct json_object *sw_doctor(const struct sw_analysis *analysis, enum sw_checkup checkup,
                              bool *failed);

extern const struct sw_layouts sw_doctor_layouts;
