#include "server/controller/changes.h"

#include <ctype.h>
#include <inttypes.h>

#include "server/controller/annotations.h"
#include "server/controller/drift.h"
#include "shared/base/names.h"
#include "shared/base/time_text.h"
#include "shared/codec/kinds.h"
#include "shared/codec/status.h"

#define SW_ANNOTATION_IDLE_EVENT SW_PREFIX "idle-event"

enum {
    HASHED_NAME_LENGTH = 200,
};

struct finder {
    const struct sw_analysis *analysis;
    const struct sw_cluster_state *cluster;
    enum sw_kind kind;
    const struct sw_pruned_fields *pruned;
    struct sw_arena *arena;
    struct sw_map wanted; /* by key */
    struct sw_cap_tally tally;
    sw_changes changes;
    size_t limit;
};

static bool has_enough(const struct finder *finder)
{
    return finder->changes.count >= finder->limit;
}

/* What an earlier process published from its telemetry is worth more than "No data". */
static bool keeps_published(const struct finder *finder)
{
    return finder->analysis->now < finder->analysis->history->awaited_until;
}

const char *sw_profile_object_name(struct sw_workload workload, struct sw_arena *arena)
{
    const char *exact = sw_arena_printf(arena, "%s-%s", workload.kind, workload.name);
    char *name = (char *)sw_arena_text(arena, exact);
    size_t length = strlen(name), kind_length = strlen(workload.kind);
    bool is_distinct = isalpha((unsigned char)name[0]) && !strchr(workload.kind, '-');

    for (size_t i = 0; i < length; i++) {
        is_distinct &= i < kind_length || !isupper((unsigned char)name[i]);
        name[i] = (char)tolower((unsigned char)name[i]);
    }
    if (is_distinct && sw_is_dns_name(name, length))
        return name;

    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)name[i]))
            name[i] = i == 0 ? 'x' : '-';
    /* Stored objects have these names, so the hash must never change. */
    return sw_arena_printf(arena, "%.*s-%016" PRIx64, HASHED_NAME_LENGTH, name, sw_hash(exact));
}

static const char *text_of(const struct finder *finder, struct json_object *json)
{
    return sw_arena_text(finder->arena, sw_json_dump(json));
}

static struct sw_change *add_change(struct finder *finder, enum sw_change_kind what,
                                    const struct sw_meta *target)
{
    struct sw_change *change = SW_PUSH(finder->arena, finder->changes);

    *change = (struct sw_change){.what = what,
                                 .kind = finder->kind,
                                 .namespace = sw_arena_text(finder->arena, target->namespace),
                                 .key = sw_arena_text(finder->arena, target->key),
                                 .seen_version = sw_arena_text(finder->arena, target->version),
                                 .body = "",
                                 .status = "",
                                 .event = ""};
    return change;
}

/* Makes `patch` a merge patch of the target's annotations, and returns those, borrowed. The uid
 * makes the API server refuse it if the object has been replaced by another of that name. */
static struct json_object *begin_annotation_patch(struct json_object *patch,
                                                  const struct sw_meta *target)
{
    struct json_object *metadata = sw_json_set_object(patch, "metadata");
    struct json_object *annotations = sw_json_set_object(metadata, "annotations");

    sw_json_set_text(metadata, "uid", target->uid);
    return annotations;
}

/* In a merge patch, null removes a key. */
static void patch_annotation(struct json_object *patch, const sw_labels *published, const char *key,
                             const struct sw_message *wanted)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (!sw_message_still_holds(sw_labels_get(published, key), wanted))
        sw_json_set(patch, key,
                    wanted->text ? sw_json_new_text(sw_annotation_wrap(wanted->text, &scratch))
                                 : NULL);
}

static void annotate(struct finder *finder, const struct sw_meta *target,
                     const sw_labels *published, struct sw_annotations wanted)
{
    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();
    struct json_object *annotations = begin_annotation_patch(patch, target);

    bool has_advice = sw_labels_get(published, SW_ANNOTATION_USAGE) ||
                      sw_labels_get(published, SW_ANNOTATION_ADVICE);
    if (keeps_published(finder) && has_advice && (wanted.usage.text || wanted.advice.text))
        return;
    patch_annotation(annotations, published, SW_ANNOTATION_USAGE, &wanted.usage);
    patch_annotation(annotations, published, SW_ANNOTATION_ADVICE, &wanted.advice);
    patch_annotation(annotations, published, SW_ANNOTATION_PLACEMENT, &wanted.placement);
    patch_annotation(annotations, published, SW_ANNOTATION_REMOVABLE, &wanted.removable);
    if (json_object_object_length(annotations) > 0)
        add_change(finder, SW_CHANGE_PATCH, target)->body = text_of(finder, patch);
}

/* An object that is newer than the analysis waits for the next one. */
static bool was_considered(const struct finder *finder, const struct sw_meta *object)
{
    const struct sw_meta *seen =
        sw_cluster_get(finder->analysis->cluster, finder->kind, object->key);

    return seen && sw_streq(seen->uid, object->uid);
}

static void annotate_nodes(struct finder *finder)
{
    const struct sw_node_info *info;

    SW_COW_EACH (info, finder->cluster->objects[SW_KIND_NODE]) {
        const struct sw_node_advice *node =
            sw_find_node_advice(&finder->analysis->advice, info->meta.name);
        const struct sw_node_decision *decision =
            sw_find_node_decision(finder->analysis->consolidation, info->meta.name);
        SW_AUTO_ARENA struct sw_arena scratch = {0};

        if (!has_enough(finder) && was_considered(finder, &info->meta))
            annotate(finder, &info->meta, &info->object->annotations,
                     node ? sw_node_annotations(node, decision, &scratch)
                          : (struct sw_annotations){0});
    }
}

/* Makes `reference` point at a Pod or a Node. The uid is how kubectl describe finds Events. */
static void refer_to(struct json_object *reference, const char *kind, const struct sw_meta *target)
{
    sw_json_set_text(reference, "apiVersion", "v1");
    sw_json_set_text(reference, "kind", kind);
    if (sw_is_set(target->namespace))
        sw_json_set_text(reference, "namespace", target->namespace);
    sw_json_set_text(reference, "name", target->name);
    sw_json_set_text(reference, "uid", target->uid);
}

/* Its name follows from the pod's uid, so a second copy is refused as a conflict. */
static const char *idle_event(const struct finder *finder, const struct sw_pod *pod,
                              bool is_production)
{
    const char *name = sw_arena_printf(finder->arena, "idle-gpu-%s", pod->meta.uid);
    const char *time = /* The API wants exactly six decimals. */
        sw_arena_printf(finder->arena, "%.19s.000000Z", sw_time_format(finder->analysis->now).text);
    SW_AUTO_JSON struct json_object *event =
        sw_json_new_resource("events.k8s.io/v1", "Event", name);

    refer_to(sw_json_set_object(event, "regarding"), "Pod", &pod->meta);
    sw_json_set_text(event, "eventTime", time);
    sw_json_set_text(event, "type", "Warning");
    sw_json_set_text(event, "reason", "IdleGPU");
    sw_json_set_text(event, "action", "Advise");
    sw_json_set_text(event, "reportingController", SW_PREFIX "advisor");
    sw_json_set_text(event, "reportingInstance", "sliceward");
    sw_json_set_text(event, "note",
                     is_production ? "This production pod has held an idle GPU for a day. That is "
                                     "expected of a standby; otherwise check that it gets its work."
                                   : "This pod has held an idle GPU for a day. Stop it if it is "
                                     "not needed; sliceward never evicts a pod.");
    return text_of(finder, event);
}

/* An Event lasts an hour, so an annotation remembers that it was sent. */
static void notify_if_idle(struct finder *finder, const struct sw_workload_profile *profile,
                           const struct sw_pod *seen, const struct sw_pod *pod)
{
    bool idle = false;

    SW_EACH (placed, profile->placed)
        idle |= placed->pod == seen && placed->idle_for_a_day;
    if (!idle || sw_labels_get(&pod->gpu->annotations, SW_ANNOTATION_IDLE_EVENT))
        return;

    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();
    struct sw_change *change = add_change(finder, SW_CHANGE_NOTIFY, &pod->meta);

    sw_json_set_text(begin_annotation_patch(patch, &pod->meta), SW_ANNOTATION_IDLE_EVENT, "sent");
    change->event = idle_event(finder, pod, profile->is_production);
    change->body = text_of(finder, patch);
}

static void annotate_pods(struct finder *finder)
{
    SW_EACH (workload, finder->analysis->advice.workloads) {
        if (has_enough(finder))
            return;

        SW_AUTO_ARENA struct sw_arena scratch = {0};
        struct sw_annotations wanted = sw_pod_annotations(finder->analysis, workload, &scratch);

        SW_EACH (seen, workload->profile->pods) {
            const struct sw_pod *pod =
                sw_cluster_get(finder->cluster, SW_KIND_POD, (*seen)->meta.key);
            size_t before = finder->changes.count;

            if (has_enough(finder) || !pod || !pod->gpu || !was_considered(finder, &pod->meta) ||
                sw_pod_is_placed(pod) != sw_pod_is_placed(*seen))
                continue;
            wanted.placement = sw_placement_annotation(finder->analysis, *seen, &scratch);
            annotate(finder, &pod->meta, &pod->gpu->annotations,
                     sw_pod_is_placed(pod) ? wanted : (struct sw_annotations){0});
            if (finder->changes.count == before) /* We make one change to an object at a time. */
                notify_if_idle(finder, workload->profile, *seen, pod);
        }
    }
}

static const char *status_patch(const struct finder *finder, struct json_object *status)
{
    return sw_arena_printf(finder->arena, "[{\"op\":\"add\",\"path\":\"/status\",\"value\":%s}]",
                           sw_json_dump(status));
}

static const char *new_object(const struct finder *finder, const struct sw_meta *meta,
                              const struct sw_meta *owner_node)
{
    SW_AUTO_JSON struct json_object *object =
        sw_json_new_resource(SW_API_VERSION, sw_kinds[finder->kind].name, meta->name);

    if (owner_node) {
        struct json_object *owners =
            sw_json_set_array(sw_json_ensure_object(object, "metadata"), "ownerReferences");

        refer_to(sw_json_append(owners, sw_json_new_object()), "Node", owner_node);
    }
    return text_of(finder, object);
}

/* Says that an object should exist with this status. `messages` is as for sw_status_still_holds().
 */
static void want(struct finder *finder, const char *namespace, const char *name,
                 const struct sw_meta *owner_node, struct json_object *status,
                 const sw_messages *messages)
{
    const char *key =
        sw_is_set(namespace) ? sw_arena_printf(finder->arena, "%s/%s", namespace, name) : name;
    const struct sw_published *published = sw_cluster_get(finder->cluster, finder->kind, key);

    sw_map_set(&finder->wanted, finder->arena, key, key);
    if (!published) {
        const struct sw_meta meta = {
            .key = key, .namespace = namespace, .name = name, .version = ""};
        struct sw_change *change = add_change(finder, SW_CHANGE_CREATE, &meta);

        change->body = new_object(finder, &meta, owner_node);
        change->status = status_patch(finder, status);
        return;
    }

    SW_AUTO_JSON struct json_object *old = sw_json_parse(
        published->status, strlen(published->status), SW_MAX_STATUS_VALUES, &(struct sw_error){0});
    SW_AUTO_JSON struct json_object *storable = sw_pruned_status(finder->pruned, status);
    bool has_status =
        json_object_is_type(old, json_type_object) && json_object_object_length(old) > 0;
    if (!(has_status && keeps_published(finder)) &&
        !sw_status_still_holds(old, storable, messages)) {
        sw_status_keep_times(old, status);
        add_change(finder, SW_CHANGE_SET_STATUS, &published->meta)->status =
            status_patch(finder, status);
    }
}

static void want_node_twin(struct finder *finder, const struct sw_node_advice *node)
{
    SW_AUTO_JSON struct json_object *status = sw_json_new_object();
    const struct sw_message *reason = &node->recommendation.reason;

    sw_node_status_fill(status, finder->analysis, node);
    want(finder, "", node->info->meta.name, &node->info->meta, status, &(sw_messages){&reason, 1});
}

static void want_workload_profile(struct finder *finder, const struct sw_workload_advice *workload)
{
    const struct sw_workload_profile *profile = workload->profile;
    SW_AUTO_JSON struct json_object *status = sw_profile_status_encode(workload);
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    sw_messages messages = {0};

    sw_profile_status_add_violations(status, &finder->tally, profile);
    SW_EACH (suggestion, workload->suggestions)
        *SW_PUSH(&scratch, messages) = &suggestion->message;
    want(finder, profile->namespace, sw_profile_object_name(profile->workload, finder->arena), NULL,
         status, &messages);
}

/* A search that reached its limit has not seen all the wanted objects, so it deletes nothing. */
static void delete_unwanted(struct finder *finder)
{
    const struct sw_meta *published;

    SW_COW_EACH (published, finder->cluster->objects[finder->kind]) {
        if (has_enough(finder) || sw_map_get(&finder->wanted, published->key))
            continue;

        SW_AUTO_JSON struct json_object *options = sw_json_new_object();
        sw_json_set_text(sw_json_set_object(options, "preconditions"), "uid", published->uid);
        add_change(finder, SW_CHANGE_DELETE, published)->body = text_of(finder, options);
    }
}

sw_changes sw_changes_find(const struct sw_analysis *analysis,
                           const struct sw_cluster_state *cluster, enum sw_kind kind,
                           const struct sw_pruned_fields *pruned, size_t limit,
                           struct sw_arena *arena)
{
    struct finder finder = {
        .analysis = analysis,
        .cluster = cluster,
        .kind = kind,
        .pruned = pruned,
        .tally = {.cluster = analysis->cluster, .now = analysis->now, .arena = arena},
        .limit = limit,
        .arena = arena};

    if (kind == SW_KIND_NODE) {
        annotate_nodes(&finder);
    } else if (kind == SW_KIND_POD) {
        annotate_pods(&finder);
    } else if (kind == SW_KIND_NODE_TWIN) {
        SW_EACH (node, analysis->advice.nodes)
            if (!has_enough(&finder))
                want_node_twin(&finder, node);
        delete_unwanted(&finder);
    } else if (kind == SW_KIND_WORKLOAD_PROFILE) {
        SW_EACH (workload, analysis->advice.workloads)
            if (!has_enough(&finder) && workload->profile->pods.count > 0)
                want_workload_profile(&finder, workload);
        delete_unwanted(&finder);
    }
    return finder.changes;
}
