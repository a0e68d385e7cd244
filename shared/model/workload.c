#include "shared/model/workload.h"

/* Kubernetes leaves vowels and look-alike digits out of the text that it generates. */
#define RANDOM "bcdfghjklmnpqrstvwxz2456789"
#define DIGITS "0123456789"

enum {
    RANDOM_SUFFIX_LENGTH = 5,
    MAX_GENERATED_BASE = 58, /* a longer generateName is cut to this before the suffix is added */
};

struct segment {
    const char *alphabet;
    size_t min, max;
};

static const struct segment random_suffix = {RANDOM, RANDOM_SUFFIX_LENGTH, RANDOM_SUFFIX_LENGTH};
static const struct segment template_hash = {RANDOM, 6, 10};
static const struct segment schedule_minute = {DIGITS, 8, 10};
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

struct sw_workload sw_workload_of_owner(struct sw_arena *arena, struct sw_workload owner,
                                        const sw_labels *labels)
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
        top_length = strip(owner.name, length, &schedule_minute);
        /* Minutes since 1970 start with 2 or 3; a date such as 20261225 starts with 20. */
        if (top_length > 0 && sw_startswith(owner.name + top_length, "-20"))
            top_length = 0;
    }
    if (top_length > 0)
        return (struct sw_workload){top_kind, sw_arena_slice(arena, owner.name, top_length)};
    return (struct sw_workload){sw_arena_text(arena, owner.kind), sw_arena_text(arena, owner.name)};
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
        strip(pod_name, length, &schedule_minute) != wanted)
        length = strip(pod_name, length, &ordinal); /* an indexed Job */
    if (sw_is_one_of(workload.kind, SW_TEXTS("Deployment", "Rollout")))
        length = strip(pod_name, length, &template_hash);
    else if (sw_streq(workload.kind, "CronJob"))
        length = strip(pod_name, length, &schedule_minute);
    return length == wanted && sw_startswith(pod_name, workload.name);
}

struct sw_workload sw_workload_guess(struct sw_arena *arena, const char *pod_name)
{
    size_t length = strlen(pod_name), base = strip(pod_name, length, &random_suffix);
    size_t cron = strip(pod_name, base, &schedule_minute),
           deployment = strip(pod_name, base, &template_hash);

    if (cron > 0)
        return (struct sw_workload){"CronJob", sw_arena_slice(arena, pod_name, cron)};
    if (deployment > 0)
        return (struct sw_workload){"Deployment", sw_arena_slice(arena, pod_name, deployment)};
    /* A Job's, a DaemonSet's and a StatefulSet's pods cannot be told from bare ones. */
    return (struct sw_workload){"Pod", sw_arena_text(arena, pod_name)};
}
