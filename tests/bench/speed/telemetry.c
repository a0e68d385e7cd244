#include "tests/bench/speed/telemetry.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "shared/base/text.h"
#include "shared/os/clock.h"

enum {
    SAMPLE_SECONDS = 300
};

static int64_t mib_of(int64_t pod)
{
    return pool_of(pod / GPU_PODS_PER_NODE)->mib;
}

static bool is_slice(int64_t pod)
{
    return *pool_of(pod / GPU_PODS_PER_NODE)->mig_profile != '\0';
}

/* Each gives tenths. */
typedef int64_t signal_fn(int64_t pod, int64_t time);

static int64_t percent(int64_t pod, int64_t time)
{
    return (int64_t)(noise(pod) % 800 + noise(pod << 32 ^ time) % 200);
}

static int64_t used_mib(int64_t pod, int64_t time)
{
    return mib_of(pod) * (int64_t)(noise(~pod) % 800 + noise(~pod * 4096 ^ time) % 50) / 1000 * 10;
}

static int64_t total_mib(int64_t pod, int64_t time)
{
    return mib_of(pod) * 10;
}

static int64_t free_mib(int64_t pod, int64_t time)
{
    return total_mib(pod, time) - used_mib(pod, time);
}

static void add_labels(struct sw_buf *out, int64_t pod, bool as_json)
{
    int64_t node = pod / GPU_PODS_PER_NODE;
    const struct name host = node_name(node), namespace = pod_namespace(pod), name = pod_name(pod);
    const char gpu_index[] = {(char)('0' + pod % GPU_PODS_PER_NODE), '\0'};
    char uuid[32];

    snprintf(uuid, sizeof uuid, "GPU-%016" PRIx64, noise(pod));

    const char *const *labels =
        SW_TEXTS("Hostname", host.text, "gpu", gpu_index, "UUID", uuid, "namespace", namespace.text,
                 "pod", name.text, is_slice(pod) ? "GPU_I_PROFILE" : NULL,
                 pool_of(node)->mig_profile, "GPU_I_ID", "7");
    for (size_t i = 0; labels[i]; i += 2) {
        sw_buf_add(out, i == 0 ? "{" : ",");
        sw_buf_add(out, as_json ? "\"" : "");
        sw_buf_add(out, labels[i]);
        sw_buf_add(out, as_json ? "\":\"" : "=\"");
        sw_buf_add(out, labels[i + 1]);
        sw_buf_add(out, "\"");
    }
    sw_buf_add(out, "}");
}

/* Writes backwards from `end`. A week has 200 million points, too many for printf. */
static char *prepend_number(char *end, int64_t value)
{
    do
        *--end = (char)('0' + value % 10);
    while ((value /= 10) > 0);
    return end;
}

static void add_point(struct sw_buf *out, int64_t time, int64_t tenths)
{
    char text[64], *end = text + sizeof text, *at = end;

    *--at = ',';
    *--at = ']';
    *--at = '"';
    if (tenths % 10 != 0) {
        at = prepend_number(at, tenths % 10);
        *--at = '.';
    }
    at = prepend_number(at, tenths / 10);
    *--at = '"';
    *--at = ',';
    at = prepend_number(at, time);
    *--at = '[';
    sw_buf_append(out, at, (size_t)(end - at));
}

static int64_t form_number(const char *form, const char *key)
{
    const char *found = strstr(form, key);

    return found ? strtoll(found + strlen(key), NULL, 10) : 0;
}

void add_range_reply(struct sw_buf *out, const struct fleet *fleet, const char *form)
{
    int64_t start = form_number(form, "start="), end = form_number(form, "end="),
            step = form_number(form, "step=");
    bool is_survey = strstr(form, "kube_node_info") || strstr(form, "without");
    bool on_slices = strstr(form, "GR_ENGINE_ACTIVE");
    bool by_kind = strstr(form, "GPU_UTIL") && !is_survey;
    bool is_dcgm = strstr(form, "DCGM_FI_") && !strstr(form, "XID") && step > 0 && start <= end;
    signal_fn *signal = strstr(form, "FB_FREE")   ? free_mib
                        : strstr(form, "FB_USED") ? used_mib
                                                  : percent;
    const char *opening = "{\"metric\":";

    sw_buf_add(out, "{\"status\":\"success\",\"data\":{\"resultType\":\"matrix\",\"result\":[");
    for (int64_t pod = 0; is_dcgm && pod < fleet->nodes * GPU_PODS_PER_NODE; pod++) {
        if (by_kind && is_slice(pod) != on_slices)
            continue;
        sw_buf_add(out, opening);
        add_labels(out, pod, true);
        sw_buf_add(out, ",\"values\":[");
        for (int64_t time = start; time <= end; time += step)
            add_point(out, time, signal(pod, time));
        sw_buf_truncate(out, out->length - 1);
        sw_buf_add(out, "]}");
        opening = ",{\"metric\":";
    }
    sw_buf_add(out, "]}}");
}

static void print_series(const char *metric, int64_t pod, signal_fn *signal, double unit)
{
    SW_AUTO_BUF struct sw_buf labels = {0};
    int64_t now = sw_now() / SAMPLE_SECONDS * SAMPLE_SECONDS - SAMPLE_SECONDS / 2;

    add_labels(&labels, pod, false);
    for (int64_t time = now - 7 * SW_DAY; time < now + SW_HOUR; time += SAMPLE_SECONDS)
        printf("DCGM_FI_%s%s %g %" PRId64 "\n", metric, labels.data,
               (double)signal(pod, time) / 10 * unit, time);
}

/* Prints a week up to now, and an hour more, as OpenMetrics for a real Prometheus. */
void run_metrics(char **args)
{
    for (int64_t pod = 0; pod < number(args[0]) * GPU_PODS_PER_NODE; pod++) {
        if (is_slice(pod))
            print_series("PROF_GR_ENGINE_ACTIVE", pod, percent, 0.01);
        else
            print_series("DEV_GPU_UTIL", pod, percent, 1);
        print_series("DEV_FB_USED", pod, used_mib, 1);
        print_series("DEV_FB_FREE", pod, free_mib, 1);
    }
}
