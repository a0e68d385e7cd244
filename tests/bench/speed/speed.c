#include "tests/bench/speed/speed.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/text.h"
#include "shared/os/file.h"

int run_command(const char *tool, const struct command *commands, size_t count, int argc,
                char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < count; i++) {
        if (argc == commands[i].arguments + 2 && sw_streq(argv[1], commands[i].name)) {
            commands[i].run(argv + 2);
            return 0;
        }
    }
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "usage: %s %s %s\n", tool, commands[i].name, commands[i].usage);
    return 2;
}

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
