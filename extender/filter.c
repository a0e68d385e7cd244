#include "extender/extender.h"

#include "extender/args.h"
#include "shared/cache/request_context.h"
#include "shared/os/clock.h"
#include "shared/policy/verdict.h"

enum {
    MAX_REMEMBERED_NODES = 8
};

/* The offered nodes that are equivalent, and so get the same result. */
struct node_set {
    const struct sw_node_info *node; /* stands for them all; NULL for a node that is unknown */
    const char *name;                /* of the first that was offered */
    bool seems_stale;
    const struct sw_rule *refused_by; /* NULL if they pass */
};

/* It borrows from the cluster state that the nodes were grouped in. */
struct node_sets {
    SW_LIST(struct node_set *) all; /* in the order in which they were first offered */
    struct node_set **of_offered;   /* one for each offered node */
};

static struct node_set *add_set(struct node_sets *sets, struct sw_args *args,
                                const struct sw_node_info *node, const char *name)
{
    struct node_set *set = SW_NEW(&args->arena, struct node_set, 1);

    *set = (struct node_set){node, name, .seems_stale = sw_node_seems_stale(node, args->pod)};
    *SW_PUSH(&args->arena, sets->all) = set;
    return set;
}

/* A node is in a set of its own if it has no GPUs, is unknown, or was sent as an object. */
static struct node_sets group_nodes(const struct sw_request_context *ctx, struct sw_args *args)
{
    const struct sw_node_equivalence *equivalence = ctx->cluster->equivalence;
    struct node_set **of_equivalent =
        SW_NEW(&args->arena, struct node_set *, equivalence->all.count);
    struct node_sets sets = {.of_offered =
                                 SW_NEW(&args->arena, struct node_set *, args->nodes.count)};

    for (size_t i = 0; i < args->nodes.count; i++) {
        struct sw_offered_node *offered = &args->nodes.items[i];
        const struct sw_equivalent_nodes *equivalent =
            offered->node ? NULL : sw_map_get(&equivalence->by_node, offered->name);

        if (!equivalent) {
            sets.of_offered[i] = add_set(
                &sets, args, sw_args_node_info(offered, ctx->cluster, ctx->now), offered->name);
            continue;
        }

        struct node_set **set = &of_equivalent[equivalent - equivalence->all.items];
        if (!*set)
            *set = add_set(&sets, args, equivalent->nodes.items[0], offered->name);
        sets.of_offered[i] = *set;
    }
    return sets;
}

/* The scheduler can know a node before our cache does. A pod that we refuse for that may wait five
 * minutes for its next try, so we first fetch the nodes that the cache lacks. */
static struct node_sets fetch_and_group_nodes(struct sw_request_context *ctx, struct sw_args *args)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_ref(ctx->cluster);
    const struct sw_policy_input input =
        sw_policy_input_of(cluster, args->pod, SW_STAGE_PLACEMENT, ctx->now);
    const struct node_sets sets = group_nodes(ctx, args);

    if (!sw_verdict_filter(&input, &sw_node_unseen).sharing_unknown)
        return sets;
    for (size_t i = 0; i < args->nodes.count; i++)
        if (sets.of_offered[i]->seems_stale && !args->nodes.items[i].node && !ctx->must_block)
            sw_context_prepare_node(ctx, args->pod, args->nodes.items[i].name);
    return ctx->cluster == cluster ? sets : group_nodes(ctx, args);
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

/* Sets each set's `refused_by`. */
static void judge_sets(const struct sw_request_context *ctx, const struct sw_pod *pod,
                       const struct node_sets *sets)
{
    struct sw_filter_history *history = ctx->cache->filter_history;
    struct sw_policy_input input = sw_context_policy_input(ctx, pod, SW_STAGE_PLACEMENT);
    struct refused_sample refused = {0};
    bool any_passed = false;
    int64_t replicas = 0;

    sw_filter_history_count_passed(history, &input);
    for (size_t i = 0; i < sets->all.count; i++) {
        struct node_set *set = sets->all.items[i];
        const struct sw_node_info *node = set->node ? set->node : &sw_node_unseen;

        set->refused_by = sw_verdict_filter(&input, node).rule;
        any_passed |= !set->refused_by;
        if (!any_passed)
            add_to_sample(&refused, node, set->name);
        if (!set->refused_by && input.replica_cap != SW_NO_CAP)
            replicas = SW_MAX(replicas, sw_share_on_node(&input, node).replicas);
    }
    if (input.replica_cap != SW_NO_CAP)
        sw_filter_history_note_passed(history, &input, replicas);
    if (!any_passed && refused.count > 0)
        sw_filter_history_note_refused(history, pod, SW_REFUSED_BY_FILTER,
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

static void add_name_as_key(struct sw_buf *out, const struct sw_offered_node *offered)
{
    add_comma(out);
    if (offered->json.text[0] == '"') /* The request had only the name, which is quoted already. */
        sw_buf_append(out, offered->json.text, offered->json.length);
    else
        sw_buf_add_json_text(out, offered->name);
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
        add_name_as_key(out, &args->nodes.items[i]);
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
            add_name_as_key(out, &args->nodes.items[i]);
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

        const struct node_sets sets = fetch_and_group_nodes(&ctx, &args);
        if (ctx.must_block)
            return SW_MUST_BLOCK;
        judge_sets(&ctx, args.pod, &sets);
        for (size_t i = 0; i < args.nodes.count; i++)
            refused_by[i] = sets.of_offered[i]->refused_by;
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
