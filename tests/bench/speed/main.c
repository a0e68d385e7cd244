#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/text.h"
#include "shared/os/file.h"
#include "tests/bench/speed/speed.h"

static const struct command {
    const char *name, *usage;
    int arguments;
    command_fn *run;
} commands[] = {
    {"load", "CA-FILE CONNECTIONS SECONDS EXPECTED-TEXT <REQUESTS", 4, run_load},
    {"bare", "PORT CERT-FILE KEY-FILE", 3, run_bare},
    {"stand-in", "PORT NODES PODS WAITING-PODS", 4, run_stand_in},
    {"requests", "API-SERVER-URL NODES PODS namespaces|nodes|pods", 4, run_requests},
    {"metrics", "NODES", 1, run_metrics},
};

void die(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    _Exit(2);
}

int64_t number(const char *text)
{
    int64_t value;

    if (!text || !sw_parse_int(text, &value) || value < 0)
        die("\"%s\" is not a count", text ? text : "");
    return value;
}

const char *file_text(const char *path)
{
    struct sw_buf text = {0};
    struct sw_error err = {0};

    if (!sw_buf_read_file(&text, path, 4096 * SW_MIB, &err))
        die("%s", err.message);
    return text.data;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SW_COUNT(commands); i++) {
        if (argc == commands[i].arguments + 2 && sw_streq(argv[1], commands[i].name)) {
            commands[i].run(argv + 2);
            return 0;
        }
    }
    for (size_t i = 0; i < SW_COUNT(commands); i++)
        fprintf(stderr, "usage: speed %s %s\n", commands[i].name, commands[i].usage);
    return 2;
}
