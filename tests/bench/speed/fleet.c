#include "tests/bench/speed/fleet.h"

#include <inttypes.h>
#include <stdio.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"
#include "shared/json/json.h"

static const struct pool pools[] = {
    {"NVIDIA-L4-SHARED", "g6.48xlarge", "", 8, 4, 23034},
    {"NVIDIA-L4", "g6.48xlarge", "", 8, 1, 23034},
    {"Tesla-T4-SHARED", "g4dn.metal", "", 8, 4, 15360},
    {"NVIDIA-A100-SXM4-80GB", "p4de.24xlarge", "", 8, 1, 81920},
    {"NVIDIA-H100-80GB-HBM3", "p5.48xlarge", "", 8, 1, 81559},
    {"NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "p4d.24xlarge", "1g.5gb", 56, 1, 4864},
};

static const char *node_template, *pod_template;
static int64_t namespaces = 200;

uint64_t noise(int64_t seed)
{
    uint64_t bits = ((uint64_t)seed + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ bits >> 31;
}

SW_PRINTF(1, 2) static struct name name_of(const char *format, ...)
{
    struct name name;
    va_list args;

    va_start(args, format);
    vsnprintf(name.text, sizeof name.text, format, args);
    va_end(args);
    return name;
}

/* Distinct for each number, in the letters that Kubernetes generates. */
static struct name suffix(uint64_t number, size_t length)
{
    static const char letters[] = "bcdfghjklmnpqrstvwxz2456789";
    struct name name = {0};

    for (size_t i = 0; i < length; i++, number /= sizeof letters - 1)
        name.text[i] = letters[number % (sizeof letters - 1)];
    return name;
}

static struct name uid_of(int64_t seed)
{
    uint64_t bits = noise(seed);

    return name_of("%08" PRIx64 "-%04" PRIx64 "-4000-8000-%012" PRIx64, bits >> 32, bits & 0xFFFF,
                   noise(-seed) >> 16);
}

const struct pool *pool_of(int64_t node)
{
    return &pools[(size_t)node % SW_COUNT(pools)];
}

struct name node_name(int64_t node)
{
    return name_of("gpu-%05" PRId64 ".region-1.internal", node);
}

struct name workload_name(int64_t pod)
{
    return name_of("embedder-%" PRId64, pod / PODS_PER_WORKLOAD);
}

struct name template_hash(int64_t pod)
{
    return suffix(noise(pod / PODS_PER_WORKLOAD), 10);
}

struct name pod_name(int64_t pod)
{
    return name_of("%s-%s-%s", workload_name(pod).text, template_hash(pod).text,
                   suffix((uint64_t)pod, 5).text);
}

/* The peers' review is for "research". */
struct name namespace_name(int64_t index)
{
    return index == 0 ? name_of("research") : name_of("team-%03" PRId64, index);
}

void fleet_use_namespaces(int64_t count)
{
    namespaces = count;
}

struct name pod_namespace(int64_t pod)
{
    return namespace_name(pod / PODS_PER_WORKLOAD % namespaces);
}

/* Replaces each @KEY@. `values` holds keys and their values in turn. */
static void fill(struct sw_buf *out, const char *template, const char *const *values)
{
    for (const char *mark; (mark = strchr(template, '@'));) {
        size_t length = strcspn(mark + 1, "@");
        const char *const *key = values;

        while (*key && (strlen(*key) != length || !sw_startswith(mark + 1, *key)))
            key += 2;
        if (!*key)
            die("no value for %.20s", mark);
        sw_buf_append(out, template, (size_t)(mark - template));
        sw_buf_add(out, key[1]);
        template = mark + length + 2;
    }
    sw_buf_add(out, template);
}

static void add_namespace(struct sw_buf *out, const struct fleet *fleet, int64_t index,
                          const char *version)
{
    sw_buf_printf(
        out, "{\"kind\":\"Namespace\",\"metadata\":{\"name\":\"%s\",\"resourceVersion\":\"%s\"}}",
        namespace_name(index).text, version);
}

static void add_node(struct sw_buf *out, const struct fleet *fleet, int64_t index,
                     const char *version)
{
    const struct pool *pool = pool_of(index);

    /* clang-format off */
    fill(out, node_template, SW_TEXTS(
        "NAME", node_name(index).text,
        "UID", uid_of(-index - 1).text,
        "VERSION", version,
        "TYPE", pool->instance_type,
        "ZONE", name_of("region-1%c", (int)('a' + noise(index) % 3)).text,
        "STAMP", name_of("%" PRId64, 1767225600 + index).text,
        "PRODUCT", pool->product,
        "DEVICES", name_of("%d", pool->devices).text,
        "MIB", name_of("%d", pool->mib).text,
        "REPLICAS", name_of("%d", pool->replicas).text,
        "STRATEGY", pool->replicas > 1 ? "time-slicing" : "none",
        "GPUS", name_of("%d", pool->devices * pool->replicas).text));
    /* clang-format on */
}

static void add_pod(struct sw_buf *out, const struct fleet *fleet, int64_t index,
                    const char *version)
{
    bool waits = index >= fleet->pods;
    bool has_gpu = waits || index < fleet->nodes * GPU_PODS_PER_NODE;

    /* clang-format off */
    fill(out, pod_template, SW_TEXTS(
        "NAME", pod_name(index).text,
        "NAMESPACE", pod_namespace(waits ? 0 : index).text,
        "UID", uid_of(index).text,
        "VERSION", version,
        "WORKLOAD", workload_name(index).text,
        "HASH", template_hash(index).text,
        "NODE", waits ? "" : node_name(index / GPU_PODS_PER_NODE % fleet->nodes).text,
        "RESOURCE", has_gpu ? "nvidia.com/gpu" : "ephemeral-storage"));
    /* clang-format on */
}

static const char *compact_file(const char *path)
{
    const char *text = file_text(path);
    struct sw_error err = {0};
    SW_AUTO_JSON struct json_object *json = sw_json_parse(text, strlen(text), SIZE_MAX, &err);

    if (!json)
        die("%s: %s", path, err.message);
    return sw_strdup(sw_json_dump(json));
}

struct fleet fleet_open(const char *nodes, const char *pods)
{
    node_template = compact_file("node.json");
    pod_template = compact_file("pod.json");
    return (struct fleet){.nodes = number(nodes), .pods = number(pods)};
}

struct collection fleet_collection(const struct fleet *fleet, const char *plural)
{
    if (sw_streq(plural, "namespaces"))
        return (struct collection){namespaces, add_namespace};
    if (sw_streq(plural, "nodes"))
        return (struct collection){fleet->nodes, add_node};
    return (struct collection){fleet->pods + fleet->waiting,
                               sw_streq(plural, "pods") ? add_pod : NULL};
}

/* Prints the requests that create one kind of object in a real API server. */
void run_requests(char **args)
{
    const struct fleet fleet = fleet_open(args[1], args[2]);
    const struct collection collection = fleet_collection(&fleet, args[3]);

    if (!collection.add)
        die("the fleet has no %s", args[3]);
    for (int64_t i = 0; i < collection.count; i++) {
        SW_AUTO_BUF struct sw_buf line = {0};

        sw_buf_printf(&line, "create %s/api/v1/", args[0]);
        if (collection.add == add_pod)
            sw_buf_printf(&line, "namespaces/%s/", pod_namespace(i).text);
        sw_buf_printf(&line, "%s ", args[3]);
        collection.add(&line, &fleet, i, "");
        puts(line.data);
    }
}
