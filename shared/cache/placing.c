#include "shared/cache/placing.h"

void sw_place(struct sw_assumptions *assumptions, const struct sw_cluster_state *cluster,
              const struct sw_analysis *analysis, const struct sw_pod *pod,
              struct sw_scored_node *nodes, size_t count, int64_t now)
{
    sw_assumptions_drop(assumptions, &pod->meta);

    SW_AUTO_ASSUMED struct sw_assumed assumed = sw_assumptions_read(assumptions, cluster, now);
    const struct sw_score_context context = sw_score_context_of(
        cluster, analysis ? &analysis->placement : NULL, &assumed.by_node, pod, now);
    const struct sw_scored_node *winner = sw_score_all(&context, nodes, count);

    if (winner)
        sw_assume(assumptions, pod, winner->info->meta.name, now);
}
