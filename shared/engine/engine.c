#include "shared/engine/engine.h"

static void analysis_done(void *object)
{
    const struct sw_analysis *analysis = object;

    sw_unref(analysis->cluster);
    sw_unref(analysis->history);
    sw_unref(analysis->consolidation);
}

/* Only the first two stages read the join. */
static struct sw_analysis *run_first_stages(const struct sw_join *join)
{
    struct sw_analysis *analysis = sw_refcount_new(sizeof *analysis, analysis_done);

    analysis->cluster = sw_ref(join->cluster);
    analysis->history = sw_ref(join->history);
    analysis->now = join->now;
    analysis->usage = sw_usage_of(join, sw_refcount_arena(analysis));
    analysis->costs = sw_costs_of(join, &analysis->usage, sw_refcount_arena(analysis));
    return analysis;
}

static struct sw_analysis *run_later_stages(struct sw_analysis *analysis)
{
    struct sw_arena *arena = sw_refcount_arena(analysis);

    analysis->advice = sw_advice_of(&analysis->costs, arena);
    analysis->placement = sw_placement_of(&analysis->advice, arena);
    return analysis;
}

struct sw_analysis *sw_analyze_join(const struct sw_join *join)
{
    return run_later_stages(run_first_stages(join));
}

struct sw_analysis *sw_analyze(const struct sw_cluster_state *cluster,
                               const struct sw_history *history, int64_t now)
{
    const struct sw_join *join = sw_join_new(cluster, history, now);
    struct sw_analysis *analysis = run_first_stages(join);

    sw_unref(join); /* The later stages reuse its memory, which lowers the peak. */
    return run_later_stages(analysis);
}

void sw_analysis_set_consolidation(struct sw_analysis *analysis,
                                   const struct sw_consolidation *consolidation)
{
    SW_AUTO_UNREF const struct sw_consolidation *old = analysis->consolidation;

    analysis->consolidation = sw_ref(consolidation);
    sw_placement_note_removals(&analysis->placement, consolidation);
}
