#include "cli/options.h"

#include <assert.h>
#include <ctype.h>
#include <getopt.h>

#include "shared/http/client.h"

static const struct sw_command program = {
    .name = "sliceward",
    .argument = "COMMAND",
    .summary = "sliceward makes shared NVIDIA GPUs safe and cheap to run on Kubernetes.",
    .description =
        "Every command but serve only reads the cluster. Flags may come before or after the\n"
        "command, and `sliceward COMMAND --help` lists them. --version shows the version.\n"
        "The exit status is 1 if check finds a denial, audit a violation or doctor an error.\n"
        "It is 2 if the command could not do its job, and otherwise 0.\n",
    .subcommands =
        (const struct sw_command *const[]){&sw_command_serve, &sw_command_check, &sw_command_audit,
                                           &sw_command_report, &sw_command_plan,
                                           &sw_command_explain, &sw_command_doctor, NULL},
    .subcommands_title = "Commands",
    /* Every command accepts --config and --prometheus-url, so that one alias can serve them all. A
     * command that uses them lists them itself, and says what for. */
    .flags = SW_FLAGS(
        {"kubeconfig", "FILE",
         "The kubeconfig. The default is kubectl's, or else the pod's service account."},
        {"context", "NAME", "The kubeconfig context to use. The default is the current one."},
        {"snapshot", "FILE",
         "Read the cluster from the output of `kubectl get -o yaml`. May be repeated."},
        {"help", NULL, "Show this help."}, {.name = "version"}, {"config", .value = "FILE"},
        {"prometheus-url", .value = "URL"}),
};

/* These flags also go by their first letter. */
static const char *const short_flags[] = {"filename", "namespace", "output", "help", NULL};
#define SHORT_OPTIONS "f:n:o:h"

/* As in kubectl, so that a script can pass a variable that is not set. */
static const char *const unset_if_empty[] = {"namespace", "context", "kubeconfig", NULL};

static const char *const format_names[] = {"table", "json",  "yaml",  "csv",
                                           "html",  "sarif", "junit", "github"};

typedef SW_LIST(struct option) option_list;

sw_texts sw_flag_values(const struct sw_options *options, const char *name)
{
    const sw_texts *values = sw_map_get(&options->values, name);

    assert(values);
    return *values;
}

const char *sw_flag(const struct sw_options *options, const char *name)
{
    const sw_texts values = sw_flag_values(options, name);

    return values.count > 0 ? values.items[values.count - 1] : NULL;
}

/* Flags may come before the command, so getopt has to know those of every command. */
static void declare_flags(const struct sw_command *command, option_list *known,
                          struct sw_options *options, struct sw_arena *arena)
{
    for (const struct sw_flag *flag = command->flags; flag && flag->name; flag++) {
        if (sw_map_get(&options->values, flag->name))
            continue;

        /* getopt returns a letter for a flag that has one, and else a number above any letter. */
        int code = sw_is_one_of(flag->name, short_flags) ? flag->name[0] : 256 + (int)known->count;
        sw_map_set(&options->values, arena, flag->name, SW_NEW(arena, sw_texts, 1));
        *SW_PUSH(arena, *known) =
            (struct option){flag->name, flag->value ? required_argument : no_argument, NULL, code};
    }
    for (size_t i = 0; command->subcommands && command->subcommands[i]; i++)
        declare_flags(command->subcommands[i], known, options, arena);
}

static bool fail_unknown(const struct sw_options *options, const char *what, const char *word,
                         sw_texts *known, struct sw_arena *arena, struct sw_error *err)
{
    *SW_PUSH(arena, *known) = NULL;

    /* Any short word is close to some flag, so one like "-A" gets no suggestion. */
    const char *meant = strlen(word) > 2 ? sw_closest(word, known->items) : NULL;
    if (meant)
        return sw_fail(err, "unknown %s \"%s\"; did you mean \"%s\"?", what, word, meant);
    return sw_fail(err, "unknown %s \"%s\"; see %s --help", what, word, options->command_line);
}

/* `code` is what getopt returned for `argument`. */
static bool take_flag(struct sw_options *options, const option_list *known, int code,
                      const char *argument, struct sw_arena *arena, struct sw_error *err)
{
    sw_texts spellings = {0};

    if (code == ':')
        return sw_fail(err, "%s needs a value", argument);
    SW_EACH (flag, *known) {
        if (flag->val != code)
            continue;

        sw_texts *values = sw_map_get(&options->values, flag->name);
        if (!flag->has_arg || sw_is_set(optarg))
            *SW_PUSH(arena, *values) = flag->has_arg ? optarg : "true";
        else if (sw_is_one_of(flag->name, unset_if_empty))
            *values = (sw_texts){0};
        else
            return sw_fail(err, "--%s needs a value", flag->name);
        return true;
    }

    SW_EACH (flag, *known)
        *SW_PUSH(arena, spellings) = sw_arena_printf(arena, "--%s", flag->name);
    if (optopt != 0 && !sw_startswith(argument, "--"))
        argument = sw_arena_printf(arena, "-%c", optopt);
    return fail_unknown(options, "flag", sw_arena_slice(arena, argument, strcspn(argument, "=")),
                        &spellings, arena, err);
}

static bool take_word(struct sw_options *options, const char *word, struct sw_arena *arena,
                      struct sw_error *err)
{
    const struct sw_command *command = options->command;
    sw_texts names = {0};

    if (command == &program && sw_is_one_of(word, SW_TEXTS("help", "version"))) {
        options->help |= sw_streq(word, "help");
        options->version |= sw_streq(word, "version");
        return true;
    }
    if (!command->subcommands) {
        if (!command->argument || options->argument)
            return sw_fail(err, "unexpected argument \"%s\"; see %s --help", word,
                           options->command_line);
        options->argument = word;
        return true;
    }
    for (size_t i = 0; command->subcommands[i]; i++) {
        *SW_PUSH(arena, names) = command->subcommands[i]->name;
        if (sw_streq(word, names.items[i])) {
            options->command = command->subcommands[i];
            options->command_line = sw_arena_printf(arena, "%s %s", options->command_line, word);
            *SW_PUSH(arena, options->path) = options->command;
            return true;
        }
    }
    return fail_unknown(options, command == &program ? "command" : command->name, word, &names,
                        arena, err);
}

/* Returns NULL if the chosen command does not take the flag. */
static const struct sw_flag *find_flag(const struct sw_options *options, const char *name)
{
    SW_EACH (command, options->path)
        for (const struct sw_flag *flag = (*command)->flags; flag && flag->name; flag++)
            if (sw_streq(flag->name, name))
                return flag;
    return NULL;
}

static bool accepts(const struct sw_flag *flag, const char *value, struct sw_arena *arena)
{
    if (!flag->value || !islower((unsigned char)flag->value[0]))
        return true;
    return !strchr(value, '|') && strstr(sw_arena_printf(arena, "|%s|", flag->value),
                                         sw_arena_printf(arena, "|%s|", value));
}

static bool check_command(const struct sw_options *options, const option_list *known,
                          struct sw_arena *arena, struct sw_error *err)
{
    const struct sw_command *command = options->command;
    const char *line = options->command_line, *url = sw_flag(options, "prometheus-url");

    if (command->argument && command->argument[0] != '[' && !options->argument)
        return sw_fail(err, "give a %s; see %s --help", command->argument, line);
    SW_EACH (option, *known) {
        const struct sw_flag *flag = find_flag(options, option->name);
        const sw_texts values = sw_flag_values(options, option->name);

        SW_EACH (value, values) {
            if (!flag)
                return sw_fail(err, "%s takes no --%s; see %s --help",
                               sw_startswith(line, "sliceward "), option->name, line);
            if (!accepts(flag, *value, arena))
                return sw_fail(err, "--%s takes %s, not \"%s\"", flag->name, flag->value, *value);
        }
    }
    if (sw_flag(options, "snapshot") &&
        (sw_flag(options, "kubeconfig") || sw_flag(options, "context")))
        return sw_fail(err, "--snapshot cannot be used with --kubeconfig or --context");
    if (url && !sw_url_check(url, err))
        return sw_error_prefix(err, "--prometheus-url");
    return true;
}

bool sw_options_parse(int argc, char **argv, struct sw_options *options, struct sw_arena *arena,
                      struct sw_error *err)
{
    option_list known = {0};

    options->command = &program;
    options->command_line = program.name;
    *SW_PUSH(arena, options->path) = &program;
    declare_flags(&program, &known, options, arena);
    SW_PUSH(arena, known)->name = NULL; /* getopt's list ends with a zeroed entry */
    known.count--;

    /* With "-:", getopt returns 1 for each word that is not a flag, and ':' for a flag that lacks
     * its value. */
    optind = 0;
    for (;;) {
        int code = getopt_long(argc, argv, "-:" SHORT_OPTIONS, known.items, NULL);

        if (code == -1)
            break;
        if (code == 1 && !take_word(options, optarg, arena, err))
            return false;
        if (code != 1 && !take_flag(options, &known, code, argv[optind - 1], arena, err))
            return false;
    }
    for (; optind < argc; optind++) /* these follow "--" */
        if (!take_word(options, argv[optind], arena, err))
            return false;

    const char *format = sw_flag(options, "output");
    for (size_t i = 0; format && i < SW_COUNT(format_names); i++)
        if (sw_streq(format, format_names[i]))
            options->format = (enum sw_format)i;
    options->help |= sw_flag(options, "help") != NULL;
    options->version |= sw_flag(options, "version") != NULL;
    return options->help || options->version || check_command(options, &known, arena, err);
}

static void add_flags_help(const struct sw_flag *flags, struct sw_buf *out)
{
    for (const struct sw_flag *flag = flags; flag && flag->name; flag++) {
        if (!flag->help)
            continue;
        sw_buf_add(out, "  ");
        if (sw_is_one_of(flag->name, short_flags))
            sw_buf_printf(out, "-%c, ", flag->name[0]);
        sw_buf_printf(out, "--%s%s%s\n        %s\n", flag->name, flag->value ? " " : "",
                      flag->value ? flag->value : "", flag->help);
    }
}

void sw_options_help(const struct sw_options *options, struct sw_buf *out)
{
    const struct sw_command *command = options->command;

    sw_buf_printf(out, "%s\n\nUsage: %s %s%s[FLAGS]\n\n%s", command->summary, options->command_line,
                  command->argument ? command->argument : "", command->argument ? " " : "",
                  command->description);
    if (command->subcommands)
        sw_buf_printf(out, "\n%s:\n", command->subcommands_title);
    for (size_t i = 0; command->subcommands && command->subcommands[i]; i++)
        sw_buf_printf(out, "  %-11s %s\n", command->subcommands[i]->name,
                      command->subcommands[i]->summary);
    sw_buf_add(out, "\nFlags:\n");
    for (size_t i = options->path.count; i > 0; i--)
        add_flags_help(options->path.items[i - 1]->flags, out);
    if (command->examples)
        sw_buf_printf(out, "\nExamples:\n%s", command->examples);
}
