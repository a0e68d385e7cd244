#include "server/controller/label_changes.h"

#include <inttypes.h>

#include "shared/json/json.h"
#include "shared/model/steering_labels.h"
#include "shared/policy/node_labels.h"

static void add_member(struct sw_buf *out, const char *key)
{
    sw_buf_add(out, out->data[out->length - 1] == '{' ? "" : ",");
    sw_buf_add_json_text(out, key);
    sw_buf_add_char(out, ':');
}

/* Writes nothing for a node that is not shared, or that never had GPU labels. The record holds the
 * evidence and not our conclusion, so a corrected config still takes effect. */
static void encode_record(const struct sw_node_info *node, int64_t now, struct sw_buf *out)
{
    if (!node->describing || !node->advertising || !sw_is_surely_shared(sw_node_sharing(node, now)))
        return;

    sw_buf_add(out, "{\"labels\":{");
    SW_EACH (label, node->describing->labels) {
        if (sw_label_describes_gpus(label->key)) {
            add_member(out, label->key);
            sw_buf_add_json_text(out, label->value);
        }
    }
    sw_buf_add(out, "},\"resources\":{");

    const struct sw_node *advertising = node->advertising;
    const sw_amounts *amounts =
        advertising->capacity.count > 0 ? &advertising->capacity : &advertising->allocatable;
    SW_EACH (amount, *amounts) {
        add_member(out, amount->resource);
        sw_buf_printf(out, "%" PRId64, amount->count);
    }
    sw_buf_add(out, "}}");
}

/* In a merge patch, null removes a key. The uid makes the API server refuse the patch if the node
 * has been replaced by another of that name. */
static const char *encode_patch(const struct sw_node *node, const sw_labels *wanted,
                                const struct sw_buf *record, struct sw_arena *arena)
{
    SW_AUTO_JSON struct json_object *patch = sw_json_new_object();
    struct json_object *metadata = sw_json_set_object(patch, "metadata");
    struct json_object *labels = sw_json_set_object(metadata, "labels");

    sw_json_set_text(metadata, "uid", node->meta.uid);
    SW_EACH (label, node->steering_labels)
        sw_json_set(labels, label->key, NULL);
    SW_EACH (label, *wanted)
        sw_json_set_text(labels, label->key, label->value);
    sw_json_set(sw_json_set_object(metadata, "annotations"), SW_ANNOTATION_GPU_LABELS,
                record->length > 0 ? sw_json_new_text(record->data) : NULL);
    return sw_arena_text(arena, sw_json_dump(patch));
}

/* Returns NULL if the node is as it should be. */
static const char *patch_for(const struct sw_node_labels *labels, const struct sw_node_info *info,
                             struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_BUF struct sw_buf record = {0};
    const struct sw_node *node = info->object;
    const sw_labels wanted = sw_node_labels_for(labels, info, &scratch);
    const char *recorded = sw_labels_first(&node->annotations, SW_TEXTS(SW_ANNOTATION_GPU_LABELS));

    encode_record(info, labels->now, &record);
    if (wanted.count == node->steering_labels.count &&
        sw_labels_contain(&node->steering_labels, &wanted) &&
        sw_streq(recorded, sw_buf_text(&record)))
        return NULL;
    return encode_patch(node, &wanted, &record, arena);
}

sw_changes sw_label_changes_find(const struct sw_cluster_state *cluster, int64_t now, size_t limit,
                                 struct sw_arena *arena)
{
    const struct sw_node_labels labels = sw_node_labels_new(cluster, now, arena);
    const struct sw_node_info *node;
    sw_changes changes = {0};

    SW_COW_EACH (node, cluster->objects[SW_KIND_NODE]) {
        const char *patch = changes.count < limit ? patch_for(&labels, node, arena) : NULL;

        if (patch)
            *SW_PUSH(arena, changes) = (struct sw_change){.what = SW_CHANGE_PATCH,
                                                          .kind = SW_KIND_NODE,
                                                          .namespace = "",
                                                          .key = node->meta.key,
                                                          .seen_version = node->meta.version,
                                                          .body = patch,
                                                          .status = "",
                                                          .event = ""};
    }
    return changes;
}
