#include "tests/support/admission.h"

#include "webhook/webhook.h"

void assert_findings(struct json_object *reply, const char *outcome, const char *expected)
{
    struct sw_error err = {0};
    const struct sw_json root = sw_json_root(reply, &err),
                         response = sw_json_get(&root, "response"),
                         annotations = sw_json_get(&response, "auditAnnotations");
    SW_AUTO_BUF struct sw_buf rules = {0};

    SW_JSON_MEMBERS (annotation, &annotations) {
        if (sw_startswith(sw_json_as_text(&annotation), outcome)) {
            sw_buf_separate(&rules, " ");
            sw_buf_add(&rules, annotation.key);
        }
    }
    if (!sw_streq(sw_buf_text(&rules), expected ? expected : ""))
        fail_msg("expected \"%s\" to %s, but got: %s", expected ? expected : "", outcome,
                 sw_json_dump(reply));
}

void assert_denied(struct sw_cache *cache, const char *review, const char *rule)
{
    SW_AUTO_JSON struct json_object *reply = call(sw_validate_handle, cache, review);

    assert_findings(reply, "deny", rule);
    assert_string_equal(text_at(reply, "/response/allowed"), rule ? "false" : "true");
}

/* /mutate removes nothing but its own annotation. */
static bool remove_annotation(struct json_object *pod, const char *path)
{
    struct json_object *annotations = NULL;

    if (!sw_streq(path, "/metadata/annotations/sliceward.io~1steering") ||
        json_pointer_get(pod, path, &annotations) != 0 ||
        json_pointer_get(pod, "/metadata/annotations", &annotations) != 0)
        return false;
    json_object_object_del(annotations, "sliceward.io/steering");
    return true;
}

static bool apply_operation(const struct sw_json *operation, struct json_object *pod)
{
    const char *op = sw_json_text(operation, "op"), *path = sw_json_text(operation, "path");

    if (sw_streq(op, "remove"))
        return remove_annotation(pod, path);
    return sw_streq(op, "add") &&
           json_pointer_set(&pod, path, json_object_get(sw_json_get(operation, "value").value)) ==
               0;
}

bool apply_patch(struct json_object *reply, struct json_object *pod)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_error err = {0};

    if (!sw_buf_add_from_base64(&text, text_at(reply, "/response/patch")))
        return false;

    SW_AUTO_JSON struct json_object *patch =
        text.length > 0 ? sw_json_parse(text.data, text.length, SIZE_MAX, &err) : NULL;
    const struct sw_json operations = sw_json_root(patch, &err);
    SW_JSON_ITEMS (operation, &operations)
        if (!apply_operation(&operation, pod))
            return false;
    return !sw_failed(&err);
}

enum sw_fetched fetch_from(void *context, enum sw_kind kind, const char *key, int64_t timeout_ms,
                           const void **object, struct sw_error *err)
{
    *object = context ? sw_ref(sw_cluster_get(context, kind, key)) : NULL;
    if (!context)
        sw_fail(err, "the API server is down");
    return context ? SW_FETCH_ANSWERED : SW_FETCH_FAILED;
}
