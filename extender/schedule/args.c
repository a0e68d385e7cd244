#include "extender/schedule/args.h"

#include "shared/base/log.h"
#include "shared/codec/kinds.h"

enum {
    MAX_VALUES = 3000000
};

void sw_args_done(struct sw_args *args)
{
    SW_EACH (offered, args->nodes) {
        sw_unref(offered->node);
        sw_unref(offered->host);
    }
    sw_unref(args->pod);
    sw_arena_done(&args->arena);
    json_object_put(args->tree);
}

/* Go matches field names in any case, and old schedulers send them in lower case. */
static struct sw_json field(const struct sw_json *object, const char *name)
{
    SW_JSON_MEMBERS (member, object)
        if (member.value && strcasecmp(member.key, name) == 0)
            return member;
    return sw_json_get(object, name);
}

static void read_nodes(struct sw_args *args, const struct sw_json *root)
{
    const struct sw_json names = field(root, "NodeNames"), list = field(root, "Nodes"),
                         items = sw_json_get(&list, "items");

    args->whole_nodes = !names.value;
    if (!names.value && !list.value)
        sw_json_fail(root, "it has neither \"NodeNames\" nor \"Nodes\"");
    SW_JSON_ITEMS (name, &names)
        *SW_PUSH(&args->arena, args->nodes) =
            (struct sw_offered_node){.name = sw_json_as_text(&name), .json = name.value};
    if (!args->whole_nodes)
        return;

    SW_JSON_ITEMS (item, &items) {
        const struct sw_json metadata = sw_json_get(&item, "metadata");
        struct sw_offered_node *offered = SW_PUSH(&args->arena, args->nodes);

        *offered = (struct sw_offered_node){.name = sw_json_required_text(&metadata, "name"),
                                            .json = item.value};
        if (args->pod && args->pod->gpu)
            offered->node = sw_decode(SW_KIND_NODE, &item, "");
    }
}

static void read_victims(struct sw_args *args, const struct sw_json *root)
{
    const struct sw_json by_uid = field(root, "NodeNameToMetaVictims"),
                         whole = field(root, "NodeNameToVictims");

    args->whole_nodes = !by_uid.value;
    SW_JSON_MEMBERS (member, args->whole_nodes ? &whole : &by_uid) {
        const struct sw_json pods = field(&member, "Pods"),
                             violations = field(&member, "NumPDBViolations");
        struct json_object *victims = sw_json_new_object(),
                           *uids = sw_json_set_array(victims, "Pods");

        sw_json_set_int(victims, "NumPDBViolations", sw_json_as_int(&violations, 0, INT32_MAX));
        SW_JSON_ITEMS (pod, &pods) {
            const struct sw_json metadata = sw_json_get(&pod, "metadata");
            const struct sw_json uid =
                args->whole_nodes ? sw_json_get(&metadata, "uid") : field(&pod, "UID");

            sw_json_set_text(sw_json_append(uids, sw_json_new_object()), "UID",
                             sw_json_as_text(&uid));
        }
        *SW_PUSH(&args->arena, args->nodes) = (struct sw_offered_node){
            .name = member.key, .json = sw_json_append(args->tree, victims)};
    }
}

bool sw_args_read(struct sw_args *args, enum sw_verb verb, const struct sw_request *request,
                  struct sw_reply *reply)
{
    struct sw_error err = {0};

    args->tree = sw_json_new_array();
    const struct sw_json root = sw_json_root(
        sw_json_append(args->tree, sw_json_parse(request->body, request->length, MAX_VALUES, &err)),
        &err);
    const struct sw_json pod = field(&root, "Pod");

    args->pod = sw_decode(SW_KIND_POD, &pod, "default");
    if (verb == SW_VERB_PREEMPT)
        read_victims(args, &root);
    else
        read_nodes(args, &root);
    if (!sw_failed(&err))
        return true;

    sw_log_limited(SW_LOG_WARNING, "malformed extender request",
                   "cannot read a request from the scheduler: %s", err.message);
    sw_reply_text(reply, SW_HTTP_BAD_REQUEST, "not a scheduler extender's request: %s",
                  err.message);
    return false;
}

const struct sw_host *sw_args_host(struct sw_offered_node *offered,
                                   const struct sw_cluster *cluster, int64_t now)
{
    const struct sw_host *cached = sw_cluster_host(cluster, offered->name);

    if (offered->node && !offered->host)
        offered->host = sw_host_new(offered->node, cached, cluster->settings, now);
    return offered->host ? offered->host : cached;
}
