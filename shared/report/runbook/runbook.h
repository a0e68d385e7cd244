/* runbook.h: the steps and files that apply a node's advice, and undo it. It applies nothing. */
#pragma once

#include "shared/engine/engine.h"
#include "shared/report/output.h"

/* Returns `{"items": [{title, notes[], commands[]}], "files": [{name, content}]}`, or NULL with
 * `err` set if there is no advice for the node. */
SW_MUST_USE struct json_object *sw_plan(const struct sw_analysis *analysis, const char *node,
                                        struct sw_error *err);

extern const struct sw_layouts sw_plan_layouts;
