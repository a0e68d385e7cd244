/* route.h: what a request handler sees. */
#pragma once

#include "shared/json/json.h"
#include "shared/model/labels.h"

enum sw_http_status {
    SW_HTTP_OK = 200,
    SW_HTTP_BAD_REQUEST = 400,
    SW_HTTP_UNAUTHORIZED = 401,
    SW_HTTP_FORBIDDEN = 403,
    SW_HTTP_NOT_FOUND = 404,
    SW_HTTP_METHOD_NOT_ALLOWED = 405,
    SW_HTTP_CONFLICT = 409,
    SW_HTTP_GONE = 410,
    SW_HTTP_TOO_LARGE = 413,
    SW_HTTP_URI_TOO_LONG = 414,
    SW_HTTP_UNPROCESSABLE = 422,
    SW_HTTP_TOO_MANY_REQUESTS = 429,
    SW_HTTP_HEADERS_TOO_LARGE = 431,
    SW_HTTP_UNAVAILABLE = 503,
    SW_HTTP_GATEWAY_TIMEOUT = 504,
};

/* A request for which no worker is free is handled once more, as if it had waited this long. */
#define SW_NO_WORKER_MS 60000

struct sw_request {
    const char *body;
    size_t length;
    bool may_block;    /* true on a worker, false on a network thread */
    int64_t queued_ms; /* how long it waited for that worker */

    const char *path;               /* the route's */
    const char *full_path;          /* as it was sent; it may hold a secret */
    const char *authorization;      /* the header; may be NULL */
    SW_LIST(struct sw_label) query; /* decoded, in order; a name may repeat */
};

struct sw_reply {
    enum sw_http_status status;
    const char *content_type;
    struct sw_buf body;
};

enum sw_handled {
    SW_REPLIED,
    SW_MUST_BLOCK, /* nothing was done: call again on a worker */
};

/* A handler is called on several threads at once. */
typedef enum sw_handled sw_handler(void *context, const struct sw_request *request,
                                   struct sw_reply *reply);

struct sw_route {
    const char *method, *path;
    size_t max_body;
    sw_handler *handle;
    void *context;
    bool needs_trusted_client; /* see sw_tls_peer_check() */
    bool has_subpaths;         /* it also takes every path that goes on with a slash */
};
typedef SW_LIST(struct sw_route) sw_routes;

/* Makes `reply` a 200, and returns its body for the caller to fill with JSON. */
struct sw_buf *sw_reply_begin_json(struct sw_reply *reply);

/* Both return SW_REPLIED. */
enum sw_handled sw_reply_json(struct sw_reply *reply, struct json_object *body);
SW_PRINTF(3, 4)
enum sw_handled sw_reply_text(struct sw_reply *reply, enum sw_http_status status,
                              const char *format, ...);

/* Every route that needs the cache gives this reply until the cache is synced. */
enum sw_handled sw_reply_not_synced(struct sw_reply *reply);
