#include "shared/engine/engine.h"

/* What an analysis shares with its copies. */
struct sw_stages {
    const struct sw_cluster_state *cluster;
    const struct sw_history *history;
    struct sw_usage usage;
    struct sw_costs costs;
    struct sw_advice advice;
};

static void stages_done(void *object)
{
    const struct sw_stages *stages = object;

    sw_unref(stages->cluster);
    sw_unref(stages->history);
}

static void analysis_done(void *object)
{
    const struct sw_analysis *analysis = object;

    sw_unref(analysis->stages);
    sw_unref(analysis->consolidation);
}

static struct sw_analysis *analysis_of(const struct sw_stages *stages)
{
    struct sw_analysis *analysis = sw_refcount_new(sizeof *analysis, analysis_done);

    *analysis = (struct sw_analysis){
        .cluster = stages->cluster,
        .history = stages->history,
        .now = stages->usage.now,
        .usage = stages->usage,
        .costs = stages->costs,
        .advice = stages->advice,
        .placement = sw_placement_of(&stages->advice, sw_refcount_arena(analysis)),
        .stages = sw_ref(stages),
    };
    return analysis;
}

/* Only the first two stages read the join. */
static struct sw_stages *run_first_stages(const struct sw_join *join)
{
    struct sw_stages *stages = sw_refcount_new(sizeof *stages, stages_done);

    stages->cluster = sw_ref(join->cluster);
    stages->history = sw_ref(join->history);
    stages->usage = sw_usage_of(join, sw_refcount_arena(stages));
    stages->costs = sw_costs_of(join, &stages->usage, sw_refcount_arena(stages));
    return stages;
}

static struct sw_analysis *run_later_stages(struct sw_stages *stages)
{
    stages->advice = sw_advice_of(&stages->costs, sw_refcount_arena(stages));
    return analysis_of(stages);
}

struct sw_analysis *sw_analyze_join(const struct sw_join *join)
{
    SW_AUTO_UNREF struct sw_stages *stages = run_first_stages(join);

    return run_later_stages(stages);
}

struct sw_analysis *sw_analyze(const struct sw_cluster_state *cluster,
                               const struct sw_history *history, int64_t now)
{
    const struct sw_join *join = sw_join_new(cluster, history, now);
    SW_AUTO_UNREF struct sw_stages *stages = run_first_stages(join);

    sw_unref(join); /* The later stages reuse its memory, which lowers the peak. */
    return run_later_stages(stages);
}

struct sw_analysis *sw_analysis_copy(const struct sw_analysis *analysis)
{
    return analysis_of(analysis->stages);
}

void sw_analysis_set_consolidation(struct sw_analysis *analysis,
                                   const struct sw_consolidation *consolidation)
{
    SW_AUTO_UNREF const struct sw_consolidation *old = analysis->consolidation;

    analysis->consolidation = sw_ref(consolidation);
    sw_placement_note_removals(&analysis->placement, consolidation);
}
