/* Stands in for a managed Prometheus on loopback: it checks each request's credentials, and passes
 * the request on to a real one.
 *
 *   gateway PORT UPSTREAM bearer FILE
 *       FILE holds the one valid token, which expires after five requests.
 *   gateway PORT UPSTREAM sigv4 REGION KEY-ID SECRET SESSION-TOKEN
 *       It works out AWS's Signature Version 4 by itself, with no help from libcurl.
 *
 * A refusal repeats the token, as careless servers do. Each status is a line on standard output. */
#include <arpa/inet.h>
#include <curl/curl.h>
#include <err.h>
#include <microhttpd.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/http/client.h"
#include "shared/os/clock.h"
#include "shared/os/file.h"

enum {
    USES_OF_A_TOKEN = 5,
    MAX_SKEW_SECONDS = 300,
};

struct gateway {
    struct sw_client *client;
    const char *upstream;

    const char *token_file;
    struct sw_buf token;
    int uses;

    struct sw_aws_signing aws;
};

struct request {
    struct MHD_Connection *connection;
    const char *method, *path, *body;
    struct sw_arena arena;
};

static const char *header(const struct request *request, const char *name)
{
    const char *value = MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);

    return value ? value : "";
}

static bool has_valid_token(struct gateway *gateway, struct request *request)
{
    const char *valid = NULL, *given = sw_startswith(header(request, "Authorization"), "Bearer ");

    if (!sw_secret_file_read(gateway->token_file, &request->arena, &valid, &(struct sw_error){0}) ||
        !given || !sw_streq(given, valid))
        return false;
    if (!sw_streq(valid, sw_buf_text(&gateway->token)))
        gateway->uses = 0;
    sw_buf_set(&gateway->token, valid);
    return gateway->uses++ < USES_OF_A_TOKEN;
}

static const char *in_hex(const unsigned char *digest, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        sw_buf_printf(&text, "%02x", digest[i]);
    return sw_arena_text(arena, text.data);
}

static const char *hash_of(const char *text, struct sw_arena *arena)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    return in_hex(SHA256((const unsigned char *)text, strlen(text), digest), arena);
}

/* Each text is signed with the digest of the one before it. */
static const char *sign(const char *secret, const char *const *texts, struct sw_arena *arena)
{
    const unsigned char *key = (const unsigned char *)sw_arena_printf(arena, "AWS4%s", secret);
    int length = (int)strlen((const char *)key);

    for (; *texts; texts++) {
        key = HMAC(EVP_sha256(), key, length, (const unsigned char *)*texts, strlen(*texts),
                   SW_NEW(arena, unsigned char, SHA256_DIGEST_LENGTH), NULL);
        length = SHA256_DIGEST_LENGTH;
    }
    return in_hex(key, arena);
}

static const char *canonical_request(struct request *request, const char *signed_headers)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_printf(&text, "%s\n%s\n\n", request->method, request->path);
    for (const char *at = signed_headers; *at != '\0'; at += *at == ';') {
        const char *name = sw_arena_slice(&request->arena, at, strcspn(at, ";"));

        sw_buf_printf(&text, "%s:%s\n", name, header(request, name));
        at += strlen(name);
    }
    sw_buf_printf(&text, "\n%s\n%s", signed_headers, hash_of(request->body, &request->arena));
    return sw_arena_text(&request->arena, text.data);
}

static bool is_recent(const char *time)
{
    struct tm parts = {0};

    return strptime(time, "%Y%m%dT%H%M%SZ", &parts) &&
           llabs(timegm(&parts) - sw_now()) <= MAX_SKEW_SECONDS;
}

static bool has_valid_signature(const struct sw_aws_signing *aws, struct request *request)
{
    struct sw_arena *arena = &request->arena;
    const char *given = header(request, "Authorization"), *time = header(request, "X-Amz-Date");
    const char *list = strstr(given, "SignedHeaders=");

    if (!list || !is_recent(time) ||
        !sw_streq(header(request, "X-Amz-Security-Token"), aws->session_token))
        return false;
    list += strlen("SignedHeaders=");
    list = sw_arena_slice(arena, list, strcspn(list, ","));

    const char *day = sw_arena_printf(arena, "%.8s", time);
    const char *scope = sw_arena_printf(arena, "%s/%s/aps/aws4_request", day, aws->region);
    const char *to_sign = sw_arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                                          hash_of(canonical_request(request, list), arena));
    const char *signature = sign(aws->secret_access_key,
                                 SW_TEXTS(day, aws->region, "aps", "aws4_request", to_sign), arena);
    return strstr(list, "host;x-amz-date") &&
           sw_streq(given, sw_arena_printf(arena,
                                           "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, "
                                           "Signature=%s",
                                           aws->access_key_id, scope, list, signature));
}

static void answer(struct gateway *gateway, struct request *request, struct sw_response *response)
{
    const char *path = strstr(request->path, "/api/v1/");
    struct sw_error error = {0};

    if (gateway->token_file && !has_valid_token(gateway, request)) {
        response->status = SW_HTTP_UNAUTHORIZED;
        sw_buf_printf(&response->body, "{\"error\": {\"message\": \"%s is not valid\"}}",
                      header(request, "Authorization"));
    } else if (!gateway->token_file && !has_valid_signature(&gateway->aws, request)) {
        response->status = SW_HTTP_FORBIDDEN;
        sw_buf_printf(&response->body, "{\"message\": \"wrong signature with %s\"}",
                      header(request, "X-Amz-Security-Token"));
    } else if (!sw_client_call(gateway->client, &(struct sw_endpoint){.url = gateway->upstream},
                               &(struct sw_call){request->method, path ? path : "/",
                                                 header(request, "Content-Type"),
                                                 .body = request->body},
                               response, &error)) {
        errx(1, "%s", error.message);
    }
}

static enum MHD_Result on_request(void *gateway, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *length, void **state)
{
    struct sw_buf *body = *state;

    if (!body) {
        *state = sw_calloc(1, sizeof *body);
        return MHD_YES;
    }
    if (*length > 0) {
        sw_buf_append(body, bytes, *length);
        *length = 0;
        return MHD_YES;
    }

    struct request request = {connection, method, path, .body = sw_buf_text(body)};
    SW_AUTO_RESPONSE struct sw_response response = {0};
    answer(gateway, &request, &response);
    dprintf(STDOUT_FILENO, "%ld\n", response.status);
    sw_arena_done(&request.arena);
    sw_buf_done(body);
    free(body);

    struct MHD_Response *reply = MHD_create_response_from_buffer(
        response.body.length, response.body.data, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = MHD_queue_response(connection, (unsigned)response.status, reply);
    MHD_destroy_response(reply);
    return result;
}

int main(int argc, char **argv)
{
    struct gateway gateway = {0};

    if (argc == 5 && sw_streq(argv[3], "bearer"))
        gateway.token_file = argv[4];
    else if (argc == 8 && sw_streq(argv[3], "sigv4"))
        gateway.aws = (struct sw_aws_signing){argv[4], "aps", argv[5], argv[6], argv[7]};
    else
        errx(2, "usage: gateway PORT UPSTREAM bearer FILE | sigv4 REGION KEY-ID SECRET TOKEN");
    curl_global_init(CURL_GLOBAL_DEFAULT);
    gateway.upstream = argv[2];
    gateway.client = sw_client_new();

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(argv[1], NULL, 10)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (!MHD_start_daemon(MHD_USE_INTERNAL_POLLING_THREAD, 0, NULL, NULL, on_request, &gateway,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END))
        errx(1, "cannot listen on port %s", argv[1]);
    for (;;)
        pause();
}
