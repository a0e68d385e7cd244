#include "shared/policy/verdict.h"

#include "shared/policy/wording.h"

const char *sw_outcome_name(enum sw_outcome outcome)
{
    static const char *const names[] = {"allow", "exempt", "audit", "warn", "deny"};

    return names[outcome];
}

void sw_verdict_done(struct sw_verdict *verdict)
{
    sw_arena_done(&verdict->arena);
}

void sw_verdict_add(struct sw_verdict *verdict, struct sw_finding finding)
{
    *SW_PUSH(&verdict->arena, verdict->findings) = finding;
    verdict->outcome = SW_MAX(verdict->outcome, finding.outcome);
}

/* `refusable` says whether an enforced rule denies, or only warns. */
static void report(struct sw_verdict *verdict, const struct sw_case *c,
                   const struct sw_tally *tally, bool refusable)
{
    const struct sw_settings *settings = c->cluster->settings;
    const char *namespace = c->pod->meta.namespace;
    struct sw_finding finding = sw_wording_finding(c, tally, refusable, &verdict->arena);

    finding.mode = sw_rule_mode(tally->rule, settings, namespace);
    if (sw_settings_exemption(settings, namespace, tally->rule->id, c->now))
        finding.outcome = SW_OUTCOME_EXEMPT;
    else if (finding.mode == SW_MODE_AUDIT)
        finding.outcome = SW_OUTCOME_AUDITED;
    else
        finding.outcome =
            finding.mode == SW_MODE_ENFORCE && refusable ? SW_OUTCOME_DENIED : SW_OUTCOME_WARNED;
    sw_verdict_add(verdict, finding);
}

static struct sw_tally count_breaches(const struct sw_case *c, const struct sw_rule *rule,
                                      const sw_candidates *candidates, struct sw_arena *arena)
{
    struct sw_tally tally = {.rule = rule};

    if (sw_rule_mode(rule, c->cluster->settings, c->pod->meta.namespace) == SW_MODE_OFF)
        return tally;
    SW_EACH (candidate, *candidates) {
        struct sw_share breach;

        tally.hosts += candidate->count;
        if (!rule->check(c, candidate->hosts[0], &breach))
            continue;
        if (tally.breaking.count + tally.doubtful == 0 || breach.sharing > tally.breach.sharing)
            tally.breach = breach;
        if (breach.sharing == SW_SHARING_UNKNOWN) {
            tally.doubtful += candidate->count;
        } else {
            tally.broken += candidate->count;
            *SW_PUSH(arena, tally.breaking) = *candidate;
        }
    }
    return tally;
}

static bool is_enforced(const struct sw_case *c, const struct sw_rule *rule)
{
    return sw_rule_is_enforced(rule, c->cluster->settings, c->pod->meta.namespace, c->now);
}

/* A gated pod may be given its selectors later. And a denied pod never goes Pending, so a pool of
 * whole GPUs that we cannot see would never scale up from zero. But a pod that only has to
 * wait is better denied, and retried, than steered away for good. */
static bool may_find_other_nodes(const struct sw_case *c, const struct sw_rule *rule)
{
    struct sw_share breach;

    if (*c->pod->node_name || rule->passes_with_time ||
        (rule->check(c, &sw_host_as_asked, &breach) && breach.sharing != SW_SHARING_UNKNOWN))
        return false;
    return c->pod->gpu->gated ||
           (c->cluster->pools->may_hide_pools && sw_pod_is_unselective(c->pod));
}

static int64_t most_replicas(const struct sw_case *c, const sw_candidates *candidates)
{
    int64_t most = 0;

    SW_EACH (candidate, *candidates) {
        const struct sw_share share = sw_case_share(c, candidate->hosts[0]);

        if (share.replicas > most && !sw_verdict_bar(c, candidate->hosts[0]).rule)
            most = share.replicas;
    }
    return most;
}

struct sw_verdict sw_verdict_admit(const struct sw_case *c)
{
    static const struct sw_host *const as_asked = &sw_host_as_asked;
    struct sw_verdict verdict = {0};
    sw_candidates candidates = sw_candidates_find(c->cluster, c->pod, &verdict.arena);
    bool nowhere = candidates.count == 0;

    if (nowhere)
        *SW_PUSH(&verdict.arena, candidates) = (struct sw_candidate){&as_asked, 1};

    for (size_t i = 0; i < sw_rule_count; i++) {
        const struct sw_tally tally = count_breaches(c, sw_rules[i], &candidates, &verdict.arena);

        if (tally.broken > 0 || (tally.doubtful > 0 && is_enforced(c, tally.rule)))
            report(&verdict, c, &tally,
                   tally.broken == tally.hosts && !may_find_other_nodes(c, tally.rule));
    }
    if (nowhere && c->pod->gpu->demand.count > 0 && verdict.outcome != SW_OUTCOME_DENIED)
        sw_verdict_add(&verdict, sw_wording_no_candidates(c, &verdict.arena));
    verdict.replicas = most_replicas(c, &candidates);
    return verdict;
}

struct sw_verdict sw_verdict_place(const struct sw_case *c, const struct sw_host *host)
{
    const sw_candidates only = {&(struct sw_candidate){&host, 1}, 1};
    struct sw_verdict verdict = {0};

    for (size_t i = 0; i < sw_rule_count; i++) {
        struct sw_tally tally = count_breaches(c, sw_rules[i], &only, &verdict.arena);

        tally.chosen = host;
        if (tally.broken > 0 ||
            (tally.doubtful > 0 && c->stage != SW_STAGE_AUDIT && is_enforced(c, tally.rule)))
            report(&verdict, c, &tally, true);
    }
    verdict.replicas = most_replicas(c, &only);
    return verdict;
}

struct sw_bar sw_verdict_bar(const struct sw_case *c, const struct sw_host *host)
{
    struct sw_bar bar = {0};

    for (size_t i = 0; i < sw_rule_count && (!bar.rule || bar.in_doubt); i++) {
        struct sw_share breach;

        if (sw_rules[i]->check(c, host, &breach) && is_enforced(c, sw_rules[i]))
            bar = (struct sw_bar){sw_rules[i], breach.sharing == SW_SHARING_UNKNOWN,
                                  breach.kind != SW_SHARE_NODE};
    }
    return bar;
}

bool sw_verdict_objects(const struct sw_case *c, const struct sw_host *host)
{
    const struct sw_settings *settings = c->cluster->settings;
    const char *namespace = c->pod->meta.namespace;

    for (size_t i = 0; i < sw_rule_count; i++) {
        struct sw_share breach;

        if (sw_rules[i]->check(c, host, &breach) &&
            sw_rule_mode(sw_rules[i], settings, namespace) != SW_MODE_OFF &&
            !sw_settings_exemption(settings, namespace, sw_rules[i]->id, c->now))
            return true;
    }
    return false;
}

bool sw_verdict_bars_sharing(const struct sw_case *c, const char *resource)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    /* Its cards are so small that no request for memory is a fraction of one. */
    struct sw_host host = {.meta.name = "", .hardware = {.card_mib = 1, .hami = true}};

    SW_EACH (demand, c->pod->gpu->demand)
        *SW_PUSH(&scratch, host.offers) = (struct sw_offer){
            .resource = demand->resource,
            .sharing =
                sw_equal(demand->resource, resource) ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE,
        };

    const struct sw_bar bar = sw_verdict_bar(c, &host);
    return bar.rule && !bar.whatever_node;
}

int64_t sw_verdict_optional_replicas(const struct sw_case *c)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_candidates candidates = sw_candidates_find(c->cluster, c->pod, &scratch);
    int64_t least = INT64_MAX, most = 0;

    SW_EACH (candidate, candidates) {
        int64_t replicas = sw_case_share(c, candidate->hosts[0]).replicas;

        least = SW_MIN(least, replicas);
        most = SW_MAX(most, replicas);
    }
    return least == 0 ? most : 0;
}

int64_t sw_verdict_replicas_left(const struct sw_case *c)
{
    return c->replica_cap != SW_NO_CAP && is_enforced(c, &sw_rule_replica_cap)
               ? c->replica_cap - c->replicas_in_use
               : INT64_MAX;
}
