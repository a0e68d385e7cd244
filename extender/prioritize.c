#include "extender/extender.h"

#include "extender/args.h"
#include "shared/cache/assumptions.h"
#include "shared/cache/request_context.h"

/* A node that is left out scores 0, and spares the scheduler decoding it. */
static void encode_scores(struct sw_buf *out, const struct sw_args *args,
                          const struct sw_scored_node *nodes)
{
    static const char *const numbers[SW_SCORE_MAX + 1] = {"0", "1", "2", "3", "4", "5",
                                                          "6", "7", "8", "9", "10"};

    sw_buf_add_char(out, '[');
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (nodes[i].score == 0 && args->nodes.count > SW_SCORED_NODES)
            continue;
        sw_buf_add(out, out->length > 1 ? ",{\"Host\":" : "{\"Host\":");
        sw_buf_add_json_text(out, args->nodes.items[i].name);
        sw_buf_add(out, ",\"Score\":");
        sw_buf_add(out, numbers[nodes[i].score]);
        sw_buf_add_char(out, '}');
    }
    sw_buf_add_char(out, ']');
}

enum sw_handled sw_prioritize_handle(void *context, const struct sw_request *request,
                                     struct sw_reply *reply)
{
    const struct sw_prioritizer *prioritizer = context;
    SW_AUTO_ARGS struct sw_args args = {0};
    if (!sw_args_read(&args, SW_VERB_FILTER, request, reply))
        return SW_REPLIED;

    SW_AUTO_CONTEXT struct sw_request_context ctx = sw_context_open(prioritizer->cache, false, 0);
    if (!ctx.synced)
        return sw_reply_not_synced(reply);

    sw_cluster_tie_claims(ctx.cluster, &args.pod);

    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_shared_ref_get(prioritizer->analysis);

    struct sw_scored_node *nodes = SW_NEW(&args.arena, struct sw_scored_node, args.nodes.count);

    for (size_t i = 0; i < args.nodes.count; i++) {
        struct sw_offered_node *offered = &args.nodes.items[i];

        nodes[i].name = offered->name;
        if (offered->node)
            nodes[i].info = sw_args_node_info(offered, ctx.cluster, ctx.now);
    }
    sw_place(prioritizer->cache->assumptions, ctx.cluster, analysis, args.pod, nodes,
             args.nodes.count, ctx.now);

    encode_scores(sw_reply_begin_json(reply), &args, nodes);
    return SW_REPLIED;
}
