#include "shared/codec/decoders.h"

#include <errno.h>

#include "shared/codec/fields.h"

static struct sw_pod_amount decode_amount(const struct sw_json *at)
{
    const char *text = sw_quantity_text(at);
    char *end;

    errno = 0;
    long long value = strtoll(text, &end, 10);
    bool is_percent = sw_streq(end, "%");

    if (at->value && (errno != 0 || end == text || value < 0 || value > INT32_MAX ||
                      (*end != '\0' && !is_percent)))
        sw_json_fail(at, "expected a number of pods or a percentage, found \"%.40s\"", text);
    return (struct sw_pod_amount){value, is_percent};
}

void *sw_disruption_budget_decode(const struct sw_json *object, const char *namespace)
{
    struct sw_disruption_budget *budget = sw_decode_new(sizeof *budget, object, namespace);
    const struct sw_json spec = sw_json_get(object, "spec"), status = sw_json_get(object, "status");
    const struct sw_json selector = sw_json_get(&spec, "selector");

    budget->has_selector = selector.value != NULL;
    budget->selector = sw_decode_label_selector(&selector, sw_refcount_arena(budget));
    budget->limits_unavailable = sw_json_get(&spec, "maxUnavailable").value != NULL;
    budget->limit = decode_amount(
        SW_JSON_AT(&spec, budget->limits_unavailable ? "maxUnavailable" : "minAvailable"));
    budget->expected_pods = sw_json_count_or(&status, "expectedPods", 0);
    budget->disruptions_allowed = sw_json_count_or(&status, "disruptionsAllowed", 0);
    return budget;
}
