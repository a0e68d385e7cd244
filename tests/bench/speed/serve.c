#include "tests/bench/speed/serve.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "shared/base/alloc.h"

struct MHD_Response *response_of(struct sw_buf *text)
{
    return sw_must(
        MHD_create_response_from_buffer(text->length, SW_TAKE(text->data), MHD_RESPMEM_MUST_FREE));
}

static enum MHD_Result on_request(void *answer, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    struct exchange *exchange = *state;

    if (!exchange) {
        *state = exchange = sw_calloc(1, sizeof *exchange);
        *exchange = (struct exchange){connection, method, path};
        return MHD_YES;
    }
    if (*upload_size > 0) {
        sw_buf_append(&exchange->body, upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }

    struct MHD_Response *response = ((answer_fn *)answer)(exchange);
    unsigned status = response ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND;

    response = response ? response : response_of(&(struct sw_buf){0});
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");

    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    sw_buf_done(&exchange->body);
    free(SW_TAKE(*state));
    return result;
}

void serve(const char *port, unsigned flags, const struct MHD_OptionItem *options,
           answer_fn *answer)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)number(port)),
                                        .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};

    if (!MHD_start_daemon(flags | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, on_request, answer,
                          MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_ARRAY, options,
                          MHD_OPTION_END))
        die("cannot serve on port %s", port);
    for (;;)
        pause();
}
