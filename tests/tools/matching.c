/* matching.c: compares our selector, affinity and toleration matching with kube-scheduler's.
 *
 *   matching generate SEED NODES PODS       prints random nodes and pods
 *   matching serve ADDRESS CERT KEY OBJECTS stands in for the extender, and refuses every node
 *
 * The scheduler offers an extender exactly the nodes that pass its own filters. GET /report lists
 * the pods for which those are not our candidates; a pod that it never offered had none.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "certs/files.h"
#include "extender/args.h"
#include "shared/base/map.h"
#include "shared/http/server.h"
#include "shared/os/file.h"
#include "shared/policy/candidates.h"
#include "tests/support/fixtures.h"

static const char *const keys[] = {"zone", "disk", "rank", "example.com/team", SW_LABEL_HOSTNAME};
static const char *const values[] = {"1", "2", "10", "a", ""};
static const char *const effects[] = {"NoSchedule", "NoExecute", "PreferNoSchedule"};
static long node_count;

static bool chance(long percent)
{
    return random() % 100 < percent;
}

#define PICK(array) ((array)[(size_t)random() % SW_COUNT(array)])

static void print_value_for(const char *key)
{
    if (sw_is_one_of(key, SW_TEXTS(SW_LABEL_HOSTNAME, "metadata.name")))
        printf("n%ld", random() % node_count);
    else
        printf("'%s'", PICK(values));
}

/* Runs of nodes are alike, so that groups of equivalent nodes form. */
static void print_node(long index, unsigned seed)
{
    srandom(seed + (unsigned)(index / 3));
    printf("---\n{apiVersion: v1, kind: Node, metadata: {name: n%ld, labels: {%s: n%ld", index,
           SW_LABEL_HOSTNAME, index);
    for (size_t i = 0; i < SW_COUNT(keys) - 1; i++)
        if (chance(65))
            printf(", %s: '%s'", keys[i], PICK(values));
    printf("}}, spec: {taints: [");
    for (size_t i = 0; i < 2; i++)
        if (chance(35))
            printf("{key: %s, value: '%s', effect: %s},", keys[i], PICK(values), PICK(effects));
    printf("]}, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 100, nvidia.com/gpu: 1}}}\n");
}

static void print_requirement(void)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
    const char *op = PICK(operators), *key = PICK(keys);

    printf("{key: %s, operator: %s, values: [", key, op);
    if (sw_is_one_of(op, SW_TEXTS("Gt", "Lt")))
        printf("'%ld'", random() % 11);
    for (long count = sw_endswith(op, "In") ? 1 + random() % 3 : 0; count > 0; count--) {
        print_value_for(key);
        printf(",");
    }
    printf("]},");
}

static void print_affinity(void)
{
    printf("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
           "{nodeSelectorTerms: [");
    for (long terms = 1 + random() % 3; terms > 0; terms--) {
        printf("{matchExpressions: [");
        for (long count = random() % 3; count > 0; count--)
            print_requirement();
        printf("], matchFields: [");
        if (chance(20)) {
            printf("{key: metadata.name, operator: %s, values: [", chance(50) ? "In" : "NotIn");
            print_value_for("metadata.name");
            printf("]}");
        }
        printf("]},");
    }
    printf("]}}}, ");
}

static void print_toleration(void)
{
    if (chance(15))
        printf("{operator: Exists");
    else if (chance(50))
        printf("{key: %s, operator: Exists", keys[random() % 2]);
    else
        printf("{key: %s, operator: '%s', value: '%s'", keys[random() % 2],
               chance(50) ? "Equal" : "", PICK(values));
    printf(", effect: '%s'},", chance(50) ? PICK(effects) : "");
}

static void print_pod(long index)
{
    printf("---\n{apiVersion: v1, kind: Pod, metadata: {name: p%ld}, spec: {", index);
    if (chance(30)) {
        const char *key = PICK(keys);

        printf("nodeSelector: {%s: ", key);
        print_value_for(key);
        printf("}, ");
    }
    if (chance(75))
        print_affinity();
    printf("tolerations: [");
    for (long count = random() % 3; count > 0; count--)
        print_toleration();
    printf("], containers: [{name: a, image: a, resources: {limits: {nvidia.com/gpu: 1}}}]}}\n");
}

static struct {
    pthread_mutex_t lock;
    const struct sw_cluster_state *cluster;
    struct sw_arena arena;
    struct sw_map offered; /* by pod, the nodes' names as joined() gives them */
} recorded = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const char *joined(sw_texts names)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_texts_sort(&names);
    SW_EACH (name, names)
        sw_buf_printf(&text, "%s ", *name);
    return sw_arena_text(&recorded.arena, sw_buf_text(&text));
}

static enum sw_handled on_filter(void *context, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    SW_AUTO_ARGS struct sw_args args = {0};
    SW_AUTO_JSON struct json_object *none_pass = sw_json_new_object();
    sw_texts names = {0};

    if (!sw_args_read(&args, SW_VERB_FILTER, request, reply))
        return SW_REPLIED;
    SW_EACH (node, args.nodes)
        *SW_PUSH(&args.arena, names) = node->name;
    pthread_mutex_lock(&recorded.lock);
    sw_map_set(&recorded.offered, &recorded.arena,
               sw_arena_text(&recorded.arena, args.pod->meta.key), joined(names));
    pthread_mutex_unlock(&recorded.lock);
    return sw_reply_json(reply, none_pass);
}

static const char *our_candidates(const struct sw_pod *pod)
{
    const sw_candidates candidates = sw_candidates_find(recorded.cluster, pod, &recorded.arena);
    sw_texts names = {0};

    SW_EACH (candidate, candidates)
        for (size_t i = 0; i < candidate->count; i++)
            *SW_PUSH(&recorded.arena, names) = candidate->nodes[i]->meta.name;
    return joined(names);
}

static enum sw_handled on_report(void *context, const struct sw_request *request,
                                 struct sw_reply *reply)
{
    SW_AUTO_JSON struct json_object *report = sw_json_new_object();
    struct json_object *disagreements = sw_json_set_array(report, "disagreements");
    const struct sw_pod *pod;
    int64_t pods = 0;

    pthread_mutex_lock(&recorded.lock);
    SW_COW_EACH (pod, recorded.cluster->gpu_pods) {
        const char *theirs = sw_map_get(&recorded.offered, pod->meta.key),
                   *ours = our_candidates(pod);

        pods++;
        if (!sw_streq(theirs ? theirs : "", ours))
            sw_json_append(disagreements, sw_json_new_text(sw_arena_printf(
                                              &recorded.arena, "%s: theirs: %s; ours: %s",
                                              pod->meta.key, theirs ? theirs : "", ours)));
    }
    sw_json_set_int(report, "pods", pods);
    sw_json_set_int(report, "offered", (int64_t)recorded.offered.count);
    pthread_mutex_unlock(&recorded.lock);
    return sw_reply_json(reply, report);
}

static int serve(char **argv)
{
    static const struct sw_route routes[] = {{"POST", "/filter", SW_MIB, on_filter},
                                             {"GET", "/report", 0, on_report}};
    static struct sw_cert_files files;
    static struct sw_buf objects;
    struct sw_error err = {0};

    files.tls = sw_tls_new(false);
    if (sw_cert_files_load_pair(&files, argv[3], argv[4], &err) &&
        sw_buf_read_file(&objects, argv[5], 64 * SW_MIB, &err)) {
        recorded.cluster = cluster_of(NULL, objects.data);
        if (sw_server_start(&(struct sw_server_options){argv[2], files.tls, routes,
                                                        SW_COUNT(routes), .threads = 1,
                                                        .max_connections = 64},
                            &err))
            pause();
    }
    fprintf(stderr, "%s\n", err.message);
    return 2;
}

int main(int argc, char **argv)
{
    int64_t seed, nodes, pods;

    if (argc == 6 && sw_streq(argv[1], "serve"))
        return serve(argv);
    if (argc != 5 || !sw_parse_int(argv[2], &seed) || !sw_parse_int(argv[3], &nodes) ||
        !sw_parse_int(argv[4], &pods) || nodes < 1) {
        fputs("see the top of tests/tools/matching.c for its arguments\n", stderr);
        return 2;
    }
    node_count = nodes;
    for (long i = 0; i < nodes; i++)
        print_node(i, (unsigned)seed);
    for (long i = 0; i < pods; i++)
        print_pod(i);
    return 0;
}
