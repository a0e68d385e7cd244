/* bare.c: a TLS server that reads each body and parses nothing. It is the floor under a review's
 * cost, and the extender that does nothing. */
#include "shared/base/text.h"
#include "tests/bench/speed/serve.h"

static struct MHD_Response *answer(const struct exchange *exchange)
{
    struct sw_buf reply = {0};

    if (sw_streq(exchange->path, "/filter")) {
        /* Every node passes. The scheduler writes their names last. */
        const char *names = strstr(sw_buf_text(&exchange->body), "\"NodeNames\":");

        sw_buf_add(&reply, "{");
        sw_buf_add(&reply, names ? names : "}");
    } else if (sw_streq(exchange->path, "/prioritize")) {
        sw_buf_add(&reply, "[]");
    } else {
        sw_buf_add(&reply, "{\"response\":{\"allowed\":false}}");
    }
    return response_of(&reply);
}

void run_bare(char **args)
{
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)file_text(args[1])},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)file_text(args[2])},
        {MHD_OPTION_THREAD_POOL_SIZE, 2},
        {MHD_OPTION_END},
    };

    serve(args[0], MHD_USE_TLS, options, answer);
}
