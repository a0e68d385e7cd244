#include "shared/policy/wording.h"

#include <ctype.h>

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

static const char *pool_name(const struct sw_host *host, struct sw_arena *arena)
{
    if (host->declared)
        return sw_arena_printf(arena, "pool %s", host->declared->name);
    return host->hardware.product ? host->hardware.product : "";
}

/* Adds, for example, " (3 nodes, NVIDIA-L4)". */
static void add_pools(const sw_candidates *candidates, bool with_count, struct sw_buf *out)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_BUF struct sw_buf list = {0};
    sw_texts names = {0};
    size_t nodes = 0;

    SW_EACH (candidate, *candidates) {
        const char *name = pool_name(candidate->hosts[0], &arena);

        nodes += candidate->hosts[0]->node ? candidate->count : 0;
        if (*name && names.count <= MAX_NAMED_POOLS && !sw_texts_contain(&names, name))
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

static const char *sharing_phrase(const struct sw_case *c, const struct sw_tally *tally)
{
    SW_EACH (candidate, tally->breaking)
        if (sw_case_sharing(c, candidate->hosts[0], tally->breach.request->resource) !=
            tally->breach.sharing)
            return "shared";
    return sw_sharing_phrase(tally->breach.sharing);
}

/* The clause that blames the nodes. */
static void add_where(const struct sw_case *c, const struct sw_tally *tally, struct sw_buf *out)
{
    const struct sw_host *host = tally->chosen ? tally->chosen : tally->breaking.items[0].hosts[0];

    if (host == &sw_host_as_asked && sw_resource_is_shared(tally->breach.request->resource)) {
        sw_buf_add(out, ", which is a replica of a shared GPU");
    } else if (host == &sw_host_as_asked) {
        sw_buf_printf(out, ", but every node it selects is %s", sharing_phrase(c, tally));
    } else if (host == &sw_host_unseen) {
        sw_buf_add(out, ", but nothing is known about the node yet");
    } else {
        bool one = tally->chosen || *c->pod->node_name;

        if (one)
            sw_buf_printf(out, ", but node \"%s\"", host->meta.name);
        else
            sw_buf_add(out, ", but every node it can run on");
        add_pools(&tally->breaking, !one, out);
        sw_buf_printf(out, " is %s", sharing_phrase(c, tally));
    }
}

static void add_fix(const struct sw_case *c, const struct sw_tally *tally, struct sw_buf *fix)
{
    if (tally->breach.kind != SW_SHARE_NODE)
        return;
    if (tally->breach.sharing == SW_SHARING_UNKNOWN) {
        sw_buf_set(fix,
                   "Wait for the node's GPU labels, or declare its pool in sliceward's config");
        return;
    }

    SW_AUTO_BUF struct sw_buf alternative = {0};
    if (!sw_alternative_describe(c, tally->breach.request, &alternative)) {
        sw_buf_separate(fix, ". ");
        sw_buf_add(fix, "No pool of whole GPUs in this cluster could hold it: add one, or declare "
                        "one that is scaled to zero under \"pools\" in sliceward's config");
        return;
    }
    if (fix->length == 0)
        alternative.data[0] = (char)toupper((unsigned char)alternative.data[0]);
    sw_buf_separate(fix, ", or ");
    sw_buf_add(fix, alternative.data);
}

/* Short, since kubectl prints it for a pod that is let in. */
static void add_risk(const struct sw_case *c, const struct sw_tally *tally, struct sw_buf *out)
{
    size_t risky = tally->broken > 0 ? tally->broken : tally->doubtful;

    if (tally->breach.kind == SW_SHARE_CLAIM && tally->broken == 0) {
        sw_share_describe(&tally->breach, out);
        sw_buf_add(out, *c->pod->node_name ? ", and with nodeName set only an audit will judge it"
                                           : ", so it is judged when the pod is bound");
    } else if (tally->breach.kind != SW_SHARE_NODE) {
        sw_share_describe(&tally->breach, out);
        sw_buf_printf(out, " on %zu of its %zu possible nodes", risky, tally->hosts);
    } else if (tally->broken == tally->hosts) {
        sw_buf_printf(
            out, "container \"%s\" needs a GPU of its own, and every node that fits it now is %s",
            tally->breach.container->name, sharing_phrase(c, tally));
    } else {
        sw_buf_printf(out, "container \"%s\" should stay off %zu of its %zu possible nodes (%s)",
                      tally->breach.container->name, risky, tally->hosts, sharing_phrase(c, tally));
    }
}

static const char *container_at_fault(const struct sw_case *c, const struct sw_share *breach)
{
    const struct sw_gpu_spec *gpu = c->pod->gpu;

    if (breach->kind == SW_SHARE_NODE)
        return breach->container->name;
    if (breach->kind == SW_SHARE_FRACTION)
        return breach->fraction->container;
    return breach->kind == SW_SHARE_NONE && gpu->bypasses.count > 0
               ? gpu->bypasses.items[gpu->bypasses.count - 1].container
               : "";
}

struct sw_finding sw_wording_finding(const struct sw_case *c, const struct sw_tally *tally,
                                     bool certain, struct sw_arena *arena)
{
    SW_CLEANUP(explanation_done) struct sw_explanation explanation = {0};
    SW_AUTO_BUF struct sw_buf message = {0};

    sw_buf_printf(&message, "%s: ", tally->rule->id);
    if (certain) {
        tally->rule->explain(c, &tally->breach, &explanation);
        add_fix(c, tally, &explanation.fix);
        sw_buf_add(&message, sw_buf_text(&explanation.what));
        if (tally->breach.kind == SW_SHARE_NODE)
            add_where(c, tally, &message);
        sw_buf_printf(&message, ", %s. %s", sw_buf_text(&explanation.harm),
                      sw_buf_text(&explanation.fix));
    } else {
        add_risk(c, tally, &message);
    }
    return (struct sw_finding){
        .rule = tally->rule->id,
        .certain = certain,
        .container = container_at_fault(c, &tally->breach),
        .message = sw_arena_text(arena, message.data),
        .fix = sw_arena_text(arena, sw_buf_text(&explanation.fix)),
    };
}

struct sw_finding sw_wording_no_candidates(const struct sw_case *c, struct sw_arena *arena)
{
    const char *resource = c->pod->gpu->demand.items[0].resource;

    return (struct sw_finding){
        .rule = SW_NO_CANDIDATES,
        .mode = SW_MODE_WARN,
        .outcome = SW_OUTCOME_WARNED,
        .container = "",
        .fix = "",
        .message =
            *c->pod->node_name
                ? sw_arena_printf(arena, SW_NO_CANDIDATES ": node \"%s\" is not known to offer %s",
                                  c->pod->node_name, resource)
                : sw_arena_printf(
                      arena,
                      SW_NO_CANDIDATES
                      ": no known node with %s matches the pod's selectors and tolerations",
                      resource),
    };
}
