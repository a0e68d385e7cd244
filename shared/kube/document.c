#include "shared/kube/document.h"

#include "shared/base/log.h"
#include "shared/base/names.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_VALUES = 100000,
};

void sw_document_done(struct sw_document *document)
{
    json_object_put(SW_TAKE(document->json));
}

static void add_path(struct sw_buf *path, const struct sw_document *document, bool with_name)
{
    const char *slash = strchr(document->key, '/');

    sw_buf_add(path, document->group_path);
    if (slash)
        sw_buf_printf(path, "/namespaces/%.*s", (int)(slash - document->key), document->key);
    sw_buf_printf(path, "/%s", document->plural);
    if (with_name)
        sw_buf_printf(path, "/%s", slash ? slash + 1 : document->key);
}

static bool call(struct sw_document *document, const char *method, const char *body,
                 struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    SW_AUTO_BUF struct sw_buf path = {0};

    add_path(&path, document, !sw_equal(method, "POST"));
    const struct sw_call request = {method, path.data,  "application/json",
                                    body,   TIMEOUT_MS, .task = document->task};
    bool ok = sw_kube_call(document->kube, &request, &response, err);

    sw_document_done(document);
    document->status = response.status;
    if (ok)
        document->json =
            sw_json_parse(sw_buf_text(&response.body), response.body.length, MAX_VALUES, err);
    if (document->json && !json_object_is_type(document->json, json_type_object)) {
        sw_document_done(document);
        sw_fail(err, "the answer is not an object");
    }
    return document->json != NULL;
}

bool sw_document_read(struct sw_document *document, struct sw_error *err)
{
    struct sw_error cause = {0};

    return call(document, "GET", NULL, &cause) || document->status == SW_HTTP_NOT_FOUND ||
           sw_fail(err, "cannot read %s %s: %s", document->plural, document->key, cause.message);
}

bool sw_document_write(struct sw_document *document, struct sw_error *err)
{
    const struct sw_json root = sw_json_root(document->json, err),
                         metadata = sw_json_get(&root, "metadata");
    const char *method = *sw_json_text(&metadata, "resourceVersion") ? "PUT" : "POST";

    return call(document, method, sw_json_dump(document->json), err) ||
           sw_error_prefix(err, "cannot write %s %s", document->plural, document->key);
}

void sw_document_report(struct sw_document *document, const struct sw_error *err,
                        const char *rights)
{
    long trouble = sw_failed(err) ? document->status + 1 : 0;

    if (trouble == document->reported || document->status == SW_HTTP_CONFLICT ||
        (document->task && !sw_task_wait(document->task, 0)))
        return;
    document->reported = trouble;
    if (!sw_failed(err))
        sw_log(SW_LOG_INFO, "%s %s can be used again", document->plural, document->key);
    else if (sw_kube_lacks_right(document->status, err))
        sw_log(SW_LOG_ERROR, "%s; grant %s", err->message, rights);
    else
        sw_log(SW_LOG_WARNING, "%s", err->message);
}

bool sw_document_key_is_valid(const char *key, bool namespaced)
{
    size_t length = strcspn(key, "/");

    if (!sw_is_dns_name(key, length))
        return false;
    return namespaced ? key[length] == '/' && sw_document_key_is_valid(key + length + 1, false)
                      : !key[length];
}
