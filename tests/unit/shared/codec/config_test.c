#include "shared/base/time_text.h"
#include "shared/codec/config.h"
#include "tests/support/fixtures.h"

static const struct error_row {
    const char *name, *text;
    unsigned line;
    const char *message;
} errors[] = {
    {"a mistyped key", .text = "rules: {}\nprodution:\n  namespaces: [a]", .line = 2,
     .message = "unknown key \"prodution\"; did you mean \"production\"?"},
    {"a mistyped key with no value", .text = "\n\npool:", .line = 3,
     .message = "did you mean \"pools\"?"},
    {"a mistyped inner key", .text = "production:\n  namespaces: []\n  namespacelabels: {}",
     .line = 3,
     .message = "production: unknown key \"namespacelabels\"; did you mean \"namespaceLabels\"?"},
    {"a key like no other", .text = "colour: blue", .line = 1,
     .message = "expected one of: production, pools"},
    {"a mistyped rule", .text = "rules:\n  multi_replica: warn", .line = 2,
     .message = "did you mean \"multi-replica\"?"},
    {"a mistyped mode", .text = "rules:\n  multi-replica: enforced", .line = 2,
     .message = "rules.multi-replica: unknown value \"enforced\"; did you mean \"enforce\"?"},
    {"true is no mode", .text = "rules: {multi-replica: true}", .line = 1,
     .message = "expected one of: off, audit, warn, enforce"},
    {"a rule with no mode", .text = "rules:\n  multi-replica:", .line = 2,
     .message = "expected one of"},
    {"a mistyped sharing", .text = "pools:\n- nodeLabels: {a: b}\n  sharing: timeslicing",
     .line = 3, .message = "did you mean \"time-slicing\"?"},
    {"a pool of no GPUs", .text = "pools:\n- nodeLabels: {a: b}\n  resources: {nvidia.com/gpu: 0}",
     .line = 3, .message = "which is above 0"},
    {"a label that nothing can have", .text = "production:\n  namespaceLabels: {tier=live: }",
     .line = 2, .message = "no object can have this label"},
    {"a glob for a pool's label", .text = "pools:\n- nodeLabels: {a: 'b*'}", .line = 2,
     .message = "no object can have this label"},
    {"an open bracket", .text = "production:\n  namespaces: ['de[v']", .line = 2,
     .message = "can match no namespace"},
    {"a pool with no labels", .text = "pools:\n- name: a", .line = 2,
     .message = "needs \"nodeLabels\""},
    {"two pools with one name",
     .text = "pools:\n- {name: a, nodeLabels: {a: b}}\n- {name: a, nodeLabels: {a: c}}", .line = 3,
     .message = "already a pool named"},
    {"a mistyped resource",
     .text = "pools:\n- nodeLabels: {a: b}\n  resources: {nvidia.com/gpus: 4}", .line = 3,
     .message = "not a GPU resource"},
    {"a name for a list", .text = "production:\n  namespaces: checkout", .line = 2,
     .message = "expected a list, found \"checkout\""},
    {"names with commas in one item", .text = "production:\n  namespaces:\n  - a, b", .line = 3,
     .message = "can match no namespace"},
    {"a decimal comma", .text = "prices:\n  instanceTypes:\n    g6.xlarge:\n      onDemand: 0,805",
     .line = 4, .message = "decimal point, not a comma"},
    {"a pool with two prices", .text = "prices: {pools: {a: {perNode: 8, perGPU: 1}}}", .line = 1,
     .message = "prices.pools.a: expected either perNode or perGPU"},
    {"a model with no price", .text = "prices: {gpuModels: {L4: {}}}", .line = 1,
     .message = "prices.gpuModels.L4: expected perGPU"},
    {"a discount in per cent", .text = "prices: {discount: 10}", .line = 1,
     .message = "10 is not between 0 and 0.99"},
    {"a negative cap", .text = "replicaCap: -1", .line = 1, .message = "not between 0"},
    {"half a replica", .text = "replicaCap: 1.5", .line = 1, .message = "a whole number"},
    {"an exemption with no reason", .text = "exemptions:\n- {namespace: a, rule: multi-replica}",
     .line = 2, .message = "\"reason\" is missing"},
    {"an ambiguous date",
     .text = "exemptions:\n- {namespace: a, rule: multi-replica, reason: r, expires: 01/02/2027}",
     .line = 2, .message = "a date such as 2027-01-31"},
    {"a window with no unit", .text = "engine: {window: 7}", .line = 1, .message = "such as 7d"},
    {"a load limit as a fraction", .text = "engine: {productionLoadLimit: 0.7}", .line = 1,
     .message = "engine.productionLoadLimit: 0.7 is not between 10 and 100"},
    {"headroom that leaves no GPU", .text = "engine: {headroom: 100}", .line = 1,
     .message = "engine.headroom: 100 is not between 0 and 90"},
    {"crossed thresholds", .text = "engine: {lowBelow: 80}", .line = 1,
     .message = "lowBelow (80) is above mediumBelow (70)"},
    {"memory with no unit", .text = "gpuModels: [{name: X9, memory: 46068}]", .line = 1,
     .message = "with its unit"},
    {"a profile that fits no GPU",
     .text =
         "gpuModels: [{name: X9, memory: 8Gi, migProfiles: [{name: 2g.4gb, id: 1, memorySlices: 1, "
         "memory: 4Gi}, {name: 1g.8gb, id: 0, memorySlices: 2, memory: 8Gi}]}]",
     .line = 1, .message = "2g.4gb has more compute than 1g.8gb"},
    {"a selector that would be PromQL", .text = "prometheus:\n  selector: {'a=\"b\"} or up{c': d}",
     .line = 2, .message = "not the name of a Prometheus label"},
    {"a command as one line", .text = "prometheus:\n  tokenCommand: gcloud auth", .line = 2,
     .message = "prometheus.tokenCommand: expected a list of a program and its arguments"},
    {"a command with no program", .text = "prometheus: {tokenCommand: []}", .line = 1,
     .message = "expected a list of a program"},
    {"two ways to log in", .text = "prometheus: {tokenCommand: [a], sigv4: {region: b}}", .line = 1,
     .message = "give only one of"},
    {"a signature with no region", .text = "prometheus: {sigv4: {}}", .line = 1,
     .message = "region"},
    {"a region that would name a service", .text = "prometheus: {sigv4: {region: 'a:s3'}}",
     .line = 1, .message = "is not the name of a region"},
    {"a user with no password", .text = "prometheus: {username: a}", .line = 1,
     .message = "go together"},
    {"a second document", .text = "rules: {}\n---\nrules: {}", .line = 3,
     .message = "a second document"},
    {"a renamed key that is unknown", .line = 3,
     .text = "sharingMechanisms:\n  renamed:\n    a.io/b: nvidia.com/gpumen",
     .message = "did you mean \"nvidia.com/gpumem\"?"},
    {"a renamed key that is known", .line = 1,
     .text = "sharingMechanisms: {renamed: {nvidia.com/gpu.shared: nvidia.com/gpumem}}",
     .message = "sliceward knows this name already"},
    {"memory as a renamed key", .line = 1,
     .text = "sharingMechanisms: {renamed: {memory: nvidia.com/gpumem}}",
     .message = "needs a domain"},
    {"a renamed key with a space", .line = 1,
     .text = "sharingMechanisms: {renamed: {a b: gpu-fraction}}", .message = "no pod can have"},
    {"a renamed key with a star", .line = 1,
     .text = "sharingMechanisms: {renamed: {a.io/*: gpu-fraction}}", .message = "must have no *"},
    {"a renamed key without its star", .line = 1,
     .text = "sharingMechanisms: {renamed: {a.io/b: nvidia.com/container.*.gpu-memory.limit}}",
     .message = "one * for the container's name"},
    {"a glob for a reservation namespace", .line = 1,
     .text = "sharingMechanisms: {reservationNamespaces: ['*']}",
     .message = "is not the name of a namespace"},
    {"a list for the whole file", .text = "- a", .line = 1, .message = "expected a mapping"},
};

static void test_error(void **state)
{
    const struct error_row *row = *state;
    struct sw_error err = {0};

    assert_null(sw_config_parse(row->text, strlen(row->text), &err));
    assert_contains(err.message, row->message);
    assert_int_equal(err.line, row->line);
}

static void caps_and_engine_settings_are_read(void **state)
{
    SW_AUTO_UNREF const struct sw_settings *settings =
        settings_of("replicaCap: '8'\nnamespaces: {a: {replicaCap: 0}, b: {replicaCap: "
                    "none}}\nengine: {window: 36h, memoryBasis: p95, memoryMargin: 1.5, "
                    "productionLoadLimit: 85, headroom: 0}");

    assert_int_equal(sw_settings_replica_cap(settings, "a"), 0);
    assert_int_equal(sw_settings_replica_cap(settings, "b"), SW_NO_CAP);
    assert_int_equal(sw_settings_replica_cap(settings, "c"), 8);
    assert_int_equal(settings->engine.window_seconds, 36 * SW_HOUR);
    assert_int_equal(settings->engine.memory_basis, SW_MEMORY_P95);
    assert_near(settings->engine.memory_margin, 1.5);
    assert_near(settings->engine.production_load_limit, 85);
    assert_near(settings->engine.headroom, 0);
}

static const struct name_row {
    const char *config;
    bool valid;
} names[] = {
    {"schedulerName: gpu-2.example", .valid = true},
    {"schedulerName: ''", .valid = true},
    {"schedulerName: GPUs"},
    {"schedulerName: -a"},
    {"schedulerName: a-.b"},
    {"schedulerName: a."},
    {"schedulerName: [a]"},
};

static void test_name(void **state)
{
    const struct name_row *row = *state;
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_settings *settings =
        sw_config_parse(row->config, strlen(row->config), &err);

    assert_int_equal(settings != NULL, row->valid);
    if (!row->valid)
        assert_contains(err.message, "schedulerName: ");
}

static void an_installed_config_gives_no_file_command_or_query(void **state)
{
    static const char text[] =
        "rules: {multi-replica: audit}\nengine: {window: 1d}\nprices: {discount: 0.5}\n"
        "pools: [{name: a, nodeLabels: {pool: a}}]\nschedulerName: other\n"
        "prometheus: {bearerTokenFile: token, caFile: ca, tokenCommand: [date], selector: {a: b}}\n"
        "scorecard: [{name: a, query: up}]\naKeyOfALaterVersion: 1\n";
    struct sw_error err = {0};
    SW_AUTO_UNREF const struct sw_settings *settings =
        sw_config_parse_installed(text, strlen(text), &err);

    assert_string_equal(err.message, "");
    assert_int_equal(sw_scope_rule(&settings->everywhere, "multi-replica")->mode, SW_MODE_AUDIT);
    assert_int_equal(settings->engine.window_seconds, 86400);
    assert_near(settings->discount, 0.5);
    assert_int_equal(settings->pools.count, 1);
    assert_null(settings->scheduler_name);
    assert_int_equal(settings->scorecard.count, 0);
    assert_null(settings->prometheus.bearer_token_file);
    assert_null(settings->prometheus.ca_file);
    assert_int_equal(settings->prometheus.selector.count, 0);
}

static void a_bad_installed_config_names_its_line(void **state)
{
    static const char text[] = "prometheus: {}\nrules: {multi-replica: maybe}\n";
    struct sw_error err = {0};

    assert_null(sw_config_parse_installed(text, strlen(text), &err));
    assert_int_equal(err.line, 2);
}

int main(void)
{
    ADD_ROWS(errors, test_error);
    ADD_TEST(caps_and_engine_settings_are_read);
    ADD_TEST(an_installed_config_gives_no_file_command_or_query);
    ADD_TEST(a_bad_installed_config_names_its_line);
    ADD_ROWS(names, test_name);
    return run_added();
}
