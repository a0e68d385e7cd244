#include <curl/curl.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>

#include "cli/options.h"
#include "shared/base/version.h"
#include "shared/os/log.h"

enum exit_status {
    EXIT_CLEAN,
    EXIT_FOUND_FAULT,
    EXIT_COULD_NOT_RUN,
};

static bool run(int argc, char **argv, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf printed = {0};
    struct sw_options options = {0};

    if (!sw_options_parse(argc, argv, &options, &out->arena, err))
        return false;
    if (options.help) {
        sw_options_help(&options, &printed);
    } else if (options.version) {
        sw_buf_add(&printed, "sliceward " SW_VERSION "\n");
    } else {
        const struct sw_command *command = options.path.items[1]; /* the one after "sliceward" */

        if (!command->run(&options, out, err))
            return false;
        sw_output_format(out, options.format, &printed);
    }
    if (fputs(sw_buf_text(&printed), stdout) == EOF || fflush(stdout) == EOF)
        return sw_fail(err, "cannot write the output: %s", strerror(errno));
    return true;
}

/* More malloc arenas keep threads from waiting for each other. Fast bins are off, because merging
 * them takes a tenth of an admission review's time. Fixed thresholds keep an arena from holding on
 * to the memory of the largest request body that it has seen. */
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
    SW_AUTO_OUTPUT struct sw_output out = {0};
    struct sw_error err = {0};

    tune_malloc();
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        sw_print_problem("cannot initialise libcurl");
        return EXIT_COULD_NOT_RUN;
    }

    bool succeeded = run(argc, argv, &out, &err);
    curl_global_cleanup();
    SW_EACH (problem, out.problems)
        sw_print_problem(*problem);
    if (succeeded && out.problems.count > 0)
        return EXIT_COULD_NOT_RUN;
    if (succeeded)
        return out.found_fault ? EXIT_FOUND_FAULT : EXIT_CLEAN;
    if (sw_log_format() == SW_LOG_JSON)
        sw_log(SW_LOG_ERROR, "%s", err.message);
    else
        sw_print_problem(err.message);
    return EXIT_COULD_NOT_RUN;
}
