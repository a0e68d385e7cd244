#include "shared/telemetry/dcgm_names.h"

#include <ctype.h>

#define BYTES (1.0 / (1 << 20))
#define ON_GPUS "GPU_I_PROFILE=\"\""
#define ON_SLICES "GPU_I_PROFILE!=\"\""

/* A query adds this label, with the metric's name. */
#define METRIC_LABEL "sliceward_metric"

/* The second name of each pair is dcgm-exporter's from 4.9. One window can hold both. */
/* clang-format off */
static const struct sw_dcgm_metric metrics[] = {
    {"DEV_GPU_UTIL", 1, .measure = SW_MEASURE_GPU_UTILIZATION, .matchers = ON_GPUS},
    {"DEV_GPU_UTIL_RATIO", 100, .measure = SW_MEASURE_GPU_UTILIZATION, .matchers = ON_GPUS},

    /* For a MIG slice GPU_UTIL is absent or 0, and the engine's activity stands in for it. */
    {"PROF_GR_ENGINE_ACTIVE", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = ON_SLICES},
    {"PROF_GR_ENGINE_UTIL_RATIO", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = ON_SLICES},
    {"PROF_GR_ENGINE_ACTIVE", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = "gpuiprofile!=\"\""},
    {"PROF_GR_ENGINE_UTIL_RATIO", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = "gpuiprofile!=\"\""},
    {"PROF_GR_ENGINE_ACTIVE", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = "gpu_i_profile!=\"\""},
    {"PROF_GR_ENGINE_UTIL_RATIO", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = "gpu_i_profile!=\"\""},
    {"DEV_GPU_UTIL", 1, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = ON_SLICES, .is_fallback = true},
    {"DEV_GPU_UTIL_RATIO", 100, .measure = SW_MEASURE_SLICE_UTILIZATION, .matchers = ON_SLICES, .is_fallback = true},

    {"DEV_ENC_UTIL", 1, .measure = SW_MEASURE_VIDEO_UTILIZATION},
    {"DEV_ENC_UTIL_RATIO", 100, .measure = SW_MEASURE_VIDEO_UTILIZATION},
    {"DEV_DEC_UTIL", 1, .measure = SW_MEASURE_VIDEO_UTILIZATION},
    {"DEV_DEC_UTIL_RATIO", 100, .measure = SW_MEASURE_VIDEO_UTILIZATION},

    {"DEV_FB_USED", 1, .measure = SW_MEASURE_MEMORY_USED},
    {"DEV_FB_USED_BYTES", BYTES, .measure = SW_MEASURE_MEMORY_USED},
    {"DEV_FB_FREE", 1, .measure = SW_MEASURE_MEMORY_FREE},
    {"DEV_FB_FREE_BYTES", BYTES, .measure = SW_MEASURE_MEMORY_FREE},
    {"DEV_FB_RESERVED", 1, .measure = SW_MEASURE_MEMORY_RESERVED},
    {"DEV_FB_RESERVED_BYTES", BYTES, .measure = SW_MEASURE_MEMORY_RESERVED},
    {"DEV_FB_TOTAL", 1, .measure = SW_MEASURE_MEMORY_TOTAL},
    {"DEV_FB_CAPACITY_BYTES", BYTES, .measure = SW_MEASURE_MEMORY_TOTAL},

    {"DEV_XID_ERRORS", 1, .measure = SW_MEASURE_XID},
    {"DEV_XID_ERROR", 1, .measure = SW_MEASURE_XID},

    {"PROF_SM_ACTIVE", 100, .measure = SW_MEASURE_ACTIVITY + SW_SM_ACTIVE},
    {"PROF_SM_UTIL_RATIO", 100, .measure = SW_MEASURE_ACTIVITY + SW_SM_ACTIVE},
    {"PROF_SM_OCCUPANCY", 100, .measure = SW_MEASURE_ACTIVITY + SW_SM_OCCUPANCY},
    {"PROF_SM_OCCUPANCY_RATIO", 100, .measure = SW_MEASURE_ACTIVITY + SW_SM_OCCUPANCY},
    {"PROF_DRAM_ACTIVE", 100, .measure = SW_MEASURE_ACTIVITY + SW_MEMORY_BANDWIDTH},
    {"PROF_DRAM_UTIL_RATIO", 100, .measure = SW_MEASURE_ACTIVITY + SW_MEMORY_BANDWIDTH},
    {"DEV_POWER_USAGE", 1, .measure = SW_MEASURE_ACTIVITY + SW_POWER},
    {"DEV_BOARD_POWER_WATTS", 1, .measure = SW_MEASURE_ACTIVITY + SW_POWER},
};
/* clang-format on */

enum field {
    UUID,
    INDEX,
    SLICE_ID,
    PROFILE,
    MODEL,
    HOSTNAME,
    NODE,
    VIRTUAL_GPU,
    CONTAINER,
    /* Prometheus renames the workload's labels to exported_* where they clash with the target's. */
    EXPORTED_POD,
    EXPORTED_NAMESPACE,
    OLD_POD,
    OLD_NAMESPACE,
    POD,
    NAMESPACE,
    FIELD_COUNT,
};

/* Of two labels for one field, the one that is first here counts. */
static const struct label_name {
    const char *plain;
    enum field field;
} label_names[] = {
    {"uuid", UUID},
    {"gpuuuid", UUID},
    {"exporteduuid", UUID},
    {"gpu", INDEX},
    {"device", INDEX},
    {"gpuiid", SLICE_ID},
    {"gpuinstanceid", SLICE_ID},
    {"migid", SLICE_ID},
    {"miginstanceid", SLICE_ID},
    {"gpuiprofile", PROFILE},
    {"modelname", MODEL},
    {"gpumodel", MODEL},
    {"hostname", HOSTNAME},
    {"exportedhostname", HOSTNAME},
    {"node", NODE},
    {"kubernetesnode", NODE},
    {"nodename", NODE},
    {"k8snodename", NODE},
    {"vgpu", VIRTUAL_GPU},
    {"container", CONTAINER},
    {"exportedpod", EXPORTED_POD},
    {"exportedpodname", EXPORTED_POD},
    {"exportedpodnamespace", EXPORTED_NAMESPACE},
    {"exportednamespace", EXPORTED_NAMESPACE},
    {"podname", OLD_POD},
    {"podnamespace", OLD_NAMESPACE},
    {"pod", POD},
    {"namespace", NAMESPACE},
};

const struct sw_dcgm_metric *sw_dcgm_metric_next(int measure, const struct sw_dcgm_metric *after)
{
    for (const struct sw_dcgm_metric *metric = after ? after + 1 : metrics;
         metric < metrics + SW_COUNT(metrics); metric++)
        if (metric->measure == measure)
            return metric;
    return NULL;
}

const char *sw_dcgm_selector(struct sw_arena *arena, const struct sw_dcgm_metric *metric,
                             const struct sw_series_selector *selector)
{
    return sw_promql_selector(arena, sw_arena_printf(arena, "DCGM_FI_%s", metric->name),
                              metric->matchers ? metric->matchers : "", selector);
}

/* `or` leaves out a series whose labels it already has. The added label keeps both, so a measure
 * with a fallback goes without it. */
const char *sw_dcgm_query(struct sw_arena *arena, int measure, const char *function,
                          const char *range, const struct sw_series_selector *selector)
{
    SW_AUTO_BUF struct sw_buf query = {0};
    bool has_fallback = false;

    SW_DCGM_METRICS (metric, measure)
        has_fallback |= metric->is_fallback;
    SW_DCGM_METRICS (metric, measure) {
        bool drops_zeros = metric->is_fallback || measure == SW_MEASURE_VIDEO_UTILIZATION;
        const char *term = sw_arena_printf(arena, "%.17g * %s(%s[%s])%s", metric->scale, function,
                                           sw_dcgm_selector(arena, metric, selector), range,
                                           drops_zeros ? " > 0" : "");

        sw_buf_separate(&query, " or ");
        if (has_fallback)
            sw_buf_add(&query, term);
        else
            sw_buf_printf(&query, "label_replace(%s, \"" METRIC_LABEL "\", \"%s\", \"\", \"\")",
                          term, metric->name);
    }
    return sw_arena_text(arena, sw_buf_text(&query));
}

const struct sw_dcgm_metric *sw_dcgm_metric_of(const sw_labels *labels, int measure)
{
    const char *name = sw_series_label(labels, METRIC_LABEL);

    /* Azure may give a label's value in another case. */
    for (size_t i = 0; sw_is_set(name) && i < SW_COUNT(metrics); i++)
        if (strcasecmp(metrics[i].name, name) == 0)
            return &metrics[i];
    return sw_dcgm_metric_next(measure, NULL);
}

struct plain_name {
    char text[32]; /* longer than any that we look for */
};

static struct plain_name plain_name_of(const char *name)
{
    struct plain_name plain = {""};

    for (size_t length = 0; *name && length + 1 < sizeof plain.text; name++)
        if (isalnum((unsigned char)*name))
            plain.text[length++] = (char)tolower((unsigned char)*name);
    return plain;
}

bool sw_label_name_is_one_of(const char *name, const char *const *plain_names)
{
    const struct plain_name plain = plain_name_of(name);

    return sw_is_one_of(plain.text, plain_names);
}

static const struct label_name *find_label_name(const char *name)
{
    const struct plain_name plain = plain_name_of(name);

    for (size_t i = 0; i < SW_COUNT(label_names); i++)
        if (label_names[i].plain[0] == plain.text[0] && sw_streq(label_names[i].plain, plain.text))
            return &label_names[i];
    return NULL;
}

bool sw_dcgm_is_identity_label(const char *name)
{
    return find_label_name(name) != NULL;
}

/* Each is "" if no label holds it. */
struct fields {
    const char *of[FIELD_COUNT];
};

static struct fields read_fields(const sw_labels *labels)
{
    const struct label_name *sources[FIELD_COUNT] = {0};
    struct fields fields;

    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields.of[i] = "";
    SW_EACH (label, *labels) {
        const struct label_name *name = find_label_name(label->key);

        if (name && sw_is_set(label->value) &&
            (!sources[name->field] || name < sources[name->field])) {
            sources[name->field] = name;
            fields.of[name->field] = label->value;
        }
    }
    return fields;
}

const char *sw_dcgm_gpu_index(const sw_labels *labels)
{
    return read_fields(labels).of[INDEX];
}

static const char *either(const char *first, const char *second)
{
    return sw_is_set(first) ? first : second;
}

static bool has_exporters_name(const struct fields *fields, enum field pod)
{
    return sw_streq(fields->of[pod], fields->of[HOSTNAME]) ||
           strstr(fields->of[pod], "dcgm-exporter");
}

/* `pod` and `pod_name` may each hold the workload's pod or the exporter's. */
static void identify_pods(const struct fields *fields, struct sw_series *series,
                          struct sw_arena *arena)
{
    const char *const *of = fields->of;
    const char *old_namespace =
        either(of[OLD_NAMESPACE], either(of[EXPORTED_NAMESPACE], of[NAMESPACE]));
    bool has_old_pod = sw_is_set(of[OLD_POD]) && !sw_streq(of[OLD_POD], of[POD]);
    bool old_is_exporter = has_old_pod && has_exporters_name(fields, OLD_POD);

    if (sw_is_set(of[EXPORTED_POD])) {
        series->pod = of[EXPORTED_POD];
        series->namespace = either(of[EXPORTED_NAMESPACE], either(of[NAMESPACE], old_namespace));
    } else if (has_old_pod && !old_is_exporter) {
        series->pod = of[OLD_POD];
        series->namespace = old_namespace;
    } else {
        series->pod = of[POD];
        series->namespace = either(of[EXPORTED_NAMESPACE], of[NAMESPACE]);
    }

    if (old_is_exporter)
        series->exporter = sw_arena_concat(arena, SW_TEXTS(old_namespace, "/", of[OLD_POD]));
    else if (!sw_streq(series->pod, of[POD]) || has_exporters_name(fields, POD) ||
             sw_is_one_of(of[CONTAINER],
                          SW_TEXTS("exporter", "dcgm-exporter", "nvidia-dcgm-exporter")))
        series->exporter = sw_arena_concat(arena, SW_TEXTS(of[NAMESPACE], "/", of[POD]));
}

struct sw_series sw_dcgm_identify(const sw_labels *labels, bool with_pod, struct sw_arena *arena)
{
    const struct fields fields = read_fields(labels);
    const char *const *of = fields.of;
    const char *lower_case_uuid = sw_startswith(of[UUID], "gpu-");
    struct sw_series series = {
        /* New MIG slices reuse old ones' numbers, so the profile is part of the name. */
        .device =
            sw_arena_concat(arena, SW_TEXTS(lower_case_uuid ? "GPU-" : "",
                                            either(lower_case_uuid, either(of[UUID], of[INDEX])),
                                            "/", of[SLICE_ID], of[PROFILE])),
        .mig_profile = of[PROFILE],
        .hostname = of[HOSTNAME],
        .node_label = of[NODE],
        .exporter = "",
        .model_name = of[MODEL],
        .total_mib = NAN,
        .is_virtual = sw_is_set(of[VIRTUAL_GPU]),
        .lacks_slice_id = sw_is_set(of[PROFILE]) && !sw_is_set(of[SLICE_ID]),
        .owner_kind = "",
        .owner_name = "",
    };

    identify_pods(&fields, &series, arena);
    if (!with_pod || !sw_is_set(series.pod)) {
        series.pod = "";
        series.namespace = "";
    }
    series.key = sw_arena_concat(arena, SW_TEXTS(sw_series_device_key(&series, arena), " ",
                                                 series.namespace, "/", series.pod));
    return series;
}

const char *sw_dcgm_all_devices(struct sw_arena *arena, const struct sw_series_selector *selector,
                                const char *before, const char *after)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    for (int measure = SW_MEASURE_GPU_UTILIZATION; measure <= SW_MEASURE_SLICE_UTILIZATION;
         measure++) {
        SW_DCGM_METRICS (metric, measure) {
            sw_buf_separate(&text, " or ");
            sw_buf_printf(&text, "%s%s%s", before, sw_dcgm_selector(arena, metric, selector),
                          after);
        }
    }
    return sw_arena_text(arena, sw_buf_text(&text));
}
