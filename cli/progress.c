#include "cli/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/base/text.h"

#define ERASE_TO_END "\033[K"

enum {
    BAR_WIDTH = 20
};

static bool is_shown;

static bool has_terminal(void)
{
    const char *type = getenv("TERM");

    return isatty(STDERR_FILENO) && !(type && sw_streq(type, "dumb"));
}

/* The cursor stays at the start of the line, so that a warning or an error replaces it. */
void sw_progress_show(const char *activity, double done)
{
    if (!has_terminal())
        return;
    is_shown = true;
    if (isnan(done)) {
        fprintf(stderr, "%s..." ERASE_TO_END "\r", activity);
        return;
    }

    int filled = (int)(fmin(fmax(done, 0), 1) * BAR_WIDTH);
    fprintf(stderr, "%s [%.*s%*s] %3.0f%%" ERASE_TO_END "\r", activity, filled,
            "####################", BAR_WIDTH - filled, "", 100 * done);
}

void sw_progress_end(void)
{
    if (is_shown)
        fputs(ERASE_TO_END, stderr);
    is_shown = false;
}
