/* sandbox.h: the world as a fuzz target sees it. The linker sends the program's calls for files,
 * HTTP, other programs and the time here (fuzz.mk), so no input can reach a real one. */
#pragma once

#include "shared/http/client.h"

extern struct sandbox {
    /* The only files that exist. */
    struct sandbox_file {
        const char *path, *text;
        size_t length;
    } files[2];

    /* Fills in the response to a call. Without one, a call aborts. */
    void (*answer)(const struct sw_call *call, struct sw_response *response);

    /* What any program prints. Without it, running one aborts. */
    const char *program_output;

    /* Makes each wait of a task say that it should stop. No wait takes any time. */
    bool stopping;
} sandbox;
