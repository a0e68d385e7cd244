/* reply.h: reads the series in the answer to a range query. docs/limits.md states the limits. */
#pragma once

#include "shared/base/buf.h"
#include "shared/json/scan.h"
#include "shared/model/labels.h"

enum {
    SW_MAX_REPLY_SERIES = 1000000,
    SW_MAX_SERIES_POINTS = 20000, /* we ask for 11,000 at most */
    SW_MAX_SERIES_LABELS = 1000,
    SW_MAX_SERIES_LABEL_BYTES = 256 * 1024,
};

struct sw_point {
    int64_t step;
    double value; /* NaN for "NaN" and the infinities */
};

typedef SW_LIST(struct sw_point) sw_points;

/* It is called for each series in the result, and once for each part if the query was split. What
 * it is given lasts only for the call. */
typedef void sw_series_visitor(void *context, const sw_labels *labels, const sw_points *points);

/* Visits the series in `data.result`, and adds the reply's text without them to `rest`. After a
 * failure, some series may have been visited. */
SW_MUST_USE bool sw_reply_read_series(struct sw_span reply, sw_series_visitor *visit, void *context,
                                      struct sw_buf *rest, struct sw_error *err);

/* Returns "" for a label that is absent, as PromQL does. */
const char *sw_series_label(const sw_labels *labels, const char *name);
