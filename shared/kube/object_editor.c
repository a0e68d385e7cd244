#include "shared/kube/object_editor.h"

#include "shared/base/names.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_VALUES = 100000,
};

void sw_editor_done(struct sw_object_editor *editor)
{
    json_object_put(SW_TAKE(editor->json));
}

static void add_path(struct sw_buf *path, const struct sw_object_editor *editor, bool with_name)
{
    const char *slash = strchr(editor->key, '/');

    sw_buf_add(path, editor->group_path);
    if (slash)
        sw_buf_printf(path, "/namespaces/%.*s", (int)(slash - editor->key), editor->key);
    sw_buf_printf(path, "/%s", editor->plural);
    if (with_name)
        sw_buf_printf(path, "/%s", slash ? slash + 1 : editor->key);
}

static bool call(struct sw_object_editor *editor, const char *method, const char *body,
                 struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    int64_t timeout_ms =
        editor->deadline_ms != 0 ? editor->deadline_ms - sw_monotonic_ms() : TIMEOUT_MS;

    add_path(&path, editor, !sw_streq(method, "POST"));
    const struct sw_call request = {.method = method,
                                    .path = path.data,
                                    .content_type = "application/json",
                                    .body = body,
                                    .timeout_ms = timeout_ms,
                                    .task = editor->task};
    bool ok = timeout_ms > 0 ? sw_kube_call(editor->kube, &request, &response, err)
                             : sw_fail(err, "the request's time is up");

    sw_editor_done(editor);
    editor->status = response.status;
    editor->refusal = sw_kube_refusal(&request, &response);
    if (ok)
        editor->json =
            sw_json_parse(sw_buf_text(&response.body), response.body.length, MAX_VALUES, err);
    if (editor->json && !json_object_is_type(editor->json, json_type_object)) {
        sw_editor_done(editor);
        sw_fail(err, "the answer is not an object");
    }
    return editor->json != NULL;
}

bool sw_editor_read(struct sw_object_editor *editor, struct sw_error *err)
{
    struct sw_error cause = {0};

    return call(editor, "GET", NULL, &cause) || editor->status == SW_HTTP_NOT_FOUND ||
           sw_fail(err, "cannot read %s %s: %s", editor->plural, editor->key, cause.message);
}

bool sw_editor_write(struct sw_object_editor *editor, struct sw_error *err)
{
    const struct sw_json root = sw_json_root(editor->json, err);
    const struct sw_json metadata = sw_json_get(&root, "metadata");
    const char *method = sw_is_set(sw_json_text(&metadata, "resourceVersion")) ? "PUT" : "POST";

    return call(editor, method, sw_json_dump(editor->json), err) ||
           sw_error_prefix(err, "cannot write %s %s", editor->plural, editor->key);
}

void sw_editor_report(struct sw_object_editor *editor, const struct sw_error *err,
                      const char *permissions)
{
    const struct sw_editor_outcome *last = &editor->reported;
    bool is_repeat = sw_failed(err) ? last->failed && last->status == editor->status &&
                                          last->refusal == editor->refusal
                                    : !last->failed;

    if (is_repeat || editor->status == SW_HTTP_CONFLICT ||
        (editor->task && !sw_task_wait(editor->task, 0)))
        return;
    editor->reported = (struct sw_editor_outcome){sw_failed(err), editor->status, editor->refusal};
    if (!sw_failed(err))
        sw_log(SW_LOG_INFO, "%s %s can be used again", editor->plural, editor->key);
    else if (editor->refusal == SW_REFUSAL_NO_PERMISSION)
        sw_log(SW_LOG_ERROR, "%s; grant %s", err->message, permissions);
    else
        sw_log(SW_LOG_WARNING, "%s", err->message);
}

bool sw_editor_key_is_valid(const char *key, bool namespaced)
{
    size_t length = strcspn(key, "/");

    if (!sw_is_dns_name(key, length))
        return false;
    return namespaced ? key[length] == '/' && sw_editor_key_is_valid(key + length + 1, false)
                      : key[length] == '\0';
}
