/* labels.h: labels, selectors, taints and tolerations, which match as they do in kube-scheduler. */
#pragma once

#include "shared/base/map.h"
#include "shared/base/text.h"

#define SW_PREFIX "sliceward.io/"

struct sw_label {
    const char *key, *value;
};

/* Sorted by key. Annotations use the same type. */
typedef SW_LIST(struct sw_label) sw_labels;

/* Adds or replaces, in labels that only this function has filled. The texts are not copied. */
void sw_labels_set(sw_labels *labels, struct sw_arena *arena, const char *key, const char *value);

/* NULL if absent. */
const char *sw_labels_get(const sw_labels *labels, const char *key);

/* The value of the first of `keys` that is present, or "". */
const char *sw_labels_first(const sw_labels *labels, const char *const *keys);

/* 0 if absent or not a positive integer. */
int64_t sw_labels_count(const sw_labels *labels, const char *key);

bool sw_labels_has(const sw_labels *labels, const char *key, const char *value);
bool sw_labels_contain(const sw_labels *labels, const sw_labels *wanted);

enum sw_operator {
    SW_OP_IN,
    SW_OP_NOT_IN,
    SW_OP_EXISTS,
    SW_OP_DOES_NOT_EXIST,
    SW_OP_GT,
    SW_OP_LT,
};

struct sw_requirement {
    const char *key;
    bool on_name; /* from matchFields: it tests the node's name, not a label */
    enum sw_operator op;
    sw_texts values;
    const struct sw_map *value_set; /* the same values, if they are many; may be NULL */
};

/* Makes a long list of values quick to search. The list must not change afterwards. */
void sw_requirement_index(struct sw_requirement *requirement, struct sw_arena *arena);

/* All of a term's requirements must hold. An empty term matches no node. */
typedef SW_LIST(struct sw_requirement) sw_selector_term;

/* `value` is NULL for a label that is absent. */
bool sw_requirement_accepts(const struct sw_requirement *requirement, const char *value);

/* Here an empty selector matches everything, as a `labelSelector` does. */
bool sw_label_selector_matches(const sw_selector_term *selector, const sw_labels *labels);

struct sw_taint {
    const char *key, *value, *effect;
};
typedef SW_LIST(struct sw_taint) sw_taints;

struct sw_toleration {
    const char *key, *op, *value, *effect;
    bool has_seconds; /* tolerationSeconds */
    int64_t seconds;
};
typedef SW_LIST(struct sw_toleration) sw_tolerations;

bool sw_toleration_covers(const struct sw_toleration *toleration, const struct sw_taint *taint);

/* Kubernetes taints a node under this prefix while it is cordoned, not ready or under pressure. */
#define SW_CONDITION_TAINT_PREFIX "node.kubernetes.io/"

/* Does the taint keep pods off permanently? PreferNoSchedule, cordons and health taints do not. */
bool sw_taint_is_lasting(const struct sw_taint *taint);
