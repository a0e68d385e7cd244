/* record.h: puts a verdict into the review's reply, and records it in the audit log, the metrics
 * and our log. */
#pragma once

#include "shared/policy/verdict.h"
#include "webhook/review.h"

/* Exports the counters that alerts use at 0, so that an alert sees their first increase. */
void sw_record_start(void);

/* `subject` is a metric label: "pod", "binding", "workload" or "ephemeral-container". A dry run
 * gets its reply, but is neither counted nor logged. */
void sw_record_verdict(struct sw_review *review, const char *subject,
                       const struct sw_verdict *verdict);

/* Counts a refused binding. Returns how often this pod's binding has been refused lately. */
size_t sw_record_refusal(const struct sw_pod *pod, const char *rule);
