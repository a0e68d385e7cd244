/* compute_class.c: GKE's ComputeClasses. Each priority that has GPUs describes a pool. */
#include "shared/codec/pool_source.h"

#include <inttypes.h>

static const char *const cloud_prefixes[] = {"cloud.google.com/", "iam.gke.io/", NULL};

/* These machine families always have GPUs, whether or not the priority names them. */
static bool has_gpu_family(const struct sw_json *priority)
{
    const char *type = sw_json_text(priority, "machineType");

    return sw_startswith_one_of(sw_is_set(type) ? type : sw_json_text(priority, "machineFamily"),
                                SW_TEXTS("a2", "a3", "a4", "g2", "g4"));
}

/* For an empty value, it records that the nodes will lack the label. */
static void set_label(struct sw_node_template *template, const char *key, const char *value,
                      struct sw_arena *arena)
{
    if (sw_is_set(value))
        sw_labels_set(&template->labels, arena, key, sw_arena_text(arena, value));
    else
        *SW_PUSH(arena, template->requirements) =
            (struct sw_requirement){.key = key, .op = SW_OP_DOES_NOT_EXIST};
}

static void decode_sharing(const struct sw_json *sharing, struct sw_node_template *template,
                           struct sw_arena *arena)
{
    static const char *const label_values[] = {"time-sharing", "mps"};
    const struct sw_json strategy = sw_json_get(sharing, "sharingStrategy");
    int64_t clients = sw_json_count_or(sharing, "maxSharedClientsPerGPU", 0);

    set_label(template, SW_LABEL_GKE_STRATEGY,
              strategy.value
                  ? label_values[sw_json_as_choice(&strategy, SW_TEXTS("TIME_SHARING", "MPS"))]
                  : "",
              arena);
    set_label(template, SW_LABEL_GKE_CLIENTS,
              clients > 0 ? sw_arena_printf(arena, "%" PRId64, clients) : "", arena);
    set_label(template, SW_LABEL_GKE_PARTITION, sw_json_text(sharing, "gpuPartitionSize"), arena);
}

static struct sw_node_template decode_priority(const struct sw_json *priority,
                                               const struct sw_json *common, const char *class,
                                               struct sw_arena *arena)
{
    const struct sw_json gpu = sw_json_get(priority, "gpu");
    const char *type = sw_json_text(priority, "machineType");
    struct sw_node_template template = {
        .resource = SW_GPU,
        .gpus = {sw_decode_text(&gpu, "type", arena), .count = sw_json_count_or(&gpu, "count", 0)},
    };

    sw_template_add_labels(&template, SW_JSON_AT(common, "nodeLabels"), arena);
    sw_template_add_labels(&template, SW_JSON_AT(priority, "nodeLabels"), arena);
    sw_template_add_taints(&template, SW_JSON_AT(common, "taints"), arena);
    sw_template_add_taints(&template, SW_JSON_AT(priority, "taints"), arena);

    /* GKE keeps a class's nodes for the pods that select it, unless it is the cluster's default. */
    set_label(&template, SW_LABEL_COMPUTE_CLASS, class, arena);
    if (!sw_streq(class, "default"))
        *SW_PUSH(arena, template.taints) =
            (struct sw_taint){SW_LABEL_COMPUTE_CLASS, class, "NoSchedule"};

    if (sw_is_set(template.gpus.product))
        set_label(&template, SW_LABEL_GKE_ACCELERATOR, template.gpus.product, arena);
    if (sw_is_set(type))
        set_label(&template, SW_LABEL_INSTANCE_TYPE, type, arena);
    set_label(&template, "cloud.google.com/gke-spot", sw_json_bool(priority, "spot") ? "true" : "",
              arena);
    decode_sharing(SW_JSON_AT(&gpu, "gpuSharing"), &template, arena);
    return template;
}

static void read_compute_class(const struct sw_json *object, struct sw_pool_source *source)
{
    struct sw_arena *arena = sw_refcount_arena(source);
    const struct sw_json spec = sw_json_get(object, "spec");
    const struct sw_json common = sw_json_get(&spec, "nodePoolConfig");

    sw_pool_source_note(source, &spec);
    sw_labels_set(&source->selector, arena, SW_LABEL_COMPUTE_CLASS, source->meta.name);
    source->cloud_prefixes = cloud_prefixes;
    source->has_own_plugin = true;
    SW_JSON_ITEMS (priority, SW_JSON_AT(&spec, "priorities")) {
        if (sw_json_get(&priority, "gpu").value || has_gpu_family(&priority)) {
            const struct sw_node_template template =
                decode_priority(&priority, &common, source->meta.name, arena);

            *SW_PUSH(arena, source->templates) = template;
        }
    }
}

void *sw_compute_class_decode(const struct sw_json *object, const char *none)
{
    return sw_pool_source_decode(object, none, read_compute_class);
}
