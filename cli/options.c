#include "cli/options.h"

#include <getopt.h>

#include "shared/http/client.h"

enum flag_type {
    FLAG_TEXT,
    FLAG_LIST,
    FLAG_FORMAT,
    FLAG_SWITCH,
};

#define AT(field) offsetof(struct sw_options, field)

static const struct flag {
    const char *name;
    char letter;
    bool everywhere;
    enum flag_type type;
    size_t offset;
    const char *value, *help;
} flags[] = {
    {"listen", 0, false, FLAG_TEXT, AT(serve.listen), "HOST:PORT",
     "the TLS listener (default :8443)"},
    {"ops-listen", 0, false, FLAG_TEXT, AT(serve.ops_listen), "HOST:PORT",
     "health and metrics, without TLS (default :8080)"},
    {"tls-cert", 0, false, FLAG_TEXT, AT(serve.tls_cert), "FILE",
     "the serving certificate (default: self-signed, for localhost)"},
    {"tls-key", 0, false, FLAG_TEXT, AT(serve.tls_key), "FILE", "its key"},
    {"tls-secret", 0, false, FLAG_TEXT, AT(serve.tls_secret), "NAMESPACE/NAME",
     "make and renew a CA and certificates in this Secret"},
    {"tls-name", 0, false, FLAG_LIST, AT(serve.tls_names), "NAME",
     "a DNS name or IP address for that certificate; may be repeated"},
    {"webhook-config", 0, false, FLAG_TEXT, AT(serve.webhook_config), "NAME",
     "keep that CA in the webhook configurations of this name"},
    {"client-ca", 0, false, FLAG_TEXT, AT(serve.client_ca), "FILE",
     "the scheduler must show a client certificate from this CA"},
    {"require-client-cert", 0, false, FLAG_SWITCH, AT(serve.require_client_cert), NULL,
     "the same, trusting the CA of --tls-secret"},
    {"lease", 0, false, FLAG_TEXT, AT(serve.lease), "NAMESPACE/NAME",
     "publish only while holding this Lease"},
    {"shutdown-delay", 0, false, FLAG_TEXT, AT(serve.shutdown_delay), "DURATION",
     "after SIGTERM, fail /readyz but serve for this long (default 0s)"},
    {"log-format", 0, false, FLAG_TEXT, AT(serve.log_format), "FORMAT",
     "text (the default) or json"},
    {"filename", 'f', false, FLAG_LIST, AT(files), "FILE|DIR|-", "manifests; may be repeated"},
    {"namespace", 'n', false, FLAG_TEXT, AT(namespace), "NAME",
     "only this one; for check and explain, that of what names none"},
    {"status", 0, false, FLAG_LIST, AT(statuses), "STATUS",
     "only idle, under-used, ok or no-data workloads; may be repeated"},
    {"window", 0, false, FLAG_TEXT, AT(window), "DURATION",
     "how much history to read (default 7d)"},
    {"at", 0, false, FLAG_TEXT, AT(at), "TIME", "where the window ends (default: now)"},
    {"baseline", 0, false, FLAG_TEXT, AT(baseline), "TIME",
     "scorecard: show the window that ends then beside it"},
    {"by-label", 0, false, FLAG_TEXT, AT(by_label), "KEY",
     "chargeback: by this label of pods or namespaces"},
    {"out", 0, false, FLAG_TEXT, AT(out), "DIR", "also write the runbook and its files here"},
    {"output", 'o', false, FLAG_FORMAT, AT(format), "FORMAT",
     "table, json or yaml; for a report also csv or html"},
    {"config", 0, true, FLAG_TEXT, AT(config), "FILE", "sliceward's config file"},
    {"kubeconfig", 0, true, FLAG_TEXT, AT(kubeconfig), "FILE",
     "default: as kubectl finds it, else the pod's account"},
    {"context", 0, true, FLAG_TEXT, AT(context), "NAME", "the kubeconfig's context"},
    {"snapshot", 0, true, FLAG_LIST, AT(snapshots), "FILE",
     "read the cluster from kubectl's output; may be repeated"},
    {"prometheus-url", 0, true, FLAG_TEXT, AT(prometheus_url), "URL", "where the DCGM metrics are"},
    {"version", 0, true, FLAG_SWITCH, AT(version), NULL, "show the version"},
    {"help", 'h', true, FLAG_SWITCH, AT(help), NULL, "show this"},
};

static const struct sw_command *const commands[] = {
    &sw_command_serve, &sw_command_check,   &sw_command_audit, &sw_command_report,
    &sw_command_plan,  &sw_command_explain, &sw_command_doctor};

/* getopt returns this plus a flag's index for one that has no letter. */
enum {
    FIRST_LONG_CODE = 256
};

static int code_of(const struct flag *flag)
{
    return flag->letter ? flag->letter : FIRST_LONG_CODE + (int)(flag - flags);
}

static const struct flag *flag_with_code(int code)
{
    for (size_t i = 0; i < SW_COUNT(flags); i++)
        if (code_of(&flags[i]) == code)
            return &flags[i];
    return NULL;
}

static bool takes(const struct sw_command *command, const struct flag *flag)
{
    return flag->everywhere || sw_is_one_of(flag->name, command->flags);
}

static bool fail_unknown(const char *what, const char *prefix, const char *word,
                         const char *const *known, struct sw_error *err)
{
    const char *meant = sw_closest(word, known);

    if (meant)
        return sw_fail(err, "unknown %s \"%s%s\"; did you mean \"%s%s\"?", what, prefix, word,
                       prefix, meant);
    return sw_fail(err, "unknown %s \"%s%s\"; see sliceward --help", what, prefix, word);
}

static bool fail_unknown_flag(const char *argument, struct sw_arena *arena, struct sw_error *err)
{
    const char *names[SW_COUNT(flags) + 1] = {0};

    if (optopt != 0 && !sw_startswith(argument, "--"))
        return sw_fail(err, "unknown flag \"-%c\"; see sliceward --help", optopt);
    for (size_t i = 0; i < SW_COUNT(flags); i++)
        names[i] = flags[i].name;
    argument += strspn(argument, "-");
    return fail_unknown("flag", "--", sw_arena_slice(arena, argument, strcspn(argument, "=")),
                        names, err);
}

static bool take_word(struct sw_options *options, const char *word, struct sw_error *err)
{
    const char *names[SW_COUNT(commands) + 1] = {0};

    if (options->command && options->command->argument && !options->argument) {
        options->argument = word;
        return true;
    }
    if (options->command)
        return sw_fail(err, "%s has no use for \"%s\"; see sliceward %s --help",
                       options->command->name, word, options->command->name);
    if (sw_streq(word, "help"))
        return options->help = true;
    if (sw_streq(word, "version"))
        return options->version = true;
    for (size_t i = 0; i < SW_COUNT(commands); i++) {
        names[i] = commands[i]->name;
        if (sw_streq(word, names[i]))
            options->command = commands[i];
    }
    return options->command || fail_unknown("command", "", word, names, err);
}

static bool take_flag(struct sw_options *options, const struct flag *flag, const char *value,
                      struct sw_arena *arena, struct sw_error *err)
{
    void *field = (char *)options + flag->offset;

    if (flag->type == FLAG_SWITCH)
        return *(bool *)field = true;
    if (!*value)
        return sw_fail(err, "--%s needs a value", flag->name);
    if (flag->type == FLAG_TEXT) {
        *(const char **)field = value;
        return true;
    }
    if (flag->type == FLAG_LIST) {
        *SW_PUSH(arena, *(sw_texts *)field) = value;
        return true;
    }
    for (enum sw_format format = 0; sw_format_names[format]; format++) {
        if (sw_streq(value, sw_format_names[format])) {
            *(enum sw_format *)field = format;
            return true;
        }
    }
    return sw_fail(err, "--%s takes %s, not \"%s\"", flag->name, flag->help, value);
}

static bool check_together(const struct sw_options *options, const bool *given,
                           struct sw_error *err)
{
    if (!options->command)
        return sw_fail(err, "give a command; see sliceward --help");
    if (options->command->argument && !options->command->argument_optional && !options->argument)
        return sw_fail(err, "usage: sliceward %s %s", options->command->name,
                       options->command->argument);
    for (size_t i = 0; i < SW_COUNT(flags); i++)
        if (given[i] && !takes(options->command, &flags[i]))
            return sw_fail(err, "%s takes no --%s; see sliceward %s --help", options->command->name,
                           flags[i].name, options->command->name);
    if (options->format >= SW_FORMAT_CSV && !options->command->is_report)
        return sw_fail(err, "-o %s is for reports, not %s", sw_format_names[options->format],
                       options->command->name);
    if (options->snapshots.count > 0 && (options->kubeconfig || options->context))
        return sw_fail(err, "--snapshot and --%s name two sources; give one",
                       options->kubeconfig ? "kubeconfig" : "context");
    return !options->prometheus_url || sw_url_check(options->prometheus_url, err) ||
           sw_error_prefix(err, "--prometheus-url");
}

bool sw_options_parse(int argc, char **argv, struct sw_options *options, struct sw_arena *arena,
                      struct sw_error *err)
{
    struct option long_flags[SW_COUNT(flags) + 1] = {0};
    bool given[SW_COUNT(flags)] = {0};
    const char *letters = "-:"; /* words come back in their place, as 1; a missing value as ':' */

    for (size_t i = 0; i < SW_COUNT(flags); i++) {
        long_flags[i] =
            (struct option){flags[i].name, flags[i].value ? required_argument : no_argument, NULL,
                            code_of(&flags[i])};
        if (flags[i].letter)
            letters = sw_arena_printf(arena, "%s%c%s", letters, flags[i].letter,
                                      flags[i].value ? ":" : "");
    }

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, long_flags, NULL)) != -1;) {
        const struct flag *flag = flag_with_code(code);

        if (code == ':')
            return sw_fail(err, "%s needs a value", argv[optind - 1]);
        if (code != 1 && !flag)
            return fail_unknown_flag(argv[optind - 1], arena, err);
        if (!(flag ? take_flag(options, flag, optarg, arena, err)
                   : take_word(options, optarg, err)))
            return false;
        if (flag)
            given[flag - flags] = true;
    }
    for (; optind < argc; optind++)
        if (!take_word(options, argv[optind], err))
            return false;
    return options->help || options->version || check_together(options, given, err);
}

void sw_options_help(const struct sw_command *command, struct sw_buf *out)
{
    if (!command) {
        sw_buf_add(out, "sliceward makes shared NVIDIA GPUs safe on Kubernetes.\n\nUsage: "
                        "sliceward COMMAND [FLAGS]\n\nCommands:\n");
        for (size_t i = 0; i < SW_COUNT(commands); i++)
            sw_buf_printf(out, "  %-7s %s\n", commands[i]->name, commands[i]->summary);
        sw_buf_add(
            out, "\nRun `sliceward COMMAND --help` for its flags, or `sliceward --version`.\n"
                 "Exit status: 1 for a denial, a breach or an error, 2 if the command could not do "
                 "its job, else 0.\n");
        return;
    }

    sw_buf_printf(out, "%s\n\nUsage: sliceward %s%s%s [FLAGS]\n\nFlags:\n", command->summary,
                  command->name, command->argument ? " " : "",
                  command->argument ? command->argument : "");
    for (const struct flag *flag = flags; flag < flags + SW_COUNT(flags); flag++) {
        SW_AUTO_BUF struct sw_buf spelling = {0};

        if (!takes(command, flag))
            continue;
        if (flag->letter)
            sw_buf_printf(&spelling, "-%c, ", flag->letter);
        sw_buf_printf(&spelling, "--%s %s", flag->name, flag->value ? flag->value : "");
        sw_buf_printf(out, "  %-28s %s\n", spelling.data, flag->help);
    }
    sw_buf_printf(out, "\nExamples:\n%s", command->examples);
}
