/* overview_output.h: an overview as one screen of text, as JSON, and as one row of CSV. */
#pragma once

#include "shared/report/overview.h"

/* Writes both the text and the JSON. The caller adds where the prices and the history are from. */
void sw_overview_write(const struct sw_overview *overview, struct sw_output *out);

/* Returns its figures as one row, under the keys that they have in JSON. */
struct sw_table sw_overview_figures(const struct sw_overview *overview, struct sw_arena *arena);
