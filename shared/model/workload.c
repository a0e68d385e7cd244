#include "shared/model/workload.h"

#include "shared/base/time_text.h"

/* Kubernetes leaves vowels and look-alike digits out of the text that it generates. */
#define RANDOM "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

enum {
    RANDOM_SUFFIX_LENGTH = 5,
    MAX_GENERATED_BASE = 58, /* a longer generateName is cut to this before the suffix is added */
};

/* Kubernetes has named a CronJob's runs by their minute since 1.21, which is from April 2021. The
 * upper bound, in 2046, applies when the pod's own time is not known. */
enum {
    FIRST_SCHEDULE_MINUTE = 26900000,
    LAST_SCHEDULE_MINUTE = 40000000,
};

#define MAX_CLOCK_ERROR (30 * SW_DAY)

struct segment {
    const char *alphabet;
    size_t min, max;
};

static const struct segment random_suffix = {RANDOM, RANDOM_SUFFIX_LENGTH, RANDOM_SUFFIX_LENGTH};
static const struct segment template_hash = {RANDOM, 6, 10};
static const struct segment schedule_minute = {DIGITS, 8, 8};
static const struct segment ordinal = {DIGITS, 1, 10};

/* Drops "-SEGMENT" from the end of the first `length` bytes. Returns the new length, or 0. */
static size_t strip(const char *name, size_t length, const struct segment *segment)
{
    size_t start = length;

    while (start > 0 && strchr(segment->alphabet, name[start - 1]))
        start--;
    bool fits = length - start >= segment->min && length - start <= segment->max;
    return fits && start > 1 && name[start - 1] == '-' ? start - 1 : 0;
}

/* Drops the minute since 1970 for which a CronJob's run was scheduled, as strip() does. A date, a
 * Unix time or a serial number is no such minute. A run's pod can come any time after that minute,
 * since a Job can be suspended, but not before it. */
static size_t strip_schedule(const char *name, size_t length, int64_t existed_at)
{
    size_t base = strip(name, length, &schedule_minute);
    int64_t minute = base > 0 ? strtoll(name + base + 1, NULL, 10) : 0;
    int64_t last = existed_at > 0 ? (existed_at + MAX_CLOCK_ERROR) / 60 : LAST_SCHEDULE_MINUTE;

    return minute >= FIRST_SCHEDULE_MINUTE && minute <= last ? base : 0;
}

struct sw_workload sw_workload_of_owner(struct sw_arena *arena, struct sw_workload owner,
                                        const sw_labels *labels, int64_t existed_at)
{
    size_t length = strlen(owner.name), top_length = 0;
    const char *top_kind = NULL;

    if (sw_streq(owner.kind, "ReplicaSet")) {
        const char *hash =
            sw_labels_first(labels, SW_TEXTS("rollouts-pod-template-hash", "pod-template-hash"));
        const char *dash = strrchr(owner.name, '-');

        top_kind = sw_labels_get(labels, "rollouts-pod-template-hash") ? "Rollout" : "Deployment";
        top_length = sw_is_set(hash) && dash && sw_streq(dash + 1, hash)
                         ? (size_t)(dash - owner.name)
                         : strip(owner.name, length, &template_hash);
    } else if (sw_streq(owner.kind, "Job")) {
        top_kind = "CronJob";
        top_length = strip_schedule(owner.name, length, existed_at);
    }
    if (top_length > 0)
        return (struct sw_workload){top_kind, sw_arena_slice(arena, owner.name, top_length)};
    return (struct sw_workload){sw_arena_text(arena, owner.kind), sw_arena_text(arena, owner.name)};
}

/* The outermost come first: KServe makes Knative Services and LeaderWorkerSets. */
static const struct {
    const char *kind, *name_label;
    const char *part_of; /* the app.kubernetes.io/part-of that it needs too; may be NULL */
} operators[] = {
    {"InferenceService", "serving.kserve.io/inferenceservice", NULL},
    {"LLMInferenceService", "app.kubernetes.io/name", "llminferenceservice"},
    {"SeldonDeployment", "seldon-deployment-id", NULL},
    {"Service", "serving.knative.dev/service", NULL},
    {"Configuration", "serving.knative.dev/configuration", NULL},
    {"LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name", NULL},
    {"JobSet", "jobset.sigs.k8s.io/jobset-name", NULL},
    {"SparkApplication", "sparkoperator.k8s.io/app-name", NULL},
};

/* KubeRay adds a random suffix to the RayService's name, and before 1.4 "-raycluster" too. */
static const char *ray_service_name(struct sw_arena *arena, const char *cluster)
{
    size_t length = strip(cluster, strlen(cluster), &random_suffix);
    const char *name = sw_arena_slice(arena, cluster, length);

    return sw_endswith(name, "-raycluster")
               ? sw_arena_slice(arena, name, length - strlen("-raycluster"))
               : name;
}

struct sw_workload sw_top_owner(struct sw_arena *arena, struct sw_workload workload,
                                const sw_labels *labels)
{
    struct sw_workload top = {0};

    if (sw_streq(workload.kind, "StatefulSet"))
        top = (struct sw_workload){"Notebook", sw_labels_get(labels, SW_LABEL_NOTEBOOK)};
    else if (sw_streq(workload.kind, "RayCluster") && sw_labels_get(labels, SW_LABEL_RAY_SERVE))
        top = (struct sw_workload){"RayService", ray_service_name(arena, workload.name)};
    for (size_t i = 0; i < SW_COUNT(operators) && !sw_is_set(top.name); i++)
        if (!operators[i].part_of ||
            sw_labels_has(labels, "app.kubernetes.io/part-of", operators[i].part_of))
            top = (struct sw_workload){operators[i].kind,
                                       sw_labels_get(labels, operators[i].name_label)};
    return sw_is_set(top.name) ? top : workload;
}

/* Is this a generated name that Kubernetes shortened, because the workload's name is long? */
static bool is_truncated_name(const char *workload, const char *pod_name)
{
    size_t length = strlen(workload);

    if (strlen(pod_name) != MAX_GENERATED_BASE + RANDOM_SUFFIX_LENGTH ||
        strncmp(pod_name, workload, SW_MIN(length, (size_t)MAX_GENERATED_BASE)) != 0)
        return false;
    if (length >= MAX_GENERATED_BASE)
        return true;

    const char *generated = pod_name + length + 1;
    return pod_name[length] == '-' && strspn(generated, RANDOM DIGITS) == strlen(generated);
}

bool sw_workload_names_pod(struct sw_workload workload, const char *pod_name)
{
    size_t length = strlen(pod_name), wanted = strlen(workload.name);

    if (sw_streq(workload.kind, "Pod"))
        return sw_streq(workload.name, pod_name);
    if (sw_streq(workload.kind, "StatefulSet"))
        return strip(pod_name, length, &ordinal) == wanted &&
               sw_startswith(pod_name, workload.name);
    if (is_truncated_name(workload.name, pod_name))
        return true;

    length = strip(pod_name, length, &random_suffix);
    if (sw_endswith(workload.kind, "Job") && length != wanted &&
        strip_schedule(pod_name, length, 0) != wanted)
        length = strip(pod_name, length, &ordinal); /* an indexed Job */
    if (sw_is_one_of(workload.kind, SW_TEXTS("Deployment", "Rollout")))
        length = strip(pod_name, length, &template_hash);
    else if (sw_streq(workload.kind, "CronJob"))
        length = strip_schedule(pod_name, length, 0);
    return length == wanted && sw_startswith(pod_name, workload.name);
}

struct sw_workload sw_workload_guess(struct sw_arena *arena, const char *pod_name,
                                     int64_t existed_at)
{
    size_t length = strlen(pod_name), base = strip(pod_name, length, &random_suffix);
    size_t cron = strip_schedule(pod_name, base, existed_at),
           deployment = strip(pod_name, base, &template_hash);

    if (cron > 0)
        return (struct sw_workload){"CronJob", sw_arena_slice(arena, pod_name, cron)};
    if (deployment > 0)
        return (struct sw_workload){"Deployment", sw_arena_slice(arena, pod_name, deployment)};
    /* A Job's, a DaemonSet's and a StatefulSet's pods cannot be told from bare ones. */
    return (struct sw_workload){"Pod", sw_arena_text(arena, pod_name)};
}

size_t sw_workload_stem_length(const char *name)
{
    size_t length = strlen(name);

    for (const char *dash; (dash = memrchr(name, '-', length)) != NULL && dash > name;) {
        size_t start = (size_t)(dash - name);
        bool has_digit = start + strcspn(dash, DIGITS) < length;

        if (!has_digit && strip(name, length, &random_suffix) == 0)
            break;
        length = start;
    }
    return length;
}
