#include "extender/extender.h"

#include <limits.h>

#include "extender/args.h"
#include "shared/cache/request_context.h"
#include "shared/os/clock.h"
#include "shared/policy/verdict.h"

enum {
    MAX_REMEMBERED_NODES = 8
};

/* The scheduler can know a node before our cache does. A pod that we refuse for that may wait five
 * minutes for its next try, so we first fetch the nodes that the cache lacks. */
static void fetch_unknown_nodes(struct sw_request_context *ctx, struct sw_args *args)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(ctx->cluster);
    const struct sw_policy_input input =
        sw_policy_input_of(cluster, args->pod, SW_STAGE_PLACEMENT, ctx->now);

    if (!sw_verdict_filter(&input, &sw_node_unseen).sharing_unknown)
        return;
    SW_EACH (offered, args->nodes)
        if (!offered->node && !ctx->must_block)
            sw_context_prepare_node(ctx, args->pod, offered->name);
}

/* Equivalent nodes get the same result, so we cache results by the first byte of the fingerprint.
 */
struct recent_results {
    const struct sw_node_info *nodes[UCHAR_MAX + 1];
    const struct sw_rule *rules[UCHAR_MAX + 1];
};

static const struct sw_rule *refusing_rule(struct recent_results *recent,
                                           const struct sw_policy_input *input,
                                           const struct sw_node_info *node)
{
    size_t slot = node->fingerprint[0];

    if (node->resources.count == 0) /* then it has no fingerprint */
        return sw_verdict_filter(input, node).rule;
    if (!recent->nodes[slot] || !sw_nodes_are_equivalent(recent->nodes[slot], node)) {
        recent->nodes[slot] = node;
        recent->rules[slot] = sw_verdict_filter(input, node).rule;
    }
    return recent->rules[slot];
}

/* Keeps a few of the refused nodes, no two of them equivalent. */
struct refused_sample {
    const struct sw_node_info *nodes[MAX_REMEMBERED_NODES];
    const char *names[MAX_REMEMBERED_NODES];
    size_t count;
};

static void add_to_sample(struct refused_sample *sample, const struct sw_node_info *node,
                          const char *name)
{
    if (sample->count == MAX_REMEMBERED_NODES)
        return;
    for (size_t i = 0; i < sample->count; i++)
        if (sw_nodes_are_equivalent(sample->nodes[i], node))
            return;
    sample->nodes[sample->count] = node;
    sample->names[sample->count++] = name;
}

/* Stores in `refused_by` the rule that refuses each node, leaving NULL for those that pass. */
static void filter_nodes(const struct sw_request_context *ctx, struct sw_args *args,
                         const struct sw_rule **refused_by)
{
    struct sw_filter_history *history = ctx->cache->filter_history;
    struct sw_policy_input input = sw_context_policy_input(ctx, args->pod, SW_STAGE_PLACEMENT);
    struct recent_results recent = {0};
    struct refused_sample refused = {0};
    bool any_passed = false;
    int64_t replicas = 0;

    sw_filter_history_count_passed(history, &input);
    for (size_t i = 0; i < args->nodes.count; i++) {
        const struct sw_node_info *node =
            sw_args_node_info(&args->nodes.items[i], input.cluster, input.now);

        node = node ? node : &sw_node_unseen;
        refused_by[i] = refusing_rule(&recent, &input, node);
        any_passed |= !refused_by[i];
        if (!any_passed)
            add_to_sample(&refused, node, args->nodes.items[i].name);
        if (!refused_by[i] && input.replica_cap != SW_NO_CAP)
            replicas = SW_MAX(replicas, sw_share_on_node(&input, node).replicas);
    }
    if (input.replica_cap != SW_NO_CAP)
        sw_filter_history_note_passed(history, &input, replicas);
    if (!any_passed && refused.count > 0)
        sw_filter_history_note_refused(history, args->pod, SW_REFUSED_BY_FILTER,
                                       &(sw_texts){refused.names, refused.count}, input.now);
}

/* If only one node passes, the scheduler does not call /prioritize, so we assume the pod here. */
static void assume_if_decided(struct sw_cache *cache, const struct sw_args *args,
                              const struct sw_rule **refused_by)
{
    const char *only = NULL;

    for (size_t i = 0; i < args->nodes.count; i++) {
        if (!refused_by[i] && only)
            return;
        if (!refused_by[i])
            only = args->nodes.items[i].name;
    }
    if (only)
        sw_assume(cache->assumptions, args->pod, only, sw_now());
}

/* Call it before each member or item. It adds nothing before the first. */
static void add_comma(struct sw_buf *out)
{
    if (out->data[out->length - 1] != '[' && out->data[out->length - 1] != '{')
        sw_buf_add_char(out, ',');
}

static void add_key(struct sw_buf *out, const char *key)
{
    add_comma(out);
    sw_buf_add_json_text(out, key);
    sw_buf_add_char(out, ':');
}

static void encode_filter(struct sw_buf *out, const struct sw_args *args,
                          const struct sw_rule **refused_by)
{
    SW_AUTO_BUF struct sw_buf reason = {0};
    const struct sw_rule *reason_rule = NULL;

    sw_buf_add(out, args->has_objects ? "{\"Nodes\":{\"items\":[" : "{\"NodeNames\":[");
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (!refused_by[i]) {
            add_comma(out);
            sw_buf_append(out, args->nodes.items[i].json.text, args->nodes.items[i].json.length);
        }
    }
    sw_buf_add(out, args->has_objects ? "]}" : "]");

    /* The failures are unresolvable, since evicting pods does not change how a node is shared. */
    sw_buf_add(out, ",\"FailedAndUnresolvableNodes\":{");
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (!refused_by[i])
            continue;
        if (refused_by[i] != reason_rule) {
            SW_AUTO_BUF struct sw_buf text = {0};

            reason_rule = refused_by[i];
            sw_buf_printf(&text, "node(s) refused by sliceward's rule %s: %s", reason_rule->id,
                          reason_rule->node_reason);
            sw_buf_truncate(&reason, 0);
            sw_buf_add_json_text(&reason, text.data);
        }
        add_key(out, args->nodes.items[i].name);
        sw_buf_append(out, reason.data, reason.length);
    }
    sw_buf_add(out, "},\"FailedNodes\":{},\"Error\":\"\"}");
}

static void encode_preempt(struct sw_buf *out, const struct sw_args *args,
                           const struct sw_rule **refused_by)
{
    sw_buf_add(out, "{\"NodeNameToMetaVictims\":{");
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (!refused_by[i]) {
            add_key(out, args->nodes.items[i].name);
            sw_buf_add(out, args->nodes.items[i].json.text);
        }
    }
    sw_buf_add(out, "}}");
}

static enum sw_handled serve(struct sw_cache *cache, enum sw_verb verb,
                             const struct sw_request *request, struct sw_reply *reply)
{
    SW_AUTO_ARGS struct sw_args args = {0};
    if (!sw_args_read(&args, verb, request, reply))
        return SW_REPLIED;

    const struct sw_rule **refused_by =
        SW_NEW(&args.arena, const struct sw_rule *, args.nodes.count);
    if (args.pod->gpu) {
        SW_AUTO_CONTEXT struct sw_request_context ctx =
            sw_context_open(cache, request->may_block, request->queued_ms);

        if (!ctx.synced)
            return sw_reply_not_synced(reply);
        sw_context_prepare(&ctx, &args.pod);
        fetch_unknown_nodes(&ctx, &args);
        if (ctx.must_block)
            return SW_MUST_BLOCK;
        filter_nodes(&ctx, &args, refused_by);
    }

    if (verb == SW_VERB_PREEMPT) {
        encode_preempt(sw_reply_begin_json(reply), &args, refused_by);
    } else {
        assume_if_decided(cache, &args, refused_by);
        encode_filter(sw_reply_begin_json(reply), &args, refused_by);
    }
    return SW_REPLIED;
}

enum sw_handled sw_filter_handle(void *cache, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    return serve(cache, SW_VERB_FILTER, request, reply);
}

enum sw_handled sw_preempt_handle(void *cache, const struct sw_request *request,
                                  struct sw_reply *reply)
{
    return serve(cache, SW_VERB_PREEMPT, request, reply);
}
