/* finding.h: one broken rule, and what follows from it. */
#pragma once

#include "shared/model/settings.h"

/* This stands in for the rule in the warning about a pod that no known node can run. */
#define SW_NO_CANDIDATES "no-candidates"

/* The outcomes are in order of severity. */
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
    const char *message;   /* starts with "RULE: ", and ends with the fix if there is one */
    const char *container; /* the one at fault, or "" */
    const char *fix;       /* "" unless the rule is broken wherever the pod lands */
};
