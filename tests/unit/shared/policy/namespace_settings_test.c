/* A rule's mode in a namespace, and whether the namespace is production. */
#include "shared/policy/production.h"
#include "shared/policy/rule.h"
#include "tests/support/fixtures.h"

#define OVERRIDES \
    "rules: {multi-replica: off}\n" \
    "namespaces: {'team-*': {rules: {multi-replica: warn}}, team-a: {rules: {multi-replica: " \
    "audit}}, team-b: {replicaCap: 1}}"

static const struct mode_row {
    const char *name, *config, *namespace, *rule;
    enum sw_mode mode;
} modes[] = {
    {"the default", .namespace = "a", .rule = "multi-replica", .mode = SW_MODE_ENFORCE},
    {"a milder default", .namespace = "a", .rule = "device-bypass", .mode = SW_MODE_WARN},
    {"a bare off", .config = OVERRIDES, .namespace = "a", .rule = "multi-replica",
     .mode = SW_MODE_OFF},
    {"a glob", .config = OVERRIDES, .namespace = "team-c", .rule = "multi-replica",
     .mode = SW_MODE_WARN},
    {"a name beats a glob", .config = OVERRIDES, .namespace = "team-a", .rule = "multi-replica",
     .mode = SW_MODE_AUDIT},
    {"a name that sets something else does not", .config = OVERRIDES, .namespace = "team-b",
     .rule = "multi-replica", .mode = SW_MODE_WARN},
    {"NVIDIA's agents may bypass", .config = "rules: {device-bypass: enforce}",
     .namespace = "gpu-operator", .rule = "device-bypass", .mode = SW_MODE_OFF},
    {"unless the config names them",
     .config = "namespaces: {gpu-operator: {rules: {device-bypass: warn}}}",
     .namespace = "gpu-operator", .rule = "device-bypass", .mode = SW_MODE_WARN},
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
    {"named prod", .namespace = "prod", .objects = "", .production = true},
    {"only the whole name counts", .namespace = "product-search", .objects = ""},
    {"env in any case", .namespace = "a", .objects = NAMESPACE("a", "env: PROD"),
     .production = true},
    {"environment", .namespace = "a", .objects = NAMESPACE("a", "environment: Production"),
     .production = true},
    {"non-production", .namespace = "a", .objects = NAMESPACE("a", "environment: non-production")},
    {"our own label", .namespace = "a",
     .objects = NAMESPACE("a", "sliceward.io/production: 'true'"), .production = true},
    {"opted out", .namespace = "prod",
     .objects = NAMESPACE("prod", "sliceward.io/production: 'false'"), .opted_out = true},
    {"a configured glob", .config = LIVE, .namespace = "prod-eu", .objects = "",
     .production = true},
    {"a configured label", .config = LIVE, .namespace = "a",
     .objects = NAMESPACE("a", "tier: live"), .production = true},
    {"the config adds to the defaults", .config = LIVE, .namespace = "production", .objects = "",
     .production = true},
    {"no label overrides the config", .config = LIVE, .namespace = "checkout",
     .objects = NAMESPACE("checkout", "sliceward.io/production: 'false'"), .production = true},
};

static void test_production(void **state)
{
    const struct production_row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(row->config, row->objects);

    assert_int_equal(sw_is_production(cluster, row->namespace), row->production);
    assert_int_equal(sw_opted_out_of_production(cluster, row->namespace), row->opted_out);
}

int main(void)
{
    ADD_ROWS(modes, test_mode);
    ADD_ROWS(productions, test_production);
    return run_added();
}
