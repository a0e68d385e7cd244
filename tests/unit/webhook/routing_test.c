/* Which pods /mutate hands to the configured scheduler. */
#include "tests/support/fixtures.h"
#include "webhook/webhook.h"

#define CREATE(namespace, spec) \
    "{request: {uid: u, namespace: " namespace ", object: {metadata: {name: new}, spec: {" spec \
                                               "}}}}"
#define ROUTING "schedulerName: gpus"
#define ROUTED "{\"op\":\"add\",\"path\":\"/spec/schedulerName\",\"value\":\"gpus\"}"
#define OBJECTS \
    L4("l4") \
    A100("big") \
    CLAIM("dev", "gpu", "") \
    CLAIM_WITH("ResourceClaim", "dev", "nic", DEVICES("nic.example.com", ""))

/* clang-format off */
static const struct row {
    const char *name, *config, *review;
    bool routed, steered;
} rows[] = {
    {"no scheduler", .config = ROUTING, .review = CREATE("dev", GPUS(1)), .routed = true},
    {"the default scheduler", .config = ROUTING, .review = CREATE("dev", GPUS(1) ", schedulerName: default-scheduler"), .routed = true},
    {"a MIG slice", .config = ROUTING, .review = CREATE("dev", LIMITS("nvidia.com/mig-1g.10gb: 1")), .routed = true},
    {"a GPU claim", .config = ROUTING, .review = CREATE("dev", USES_CLAIM("gpu")), .routed = true},
    {"a pod that is steered too", .config = ROUTING, .review = CREATE("prod", GPUS(1)), .routed = true, .steered = true},
    {"without the setting", .review = CREATE("dev", GPUS(1))},
    {"another scheduler", .config = ROUTING, .review = CREATE("prod", GPUS(1) ", schedulerName: volcano"), .steered = true},
    {"a second invocation", .config = ROUTING, .review = CREATE("dev", GPUS(1) ", schedulerName: gpus")},
    {"a pod with its node", .config = ROUTING, .review = CREATE("dev", GPUS(1) ", nodeName: big")},
    {"no GPU", .config = ROUTING, .review = CREATE("dev", GPUS(0))},
    {"a claim for another device", .config = ROUTING, .review = CREATE("dev", USES_CLAIM("nic"))},
    {"a claim that does not exist", .config = ROUTING, .review = CREATE("dev", USES_CLAIM("later"))},
    {"HAMi's fraction", .config = ROUTING, .review = CREATE("dev", LIMITS("nvidia.com/gpu: 1, nvidia.com/gpumem: 3000"))},
    {"Aliyun's GPUs", .config = ROUTING, .review = CREATE("dev", LIMITS("aliyun.com/gpu-count: 1"))},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(row->config, OBJECTS);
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
    assert_int_equal(sw_is_set(text_at(reply, "/response/auditAnnotations/steered")), row->steered);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
