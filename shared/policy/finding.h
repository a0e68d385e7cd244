/* finding.h: one broken rule, and what follows from it. */
#pragma once

#include "shared/model/settings.h"

/* The rule named in a finding that no rule made. */
#define SW_NO_CANDIDATES "no-candidates"

/* From mildest to hardest. */
enum sw_outcome {
    SW_OUTCOME_CLEAN,
    SW_OUTCOME_EXEMPT,
    SW_OUTCOME_AUDITED,
    SW_OUTCOME_WARNED,
    SW_OUTCOME_DENIED,
};

struct sw_finding {
    const char *rule;
    enum sw_mode mode;
    enum sw_outcome outcome;
    bool certain;          /* the rule is broken wherever the pod lands */
    const char *message;   /* starts with the rule, and ends with the fix if it is certain */
    const char *container; /* the one at fault, or "" */
    const char *fix;       /* that fix alone, or "" */
};
