/* Each row spoils a pod that must be refused: two GPUs, in production, on a time-sliced node. No
 * route may then crash, let it through or answer in anything but UTF-8. */
#include "extender/filter.h"
#include "shared/json/field_mask.h"
#include "tests/support/fixtures.h"
#include "webhook/validate.h"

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
    const char *unreadable; /* part of the error; NULL if the pod is judged, and refused */
} rows[] = {
    {"nothing spoiled", COUNT("\"2\"")},
    {"1e30", COUNT("\"1e30\"")},
    {"a bare 1e30", COUNT("1e30")},
    {"more than a double holds", COUNT("1e999")},
    {"2 to the 32", COUNT("4294967296")},
    {"2 to the 64", COUNT("18446744073709551616")},
    {"2 to the 64, in a unit", COUNT("\"16Ei\"")},
    {"a sliver", COUNT("1e-999")},
    {"an exponent that overflows", COUNT("\"1e99999999999999999999\""), "not a quantity"},
    {"a negative count", COUNT("-2"), "is negative"},
    {"an empty count", COUNT("\"\""), "not a quantity"},
    {"counts that would wrap to zero", SPEC("\"containers\":[" TIMES_12("{" RESOURCES("{\"nvidia.com/gpu\":\"4Ei\"}") "},") "{}]")},

    {"true for a count", COUNT("true"), "expected text, found true"},
    {"a list for a count", COUNT("[2]"), "found a list"},
    {"a list for the limits", CONTAINER(RESOURCES("[{\"nvidia.com/gpu\":2}]")), "limits: expected a mapping"},
    {"text for the resources", CONTAINER("\"resources\":\"2\""), "resources: expected a mapping"},
    {"a list in the list", SPEC("\"containers\":[[{" TWO "}]]"), "containers[0]: expected a mapping"},
    {"a mapping for init containers", SPEC("\"containers\":[{}],\"initContainers\":{" TWO "}"), "initContainers: expected a list"},
    {"null for the containers", SPEC("\"containers\":null"), "at least one container"},
    {"null among them", SPEC("\"containers\":[null,{" TWO "}]")},
    {"a list for the pod", "[" COUNT("2") "]", "expected a mapping"},
    {"text for privileged", CONTAINER(TWO ",\"securityContext\":{\"privileged\":\"false\"}"), "expected true or false"},
    {"text for the gates", BESIDE("\"schedulingGates\":\"a\""), "expected a list"},
    {"a number for the node", BESIDE("\"nodeName\":7"), "expected text"},

    {"a NUL after a zero", COUNT("\"0\\u00002\""), "holds a NUL"},
    {"a NUL in a key that would hide the count", CONTAINER(RESOURCES("{\"nvidia.com/gpu\":2,\"nvidia.com/gpu\\u0000\":0}")), "holds a NUL"},
    {"a NUL in a field's name", CONTAINER(TWO ",\"resources\\u0000\":{}"), "holds a NUL"},
    {"a NUL in the namespace", "{\"metadata\":{\"namespace\":\"dev\\u0000\"},\"spec\":{\"containers\":[{" TWO "}]}}", "holds a NUL"},
    {"a NUL where we do not read", BESIDE("\"volumes\":[{\"csi\":{\"volumeAttributes\":{\"\\u0000\":\"\\u0000\"}}}]")},
    {"depth where we do not read", BESIDE("\"volumes\":" TIMES_12(TIMES_12("[")) TIMES_12(TIMES_12("]")))},

    {"a count twice", COUNT("2,\"nvidia.com/gpu\":0"), "given twice"},
    {"also in another spelling", COUNT("2,\"nvidia.com\\/gp\\u0075\":0"), "given twice"},
    {"a list twice", SPEC("\"containers\":[{" TWO "}],\"containers\":[{}]"), "given twice"},
    {"a variable's name twice", CONTAINER("\"env\":[{\"name\":\"NVIDIA_VISIBLE_DEVICES\",\"name\":\"a\"}]"), "given twice"},
    {"a key twice where we do not read", BESIDE("\"volumes\":[],\"volumes\":[]")},

    {"bad UTF-8 in a name", CONTAINER("\"name\":\"\xff\xc3\"," TWO)},
    {"an overlong NUL and half a pair", CONTAINER("\"name\":\"\xc0\x80\\ud800\"," TWO)},
    {"bad UTF-8 in a resource", CONTAINER(RESOURCES("{\"nvidia.com/gpu\xff\":2}")), "no resource's name"},
    {"spaces around a count", COUNT("\" 2 \"")},
    {"bad UTF-8 in a count", COUNT("\"2\xff\""), "not a quantity"},
    {"a raw line break", CONTAINER("\"name\":\"a\nb\"," TWO), "not JSON"},
    {"NaN", COUNT("NaN"), "not JSON"},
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
                    row->unreadable ? row->unreadable : "shared-in-production: ");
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

    assert_int_equal(filter_status, row->unreadable ? SW_HTTP_BAD_REQUEST : SW_HTTP_OK);
    assert_int_equal(preempt_status, filter_status);
    assert_contains(text_at(filtered, "/text"), row->unreadable ? row->unreadable : "");
    assert_string_equal(text_at(filtered, "/NodeNames"), row->unreadable ? "" : "[]");
    assert_string_equal(text_at(preempted, "/NodeNameToMetaVictims"), row->unreadable ? "" : "{}");
}

/* The API server takes 20,000 of them, and the work grows with the square of their number. */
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
