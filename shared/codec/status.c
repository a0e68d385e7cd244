#include "shared/codec/status.h"

#include "shared/base/time_text.h"
#include "shared/policy/verdict.h"

static void set_bytes(struct json_object *object, const char *key, double mib)
{
    if (mib >= 0)
        sw_json_set_int(object, key, llround(mib * (double)SW_MIB));
}

static void set_known_text(struct json_object *object, const char *key, const char *text)
{
    if (sw_is_set(text))
        sw_json_set_text(object, key, text);
}

static void set_known_count(struct json_object *object, const char *key, int64_t count)
{
    if (count > 0)
        sw_json_set_int(object, key, count);
}

static void set_price_sources(struct json_object *object, const struct sw_price_sources *sources)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_texts names = sw_price_sources_names(sources, &scratch);

    if (names.count > 0)
        sw_json_set_texts(object, "priceSources", names);
}

const char *sw_status_sharing(const struct sw_node_info *node, int64_t now)
{
    enum sw_sharing sharing = sw_node_sharing(node, now);

    return sharing == SW_SHARING_NONE && sw_node_has_mig(node) ? "mig" : sw_sharing_names[sharing];
}

static void encode_hardware(struct json_object *out, const struct sw_node_advice *node, int64_t now)
{
    const struct sw_node_info *info = node->info;

    set_known_text(out, "model", info->hardware.product);
    set_known_count(out, "count", info->hardware.gpus);
    set_known_count(out, "memoryBytes", info->hardware.gpu_mib * (int64_t)SW_MIB);
    sw_json_set_text(out, "sharing", sw_status_sharing(info, now));

    struct json_object *resources = sw_json_set_array(out, "resources");
    SW_EACH (advertised, info->resources) {
        struct json_object *resource = sw_json_append(resources, sw_json_new_object());

        sw_json_set_text(resource, "name", advertised->name);
        sw_json_set_text(resource, "sharing",
                         sw_sharing_names[sw_resource_sharing(info, advertised, now)]);
        set_known_text(resource, "migProfile", advertised->mig_profile);
        set_known_count(resource, "devices", advertised->devices);
        set_known_count(resource, "replicas", advertised->replicas);
    }

    struct json_object *slicing = sw_json_set_object(out, "slicing");
    sw_json_set_bool(slicing, "supported", !node->unsliceable);
    struct json_object *modes = sw_json_set_array(slicing, "modes");
    if (!node->unsliceable && sw_supports_mig(&info->hardware))
        sw_json_append(modes, sw_json_new_text(sw_slicing_names[SW_SLICING_MIG]));
    if (!node->unsliceable)
        sw_json_append(modes, sw_json_new_text(sw_slicing_names[SW_SLICING_TIME]));
}

static void encode_mixed_layout(struct json_object *out,
                                const struct sw_recommendation *recommendation)
{
    sw_json_set_int(out, "cardsFreed", recommendation->mixed_gpus_freed);

    struct json_object *gpus = sw_json_set_array(out, "cards");
    SW_EACH (gpu, recommendation->mixed) {
        struct json_object *item = sw_json_append(gpus, sw_json_new_object());

        sw_json_set_int(item, "gpu", gpu - recommendation->mixed.items);
        struct json_object *slices = sw_json_set_array(item, "slices");
        struct json_object *workloads = sw_json_set_array(item, "workloads");
        SW_EACH (slice, gpu->slices) {
            sw_json_append(slices, sw_json_new_text(slice->mig_profile->name));
            sw_json_append(workloads, sw_json_new_text(slice->workload->key));
        }
        if (gpu->whole_for)
            sw_json_append(workloads, sw_json_new_text(gpu->whole_for->key));
    }
}

static void encode_recommendation(struct json_object *out,
                                  const struct sw_recommendation *recommendation)
{
    sw_json_set_text(out, "reason", recommendation->reason.text);
    sw_json_set_number(out, "confidence", recommendation->confidence);
    if (recommendation->mode == SW_SLICING_NO_ADVICE)
        return;

    sw_json_set_text(out, "mode", sw_slicing_names[recommendation->mode]);
    sw_json_set_text(out, "sliceType",
                     recommendation->mig_profile ? recommendation->mig_profile->name : "");
    sw_json_set_int(out, "slicesPerGPU", recommendation->slices_per_gpu);
    sw_json_set_int(out, "totalSlices", recommendation->total_slices);
    sw_json_set_number(out, "estimatedUtilizationGain", recommendation->gain);
    sw_json_set_int(out, "cardsFreed", recommendation->gpus_freed);
    sw_json_set_number(out, "monthlySavingsUSD", recommendation->monthly_savings);
    if (recommendation->mixed.count > 0)
        encode_mixed_layout(sw_json_set_object(out, "mixedLayout"), recommendation);

    struct json_object *list = sw_json_set_array(out, "displaced");
    SW_EACH (displaced, recommendation->displaced) {
        struct json_object *item = sw_json_append(list, sw_json_new_object());

        sw_json_set_text(item, "namespace", displaced->profile->namespace);
        sw_json_set_text(item, "kind", displaced->profile->workload.kind);
        sw_json_set_text(item, "name", displaced->profile->workload.name);
        sw_json_set_text(item, "reason", displaced->reason);
    }
}

static void add_condition(struct json_object *list, const char *type, bool is_true,
                          const char *reason, const char *message, int64_t now)
{
    struct json_object *condition = sw_json_append(list, sw_json_new_object());

    sw_json_set_text(condition, "type", type);
    sw_json_set_text(condition, "status", is_true ? "True" : "False");
    sw_json_set_text(condition, "reason", reason);
    sw_json_set_text(condition, "message", message);
    sw_json_set_text(condition, "lastTransitionTime", sw_time_format(now).text);
}

const char *sw_status_advice_reason(const struct sw_node_advice *node)
{
    if (node->recommendation.mode == SW_SLICING_NO_ADVICE)
        return node->unsliceable ? "NotSliceable" : "NoData";
    if (node->recommendation.is_overruled)
        return "DecidedByPool";
    if (node->recommendation.in_place)
        return "AlreadyApplied";
    return sw_change_is_advised(&node->recommendation) ? "ChangeAdvised" : "NothingToGain";
}

static void encode_plan(struct json_object *out, const struct sw_node_decision *decision)
{
    sw_json_set_text(out, "action", sw_node_action_names[decision->action]);
    sw_json_set_text(out, "reason", decision->reason);
    sw_json_set_number(out, "monthlySavingsUSD", decision->monthly_savings);
}

void sw_node_status_fill(struct json_object *status, const struct sw_analysis *analysis,
                         const struct sw_node_advice *node)
{
    static const char *const telemetry_reasons[] = {"Current", "Stale", "NoSeries", "NoPrometheus"};
    const struct sw_recommendation *recommendation = &node->recommendation;
    bool has_advice = recommendation->mode != SW_SLICING_NO_ADVICE;

    encode_hardware(sw_json_set_object(status, "hardware"), node, analysis->now);
    if (!node->unsliceable)
        encode_recommendation(sw_json_set_object(status, "gpuSlicingRecommendation"),
                              recommendation);

    const struct sw_node_decision *decision =
        sw_find_node_decision(analysis->consolidation, node->info->meta.name);
    if (decision)
        encode_plan(sw_json_set_object(status, "plan"), decision);

    struct sw_price_sources sources = {0};
    sw_price_sources_add(&sources,
                         sw_price_of_node(analysis->cluster->settings, node->info).origin);
    set_price_sources(status, &sources);

    struct json_object *conditions = sw_json_set_array(status, "conditions");
    add_condition(conditions, "TelemetryCurrent", node->profile->telemetry == SW_TELEMETRY_FRESH,
                  telemetry_reasons[node->profile->telemetry], node->profile->telemetry_message,
                  analysis->now);
    add_condition(conditions, "AdviceAvailable", has_advice, sw_status_advice_reason(node),
                  node->outcome, analysis->now);
}

static void encode_activity(struct json_object *gpu, const struct sw_workload_profile *profile)
{
    static const char *const keys[SW_ACTIVITY_COUNT] = {"smActiveAvg", "smOccupancyAvg",
                                                        "memoryBandwidthAvg", "powerAvgWatts"};

    for (size_t i = 0; i < SW_ACTIVITY_COUNT; i++)
        sw_json_set_number(gpu, keys[i], profile->activity[i]);
    if (profile->busy_but_does_little)
        sw_json_set_bool(gpu, "busyButDoesLittle", true);
}

static void encode_own_use(struct json_object *out, const struct sw_own_use *own)
{
    sw_json_set_text(out, "method", sw_own_method_names[own->method]);
    sw_json_set_number(out, "utilizationAvg", sw_own_utilization(own, own->load.mean));
    sw_json_set_number(out, "utilizationP95", sw_own_utilization(own, own->load.p95));
    set_bytes(out, "memoryUsedPeakBytes", own->memory_mib.peak);
}

static void encode_suggestions(struct json_object *list, const struct sw_workload_advice *advice)
{
    SW_EACH (suggestion, advice->suggestions) {
        struct json_object *item = sw_json_append(list, sw_json_new_object());

        sw_json_set_text(item, "kind", sw_suggestion_names[suggestion->kind]);
        sw_json_set_text(item, "message", suggestion->message.text);
        set_known_text(item, "target", suggestion->target);
        sw_json_set_number(item, "monthlySavingsUSD", suggestion->monthly_savings);
    }
}

void sw_gpu_status_fill(struct json_object *gpu, const struct sw_workload_advice *advice)
{
    const struct sw_workload_profile *profile = advice->profile;

    sw_json_set_text(gpu, "status", sw_status_names[profile->status]);
    if (profile->status != SW_STATUS_NO_DATA) {
        sw_json_set_text(gpu, "intensity", sw_intensity_names[profile->intensity]);
        sw_json_set_bool(gpu, "upperBound", profile->upper_bound);
    }
    set_known_text(gpu, "model", profile->model);
    set_known_text(gpu, "migProfile", profile->mig_profile);
    sw_json_set_int(gpu, "pods", (int64_t)profile->placed.count);
    sw_json_set_int(gpu, "gpusPerPod", profile->units_per_pod);
    sw_json_set_int(gpu, "gpus", profile->units);
    sw_json_set_int(gpu, "samples", (int64_t)profile->utilization.samples);
    if (profile->has_partial_history)
        sw_json_set_bool(gpu, "partialHistory", true);
    sw_json_set_number(gpu, "utilizationP95", profile->utilization.p95);
    sw_json_set_number(gpu, "utilizationAvg", profile->utilization.mean);
    set_bytes(gpu, "memoryUsedP95Bytes", profile->memory_mib.p95);
    set_bytes(gpu, "memoryUsedPeakBytes", profile->memory_mib.peak);
    set_bytes(gpu, "memoryTotalBytes", profile->memory_total_mib);
    if (profile->own.method != SW_OWN_UNKNOWN)
        encode_own_use(sw_json_set_object(gpu, "own"), &profile->own);

    sw_json_set_bool(gpu, "priced", !isnan(advice->cost->monthly));
    sw_json_set_number(gpu, "monthlyCostUSD", advice->cost->monthly);
    sw_json_set_number(gpu, "perPodMonthlyCostUSD",
                       advice->cost->monthly / (double)SW_MAX(profile->placed.count, 1));
    sw_json_set_number(gpu, "unusedMonthlyCostUSD", advice->cost->unused_monthly);
    sw_json_set_number(gpu, "windowCostUSD", advice->cost->window);
    sw_json_set_number(gpu, "unusedWindowCostUSD", advice->cost->unused_window);
    sw_json_set_number(gpu, "gpuHours", advice->cost->gpu_hours);
    sw_json_set_number(gpu, "idleGPUHours", advice->cost->idle_gpu_hours);
    set_price_sources(gpu, &advice->cost->price_sources);
    encode_activity(gpu, profile);
    encode_suggestions(sw_json_set_array(gpu, "suggestions"), advice);
}

struct json_object *sw_profile_status_encode(const struct sw_workload_advice *advice)
{
    struct json_object *status = sw_json_new_object();
    struct json_object *workload = sw_json_set_object(status, "workload");

    sw_json_set_text(workload, "kind", advice->profile->workload.kind);
    sw_json_set_text(workload, "name", advice->profile->workload.name);
    sw_gpu_status_fill(sw_json_set_object(status, "gpu"), advice);
    return status;
}

void sw_profile_status_add_violations(struct json_object *status, struct sw_cap_tally *tally,
                                      const struct sw_workload_profile *profile)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *list = NULL;
    sw_texts rules = {0};

    SW_EACH (placed, profile->placed) {
        const struct sw_policy_input input =
            sw_cap_tally_input(tally, placed->pod, SW_STAGE_EXISTING);
        SW_AUTO_VERDICT struct sw_verdict verdict =
            sw_verdict_place(&input, placed->node ? placed->node : &sw_node_unseen);

        SW_EACH (finding, verdict.findings) {
            if (finding->outcome == SW_OUTCOME_EXEMPT || sw_texts_contain(&rules, finding->rule))
                continue;
            if (!list)
                list = sw_json_set_array(status, "violations");

            struct json_object *item = sw_json_append(list, sw_json_new_object());
            sw_json_set_text(item, "rule", finding->rule);
            sw_json_set_text(item, "mode", sw_mode_names[finding->mode]);
            sw_json_set_text(item, "message", finding->message);
            *SW_PUSH(&scratch, rules) = finding->rule;
        }
    }
}
