#include "shared/codec/config.h"
#include "tests/support/fixtures.h"
#include "webhook/mutate.h"

#define CREATE(namespace, spec) \
    "{request: {uid: u, namespace: " namespace ", object: {metadata: {name: new}, spec: {" spec \
                                               "}}}}"
#define ROUTING "schedulerName: gpus"
#define ROUTED "{\"op\":\"add\",\"path\":\"/spec/schedulerName\",\"value\":\"gpus\"}"
#define FLEET \
    L4("l4") \
    A100("big") \
    CLAIM("dev", "card", "") \
    CLAIM_WITH("ResourceClaim", "dev", "nic", DEVICES("nic.example.com", ""))

/* clang-format off */
static const struct row {
    const char *name, *config, *review;
    bool routed, steered;
} rows[] = {
    {"no scheduler", ROUTING, CREATE("dev", GPUS(1)), true},
    {"the default scheduler", ROUTING, CREATE("dev", GPUS(1) ", schedulerName: default-scheduler"), true},
    {"a MIG slice", ROUTING, CREATE("dev", LIMITS("nvidia.com/mig-1g.10gb: 1")), true},
    {"a GPU claim", ROUTING, CREATE("dev", USES_CLAIM("card")), true},
    {"a pod that is steered too", ROUTING, CREATE("prod", GPUS(1)), true, true},
    {"without the setting", NULL, CREATE("dev", GPUS(1))},
    {"another scheduler", ROUTING, CREATE("prod", GPUS(1) ", schedulerName: volcano"), false, true},
    {"a second invocation", ROUTING, CREATE("dev", GPUS(1) ", schedulerName: gpus")},
    {"a pod with its node", ROUTING, CREATE("dev", GPUS(1) ", nodeName: big")},
    {"no GPU", ROUTING, CREATE("dev", GPUS(0))},
    {"a claim for another device", ROUTING, CREATE("dev", USES_CLAIM("nic"))},
    {"a claim that does not exist", ROUTING, CREATE("dev", USES_CLAIM("later"))},
    {"HAMi's fraction", ROUTING, CREATE("dev", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 3000"))},
    {"Aliyun's cards", ROUTING, CREATE("dev", LIMITS("aliyun.com/gpu-count: 1"))},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, FLEET);
    SW_AUTO_JSON struct json_object *reply = call(sw_mutate_handle, cache, row->review);
    SW_AUTO_BUF struct sw_buf patch = {0};

    assert_string_equal(text_at(reply, "/response/allowed"), "true");
    assert_true(sw_buf_add_from_base64(&patch, text_at(reply, "/response/patch")));
    if (row->routed)
        assert_contains(sw_buf_text(&patch), ROUTED);
    else
        assert_lacks(sw_buf_text(&patch), "schedulerName");
    assert_string_equal(text_at(reply, "/response/auditAnnotations/routed"),
                        row->routed ? "gpus" : "");
    assert_int_equal(strstr(sw_buf_text(&patch), "NotIn") != NULL, row->steered);
    assert_int_equal(*text_at(reply, "/response/auditAnnotations/steered") != '\0', row->steered);
}

static const struct name_row {
    const char *config;
    bool valid;
} names[] = {
    {"schedulerName: gpu-2.example", true},
    {"schedulerName: ''", true},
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

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_ROWS(names, test_name);
    return run_added();
}
