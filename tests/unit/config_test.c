#include "shared/codec/config.h"

#include "shared/os/clock.h"
#include "shared/policy/production.h"
#include "shared/policy/rule.h"
#include "tests/support/fixtures.h"

static const struct error_row {
    const char *name, *text;
    unsigned line;
    const char *message;
} errors[] = {
    {"a mistyped key", "rules: {}\nprodution:\n  namespaces: [a]", 2,
     "unknown key \"prodution\"; did you mean \"production\"?"},
    {"a mistyped key with no value", "\n\npool:", 3, "did you mean \"pools\"?"},
    {"a mistyped inner key", "production:\n  namespaces: []\n  namespacelabels: {}", 3,
     "production: unknown key \"namespacelabels\"; did you mean \"namespaceLabels\"?"},
    {"a key like no other", "colour: blue", 1, "expected one of: production, pools"},
    {"a mistyped rule", "rules:\n  multi_replica: warn", 2, "did you mean \"multi-replica\"?"},
    {"a mistyped mode", "rules:\n  multi-replica: enforced", 2,
     "rules.multi-replica: unknown value \"enforced\"; did you mean \"enforce\"?"},
    {"true is no mode", "rules: {multi-replica: true}", 1,
     "expected one of: off, audit, warn, enforce"},
    {"a rule with no mode", "rules:\n  multi-replica:", 2, "expected one of"},
    {"a mistyped sharing", "pools:\n- nodeLabels: {a: b}\n  sharing: timeslicing", 3,
     "did you mean \"time-slicing\"?"},
    {"a pool of no GPUs", "pools:\n- nodeLabels: {a: b}\n  resources: {nvidia.com/gpu: 0}", 3,
     "which is above 0"},
    {"a label that nothing can have", "production:\n  namespaceLabels: {tier=live: }", 2,
     "no object can have this label"},
    {"a glob for a pool's label", "pools:\n- nodeLabels: {a: 'b*'}", 2,
     "no object can have this label"},
    {"an open bracket", "production:\n  namespaces: ['de[v']", 2, "can match no namespace"},
    {"a pool with no labels", "pools:\n- name: a", 2, "needs \"nodeLabels\""},
    {"two pools with one name",
     "pools:\n- {name: a, nodeLabels: {a: b}}\n- {name: a, nodeLabels: {a: c}}", 3,
     "already a pool named"},
    {"a mistyped resource", "pools:\n- nodeLabels: {a: b}\n  resources: {nvidia.com/gpus: 4}", 3,
     "not a GPU resource"},
    {"a name for a list", "production:\n  namespaces: checkout", 2,
     "expected a list, found \"checkout\""},
    {"names with commas in one item", "production:\n  namespaces:\n  - a, b", 3,
     "can match no namespace"},
    {"a decimal comma", "prices:\n  instanceTypes:\n    g6.xlarge:\n      onDemand: 0,805", 4,
     "decimal point, not a comma"},
    {"a discount in per cent", "prices: {discount: 10}", 1, "10 is not between 0 and 0.99"},
    {"a negative cap", "replicaCap: -1", 1, "not between 0"},
    {"half a replica", "replicaCap: 1.5", 1, "a whole number"},
    {"an exemption with no reason", "exemptions:\n- {namespace: a, rule: multi-replica}", 2,
     "\"reason\" is missing"},
    {"an ambiguous date",
     "exemptions:\n- {namespace: a, rule: multi-replica, reason: r, expires: 01/02/2027}", 2,
     "a date such as 2027-01-31"},
    {"a window with no unit", "engine: {window: 7}", 1, "such as 7d"},
    {"crossed thresholds", "engine: {lowBelow: 80}", 1, "lowBelow (80) is above mediumBelow (70)"},
    {"memory with no unit", "gpuModels: [{name: X9, memory: 46068}]", 1, "with its unit"},
    {"a profile that fits no card",
     "gpuModels: [{name: X9, memory: 8Gi, migProfiles: [{name: 2g.4gb, id: 1, memorySlices: 1, "
     "memory: 4Gi}, {name: 1g.8gb, id: 0, memorySlices: 2, memory: 8Gi}]}]",
     1, "2g.4gb has more compute than 1g.8gb"},
    {"a selector that would be PromQL", "prometheus:\n  selector: {'a=\"b\"} or up{c': d}", 2,
     "not the name of a Prometheus label"},
    {"a user with no password", "prometheus: {username: a}", 1, "go together"},
    {"a second document", "rules: {}\n---\nrules: {}", 3, "a second document"},
    {"a list for the whole file", "- a", 1, "expected a mapping"},
};

static void test_error(void **state)
{
    const struct error_row *row = *state;
    struct sw_error err = {0};

    assert_null(sw_config_parse(row->text, strlen(row->text), &err));
    assert_contains(err.message, row->message);
    assert_int_equal(err.line, row->line);
}

#define OVERRIDES \
    "rules: {multi-replica: off}\n" \
    "namespaces: {'team-*': {rules: {multi-replica: warn}}, team-a: {rules: {multi-replica: " \
    "audit}}, team-b: {replicaCap: 1}}"

static const struct mode_row {
    const char *name, *config, *namespace, *rule;
    enum sw_mode mode;
} modes[] = {
    {"the default", NULL, "a", "multi-replica", SW_MODE_ENFORCE},
    {"a milder default", NULL, "a", "device-bypass", SW_MODE_WARN},
    {"a bare off", OVERRIDES, "a", "multi-replica", SW_MODE_OFF},
    {"a glob", OVERRIDES, "team-c", "multi-replica", SW_MODE_WARN},
    {"a name beats a glob", OVERRIDES, "team-a", "multi-replica", SW_MODE_AUDIT},
    {"a name that sets something else does not", OVERRIDES, "team-b", "multi-replica",
     SW_MODE_WARN},
    {"NVIDIA's agents may bypass", "rules: {device-bypass: enforce}", "gpu-operator",
     "device-bypass", SW_MODE_OFF},
    {"unless the config names them", "namespaces: {gpu-operator: {rules: {device-bypass: warn}}}",
     "gpu-operator", "device-bypass", SW_MODE_WARN},
};

static void test_mode(void **state)
{
    const struct mode_row *row = *state;
    SW_AUTO_UNREF const struct sw_settings *settings = settings_of(row->config);

    assert_int_equal(sw_rule_mode(sw_rule_find(row->rule), settings, row->namespace), row->mode);
}

#define LIVE "production: {namespaces: [checkout, 'prod-*'], namespaceLabels: {tier: live}}"

static const struct production_row {
    const char *name, *config, *namespace, *objects;
    bool production, opted_out;
} productions[] = {
    {"named prod", NULL, "prod", "", true},
    {"only the whole name counts", NULL, "product-search", "", false},
    {"env in any case", NULL, "a", NAMESPACE("a", "env: PROD"), true},
    {"environment", NULL, "a", NAMESPACE("a", "environment: Production"), true},
    {"non-production", NULL, "a", NAMESPACE("a", "environment: non-production"), false},
    {"our own label", NULL, "a", NAMESPACE("a", "sliceward.io/production: 'true'"), true},
    {"opted out", NULL, "prod", NAMESPACE("prod", "sliceward.io/production: 'false'"), false, true},
    {"a configured glob", LIVE, "prod-eu", "", true},
    {"a configured label", LIVE, "a", NAMESPACE("a", "tier: live"), true},
    {"the config adds to the defaults", LIVE, "production", "", true},
    {"no label overrides the config", LIVE, "checkout",
     NAMESPACE("checkout", "sliceward.io/production: 'false'"), true},
};

static void test_production(void **state)
{
    const struct production_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->objects);

    assert_int_equal(sw_is_production(cluster, row->namespace), row->production);
    assert_int_equal(sw_opted_out_of_production(cluster, row->namespace), row->opted_out);
}

static void caps_and_engine_settings_are_read(void **state)
{
    SW_AUTO_UNREF const struct sw_settings *settings =
        settings_of("replicaCap: '8'\nnamespaces: {a: {replicaCap: 0}, b: {replicaCap: "
                    "none}}\nengine: {window: 36h, memoryBasis: p95, memoryMargin: 1.5}");

    assert_int_equal(sw_settings_replica_cap(settings, "a"), 0);
    assert_int_equal(sw_settings_replica_cap(settings, "b"), SW_NO_CAP);
    assert_int_equal(sw_settings_replica_cap(settings, "c"), 8);
    assert_int_equal(settings->engine.window_seconds, 36 * SW_HOUR);
    assert_int_equal(settings->engine.memory_basis, SW_MEMORY_P95);
    assert_near(settings->engine.memory_margin, 1.5);
}

int main(void)
{
    ADD_ROWS(errors, test_error);
    ADD_ROWS(modes, test_mode);
    ADD_ROWS(productions, test_production);
    ADD_TEST(caps_and_engine_settings_are_read);
    return run_added();
}
