#include "extender/args.h"

#include "shared/codec/kinds.h"
#include "shared/codec/pod.h"
#include "shared/os/log.h"

enum {
    MAX_VALUES = 400000, /* kept of the pod and the victims; etcd cannot hold that many */
    MAX_NODE_VALUES = 10000,
    MAX_NODES = 30000,
};

/* Go matches field names in any case, and old schedulers send them in lower case. */
static const struct sw_field_mask filter_mask[] = {
    {.key = "Pod", .any_case = true, .members = sw_pod_mask},
    {.key = "NodeNames", .any_case = true, .walked = true},
    {.key = "Nodes", .any_case = true, .members = SW_MASK({.key = "items", .walked = true})},
    {0},
};
static const struct sw_field_mask victim_mask[] = {
    {.key = "UID", .any_case = true},
    {.key = "metadata", .members = SW_MASK({.key = "uid"})},
    {0},
};
static const struct sw_field_mask victims_mask[] = {
    {.key = "Pods", .any_case = true, .members = victim_mask},
    {.key = "NumPDBViolations", .any_case = true},
    {0},
};
static const struct sw_field_mask by_node_mask[] = {
    {.key = "*", .members = victims_mask},
    {0},
};
static const struct sw_field_mask preempt_mask[] = {
    {.key = "Pod", .any_case = true, .members = sw_pod_mask},
    {.key = "NodeNameToMetaVictims", .any_case = true, .members = by_node_mask},
    {.key = "NodeNameToVictims", .any_case = true, .members = by_node_mask},
    {0},
};

void sw_args_done(struct sw_args *args)
{
    for (size_t i = 0; args->has_objects && i < args->nodes.count; i++) {
        sw_unref(args->nodes.items[i].node);
        sw_unref(args->nodes.items[i].info);
    }
    sw_unref(args->pod);
    sw_arena_done(&args->arena);
}

static struct sw_json get_any_case(const struct sw_json *object, const char *name)
{
    SW_JSON_MEMBERS (member, object)
        if (member.value && strcasecmp(member.key, name) == 0)
            return member;
    return sw_json_get(object, name);
}

/* Adds the walk's current item as a node. */
static struct sw_offered_node *add_node(struct sw_args *args, const struct sw_json_walk *walk,
                                        const char *name)
{
    struct sw_offered_node *offered = SW_PUSH(&args->arena, args->nodes);

    *offered = (struct sw_offered_node){.name = name, .json = walk->raw};
    if (args->nodes.count > MAX_NODES)
        sw_json_fail(walk->item.parent, "it offers more than %d nodes", MAX_NODES);
    return offered;
}

static void read_nodes(struct sw_args *args, const struct sw_json *root,
                       const struct sw_request *request)
{
    const struct sw_json names = get_any_case(root, "NodeNames"),
                         list = get_any_case(root, "Nodes"), items = sw_json_get(&list, "items");
    SW_AUTO_WALK struct sw_json_walk walk =
        sw_json_walk(names.value ? &names : &items, request->body, request->length);

    args->has_objects = !names.value;
    if (!names.value && !list.value)
        sw_json_fail(root, "it has neither \"NodeNames\" nor \"Nodes\"");

    while (names.value && !sw_failed(root->err)) {
        const char *name = sw_json_walk_text(&walk, &args->arena);

        if (!name)
            return;
        add_node(args, &walk, name);
    }
    while (!sw_failed(root->err) &&
           sw_json_walk_next(&walk, sw_kinds[SW_KIND_NODE].mask, MAX_NODE_VALUES)) {
        const struct sw_json metadata = sw_json_get(&walk.item, "metadata");
        struct sw_offered_node *offered = add_node(
            args, &walk, sw_arena_text(&args->arena, sw_json_required_text(&metadata, "name")));

        if (args->pod && args->pod->gpu)
            offered->node = sw_decode_stored(SW_KIND_NODE, &walk.item, "");
    }
}

static void read_victims(struct sw_args *args, const struct sw_json *root)
{
    const struct sw_json by_uid = get_any_case(root, "NodeNameToMetaVictims"),
                         by_object = get_any_case(root, "NodeNameToVictims");

    args->has_objects = !by_uid.value;
    SW_JSON_MEMBERS (member, args->has_objects ? &by_object : &by_uid) {
        const struct sw_json pods = get_any_case(&member, "Pods"),
                             violations = get_any_case(&member, "NumPDBViolations");
        SW_AUTO_JSON struct json_object *victims = sw_json_new_object();
        struct json_object *uids = sw_json_set_array(victims, "Pods");

        sw_json_set_int(victims, "NumPDBViolations", sw_json_as_int(&violations, 0, INT32_MAX));
        SW_JSON_ITEMS (pod, &pods) {
            const struct sw_json metadata = sw_json_get(&pod, "metadata");
            const struct sw_json uid =
                args->has_objects ? sw_json_get(&metadata, "uid") : get_any_case(&pod, "UID");

            sw_json_set_text(sw_json_append(uids, sw_json_new_object()), "UID",
                             sw_json_as_text(&uid));
        }

        const char *text = sw_arena_text(&args->arena, sw_json_dump(victims));
        *SW_PUSH(&args->arena, args->nodes) = (struct sw_offered_node){
            .name = sw_arena_text(&args->arena, member.key), .json = {text, strlen(text)}};
    }
}

bool sw_args_read(struct sw_args *args, enum sw_verb verb, const struct sw_request *request,
                  struct sw_reply *reply)
{
    struct sw_error err = {0};
    bool has_repeats = false;
    SW_AUTO_JSON struct json_object *tree = sw_json_pick_checking_duplicates(
        request->body, request->length, verb == SW_VERB_PREEMPT ? preempt_mask : filter_mask,
        MAX_VALUES, &has_repeats, &err);
    const struct sw_json root = sw_json_root(tree, &err);
    const struct sw_json pod = get_any_case(&root, "Pod");

    if (has_repeats)
        sw_json_fail(&root, "a key is given twice");
    args->pod = sw_decode_pod_in_request(&pod, "default", true);
    if (verb == SW_VERB_PREEMPT)
        read_victims(args, &root);
    else
        read_nodes(args, &root, request);
    if (!sw_failed(&err))
        return true;

    sw_log_limited(SW_LOG_WARNING, "malformed extender request",
                   "cannot read a request from the scheduler: %s", err.message);
    sw_reply_text(reply, SW_HTTP_BAD_REQUEST, "not a scheduler extender's request: %s",
                  err.message);
    return false;
}

const struct sw_node_info *sw_args_node_info(struct sw_offered_node *offered,
                                             const struct sw_cluster_state *cluster, int64_t now)
{
    const struct sw_node_info *cached = sw_cluster_node(cluster, offered->name);

    if (offered->node && !offered->info) {
        const struct sw_node_context context = sw_cluster_node_context(cluster);

        offered->info = sw_node_info_new(offered->node, cached, &context, now);
    }
    return offered->info ? offered->info : cached;
}
