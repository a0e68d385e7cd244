#include "shared/model/labels.h"

enum {
    MAX_UNINDEXED_VALUES = 32
};

static size_t lower_bound(const sw_labels *labels, const char *key)
{
    size_t low = 0, high = labels->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(labels->items[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void sw_labels_set(sw_labels *labels, struct sw_arena *arena, const char *key, const char *value)
{
    size_t at = lower_bound(labels, key), later = labels->count - at;

    if (later == 0 || !sw_streq(labels->items[at].key, key)) {
        struct sw_label *place = SW_PUSH(arena, *labels) - later;

        memmove(place + 1, place, later * sizeof *place);
    }
    labels->items[at] = (struct sw_label){key, value};
}

const char *sw_labels_get(const sw_labels *labels, const char *key)
{
    size_t at = lower_bound(labels, key);

    return at < labels->count && sw_streq(labels->items[at].key, key) ? labels->items[at].value
                                                                      : NULL;
}

const char *sw_labels_first(const sw_labels *labels, const char *const *keys)
{
    for (; *keys; keys++) {
        const char *value = sw_labels_get(labels, *keys);

        if (value)
            return value;
    }
    return "";
}

int64_t sw_labels_count(const sw_labels *labels, const char *key)
{
    const char *text = sw_labels_get(labels, key);
    int64_t count;

    return text && sw_parse_int(text, &count) && count > 0 ? count : 0;
}

bool sw_labels_has(const sw_labels *labels, const char *key, const char *value)
{
    const char *actual = sw_labels_get(labels, key);

    return actual && sw_streq(actual, value);
}

bool sw_labels_contain(const sw_labels *labels, const sw_labels *wanted)
{
    SW_EACH (label, *wanted)
        if (!sw_labels_has(labels, label->key, label->value))
            return false;
    return true;
}

/* Steering lists every shared pool, and a verdict then tests every pool against that list. */
void sw_requirement_index(struct sw_requirement *requirement, struct sw_arena *arena)
{
    if (requirement->values.count <= MAX_UNINDEXED_VALUES)
        return;

    struct sw_map *set = SW_NEW(arena, struct sw_map, 1);
    SW_EACH (value, requirement->values)
        sw_map_add_key(set, arena, *value);
    requirement->value_set = set;
}

static bool lists(const struct sw_requirement *requirement, const char *value)
{
    return requirement->value_set ? sw_map_get(requirement->value_set, value) != NULL
                                  : sw_texts_contain(&requirement->values, value);
}

bool sw_requirement_accepts(const struct sw_requirement *requirement, const char *value)
{
    int64_t actual, bound;

    switch (requirement->op) {
    case SW_OP_IN:
        return value && lists(requirement, value);
    case SW_OP_NOT_IN:
        return !value || !lists(requirement, value);
    case SW_OP_EXISTS:
        return value != NULL;
    case SW_OP_DOES_NOT_EXIST:
        return value == NULL;
    case SW_OP_GT:
    case SW_OP_LT:
        break;
    }
    if (!value || requirement->values.count != 1 || !sw_parse_int(value, &actual) ||
        !sw_parse_int(requirement->values.items[0], &bound))
        return false;
    return requirement->op == SW_OP_GT ? actual > bound : actual < bound;
}

bool sw_label_selector_matches(const sw_selector_term *selector, const sw_labels *labels)
{
    SW_EACH (requirement, *selector)
        if (!sw_requirement_accepts(requirement, sw_labels_get(labels, requirement->key)))
            return false;
    return true;
}

bool sw_toleration_covers(const struct sw_toleration *toleration, const struct sw_taint *taint)
{
    int64_t actual, bound;

    if ((sw_is_set(toleration->effect) && !sw_streq(toleration->effect, taint->effect)) ||
        (sw_is_set(toleration->key) && !sw_streq(toleration->key, taint->key)))
        return false;
    if (sw_is_one_of(toleration->op, SW_TEXTS("", "Equal")))
        return sw_streq(toleration->value, taint->value);
    if (sw_is_one_of(toleration->op, SW_TEXTS("Gt", "Lt")))
        return sw_parse_int(taint->value, &actual) && sw_parse_int(toleration->value, &bound) &&
               (sw_streq(toleration->op, "Gt") ? actual > bound : actual < bound);
    return sw_streq(toleration->op, "Exists");
}

bool sw_taint_is_lasting(const struct sw_taint *taint)
{
    static const char *const temporary[] = {
        SW_CONDITION_TAINT_PREFIX,
        "node.cloudprovider.kubernetes.io/",
        "node.cluster.x-k8s.io/uninitialized",
        "ToBeDeletedByClusterAutoscaler",
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "status-taint.cluster-autoscaler.kubernetes.io/",
        "karpenter.sh/disrupt",
        "karpenter.sh/unregistered",
        NULL,
    };

    return sw_is_one_of(taint->effect, SW_TEXTS("NoSchedule", "NoExecute")) &&
           !sw_startswith_one_of(taint->key, temporary) &&
           !sw_endswith(taint->key, "/agent-not-ready");
}
