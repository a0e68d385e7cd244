#include "server/controller/drift.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "shared/base/text.h"
#include "shared/json/reader.h"

#define TRANSITION_TIME "lastTransitionTime"

/* A value may be off by whichever of the two is larger. */
struct tolerance {
    double absolute, relative;
};

static const struct tolerance points = {5, 0}, gibibytes = {0.5, 0.1};

static const struct field {
    const char *name;
    struct tolerance tolerance;
    const char *relative_to; /* a sibling; else the value itself */
} fields[] = {
    {"utilizationP95", {5, 0}, NULL},
    {"utilizationAvg", {5, 0}, NULL},
    {"estimatedUtilizationGain", {5, 0}, NULL},
    {"confidence", {0.09, 0}, NULL},
    {"samples", {12, 0.25}, NULL},
    {"memoryUsedP95Bytes", {512 * 1048576.0, 0.1}, NULL},
    {"memoryUsedPeakBytes", {512 * 1048576.0, 0.1}, NULL},
    {"memoryTotalBytes", {0, 0.05}, NULL},
    {"unusedMonthlyCostUSD", {0, 0.05}, "monthlyCostUSD"},
    {"monthlySavingsUSD", {0, 0.05}, NULL},
    {"smActiveAvg", {5, 0}, NULL},
    {"smOccupancyAvg", {5, 0}, NULL},
    {"memoryBandwidthAvg", {5, 0}, NULL},
    {"powerAvgWatts", {10, 0.1}, NULL},
};

static bool is_close(double a, double b, struct tolerance tolerance, double scale)
{
    return fabs(a - b) <= fmax(tolerance.absolute, tolerance.relative * fabs(scale));
}

/* Returns the end of a measured number at `text`, or NULL if there is none. */
static const char *read_measure(const char *text, double *value, const struct tolerance **tolerance)
{
    const char *end = text + strspn(text, "0123456789.");

    if (!isdigit((unsigned char)*text))
        return NULL;
    if (*end == '%')
        *tolerance = &points;
    else if (isspace((unsigned char)*end) && sw_startswith(end + 1, "GiB"))
        *tolerance = &gibibytes;
    else
        return NULL;
    *value = strtod(text, NULL);
    return end;
}

bool sw_text_still_holds(const char *published, const char *current)
{
    if (!published || !current)
        return published == current;

    while (*published && *current) {
        const struct tolerance *old_kind = NULL, *kind = NULL;
        double old_value = 0, value = 0;
        const char *old_end = read_measure(published, &old_value, &old_kind),
                   *end = read_measure(current, &value, &kind);

        if (old_end && end && old_kind == kind) {
            if (!is_close(old_value, value, *kind, old_value))
                return false;
            published = old_end;
            current = end;
        } else if (*published == *current ||
                   (isspace((unsigned char)*published) && isspace((unsigned char)*current))) {
            published++;
            current++;
        } else {
            return false;
        }
    }
    return *published == *current;
}

static bool is_number(struct json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static bool member_still_holds(struct json_object *published, const char *key,
                               struct json_object *value)
{
    struct json_object *old = json_object_object_get(published, key);

    if (sw_streq(key, TRANSITION_TIME))
        return old != NULL;
    for (const struct field *field = fields; field < fields + SW_COUNT(fields); field++) {
        if (sw_streq(field->name, key) && is_number(old)) {
            struct json_object *scale =
                field->relative_to ? json_object_object_get(published, field->relative_to) : old;

            return is_close(json_object_get_double(old), json_object_get_double(value),
                            field->tolerance, json_object_get_double(scale));
        }
    }
    return sw_status_still_holds(old, value);
}

bool sw_status_still_holds(struct json_object *published, struct json_object *current)
{
    struct sw_error ignored = {0};
    const struct sw_json at = sw_json_root(current, &ignored);

    if (is_number(published) && is_number(current))
        return json_object_get_double(published) == json_object_get_double(current);
    if (json_object_get_type(published) != json_object_get_type(current))
        return false;

    switch (json_object_get_type(current)) {
    case json_type_string:
        return sw_text_still_holds(json_object_get_string(published),
                                   json_object_get_string(current));
    case json_type_array:
        SW_JSON_ITEMS (item, &at)
            if (!sw_status_still_holds(json_object_array_get_idx(published, item.index),
                                       item.value))
                return false;
        return json_object_array_length(published) == json_object_array_length(current);
    case json_type_object:
        SW_JSON_MEMBERS (member, &at)
            if (!member_still_holds(published, member.key, member.value))
                return false;
        return json_object_object_length(published) == json_object_object_length(current);
    default:
        return json_object_equal(published, current);
    }
}

void sw_status_keep_times(struct json_object *published, struct json_object *current)
{
    struct sw_error ignored = {0};
    const struct sw_json old_status = sw_json_root(published, &ignored),
                         old_conditions = sw_json_get(&old_status, "conditions");
    const struct sw_json status = sw_json_root(current, &ignored),
                         conditions = sw_json_get(&status, "conditions");

    SW_JSON_ITEMS (condition, &conditions)
        SW_JSON_ITEMS (old, &old_conditions)
            if (sw_streq(sw_json_text(&old, "type"), sw_json_text(&condition, "type")) &&
                sw_streq(sw_json_text(&old, "status"), sw_json_text(&condition, "status")) &&
                *sw_json_text(&old, TRANSITION_TIME))
                sw_json_set_text(condition.value, TRANSITION_TIME,
                                 sw_json_text(&old, TRANSITION_TIME));
}
