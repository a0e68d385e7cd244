#include <curl/curl.h>
#include <malloc.h>
#include <stdlib.h>

#include "cli/options.h"
#include "cli/print.h"
#include "shared/base/version.h"
#include "shared/os/log.h"

static enum sw_exit run(int argc, char **argv, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf text = {0};
    struct sw_options options = {0};

    if (!sw_options_parse(argc, argv, &options, &arena, err))
        return SW_EXIT_FAILED;
    if (options.help)
        sw_options_help(options.command, &text);
    else if (options.version)
        sw_buf_add(&text, "sliceward " SW_VERSION "\n");
    else
        return options.command->run(&options, err);
    return sw_print(&text, err) ? SW_EXIT_OK : SW_EXIT_FAILED;
}

/* Threads that share an arena wait for each other, and merging fast bins is a tenth of a review.
 * With fixed thresholds, an arena does not keep the memory of the largest body that it has seen. */
static void tune_malloc(void)
{
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 64);
    mallopt(M_MXFAST, 0);
    mallopt(M_MMAP_THRESHOLD, (int)SW_MIB);
    mallopt(M_TRIM_THRESHOLD, 2 * (int)SW_MIB);
#endif
}

int main(int argc, char **argv)
{
    struct sw_error err = {0};

    tune_malloc();
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        sw_print_problem("libcurl cannot start");
        return SW_EXIT_FAILED;
    }

    enum sw_exit status = run(argc, argv, &err);
    if (status == SW_EXIT_FAILED && sw_log_format() == SW_LOG_JSON)
        sw_log(SW_LOG_ERROR, "%s", err.message);
    else if (status == SW_EXIT_FAILED)
        sw_print_problem(err.message);
    curl_global_cleanup();
    return (int)status;
}
