#include "tests/support/scene.h"

/* clang-format off */
#define BIG A100("node")
#define SMALL WHOLE_L4("node")

#define PRICED_BIG NODE("node", A100_LABELS ", node.kubernetes.io/instance-type: big", "nvidia.com/gpu: 8")
#define PRICED_L4 NODE("l4", GFD("NVIDIA-L4", 1, 1, "none") ", node.kubernetes.io/instance-type: small", "nvidia.com/gpu: 1")
#define TWO_PRICES "prices: {instanceTypes: {big: {onDemand: 56}, small: {onDemand: 1}}}"

/* A GPU of the big node costs 5,110 a month. */
static const struct suggestion_row {
    const char *name;
    struct scene scene;
    const char *suggestions;
} suggestions[] = {
    {"idle", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900}}}, .suggestions = "scale-to-zero  5110;"},
    {"idle with a busy spell", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 0, 900}, {"a", 0, 96, 900, .from = 1, .to = 6}}}, .suggestions = "scale-to-zero  5059;"},
    {"under an hour of data", .scene = {PRICED_BIG, TWO_PRICES, {{"a", 0, 1, 900, .from = SCENE_STEPS - 10}}}, .suggestions = ""},
    {"light", .scene = {PRICED_BIG PRICED_L4, TWO_PRICES, {{"a", 0, 10, 5000}}}, .suggestions = "mig 1g.10gb 4380;time-slicing 4 replicas 3832;smaller-gpu L4 4380;"},
    {"no price is no saving", .scene = {BIG, .uses = {{"a", 0, 30, 25000}}}, .suggestions = "mig 3g.40gb nan;time-slicing 2 replicas nan;smaller-gpu A100 40GB nan;"},
    {"production is not told to share", .scene = {BIG, .uses = {{"prod/a", 0, 30, 25000}}}, .suggestions = "mig 3g.40gb nan;smaller-gpu A100 40GB nan;"},
    {"nor is a namespace with no replicas left", .scene = {SMALL, "replicaCap: 0", {{"a", 0, 30, 5000}}}, .suggestions = "smaller-gpu T4 nan;"},
    {"too much memory", .scene = {BIG, .uses = {{"a", 0, 10, 60000}}}, .suggestions = ""},
    {"busy, with little memory", .scene = {BIG, .uses = {{"a", 0, 60, 15000}}}, .suggestions = "smaller-gpu A100 40GB nan;"},
    {"well used", .scene = {BIG, .uses = {{"a", 0, 60, 40000}}}, .suggestions = ""},
};
/* clang-format on */

static void test_suggestions(void **state)
{
    const struct suggestion_row *row = *state;
    SW_AUTO_UNREF const struct sw_analysis *analysis = scene_advice(&row->scene);
    SW_AUTO_BUF struct sw_buf text = {0};

    SW_EACH (suggestion, analysis->advice.workloads.items[0].suggestions)
        sw_buf_printf(&text, "%s %s %.0f;", sw_suggestion_names[suggestion->kind],
                      suggestion->target, fabs(suggestion->monthly_savings));
    assert_string_equal(sw_buf_text(&text), row->suggestions);
}

int main(void)
{
    ADD_ROWS(suggestions, test_suggestions);
    return run_added();
}
