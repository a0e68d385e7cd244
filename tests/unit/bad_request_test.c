/* Each row damages a pod that must be denied: two GPUs, in production, on a time-sliced node. No
 * route may then crash, let it through or answer in anything but UTF-8. */
#include "extender/extender.h"
#include "shared/json/field_mask.h"
#include "tests/support/admission.h"
#include "webhook/webhook.h"

/* clang-format off */
#define SPEC(members) "{\"metadata\":{\"name\":\"a\",\"namespace\":\"prod\"},\"spec\":{" members "}}"
#define CONTAINER(members) SPEC("\"containers\":[{" members "}]")
#define RESOURCES(limits) "\"resources\":{\"limits\":" limits "}"
#define COUNT(value) CONTAINER(RESOURCES("{\"nvidia.com/gpu\":" value "}"))
#define TWO RESOURCES("{\"nvidia.com/gpu\":\"2\"}")
#define BESIDE(members) SPEC("\"containers\":[{" TWO "}]," members)
#define TIMES_12(text) text text text text text text text text text text text text

static const struct row {
    const char *name, *pod;
    const char *error; /* part of it; NULL if the pod can be read, so that the rules deny it */
    bool one_gpu;      /* the count reads as 1, so multi-replica passes it */
} rows[] = {
    {.name = "no damage", .pod = COUNT("\"2\"")},
    {.name = "1e30", .pod = COUNT("\"1e30\"")},
    {.name = "a bare 1e30", .pod = COUNT("1e30")},
    {.name = "more than a double holds", .pod = COUNT("1e999")},
    {.name = "2 to the 32", .pod = COUNT("4294967296")},
    {.name = "2 to the 64", .pod = COUNT("18446744073709551616")},
    {.name = "2 to the 64, in a unit", .pod = COUNT("\"16Ei\"")},
    {.name = "a tiny count", .pod = COUNT("1e-999"), .one_gpu = true},
    {.name = "an exponent that overflows", .pod = COUNT("\"1e99999999999999999999\""), .error = "not a quantity"},
    {.name = "a negative count", .pod = COUNT("-2"), .error = "is negative"},
    {.name = "an empty count", .pod = COUNT("\"\""), .error = "not a quantity"},
    {.name = "counts that would wrap to zero", .pod = SPEC("\"containers\":[" TIMES_12("{" RESOURCES("{\"nvidia.com/gpu\":\"4Ei\"}") "},") "{}]")},

    {.name = "true for a count", .pod = COUNT("true"), .error = "expected text, found true"},
    {.name = "a list for a count", .pod = COUNT("[2]"), .error = "found a list"},
    {.name = "a list for the limits", .pod = CONTAINER(RESOURCES("[{\"nvidia.com/gpu\":2}]")), .error = "limits: expected a mapping"},
    {.name = "text for the resources", .pod = CONTAINER("\"resources\":\"2\""), .error = "resources: expected a mapping"},
    {.name = "a list in the list", .pod = SPEC("\"containers\":[[{" TWO "}]]"), .error = "containers[0]: expected a mapping"},
    {.name = "a mapping for init containers", .pod = SPEC("\"containers\":[{}],\"initContainers\":{" TWO "}"),
     .error = "initContainers: expected a list"},
    {.name = "null for the containers", .pod = SPEC("\"containers\":null"), .error = "at least one container"},
    {.name = "null among them", .pod = SPEC("\"containers\":[null,{" TWO "}]")},
    {.name = "a list for the pod", .pod = "[" COUNT("2") "]", .error = "expected a mapping"},
    {.name = "text for privileged", .pod = CONTAINER(TWO ",\"securityContext\":{\"privileged\":\"false\"}"), .error = "expected true or false"},
    {.name = "text for the gates", .pod = BESIDE("\"schedulingGates\":\"a\""), .error = "expected a list"},
    {.name = "a number for the node", .pod = BESIDE("\"nodeName\":7"), .error = "expected text"},

    {.name = "a NUL after a zero", .pod = COUNT("\"0\\u00002\""), .error = "holds a NUL"},
    {.name = "a NUL in a key that would hide the count", .pod = CONTAINER(RESOURCES("{\"nvidia.com/gpu\":2,\"nvidia.com/gpu\\u0000\":0}")),
     .error = "holds a NUL"},
    {.name = "a NUL in a field's name", .pod = CONTAINER(TWO ",\"resources\\u0000\":{}"), .error = "holds a NUL"},
    {.name = "a NUL in the namespace", .pod = "{\"metadata\":{\"namespace\":\"dev\\u0000\"},\"spec\":{\"containers\":[{" TWO "}]}}",
     .error = "holds a NUL"},
    {.name = "a NUL where we do not read", .pod = BESIDE("\"volumes\":[{\"csi\":{\"volumeAttributes\":{\"\\u0000\":\"\\u0000\"}}}]")},
    {.name = "depth where we do not read", .pod = BESIDE("\"volumes\":[{\"ephemeral\":{\"volumeClaimTemplate\":" TIMES_12(TIMES_12("[")) TIMES_12(TIMES_12("]")) "}}]")},

    {.name = "a count twice", .pod = COUNT("2,\"nvidia.com/gpu\":0"), .error = "given twice"},
    {.name = "also in another spelling", .pod = COUNT("2,\"nvidia.com\\/gp\\u0075\":0"), .error = "given twice"},
    {.name = "a list twice", .pod = SPEC("\"containers\":[{" TWO "}],\"containers\":[{}]"), .error = "given twice"},
    {.name = "a variable's name twice", .pod = CONTAINER("\"env\":[{\"name\":\"NVIDIA_VISIBLE_DEVICES\",\"name\":\"a\"}]"), .error = "given twice"},
    {.name = "a key twice where we do not read", .pod = BESIDE("\"hostAliases\":[],\"hostAliases\":[]")},

    {.name = "bad UTF-8 in a name", .pod = CONTAINER("\"name\":\"\xff\xc3\"," TWO)},
    {.name = "an overlong NUL and half a pair", .pod = CONTAINER("\"name\":\"\xc0\x80\\ud800\"," TWO)},
    {.name = "bad UTF-8 in a resource", .pod = CONTAINER(RESOURCES("{\"nvidia.com/gpu\xff\":2}")), .error = "not a valid resource name"},
    {.name = "spaces around a count", .pod = COUNT("\" 2 \"")},
    {.name = "bad UTF-8 in a count", .pod = COUNT("\"2\xff\""), .error = "not a quantity"},
    {.name = "a raw line break", .pod = CONTAINER("\"name\":\"a\nb\"," TWO), .error = "not JSON"},
    {.name = "NaN", .pod = COUNT("NaN"), .error = "not JSON"},
};
/* clang-format on */

static struct json_object *send(sw_handler *handle, const char *before, const char *pod,
                                const char *after, enum sw_http_status *status)
{
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, L4("l4"));
    SW_AUTO_BUF struct sw_buf body = {0};

    sw_buf_printf(&body, "%s%s%s", before, pod, after);

    struct json_object *reply = call_raw(handle, cache, body.data, body.length, status);
    for (const char *at = sw_json_dump(reply); *at; at += sw_utf8_length(at))
        assert_true(sw_utf8_length(at) > 0);
    return reply;
}

static void test_review(void **state)
{
    const struct row *row = *state;
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply = send(
        sw_validate_handle,
        "{\"request\":{\"uid\":\"u\",\"namespace\":\"prod\",\"object\":", row->pod, "}}", &status);

    assert_string_equal(text_at(reply, "/response/allowed"), status == SW_HTTP_OK ? "false" : "");
    assert_contains(text_at(reply, status == SW_HTTP_OK ? "/response/status/message" : "/text"),
                    row->error ? row->error : "shared-in-production: ");
    if (!row->error)
        assert_findings(reply, "deny",
                        row->one_gpu ? "shared-in-production"
                                     : "multi-replica shared-in-production");
}

static void test_extender(void **state)
{
    const struct row *row = *state;
    enum sw_http_status filter_status, preempt_status;
    SW_AUTO_JSON struct json_object *filtered =
        send(sw_filter_handle, "{\"NodeNames\":[\"l4\"],\"Pod\":", row->pod, "}", &filter_status);
    SW_AUTO_JSON struct json_object *preempted =
        send(sw_preempt_handle, "{\"NodeNameToMetaVictims\":{\"l4\":{}},\"Pod\":", row->pod, "}",
             &preempt_status);

    assert_int_equal(filter_status, row->error ? SW_HTTP_BAD_REQUEST : SW_HTTP_OK);
    assert_int_equal(preempt_status, filter_status);
    assert_contains(text_at(filtered, "/text"), row->error ? row->error : "");
    if (!row->error)
        assert_contains(text_at(filtered, "/FailedAndUnresolvableNodes/l4"),
                        row->one_gpu ? "rule shared-in-production:" : "rule multi-replica:");
    assert_string_equal(text_at(filtered, "/NodeNames"), row->error ? "" : "[]");
    assert_string_equal(text_at(preempted, "/NodeNameToMetaVictims"), row->error ? "" : "{}");
}

/* The API server accepts 20,000 GPU resources in a pod, and our work grows with the square of their
 * number. */
static void a_pod_names_a_bounded_number_of_gpu_resources(void **state)
{
    for (int i = 0; i < 4; i++) {
        const char *between = i % 2 ? "," : "}}},{\"resources\":{\"limits\":{";
        SW_AUTO_BUF struct sw_buf limits = {0};
        int count = 64 + i / 2;
        enum sw_http_status status;

        for (int resource = 0; resource < count; resource++) {
            sw_buf_separate(&limits, between);
            sw_buf_printf(&limits, "\"nvidia.com/mig-%dg\":1", resource);
        }

        SW_AUTO_JSON struct json_object *reply =
            send(sw_validate_handle,
                 "{\"request\":{\"uid\":\"u\",\"object\":{\"spec\":{\"containers\":[{\"resources\":"
                 "{\"limits\":{",
                 limits.data, "}}}]}}}}", &status);
        assert_string_equal(text_at(reply, "/response/allowed"), count > 64 ? "false" : "true");
        assert_contains(text_at(reply, "/response/status/message"),
                        count > 64 ? "more than 64 GPU resources" : "");
    }
}

static void a_raw_nul_does_not_end_the_body(void **state)
{
    static const char body[] = "{\"request\":{\"uid\":\"u\",\"operation\":\"DELETE\"}}\0{";
    SW_CLEANUP(sw_cache_freep) struct sw_cache *cache = cache_of(NULL, "");
    enum sw_http_status status;
    SW_AUTO_JSON struct json_object *reply =
        call_raw(sw_validate_handle, cache, body, sizeof body - 1, &status);

    assert_contains(text_at(reply, "/text"), "more text follows");
}

static void nesting_is_passed_over_as_deep_as_the_api_server_allows(void **state)
{
    static const struct sw_field_mask nothing[] = {{0}};

    for (int depth = 10010; depth <= 20010; depth += 10000) {
        SW_AUTO_BUF struct sw_buf text = {0};
        struct sw_error err = {0};

        sw_buf_add(&text, "{\"a\":");
        for (int i = 0; i < 2 * depth; i++)
            sw_buf_add(&text, i < depth ? "[" : "]");
        sw_buf_add(&text, "}");
        json_object_put(sw_json_pick(text.data, text.length, nothing, 1, &err));
        assert_int_equal(strstr(err.message, "too deep") != NULL, depth > 20000);
    }
}

int main(void)
{
    ADD_ROWS(rows, test_review);
    ADD_ROWS(rows, test_extender);
    ADD_TEST(a_pod_names_a_bounded_number_of_gpu_resources);
    ADD_TEST(a_raw_nul_does_not_end_the_body);
    ADD_TEST(nesting_is_passed_over_as_deep_as_the_api_server_allows);
    return run_added();
}
