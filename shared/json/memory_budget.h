/* memory_budget.h: one request's share of the memory that all requests in flight may hold.
 *
 * Memory is claimed before it is allocated, since running out of it aborts. Small requests are
 * never refused, and medium ones have a reserve that large ones cannot take. docs/limits.md states
 * the figures. A budget belongs to one thread at a time. */
#pragma once

#include "shared/base/error.h"

enum sw_shortage {
    SW_SHORTAGE_NONE,
    SW_SHORTAGE_NOW,    /* other requests hold the memory */
    SW_SHORTAGE_ALWAYS, /* it would not fit alone */
};

/* A zeroed budget holds nothing. */
struct sw_memory_budget {
    enum sw_shortage shortage; /* why a claim was refused */
    size_t body, decoded;
    size_t trees[2]; /* the largest two: a document, and one item of a list that is walked */
    size_t taken;    /* from what all requests share; 0 while the request is small */
};

/* Claims memory for a body of this total length, and as much again for a copy or for the reply. */
SW_MUST_USE bool sw_budget_claim_body(struct sw_memory_budget *budget, size_t length,
                                      struct sw_error *err);

/* Until it is called with NULL, the JSON that this thread parses is charged to `budget`. */
void sw_budget_charge_to(struct sw_memory_budget *budget);

/* Claims memory for json-c's tree of this text, which holds `values` values, and for the structs
 * decoded from it. Always succeeds on a thread that serves no request. */
SW_MUST_USE bool sw_budget_claim_tree(const char *text, size_t length, size_t values,
                                      struct sw_error *err);

/* Says why a claim was refused. Returns false. */
bool sw_budget_explain(const struct sw_memory_budget *budget, struct sw_error *err);

/* Gives back all but `kept` bytes. Free the memory first. */
void sw_budget_release(struct sw_memory_budget *budget, size_t kept);
