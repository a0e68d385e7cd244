/* plan.h: a fleet's plan as one screen of text, and as JSON. */
#pragma once

#include "shared/report/output.h"
#include "shared/report/plan_summary.h"

/* `folder` is where the runbook is written, or NULL. */
void sw_plan_write_text(const struct sw_fleet_plan *plan, const struct sw_plan_summary *summary,
                        const char *folder, struct sw_output *out);

/* This leaves out `items` and `files`, which are the runbook's. */
void sw_plan_encode(const struct sw_fleet_plan *plan, const struct sw_plan_summary *summary,
                    struct json_object *object);
