#include "cli/options.h"
#include "tests/support/testing.h"

/* `line` is split at spaces. */
static bool parse(const char *line, struct sw_options *options, struct sw_arena *arena,
                  struct sw_error *err)
{
    SW_LIST(char *) words = {0};
    char *rest = (char *)sw_arena_text(arena, line);

    while (rest)
        *SW_PUSH(arena, words) = strsep(&rest, " ");
    return sw_options_parse((int)words.count, words.items, options, arena, err);
}

/* clang-format off */
static const struct row {
    const char *name, *line;
    const char *flag, *value, *error;
} rows[] = {
    {.name = "a report's flag before the command", .line = "sliceward --status idle report workloads", .flag = "status", .value = "idle"},
    {.name = "the last value wins", .line = "sliceward audit -n a --namespace=b", .flag = "namespace", .value = "b"},
    {.name = "a flag may be shortened", .line = "sliceward audit --snap a", .flag = "snapshot", .value = "a"},
    {.name = "a switch", .line = "sliceward serve --require-client-cert", .flag = "require-client-cert", .value = "true"},
    {.name = "a common flag", .line = "sliceward audit --prometheus-url http://a", .flag = "prometheus-url", .value = "http://a"},
    {.name = "no command", .line = "sliceward", .error = "give a COMMAND; see sliceward --help"},
    {.name = "the overview takes no report's flag", .line = "sliceward report -n a", .error = "report takes no --namespace; see sliceward report --help"},
    {.name = "an unknown stage", .line = "sliceward plan --stage all", .error = "--stage takes consolidate|rightsize|idle, not \"all\""},
    {.name = "a mistyped report", .line = "sliceward report ndoes", .error = "unknown report \"ndoes\"; did you mean \"nodes\"?"},
    {.name = "a second argument", .line = "sliceward plan a -- -b", .error = "unexpected argument \"-b\"; see sliceward plan --help"},
    {.name = "another report's flag", .line = "sliceward report nodes --status idle",
     .error = "report nodes takes no --status; see sliceward report nodes --help"},
    {.name = "a report's format", .line = "sliceward audit -o csv", .error = "--output takes table|json|yaml|sarif|junit|github, not \"csv\""},
    {.name = "two choices at once", .line = "sliceward audit -o json|yaml", .error = "--output takes table|json|yaml|sarif|junit|github, not \"json|yaml\""},
    {.name = "a short flag gets no guess", .line = "sliceward audit -A", .error = "unknown flag \"-A\"; see sliceward audit --help"},
    {.name = "an ambiguous flag", .line = "sliceward serve --tls=a", .error = "unknown flag \"--tls\"; did you mean \"--tls-key\"?"},
    {.name = "an unknown letter", .line = "sliceward audit -x", .error = "unknown flag \"-x\"; see sliceward audit --help"},
    {.name = "no value", .line = "sliceward audit -n", .error = "-n needs a value"},
    {.name = "an empty value", .line = "sliceward audit --config=", .error = "--config needs a value"},
    {.name = "kubectl's flags may be empty", .line = "sliceward audit --snapshot a --context= --kubeconfig=", .flag = "snapshot", .value = "a"},
    {.name = "which unsets them", .line = "sliceward audit -n a --namespace=", .flag = "namespace"},
    {.name = "two sources", .line = "sliceward audit --snapshot a --context b", .error = "--snapshot cannot be used with --kubeconfig or --context"},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_options options = {0};
    struct sw_error err = {0};

    assert_int_equal(parse(row->line, &options, &arena, &err), row->error == NULL);
    assert_string_equal(err.message, row->error ? row->error : "");
    if (row->value)
        assert_string_equal(sw_flag(&options, row->flag), row->value);
    else if (row->flag)
        assert_null(sw_flag(&options, row->flag));
}

static const char *help_of(const char *command_line, struct sw_options *options,
                           struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf help = {0};

    assert_true(parse(sw_arena_printf(arena, "%s --help", command_line), options, arena,
                      &(struct sw_error){0}));
    sw_options_help(options, &help);
    return sw_arena_text(arena, help.data);
}

static void help_lists_only_the_flags_that_apply(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *scorecard = help_of("sliceward report scorecard", &(struct sw_options){0}, &arena);
    const char *audit = help_of("sliceward audit", &(struct sw_options){0}, &arena);

    assert_contains(scorecard, "\n  --baseline TIME\n");
    assert_contains(scorecard, "\n  --prometheus-url URL\n");
    assert_lacks(scorecard, "--namespace");
    assert_contains(audit, "\n  -n, --namespace NAME\n        Audit only this namespace.");
    assert_lacks(audit, "--window");
}

/* Checks the command, and then each one below it. Returns how many examples it parsed. */
static size_t parse_examples(const char *command_line, struct sw_arena *arena)
{
    struct sw_options options = {0};
    const char *help = help_of(command_line, &options, arena);
    const struct sw_command *command = options.command;
    char *rest = (char *)sw_arena_text(arena, command->examples ? command->examples : "");
    size_t count = 0;

    assert_true(command->examples || command->subcommands);
    assert_contains(help, sw_arena_printf(arena, "Usage: %s ", command_line));
    while (sw_is_set(rest)) {
        SW_AUTO_BUF struct sw_buf example = {0};
        struct sw_error err = {0};

        sw_buf_add(&example, strsep(&rest, "\n"));
        while (rest && sw_endswith(example.data, "\\")) {
            const char *next = strsep(&rest, "\n");

            sw_buf_truncate(&example, example.length - 1);
            sw_buf_add(&example, next + strspn(next, " "));
        }
        sw_buf_truncate(&example, strcspn(example.data, ">"));
        sw_buf_trim_end(&example);
        assert_contains(example.data, command_line);
        if (!parse(strstr(example.data, command_line), &(struct sw_options){0}, arena, &err))
            fail_msg("%s: %s", example.data, err.message);
        count++;
    }
    for (size_t i = 0; command->subcommands && command->subcommands[i]; i++)
        count += parse_examples(
            sw_arena_printf(arena, "%s %s", command_line, command->subcommands[i]->name), arena);
    return count;
}

static void every_command_has_examples_that_it_accepts(void **state)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};

    assert_true(parse_examples("sliceward", &arena) >= 11);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    ADD_TEST(help_lists_only_the_flags_that_apply);
    ADD_TEST(every_command_has_examples_that_it_accepts);
    return run_added();
}
