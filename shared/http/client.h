/* client.h: HTTP calls on libcurl. A client may be used from several threads at once, and keeps
 * its connections open between calls. */
#pragma once

#include "shared/base/arena.h"
#include "shared/http/route.h"
#include "shared/os/task.h"

/* The API server also takes this as the name of our field manager. */
#define SW_USER_AGENT "sliceward"

/* AWS's Signature Version 4. A call is signed if the key's id is set. */
struct sw_aws_signing {
    const char *region, *service;
    const char *access_key_id, *secret_access_key, *session_token;
};

/* Text that is NULL or empty is not set. */
struct sw_endpoint {
    const char *url;     /* may have a path, which every call's path follows */
    const char *ca_pem;  /* if set, the only authorities that are trusted */
    const char *ca_file; /* where `ca_pem` came from; if set, each new connection reads it again */
    const char *cert_pem, *key_pem;
    const char *token;
    const char *username, *password;
    struct sw_aws_signing aws;
    const char *header_name, *header_value;
    const char *server_name; /* the name to verify, if it is not the URL's */
    const char *proxy;       /* if not set, the environment chooses one (proxy.h) */
    bool insecure;
    bool direct; /* the environment's proxy is not used */
};

struct sw_call {
    const char *method; /* GET if NULL */
    const char *path;
    const char *content_type, *body;
    int64_t timeout_ms;         /* for all of its tries together */
    size_t max_body_bytes;      /* of the answer; 256 MiB if 0 */
    int64_t silence_ms;         /* gives up when nothing arrives for this long; 0 for never */
    const struct sw_task *task; /* gives up when it is told to stop; may be NULL */

    /* If set, takes the body of a 200 as it arrives, and returns false to end the call. */
    bool (*stream)(void *context, const char *bytes, size_t length);
    /* If set, is asked several times a second, and returns true to end the call. */
    bool (*is_obsolete)(void *context);
    void *context;

    /* Nothing is sent after this time on the monotonic clock; 0 for no such time. */
    int64_t deadline_ms;

    bool only_reads; /* so it is as safe to repeat as a GET, whatever its method */
};

struct sw_response {
    long status; /* 0 if there was no answer */
    struct sw_buf body;
    struct sw_buf warnings; /* the text of each Warning header, with a newline after it */
    int64_t retry_after_seconds;
    bool went_silent, too_large;
};

void sw_response_done(struct sw_response *response);
#define SW_AUTO_RESPONSE SW_CLEANUP(sw_response_done)

struct sw_client;

/* Call curl_global_init() first. */
struct sw_client *sw_client_new(void);
void sw_client_free(struct sw_client *client);

/* Returns true if the server answered in full, whatever its status. A call that only reads, and is
 * not a stream, is tried up to 10 more times if its connection is reset or closed. */
SW_MUST_USE bool sw_client_call(struct sw_client *client, const struct sw_endpoint *endpoint,
                                const struct sw_call *call, struct sw_response *response,
                                struct sw_error *err);

/* Adds `text` with all but unreserved URL characters percent-encoded. */
void sw_buf_add_url_encoded(struct sw_buf *buf, const char *text);

/* Is the URL's traffic encrypted, or else sure to stay on this machine? `proxy` may be NULL. */
bool sw_url_is_private(const char *url, const char *proxy);

/* Returns the URL without a user name and password. If it has none, that is `url` itself. */
const char *sw_url_without_login(const char *url, struct sw_arena *arena);

/* Moves a user name and password from the endpoint's URL to its own fields, so that they are
 * redacted. A user name that is already set stays, with its password. */
void sw_endpoint_take_login(struct sw_endpoint *endpoint, struct sw_arena *arena);

/* Drops the white space around the token. Returns false if a line break is left in it, which would
 * end the header that it is sent in. */
SW_MUST_USE bool sw_endpoint_trim_token(struct sw_endpoint *endpoint, struct sw_arena *arena);

/* Replaces each of the endpoint's secrets in a text that a server sent, since some repeat them. */
void sw_endpoint_redact(const struct sw_endpoint *endpoint, struct sw_buf *text);

/* Is this an http or https URL? The error does not repeat it, as it may hold a password. */
SW_MUST_USE bool sw_url_check(const char *url, struct sw_error *err);
