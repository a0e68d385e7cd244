/* serve.h: the least that serves requests with libmicrohttpd, on 127.0.0.1. */
#pragma once

#include <microhttpd.h>

#include "tests/bench/speed/speed.h"

struct exchange {
    struct MHD_Connection *connection;
    const char *method, *path;
    struct sw_buf body;
};

/* NULL answers 404. */
typedef struct MHD_Response *answer_fn(const struct exchange *exchange);

/* Takes over the text. */
struct MHD_Response *response_of(struct sw_buf *text);

/* `options` ends with MHD_OPTION_END. */
_Noreturn void serve(const char *port, unsigned flags, const struct MHD_OptionItem *options,
                     answer_fn *answer);
