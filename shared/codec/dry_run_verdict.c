#include "shared/codec/dry_run_verdict.h"

#define REVIEWED SW_CHECK_FIELD_MANAGER " reviewed "
#define FINDING SW_CHECK_FIELD_MANAGER " finding "
#define FIX SW_CHECK_FIELD_MANAGER " fix "
#define CONTAINER "container="

sw_texts sw_dry_run_verdict_encode(const struct sw_verdict *verdict, struct sw_arena *arena)
{
    sw_texts warnings = {0};

    *SW_PUSH(arena, warnings) =
        sw_arena_printf(arena, REVIEWED "%s", sw_outcome_names[verdict->outcome]);
    SW_EACH (finding, verdict->findings) {
        *SW_PUSH(arena, warnings) = sw_arena_printf(
            arena, FINDING "%s %s %s " CONTAINER "%s %s", sw_outcome_names[finding->outcome],
            sw_mode_names[finding->mode], finding->rule, finding->container, finding->message);
        if (sw_is_set(finding->fix))
            *SW_PUSH(arena, warnings) =
                sw_arena_printf(arena, FIX "%s %s", finding->rule, finding->fix);
    }
    return warnings;
}

/* Returns a copy of the next word, and moves `*text` past it and its space. */
static const char *take_word(const char **text, struct sw_arena *arena)
{
    size_t length = strcspn(*text, " ");
    const char *word = sw_arena_slice(arena, *text, length);

    *text += length + ((*text)[length] == ' ');
    return word;
}

/* An outcome or a mode that only a later version knows counts as the most severe. */
static enum sw_outcome outcome_named(const char *name)
{
    enum sw_outcome outcome = SW_OUTCOME_CLEAN;

    while (outcome < SW_OUTCOME_DENIED && !sw_streq(name, sw_outcome_names[outcome]))
        outcome++;
    return outcome;
}

static struct sw_finding decode_finding(const char *text, struct sw_arena *arena)
{
    const char *outcome = take_word(&text, arena), *mode = take_word(&text, arena);
    struct sw_finding finding = {
        .outcome = outcome_named(outcome), .mode = SW_MODE_ENFORCE, .fix = ""};

    for (enum sw_mode each = SW_MODE_OFF; each < SW_MODE_ENFORCE; each++)
        if (sw_streq(mode, sw_mode_names[each]))
            finding.mode = each;
    finding.rule = take_word(&text, arena);

    const char *container = sw_startswith(take_word(&text, arena), CONTAINER);
    finding.container = container ? container : "";
    finding.message = sw_arena_text(arena, text);
    return finding;
}

static void decode_fix(const char *text, struct sw_verdict *verdict)
{
    const char *rule = take_word(&text, &verdict->arena);

    SW_EACH (finding, verdict->findings)
        if (sw_streq(finding->rule, rule) && !sw_is_set(finding->fix))
            finding->fix = sw_arena_text(&verdict->arena, text);
}

static struct sw_finding dropped_finding(enum sw_outcome outcome)
{
    return (struct sw_finding){
        .rule = "truncated-verdict",
        .mode = SW_MODE_ENFORCE,
        .outcome = outcome,
        .message = "truncated-verdict: the API server dropped the finding that decided this "
                   "verdict, because the warnings were too long. Fix the others and check again",
        .container = "",
        .fix = ""};
}

bool sw_dry_run_verdict_decode(const sw_texts *warnings, struct sw_verdict *verdict)
{
    enum sw_outcome outcome = SW_OUTCOME_CLEAN;
    bool is_reviewed = false;

    SW_EACH (warning, *warnings) {
        const char *finding = sw_startswith(*warning, FINDING), *fix = sw_startswith(*warning, FIX);
        const char *overall = sw_startswith(*warning, REVIEWED);

        is_reviewed |= overall != NULL;
        if (overall)
            outcome = SW_MAX(outcome, outcome_named(overall));
        else if (finding)
            sw_verdict_add(verdict, decode_finding(finding, &verdict->arena));
        else if (fix)
            decode_fix(fix, verdict);
    }
    if (outcome > verdict->outcome)
        sw_verdict_add(verdict, dropped_finding(outcome));
    return is_reviewed;
}
