#include "shared/codec/dry_run_verdict.h"

#define REVIEWED SW_CHECK_FIELD_MANAGER " reviewed"
#define FINDING SW_CHECK_FIELD_MANAGER " finding "
#define FIX SW_CHECK_FIELD_MANAGER " fix "
#define CONTAINER "container="

sw_texts sw_dry_run_verdict_encode(const struct sw_verdict *verdict, struct sw_arena *arena)
{
    sw_texts warnings = {0};

    *SW_PUSH(arena, warnings) = REVIEWED;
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
static struct sw_finding decode_finding(const char *text, struct sw_arena *arena)
{
    struct sw_finding finding = {.outcome = SW_OUTCOME_DENIED, .mode = SW_MODE_ENFORCE, .fix = ""};
    const char *outcome = take_word(&text, arena), *mode = take_word(&text, arena);

    for (enum sw_outcome each = SW_OUTCOME_CLEAN; each < SW_OUTCOME_DENIED; each++)
        if (sw_streq(outcome, sw_outcome_names[each]))
            finding.outcome = each;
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

bool sw_dry_run_verdict_decode(const sw_texts *warnings, struct sw_verdict *verdict)
{
    SW_EACH (warning, *warnings) {
        const char *finding = sw_startswith(*warning, FINDING), *fix = sw_startswith(*warning, FIX);

        if (finding)
            sw_verdict_add(verdict, decode_finding(finding, &verdict->arena));
        else if (fix)
            decode_fix(fix, verdict);
    }
    return sw_texts_contain(warnings, REVIEWED);
}
