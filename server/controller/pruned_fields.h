/* pruned_fields.h: the fields of a status that the installed CRD does not have. Helm does not
 * upgrade CRDs, so they may be older than sliceward, and the API server then drops the newer fields
 * from each write. A status that lacks only those is as current as it can be.
 *
 * The fields are learnt from the API server's answers, so this needs no permission on CRDs. */
#pragma once

#include "shared/base/arena.h"
#include "shared/json/json.h"

/* A zeroed one is empty. A path reads "gpu.own", and an array's items have the array's path. */
struct sw_pruned_fields {
    struct sw_arena arena;
    sw_texts paths;
};

/* It leaves them empty. */
void sw_pruned_fields_done(struct sw_pruned_fields *pruned);

/* Compares a status that was sent with what the API server stored. It adds the fields that were
 * dropped, and removes those that were kept. Returns true if it did either. */
bool sw_pruned_fields_learn(struct sw_pruned_fields *pruned, struct json_object *sent,
                            struct json_object *stored);

/* Returns a new reference to what the API server would store of `status`. */
SW_MUST_USE struct json_object *sw_pruned_status(const struct sw_pruned_fields *pruned,
                                                 struct json_object *status);
