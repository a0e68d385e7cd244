#include "shared/http/client.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "shared/base/alloc.h"
#include "shared/base/arena.h"
#include "shared/base/names.h"
#include "shared/base/text.h"
#include "shared/http/proxy.h"
#include "shared/os/clock.h"

#define MAX_BODY_BYTES (256 * SW_MIB)
#define MAX_WARNING_BYTES SW_MIB

enum {
    CONNECT_TIMEOUT_MS = 10000,
    KEEPALIVE_IDLE_SECONDS = 15, /* with Linux's 9 probes, a dead peer is found in a minute */
    KEEPALIVE_INTERVAL_SECONDS = 5,
    POLL_MS = 250,
    MAX_RETRIES = 10, /* as in client-go */
    FIRST_RETRY_MS = 50,
    MAX_RETRY_MS = 1000,
};

/* A handle serves one call at a time. `multi` owns the connection, and lets a wait end as soon as
 * the calling task is told to stop. */
struct handle {
    CURLM *multi;
    CURL *easy;
    struct handle *next;
};

struct sw_client {
    pthread_mutex_t lock;
    struct handle *idle;
};

struct transfer {
    CURL *easy;
    const struct sw_call *call;
    struct sw_response *response;
    struct sw_arena arena;
    struct curl_slist *headers, *connect_to;
    int64_t last_byte_ms;
    bool ended_by_caller, lost_connection;
    char problem[CURL_ERROR_SIZE];
};

SW_DEFINE_CLEANUP(CURLU *, curl_url_cleanup)

void sw_response_done(struct sw_response *response)
{
    sw_buf_done(&response->body);
    sw_buf_done(&response->warnings);
    *response = (struct sw_response){0};
}

struct sw_client *sw_client_new(void)
{
    struct sw_client *client = sw_calloc(1, sizeof *client);

    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void sw_client_free(struct sw_client *client)
{
    if (!client)
        return;
    while (client->idle) {
        struct handle *handle = client->idle;

        client->idle = handle->next;
        curl_easy_cleanup(handle->easy);
        curl_multi_cleanup(handle->multi);
        free(handle);
    }
    pthread_mutex_destroy(&client->lock);
    free(client);
}

static struct handle *borrow_handle(struct sw_client *client)
{
    pthread_mutex_lock(&client->lock);
    struct handle *handle = client->idle;
    if (handle)
        client->idle = handle->next;
    pthread_mutex_unlock(&client->lock);

    if (!handle) {
        handle = sw_calloc(1, sizeof *handle);
        handle->multi = sw_must(curl_multi_init());
        handle->easy = sw_must(curl_easy_init());
    }
    return handle;
}

static void return_handle(struct sw_client *client, struct handle *handle)
{
    curl_easy_reset(handle->easy);
    pthread_mutex_lock(&client->lock);
    handle->next = client->idle;
    client->idle = handle;
    pthread_mutex_unlock(&client->lock);
}

void sw_buf_add_url_encoded(struct sw_buf *buf, const char *text)
{
    char *encoded = sw_must(curl_easy_escape(NULL, text, 0));

    sw_buf_add(buf, encoded);
    curl_free(encoded);
}

/* Returns "" for a part that the URL lacks. */
static const char *url_part(CURLU *url, CURLUPart part, struct sw_arena *arena)
{
    char *text = NULL;

    curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    const char *copy = sw_arena_text(arena, text ? text : "");
    curl_free(text);
    return copy;
}

bool sw_url_check(const char *text, struct sw_error *err)
{
    SW_CLEANUP(curl_url_cleanupp) CURLU *url = sw_must(curl_url());
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (curl_url_set(url, CURLUPART_URL, text, 0) != CURLUE_OK || strpbrk(text, "?#") ||
        !sw_is_one_of(url_part(url, CURLUPART_SCHEME, &scratch), SW_TEXTS("http", "https")))
        return sw_fail(err, "expected a URL such as https://host:port, with no query");
    return true;
}

bool sw_url_is_private(const char *text, const char *proxy)
{
    SW_CLEANUP(curl_url_cleanupp) CURLU *url = sw_must(curl_url());
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    curl_url_set(url, CURLUPART_URL, text, 0);
    return sw_streq(url_part(url, CURLUPART_SCHEME, &scratch), "https") ||
           (!sw_is_set(proxy) && sw_is_loopback(url_part(url, CURLUPART_HOST, &scratch)));
}

const char *sw_url_without_login(const char *text, struct sw_arena *arena)
{
    SW_CLEANUP(curl_url_cleanupp) CURLU *url = sw_must(curl_url());

    curl_url_set(url, CURLUPART_URL, text, 0);
    if (!sw_is_set(url_part(url, CURLUPART_USER, arena)) &&
        !sw_is_set(url_part(url, CURLUPART_PASSWORD, arena)))
        return text;
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    return url_part(url, CURLUPART_URL, arena);
}

static const char *decoded_url_part(CURLU *url, CURLUPart part, struct sw_arena *arena)
{
    char *decoded = sw_must(curl_easy_unescape(NULL, url_part(url, part, arena), 0, NULL));
    const char *copy = sw_arena_text(arena, decoded);

    curl_free(decoded);
    return copy;
}

static bool has_login(const struct sw_endpoint *endpoint)
{
    return sw_is_set(endpoint->username) || (endpoint->username && sw_is_set(endpoint->password));
}

void sw_endpoint_take_login(struct sw_endpoint *endpoint, struct sw_arena *arena)
{
    SW_CLEANUP(curl_url_cleanupp) CURLU *url = sw_must(curl_url());
    const char *without_login = sw_url_without_login(endpoint->url, arena);

    if (without_login != endpoint->url && !sw_is_set(endpoint->username)) {
        curl_url_set(url, CURLUPART_URL, endpoint->url, 0);
        endpoint->username = decoded_url_part(url, CURLUPART_USER, arena);
        endpoint->password = decoded_url_part(url, CURLUPART_PASSWORD, arena);
    }
    endpoint->url = without_login;
}

bool sw_endpoint_trim_token(struct sw_endpoint *endpoint, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf token = {0};

    if (!endpoint->token)
        return true;
    sw_buf_add(&token, endpoint->token + strspn(endpoint->token, " \t\r\n"));
    sw_buf_trim_end(&token);
    endpoint->token = sw_arena_text(arena, sw_buf_text(&token));
    return !strpbrk(endpoint->token, "\r\n");
}

static void redact(struct sw_buf *text, const char *secret)
{
    struct sw_buf redacted = {0};
    const char *rest = sw_buf_text(text);

    if (!sw_is_set(secret))
        return;
    for (const char *found = strstr(rest, secret); found; found = strstr(rest, secret)) {
        sw_buf_append(&redacted, rest, (size_t)(found - rest));
        sw_buf_add(&redacted, "[redacted]");
        rest = found + strlen(secret);
    }
    sw_buf_add(&redacted, rest);
    sw_buf_done(text);
    *text = redacted;
}

void sw_endpoint_redact(const struct sw_endpoint *endpoint, struct sw_buf *text)
{
    if (has_login(endpoint)) {
        SW_AUTO_BUF struct sw_buf login = {0};
        SW_AUTO_BUF struct sw_buf header = {0};

        sw_buf_printf(&login, "%s:%s", endpoint->username,
                      endpoint->password ? endpoint->password : "");
        sw_buf_add_base64(&header, login.data);
        redact(text, header.data);
    }
    redact(text, endpoint->password);
    redact(text, endpoint->token);
    redact(text, endpoint->aws.session_token);
}

static void add_header(struct transfer *transfer, const char *name, const char *value)
{
    transfer->headers = sw_must(curl_slist_append(
        transfer->headers, sw_arena_printf(&transfer->arena, "%s: %s", name, value)));
}

/* NOPROXY and PROXY are always set, or libcurl would read the environment by its own rules. */
static bool set_proxy(struct transfer *transfer, const struct sw_endpoint *endpoint,
                      const struct sw_server_address *server, struct sw_error *err)
{
    const char *chosen = "";

    if (sw_is_set(endpoint->proxy))
        chosen = endpoint->proxy;
    else if (!endpoint->direct)
        chosen = sw_proxy_from_environment(server);

    const struct sw_proxy proxy = sw_proxy_parse(chosen, &transfer->arena);
    curl_easy_setopt(transfer->easy, CURLOPT_PROXY, proxy.url);
    curl_easy_setopt(transfer->easy, CURLOPT_NOPROXY, "");
    curl_easy_setopt(transfer->easy, CURLOPT_PROXYPORT, proxy.default_port);
    curl_easy_setopt(transfer->easy, CURLOPT_PROXYUSERPWD, proxy.login);
    return sw_proxy_check(&proxy, err);
}

static bool set_address(struct transfer *transfer, const struct sw_endpoint *endpoint,
                        struct sw_error *err)
{
    SW_CLEANUP(curl_url_cleanupp) CURLU *url = sw_must(curl_url());
    struct sw_arena *arena = &transfer->arena;

    curl_url_set(url, CURLUPART_URL, endpoint->url, 0);
    const char *host = url_part(url, CURLUPART_HOST, arena);
    const char *port = url_part(url, CURLUPART_PORT, arena);

    if (!set_proxy(transfer, endpoint,
                   &(struct sw_server_address){url_part(url, CURLUPART_SCHEME, arena), host, port},
                   err))
        return false;

    /* libcurl verifies the URL's host, so the name goes there and the address in CONNECT_TO. */
    if (sw_is_set(endpoint->server_name)) {
        transfer->connect_to =
            sw_must(curl_slist_append(NULL, sw_arena_printf(arena, "::%s:%s", host, port)));
        curl_easy_setopt(transfer->easy, CURLOPT_CONNECT_TO, transfer->connect_to);
        curl_url_set(url, CURLUPART_HOST, endpoint->server_name, 0);
        add_header(transfer, "Host", sw_arena_printf(arena, "%s:%s", host, port));
    }

    const char *base = url_part(url, CURLUPART_URL, arena);
    int length = (int)strlen(base) - (sw_endswith(base, "/") ? 1 : 0);
    curl_easy_setopt(transfer->easy, CURLOPT_URL,
                     sw_arena_printf(arena, "%.*s%s", length, base, transfer->call->path));
    return true;
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
    if (sw_is_set(pem))
        curl_easy_setopt(easy, option,
                         &((struct curl_blob){(void *)pem, strlen(pem), CURL_BLOB_COPY}));
}

static void set_signing(struct transfer *transfer, const struct sw_aws_signing *aws)
{
    curl_easy_setopt(transfer->easy, CURLOPT_AWS_SIGV4,
                     sw_arena_printf(&transfer->arena, "aws:amz:%s:%s", aws->region, aws->service));
    curl_easy_setopt(transfer->easy, CURLOPT_USERNAME, aws->access_key_id);
    curl_easy_setopt(transfer->easy, CURLOPT_PASSWORD, aws->secret_access_key);
    if (sw_is_set(aws->session_token))
        add_header(transfer, "X-Amz-Security-Token", aws->session_token);
}

/* Go's client has one set of TLS settings, for the server and for an https proxy alike. */
static const struct tls_options {
    CURLoption ca_file, ca_pem, cert_pem, key_pem, version, verify_peer, verify_host;
} tls_options[] = {
    {CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB, CURLOPT_SSLCERT_BLOB, CURLOPT_SSLKEY_BLOB,
     CURLOPT_SSLVERSION, CURLOPT_SSL_VERIFYPEER, CURLOPT_SSL_VERIFYHOST},
    {CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAINFO_BLOB, CURLOPT_PROXY_SSLCERT_BLOB,
     CURLOPT_PROXY_SSLKEY_BLOB, CURLOPT_PROXY_SSLVERSION, CURLOPT_PROXY_SSL_VERIFYPEER,
     CURLOPT_PROXY_SSL_VERIFYHOST},
};

static void set_tls(CURL *easy, const struct sw_endpoint *endpoint)
{
    for (size_t i = 0; i < SW_COUNT(tls_options); i++) {
        const struct tls_options *option = &tls_options[i];

        if (sw_is_set(endpoint->ca_pem))
            curl_easy_setopt(easy, option->ca_file,
                             sw_is_set(endpoint->ca_file) ? endpoint->ca_file : NULL);
        if (!sw_is_set(endpoint->ca_file))
            set_pem(easy, option->ca_pem, endpoint->ca_pem);
        set_pem(easy, option->cert_pem, endpoint->cert_pem);
        set_pem(easy, option->key_pem, endpoint->key_pem);
        curl_easy_setopt(easy, option->version, (long)CURL_SSLVERSION_TLSv1_2);
        curl_easy_setopt(easy, option->verify_peer, endpoint->insecure ? 0L : 1L);
        curl_easy_setopt(easy, option->verify_host, endpoint->insecure ? 0L : 2L);
    }

    /* The system's folder of authorities stays trusted for a proxy, which only sees a tunnel. */
    if (sw_is_set(endpoint->ca_pem))
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
#if LIBCURL_VERSION_NUM >= 0x075700
    /* From 7.87 on, libcurl would keep a file's authorities for a day. */
    if (sw_is_set(endpoint->ca_file))
        curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
}

static void set_credentials(struct transfer *transfer, const struct sw_endpoint *endpoint)
{
    CURL *easy = transfer->easy;

    if (has_login(endpoint)) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, endpoint->username);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, endpoint->password);
    }
    if (sw_is_set(endpoint->aws.access_key_id))
        set_signing(transfer, &endpoint->aws);
    if (sw_is_set(endpoint->header_value))
        add_header(transfer, endpoint->header_name, endpoint->header_value);
    if (sw_is_set(endpoint->token))
        add_header(transfer, "Authorization",
                   sw_arena_printf(&transfer->arena, "Bearer %s", endpoint->token));
}

/* A warning reads `Warning: 299 - "text"`. */
static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "Warning:";
    struct sw_buf *warnings = &((struct transfer *)context)->response->warnings;
    size_t length = size * count;
    bool is_warning = length > strlen(name) && strncasecmp(line, name, strlen(name)) == 0;
    const char *quote = is_warning ? memchr(line, '"', length) : NULL, *end = line + length;

    if (!quote || warnings->length > MAX_WARNING_BYTES)
        return length;
    for (const char *next = quote + 1; next < end && *next != '"'; next++) {
        if (*next == '\\' && next + 1 < end)
            next++;
        sw_buf_add_char(warnings, *next);
    }
    sw_buf_add_char(warnings, '\n');
    return length;
}

static size_t max_body_bytes(const struct sw_call *call)
{
    return call->max_body_bytes > 0 ? call->max_body_bytes : MAX_BODY_BYTES;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    struct sw_response *response = transfer->response;
    size_t length = size * count;

    transfer->last_byte_ms = sw_monotonic_ms();
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &response->status);
    if (transfer->call->stream && response->status == SW_HTTP_OK) {
        transfer->ended_by_caller = !transfer->call->stream(transfer->call->context, bytes, length);
        return transfer->ended_by_caller ? 0 : length;
    }
    response->too_large = response->body.length + length > max_body_bytes(transfer->call);
    if (response->too_large)
        return 0;
    sw_buf_append(&response->body, bytes, length);
    return length;
}

static void set_request(struct transfer *transfer)
{
    const struct sw_call *call = transfer->call;
    CURL *easy = transfer->easy;

#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, SW_USER_AGENT);
    curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "gzip");
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)call->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_IDLE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_INTERVAL_SECONDS);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->problem);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, call->method);

    add_header(transfer, "Accept", "application/json");
    if (call->body) {
        add_header(transfer, "Content-Type", call->content_type);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, call->body);
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
}

/* libcurl reports a proxy's refusal of a tunnel as a failure to receive. It has one code for any
 * handshake that breaks off, by a reset or otherwise. */
static bool is_lost_connection(CURL *easy, CURLcode code)
{
    long tunnel_status = 0;

    curl_easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
    if (tunnel_status > SW_HTTP_OK)
        return false;
    return code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_PARTIAL_FILE || code == CURLE_SSL_CONNECT_ERROR;
}

static bool perform(CURLM *multi, struct transfer *transfer, struct sw_error *err)
{
    const struct sw_call *call = transfer->call;
    struct curl_waitfd stop = {.fd = call->task ? sw_task_fd(call->task) : -1,
                               .events = CURL_WAIT_POLLIN};
    int running = 1, queued;

    for (;;) {
        if (call->deadline_ms != 0 && sw_monotonic_ms() >= call->deadline_ms)
            return sw_fail(err, "its deadline has passed");
        if (curl_multi_perform(multi, &running) != CURLM_OK || !running)
            break;
        transfer->response->went_silent =
            call->silence_ms > 0 && sw_monotonic_ms() - transfer->last_byte_ms > call->silence_ms;
        if (transfer->response->went_silent)
            return sw_fail(err, "the server stopped sending");
        curl_multi_poll(multi, &stop, call->task ? 1 : 0, POLL_MS, NULL);
        if (stop.revents || (call->is_obsolete && call->is_obsolete(call->context)))
            return sw_fail(err, "stopped");
    }

    const CURLMsg *message = curl_multi_info_read(multi, &queued);
    CURLcode code = message ? message->data.result : CURLE_FAILED_INIT;
    transfer->lost_connection = is_lost_connection(transfer->easy, code);
    if (transfer->response->too_large)
        return sw_fail(err, "the answer is larger than %zu MiB", max_body_bytes(call) / SW_MIB);
    if (code != CURLE_OK && !transfer->ended_by_caller)
        return sw_fail(err, "%s",
                       sw_is_set(transfer->problem) ? transfer->problem : curl_easy_strerror(code));
    return true;
}

enum outcome {
    ANSWERED,
    LOST_CONNECTION,
    FAILED,
};

static enum outcome call_once(struct sw_client *client, const struct sw_endpoint *endpoint,
                              const struct sw_call *call, struct sw_response *response,
                              struct sw_error *err)
{
    struct handle *handle = borrow_handle(client);
    struct transfer transfer = {.easy = handle->easy,
                                .call = call,
                                .response = response,
                                .last_byte_ms = sw_monotonic_ms()};
    curl_off_t retry_after = 0;

    sw_response_done(response);
    bool has_address = set_address(&transfer, endpoint, err);
    set_tls(handle->easy, endpoint);
    set_credentials(&transfer, endpoint);
    set_request(&transfer);

    curl_multi_add_handle(handle->multi, handle->easy);
    bool ok = has_address && perform(handle->multi, &transfer, err);
    curl_easy_getinfo(handle->easy, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_getinfo(handle->easy, CURLINFO_RETRY_AFTER, &retry_after);
    response->retry_after_seconds = retry_after;
    curl_multi_remove_handle(handle->multi, handle->easy);

    return_handle(client, handle);
    curl_slist_free_all(transfer.headers);
    curl_slist_free_all(transfer.connect_to);
    sw_arena_done(&transfer.arena);
    if (ok)
        return ANSWERED;
    return transfer.lost_connection ? LOST_CONNECTION : FAILED;
}

/* A stream's caller has had part of the answer, and knows better where to resume. */
static bool is_repeatable(const struct sw_call *call)
{
    return !call->stream && (call->only_reads || !call->method || sw_streq(call->method, "GET"));
}

bool sw_client_call(struct sw_client *client, const struct sw_endpoint *endpoint,
                    const struct sw_call *call, struct sw_response *response, struct sw_error *err)
{
    int64_t end_ms = call->timeout_ms > 0 ? sw_monotonic_ms() + call->timeout_ms : INT64_MAX;
    struct sw_call attempt = *call;

    if (call->deadline_ms != 0)
        end_ms = SW_MIN(end_ms, call->deadline_ms);
    for (int retries = 0;; retries++) {
        struct sw_error cause = {0};
        enum outcome outcome = call_once(client, endpoint, &attempt, response, &cause);
        int64_t wait_ms = SW_MIN(FIRST_RETRY_MS << retries, MAX_RETRY_MS);
        int64_t left_ms = end_ms - sw_monotonic_ms() - wait_ms;

        if (outcome == ANSWERED)
            return true;
        if (outcome == FAILED || !is_repeatable(call) || retries == MAX_RETRIES || left_ms <= 0 ||
            !sw_task_wait(call->task, wait_ms))
            return sw_fail(err, "%s", cause.message);
        attempt.timeout_ms = SW_MIN(attempt.timeout_ms, left_ms);
    }
}
