#include "server/api/api.h"

#include "shared/os/log.h"

enum {
    TIMEOUT_MS = 3000,
    MAX_REPLY_VALUES = 100000,
};

/* Returns the answered review, or NULL with `err` set. */
static struct json_object *submit(struct sw_kube *kube, const char *path,
                                  struct json_object *review, struct sw_error *err)
{
    SW_AUTO_RESPONSE struct sw_response response = {0};
    const struct sw_call call = {"POST", path, "application/json", sw_json_dump(review),
                                 .timeout_ms = TIMEOUT_MS};

    if (!sw_kube_call(kube, &call, &response, err))
        return NULL;
    return sw_json_parse(sw_buf_text(&response.body), response.body.length, MAX_REPLY_VALUES, err);
}

static bool may_read(struct sw_kube *kube, const struct sw_json *user, const char *path,
                     struct sw_error *err)
{
    SW_AUTO_JSON struct json_object *review = sw_json_new_object();
    struct json_object *spec = sw_json_set_object(review, "spec"),
                       *attributes = sw_json_set_object(spec, "nonResourceAttributes");

    sw_json_set_text(attributes, "path", path);
    sw_json_set_text(attributes, "verb", "get");
    sw_json_set_text(spec, "user", sw_json_text(user, "username"));
    for (const char *const *key = SW_TEXTS("uid", "groups", "extra"); *key; key++)
        sw_json_set(spec, *key, json_object_get(sw_json_get(user, *key).value));

    SW_AUTO_JSON struct json_object *answer =
        submit(kube, "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, err);
    const struct sw_json root = sw_json_root(answer, err);
    return sw_json_bool(SW_JSON_AT(&root, "status"), "allowed");
}

bool sw_api_authorize(struct sw_kube *kube, const char *token, const char *path,
                      struct sw_reply *reply)
{
    SW_AUTO_JSON struct json_object *review = sw_json_new_object();
    struct sw_error err = {0};

    sw_json_set_text(sw_json_set_object(review, "spec"), "token", token);
    SW_AUTO_JSON struct json_object *answer =
        submit(kube, "/apis/authentication.k8s.io/v1/tokenreviews", review, &err);
    const struct sw_json root = sw_json_root(answer, &err), status = sw_json_get(&root, "status"),
                         user = sw_json_get(&status, "user");
    bool known = sw_json_bool(&status, "authenticated"),
         allowed = known && may_read(kube, &user, path, &err);

    if (sw_failed(&err)) {
        sw_log_limited(SW_LOG_WARNING, "api auth", "cannot check a caller of the read API: %s",
                       err.message);
        sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                      "sliceward cannot check your token; its log says why");
    } else if (!known) {
        sw_reply_text(reply, SW_HTTP_UNAUTHORIZED, "the API server does not know this token");
    } else if (!allowed) {
        sw_reply_text(reply, SW_HTTP_FORBIDDEN, "%s may not get the non-resource URL %s",
                      sw_json_text(&user, "username"), path);
    }
    return allowed && !sw_failed(&err);
}
