/* object_editor.h: one API object, read whole so that it can be changed and put back. Its
 * resourceVersion goes back with it, so of two writers one gets a 409. */
#pragma once

#include "shared/kube/api.h"

/* Set the first four fields, and zero the rest. It belongs to one thread. */
struct sw_object_editor {
    struct sw_kube *kube;
    const char *group_path; /* such as "/api/v1" */
    const char *plural;
    const char *key; /* "NAMESPACE/NAME", or a name */

    const struct sw_task *task; /* a call gives up when it is told to stop; may be NULL */
    int64_t deadline_ms; /* calls end by this time on the monotonic clock; 0 for no such time */
    struct json_object *json; /* as last read or written; NULL if there is no such object */
    long status;              /* of the last call */
    enum sw_refusal refusal;  /* of the last call */
    /* What sw_editor_report() last logged. */
    struct sw_editor_outcome {
        bool failed;
        long status;
        enum sw_refusal refusal;
    } reported;
};

void sw_editor_done(struct sw_object_editor *editor);

/* If there is no such object, it succeeds and leaves `json` NULL. */
SW_MUST_USE bool sw_editor_read(struct sw_object_editor *editor, struct sw_error *err);

/* Sends `json`, as a new object unless it has a resourceVersion. */
SW_MUST_USE bool sw_editor_write(struct sw_object_editor *editor, struct sw_error *err);

/* Logs how a round of calls ended: a failure once, until it changes or passes. If a permission was
 * missing, it says to grant `permissions`. A lost race is not logged. */
void sw_editor_report(struct sw_object_editor *editor, const struct sw_error *err,
                      const char *permissions);

/* Is this "NAMESPACE/NAME", or else a name, that an object could have? */
bool sw_editor_key_is_valid(const char *key, bool namespaced);
