#include "cli/print.h"

#include <errno.h>
#include <stdio.h>

bool sw_print(const struct sw_buf *text, struct sw_error *err)
{
    if (fputs(sw_buf_text(text), stdout) == EOF || fflush(stdout) == EOF)
        return sw_fail(err, "cannot write the output: %s", strerror(errno));
    return true;
}

enum sw_exit sw_print_result(const struct sw_options *options, struct json_object *result,
                             const struct sw_layouts *layouts, bool found, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_output_format(result, options->format, layouts, &text);
    if (!sw_print(&text, err))
        return SW_EXIT_FAILED;
    return found ? SW_EXIT_FOUND : SW_EXIT_OK;
}

void sw_print_problem(const char *message)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_output_line(&line, "sliceward: %s", message);
    fputs(line.data, stderr);
}
