/* price_note.h: the note in which a command's output says where its prices come from. */
#pragma once

#include "shared/model/price_sources.h"
#include "shared/report/output.h"

/* Sets `priceSources` in the JSON. If anything has a price, it adds a sentence to a table's text,
 * or prints it on standard error beside CSV. A page says it by itself. */
void sw_output_price_note(struct sw_output *out, enum sw_format format,
                          const struct sw_price_sources *sources);
