/* record.h: delivers a verdict, and leaves its trace in the audit log, the metrics and our log. */
#pragma once

#include "webhook/review.h"

/* Shows at 0 the counters that alerts use. */
void sw_record_start(void);

/* `subject` is a metric label: "pod", "binding", "workload" or "ephemeral-container". A dry run
 * gets its answer, and leaves no metric and no line. */
void sw_record_verdict(struct sw_review *review, const char *subject,
                       const struct sw_verdict *verdict);

/* Counts a refused binding, and returns how often this pod's has been refused lately. */
size_t sw_record_refusal(const struct sw_pod *pod, const char *rule);
