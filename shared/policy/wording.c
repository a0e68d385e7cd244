#include "shared/policy/wording.h"

#include "shared/policy/alternative.h"

enum {
    MAX_NAMED_POOLS = 3
};

static void explanation_done(struct sw_explanation *explanation)
{
    sw_buf_done(&explanation->what);
    sw_buf_done(&explanation->harm);
    sw_buf_done(&explanation->fix);
}

static const char *pool_name(const struct sw_node_info *node, struct sw_arena *arena)
{
    if (node->declared)
        return sw_arena_printf(arena, "pool %s", node->declared->name);
    return node->hardware.product;
}

/* Adds, for example, " (3 nodes, NVIDIA-L4)". */
static void add_pools(const sw_candidates *candidates, bool with_count, struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf list = {0};
    sw_texts names = {0};
    size_t nodes = 0;

    SW_EACH (candidate, *candidates) {
        const char *name = pool_name(candidate->nodes[0], &arena);

        nodes += candidate->nodes[0]->object ? candidate->count : 0;
        if (sw_is_set(name) && names.count <= MAX_NAMED_POOLS && !sw_texts_contain(&names, name))
            *SW_PUSH(&arena, names) = name;
    }
    if (with_count && nodes > 0)
        sw_buf_printf(&list, "%zu node%s", nodes, sw_plural(nodes));
    for (size_t i = 0; i < names.count; i++) {
        sw_buf_separate(&list, ", ");
        sw_buf_add(&list, i < MAX_NAMED_POOLS ? names.items[i] : "and more");
    }
    if (list.length > 0)
        sw_buf_printf(out, " (%s)", list.data);
}

/* Do only their counts say that the nodes at fault are shared? */
static bool is_guessed(const struct sw_tally *tally)
{
    SW_EACH (candidate, tally->breaking) {
        const struct sw_gpu_resource *resource =
            sw_node_resource(candidate->nodes[0], tally->violation.request->resource);

        if (!resource || !resource->sharing_is_guessed)
            return false;
    }
    return tally->breaking.count > 0;
}

/* How the nodes at fault are shared, in words that can follow "the node is". */
static const char *sharing_phrase(const struct sw_policy_input *input, const struct sw_tally *tally)
{
    static const char *const phrases[] = {"not shared", "not labelled yet", "time-sliced",
                                          "shared by MPS"};

    if (tally->violation.kind == SW_SHARE_DEVICE)
        return "shared between DRA claims";
    SW_EACH (candidate, tally->breaking)
        if (sw_sharing_on_node(input, candidate->nodes[0], tally->violation.request->resource) !=
            tally->violation.sharing)
            return "shared";
    return is_guessed(tally) ? "probably shared" : phrases[tally->violation.sharing];
}

/* Adds, for example, ", but every node it can run on is time-sliced". */
static void add_nodes_at_fault(const struct sw_policy_input *input, const struct sw_tally *tally,
                               struct sw_buf *out)
{
    const struct sw_node_info *node =
        tally->chosen ? tally->chosen : tally->breaking.items[0].nodes[0];

    if (node == &sw_node_as_asked && sw_resource_is_shared(tally->violation.request->resource)) {
        sw_buf_add(out, ", which is a replica of a shared GPU");
    } else if (node == &sw_node_as_asked) {
        sw_buf_printf(out, ", but every node it selects is %s", sharing_phrase(input, tally));
    } else if (node == &sw_node_unseen) {
        sw_buf_add(out, ", but sliceward has not seen the node yet");
    } else {
        bool is_single = tally->chosen || sw_is_set(input->pod->node_name);

        if (is_single)
            sw_buf_printf(out, ", but node \"%s\"", node->meta.name);
        else
            sw_buf_add(out, ", but every node it can run on");
        add_pools(&tally->breaking, !is_single, out);
        sw_buf_printf(out, " is %s", sharing_phrase(input, tally));
    }
}

static void add_fix(const struct sw_policy_input *input, const struct sw_tally *tally,
                    struct sw_buf *fix)
{
    static const char *const without_alternative[] = {
        [SW_ALTERNATIVE_NONE] =
            "No pool of whole GPUs in this cluster can hold the pod. Add one, or, if "
            "it is scaled to zero, declare it under \"pools\" in sliceward's config",
        [SW_ALTERNATIVE_RESERVED] =
            "No pool of whole GPUs is open to the pod: those that could hold it have taints that "
            "reserve them for others. Ask the cluster's administrator which one to use",
        [SW_ALTERNATIVE_DOWN] = "No pool of whole GPUs is up for the pod: those that could hold it "
                                "are cordoned or not ready. Select one when it is back",
    };

    if (tally->violation.sharing == SW_SHARING_UNKNOWN) {
        sw_buf_set(fix,
                   "Wait for the node's GPU labels, or declare its pool in sliceward's config");
        return;
    }

    const struct sw_alternative alternative =
        sw_alternative_find(input, tally->violation.request, &tally->breaking);
    if (alternative.state == SW_ALTERNATIVE_FOUND) {
        sw_alternative_describe(input, tally->violation.request, &alternative, fix);
    } else {
        sw_buf_separate(fix, ". ");
        sw_buf_add(fix, without_alternative[alternative.state]);
    }
    if (is_guessed(tally))
        sw_buf_add(fix, ". The only sign of sharing is that a node advertises more GPUs than its "
                        "labels count. If they are whole GPUs, declare its pool with \"sharing: "
                        "none\" in sliceward's config");
}

/* A DaemonSet makes a pod for each of its nodes, even for one that steering then excludes. */
static bool strands_daemon_pods(const struct sw_policy_input *input, const struct sw_tally *tally)
{
    const struct sw_gpu_spec *gpu = input->pod->gpu;

    return gpu->is_template && sw_streq(gpu->workload.kind, "DaemonSet") && tally->is_enforced &&
           !tally->rule->is_temporary && tally->broken > 0;
}

/* Kubernetes asks that a warning be no longer than 120 characters. */
static void add_short_warning(const struct sw_policy_input *input, const struct sw_tally *tally,
                              struct sw_buf *out)
{
    size_t risky = tally->broken > 0 ? tally->broken : tally->unknown;

    if (tally->violation.claim && tally->broken == 0) {
        sw_share_describe(&tally->violation, out);
        sw_buf_add(out, ", so it will be judged when the pod is bound");
    } else if (strands_daemon_pods(input, tally)) {
        sw_buf_printf(out,
                      "give the DaemonSet a selector for whole GPUs, or %zu of its pods will stay "
                      "Pending and stall rollouts",
                      tally->broken);
    } else if (tally->violation.kind == SW_SHARE_DEVICE) {
        sw_buf_printf(out, "the pod's claim would share a GPU on %zu of its %zu possible nodes",
                      risky, tally->nodes);
    } else if (tally->violation.kind != SW_SHARE_NODE) {
        sw_share_describe(&tally->violation, out);
        sw_buf_printf(out, " on %zu of %zu possible nodes", risky, tally->nodes);
    } else if (tally->broken == tally->nodes) {
        sw_buf_printf(
            out, "container \"%s\" needs a GPU of its own, and every node that fits it now is %s",
            tally->violation.container->name, sharing_phrase(input, tally));
    } else {
        sw_buf_printf(out, "container \"%s\" should stay off %zu of its %zu possible nodes (%s)",
                      tally->violation.container->name, risky, tally->nodes,
                      sharing_phrase(input, tally));
    }
}

struct sw_finding sw_wording_finding(const struct sw_policy_input *input,
                                     const struct sw_tally *tally, bool unavoidable,
                                     struct sw_arena *arena)
{
    SW_CLEANUP(explanation_done) struct sw_explanation explanation = {0};
    SW_AUTO_BUF struct sw_buf message = {0};

    sw_buf_printf(&message, "%s: ", tally->rule->id);
    if (unavoidable) {
        sw_share_describe(&tally->violation, &explanation.what);
        tally->rule->explain(input, &tally->violation, &explanation);
        if (sw_share_depends_on_node(&tally->violation) &&
            !sw_share_awaits_allocation(&tally->violation))
            add_nodes_at_fault(input, tally, &explanation.what);
        if (tally->violation.kind == SW_SHARE_NODE && !explanation.pod_cannot_move)
            add_fix(input, tally, &explanation.fix);
        else if (tally->violation.kind == SW_SHARE_DEVICE && !explanation.pod_cannot_move)
            sw_wording_add_claim_fix(input, &tally->violation, &explanation.fix);
        sw_buf_printf(&message, "%s, %s. %s", sw_buf_text(&explanation.what),
                      sw_buf_text(&explanation.harm), sw_buf_text(&explanation.fix));
    } else {
        add_short_warning(input, tally, &message);
    }
    return (struct sw_finding){
        .rule = tally->rule->id,
        .container = sw_share_container_at_fault(&tally->violation),
        .message = sw_arena_text(arena, message.data),
        .fix = sw_arena_text(arena, sw_buf_text(&explanation.fix)),
    };
}

struct sw_finding sw_wording_no_candidates(const struct sw_policy_input *input,
                                           struct sw_arena *arena)
{
    const struct sw_gpu_spec *gpu = input->pod->gpu;
    const char *resource = gpu->demand.count > 0 ? gpu->demand.items[0].resource
                                                 : sw_arena_printf(arena, "devices for \"%s\"",
                                                                   gpu->claimed.items[0].use->name);

    return (struct sw_finding){
        .rule = SW_NO_CANDIDATES,
        .mode = SW_MODE_WARN,
        .outcome = SW_OUTCOME_WARNED,
        .container = "",
        .fix = "",
        .message =
            sw_is_set(input->pod->node_name)
                ? sw_arena_printf(arena, SW_NO_CANDIDATES ": node \"%s\" is not known to offer %s",
                                  input->pod->node_name, resource)
                : sw_arena_printf(
                      arena,
                      SW_NO_CANDIDATES
                      ": no known node with %s matches the pod's selectors and tolerations",
                      resource),
    };
}
