#include "extender/schedule/filter.h"

#include "extender/schedule/args.h"
#include "shared/policy/verdict.h"

/* The scheduler can be ahead of our cache, and a pod refused for that may wait five minutes for
 * its next try. So doubt about a node is settled first. */
static void settle_doubts(struct sw_hearing *hearing, struct sw_args *args)
{
    SW_AUTO_UNREF const struct sw_cluster *cluster = sw_ref(hearing->cluster);
    const struct sw_case c = sw_case_open(cluster, args->pod, SW_STAGE_PLACEMENT, hearing->now);

    if (!sw_verdict_bar(&c, &sw_host_unseen).in_doubt)
        return;
    SW_EACH (offered, args->nodes)
        if (!offered->node && !hearing->must_block)
            sw_hearing_prepare_node(hearing, args->pod, offered->name);
}

/* Stores in `bars` the rule that refuses each node, leaving NULL for those that pass. */
static void judge(struct sw_hearing *hearing, struct sw_args *args, enum sw_verb verb,
                  const struct sw_rule **bars)
{
    const struct sw_case c = sw_hearing_case(hearing, args->pod, SW_STAGE_PLACEMENT);
    int64_t replicas = 0;

    for (size_t i = 0; i < args->nodes.count; i++) {
        const struct sw_host *host = sw_args_host(&args->nodes.items[i], c.cluster, c.now);

        host = host ? host : &sw_host_unseen;
        bars[i] = sw_verdict_bar(&c, host).rule;
        if (!bars[i] && c.replica_cap != SW_NO_CAP)
            replicas = SW_MAX(replicas, sw_case_share(&c, host).replicas);
    }
    /* We are never told the winner, so assume the worst until the watch shows it. */
    if (verb == SW_VERB_FILTER)
        sw_hearing_reserve(hearing, &c, replicas);
}

static void encode_filter(struct json_object *answer, const struct sw_args *args,
                          const struct sw_rule **bars)
{
    struct json_object *passing =
        args->whole_nodes ? sw_json_set_array(sw_json_set_object(answer, "Nodes"), "items")
                          : sw_json_set_array(answer, "NodeNames");
    /* Unresolvable, since evicting pods changes nothing about a node's sharing. */
    struct json_object *refused = sw_json_set_object(answer, "FailedAndUnresolvableNodes");
    SW_AUTO_BUF struct sw_buf reason = {0};

    sw_json_set_object(answer, "FailedNodes");
    sw_json_set_text(answer, "Error", "");
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (!bars[i]) {
            sw_json_append(passing, json_object_get(args->nodes.items[i].json));
            continue;
        }
        sw_buf_truncate(&reason, 0);
        sw_buf_printf(&reason, "node(s) refused by sliceward's rule %s: %s", bars[i]->id,
                      bars[i]->node_reason);
        sw_json_set_text(refused, args->nodes.items[i].name, reason.data);
    }
}

static void encode_preempt(struct json_object *answer, const struct sw_args *args,
                           const struct sw_rule **bars)
{
    struct json_object *acceptable = sw_json_set_object(answer, "NodeNameToMetaVictims");

    for (size_t i = 0; i < args->nodes.count; i++)
        if (!bars[i])
            sw_json_set(acceptable, args->nodes.items[i].name,
                        json_object_get(args->nodes.items[i].json));
}

static enum sw_handled serve(struct sw_fleet *fleet, enum sw_verb verb,
                             const struct sw_request *request, struct sw_reply *reply)
{
    SW_AUTO_ARGS struct sw_args args = {0};
    if (!sw_args_read(&args, verb, request, reply))
        return SW_REPLIED;

    const struct sw_rule **bars = SW_NEW(&args.arena, const struct sw_rule *, args.nodes.count);
    if (args.pod->gpu) {
        SW_AUTO_HEARING struct sw_hearing hearing = sw_hearing_open(fleet, request->may_block);

        if (!hearing.synced)
            return sw_reply_not_synced(reply);
        sw_hearing_prepare(&hearing, args.pod);
        settle_doubts(&hearing, &args);
        if (hearing.must_block)
            return SW_MUST_BLOCK;
        judge(&hearing, &args, verb, bars);
    }

    SW_AUTO_JSON struct json_object *answer = sw_json_new_object();
    (verb == SW_VERB_FILTER ? encode_filter : encode_preempt)(answer, &args, bars);
    return sw_reply_json(reply, answer);
}

enum sw_handled sw_filter_handle(void *fleet, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    return serve(fleet, SW_VERB_FILTER, request, reply);
}

enum sw_handled sw_preempt_handle(void *fleet, const struct sw_request *request,
                                  struct sw_reply *reply)
{
    return serve(fleet, SW_VERB_PREEMPT, request, reply);
}
