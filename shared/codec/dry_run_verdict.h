/* dry_run_verdict.h: how the webhook hands a whole verdict to a `check` that cannot read the
 * cluster.
 *
 * `check` creates the object as a dry run, under the field manager below. The webhook then answers
 * with these warnings, which the API server passes on whether or not it accepts the object:
 *
 *     sliceward-check reviewed OUTCOME
 *     sliceward-check finding OUTCOME MODE RULE container=NAME MESSAGE
 *     sliceward-check fix RULE TEXT
 *
 * The API server may cut a warning short, so free text comes last. It also drops the warnings after
 * the first 4,096 characters, so the first one has the outcome of the whole verdict. */
#pragma once

#include "shared/policy/verdict.h"

#define SW_CHECK_FIELD_MANAGER "sliceward-check"

sw_texts sw_dry_run_verdict_encode(const struct sw_verdict *verdict, struct sw_arena *arena);

/* Fills a zeroed verdict from all of a reply's warnings. Returns false if they hold none, because
 * sliceward did not review the object. */
SW_MUST_USE bool sw_dry_run_verdict_decode(const sw_texts *warnings, struct sw_verdict *verdict);
