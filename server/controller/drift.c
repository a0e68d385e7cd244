#include "server/controller/drift.h"

#include <math.h>
#include <stdlib.h>

#include "shared/base/text.h"
#include "shared/json/reader.h"

#define TRANSITION_TIME "lastTransitionTime"

/* A value may be off by whichever of the two is larger. */
struct tolerance {
    double absolute, relative;
};

static const struct tolerance by_unit[] = {[SW_UNIT_PERCENT] = {5, 0}, [SW_UNIT_GIB] = {0.5, 0.1}};

static const struct field {
    const char *name;
    struct tolerance tolerance;
    const char *relative_to; /* a sibling field; NULL for the value itself */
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
    {"windowCostUSD", {1, 0.1}, NULL},
    {"unusedWindowCostUSD", {1, 0.1}, "windowCostUSD"},
    {"gpuHours", {1, 0.1}, NULL},
    {"idleGPUHours", {1, 0.1}, "gpuHours"},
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

/* Advances `*published` past `text`, ignoring white space. Returns false if they differ. */
static bool skip_text(const char **published, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        *published += strspn(*published, " \n");
        if (text[i] == ' ' || text[i] == '\n')
            continue;
        if (**published != text[i])
            return false;
        ++*published;
    }
    *published += strspn(*published, " \n");
    return true;
}

bool sw_message_still_holds(const char *published, const struct sw_message *message)
{
    const char *rest = message->text;

    if (!published || !rest)
        return published == rest;
    SW_EACH (measurement, message->measurements) {
        const char *number = message->text + measurement->offset;
        char *end;

        if (!skip_text(&published, rest, (size_t)(number - rest)))
            return false;
        double old = strtod(published, &end);
        if (end == published || !isfinite(old) ||
            !is_close(old, measurement->value, by_unit[measurement->unit], old))
            return false;
        published = end;
        rest = number + strspn(number, "0123456789.");
    }
    return skip_text(&published, rest, strlen(rest)) && *published == '\0';
}

static bool text_still_holds(const char *published, const char *current,
                             const sw_messages *messages)
{
    SW_EACH (message, *messages)
        if (sw_streq((*message)->text, current))
            return sw_message_still_holds(published, *message);
    return sw_streq(published, current);
}

static bool is_number(struct json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           json_object_is_type(value, json_type_double);
}

static bool member_still_holds(struct json_object *published, const char *key,
                               struct json_object *value, const sw_messages *messages)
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
    return sw_status_still_holds(old, value, messages);
}

bool sw_status_still_holds(struct json_object *published, struct json_object *current,
                           const sw_messages *messages)
{
    if (is_number(published) && is_number(current))
        return json_object_get_double(published) == json_object_get_double(current);
    if (json_object_get_type(published) != json_object_get_type(current))
        return false;

    switch (json_object_get_type(current)) {
    case json_type_string:
        return text_still_holds(json_object_get_string(published), json_object_get_string(current),
                                messages);
    case json_type_array:
        SW_JSON_ITEMS (item, SW_JSON_LENIENT(current))
            if (!sw_status_still_holds(json_object_array_get_idx(published, item.index), item.value,
                                       messages))
                return false;
        return json_object_array_length(published) == json_object_array_length(current);
    case json_type_object:
        SW_JSON_MEMBERS (member, SW_JSON_LENIENT(current))
            if (!member_still_holds(published, member.key, member.value, messages))
                return false;
        return json_object_object_length(published) == json_object_object_length(current);
    default:
        return json_object_equal(published, current);
    }
}

void sw_status_keep_times(struct json_object *published, struct json_object *current)
{
    const struct sw_json old_conditions = sw_json_get(SW_JSON_LENIENT(published), "conditions");

    SW_JSON_ITEMS (condition, SW_JSON_AT(SW_JSON_LENIENT(current), "conditions"))
        SW_JSON_ITEMS (old, &old_conditions)
            if (sw_streq(sw_json_text(&old, "type"), sw_json_text(&condition, "type")) &&
                sw_streq(sw_json_text(&old, "status"), sw_json_text(&condition, "status")) &&
                sw_is_set(sw_json_text(&old, TRANSITION_TIME)))
                sw_json_set_text(condition.value, TRANSITION_TIME,
                                 sw_json_text(&old, TRANSITION_TIME));
}
