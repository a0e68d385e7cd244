#include "cli/overview.h"

#include "cli/progress.h"
#include "shared/report/runbook/steps.h"

/* An overview is passed around, so a URL with a password becomes a variable. */
static const char *word_for(const char *flag, const char *value, struct sw_arena *arena)
{
    if (sw_streq(flag, "prometheus-url") && sw_url_without_login(value, arena) != value)
        return "\"$PROMETHEUS_URL\"";
    return sw_shell_word(value, arena);
}

static const char *repeated(const struct sw_options *options, const char *const *flags,
                            struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf words = {0};

    for (; *flags; flags++) {
        const sw_texts values = sw_flag_values(options, *flags);

        SW_EACH (value, values) {
            sw_buf_separate(&words, " ");
            sw_buf_printf(&words, "--%s %s", *flags, word_for(*flags, *value, arena));
        }
    }
    return sw_arena_text(arena, sw_buf_text(&words));
}

const char *sw_cluster_flags(const struct sw_options *options, struct sw_arena *arena)
{
    return repeated(
        options, SW_TEXTS("kubeconfig", "context", "snapshot", "config", "prometheus-url"), arena);
}

struct sw_overview sw_overview_of_inputs(const struct sw_report_inputs *inputs,
                                         struct sw_arena *arena)
{
    const struct sw_options *options = inputs->options;

    sw_progress_show("Planning", NAN);

    const struct sw_overview overview = sw_overview_of(&(struct sw_overview_inputs){
        .analysis = inputs->analysis,
        .cluster_flags = sw_cluster_flags(options, arena),
        .window_flags = repeated(options, SW_TEXTS("window", "at"), arena),
        .lacks_pods = sw_source_lacks_pods(&inputs->source),
        .prometheus = inputs->prometheus_title,
    });
    sw_progress_end();
    return overview;
}
