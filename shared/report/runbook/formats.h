/* formats.h: a runbook as JSON, as text and as Markdown. */
#pragma once

#include "shared/report/runbook/steps.h"

/* The first adds `items` and `files` to a JSON object. The second adds the text as well. */
void sw_runbook_encode(const struct sw_runbook *runbook, struct json_object *object);
void sw_runbook_write(const struct sw_runbook *runbook, struct sw_output *out);

/* The files are left out. */
void sw_runbook_write_markdown(const struct sw_runbook *runbook, const char *title,
                               const sw_texts *introduction, struct sw_buf *out);
