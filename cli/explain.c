#include "shared/report/explain.h"
#include "cli/input.h"
#include "cli/print.h"
#include "cli/report_inputs.h"
#include "shared/os/clock.h"

/* The pods in the files that ask for GPUs, and have the name if one is wanted. */
struct search {
    const char *wanted;
    const struct sw_pod *first;
    size_t count;
    struct sw_buf names;
};

static void search_done(struct search *search)
{
    sw_unref(search->first);
    sw_buf_done(&search->names);
}

static void consider(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                     const struct sw_json *spec)
{
    struct search *search = context;

    (void)spec;
    if (!sw_pod_requests_gpu(pod) || (search->wanted && !sw_streq(origin->name, search->wanted)))
        return;
    if (search->count++ == 0)
        search->first = sw_ref(pod);
    sw_buf_separate(&search->names, ", ");
    sw_buf_add(&search->names, origin->name);
}

/* Both return a new reference, or NULL with `err` set. */
static const struct sw_pod *find_in_files(const struct sw_options *options,
                                          struct sw_report_inputs *inputs, struct sw_error *err)
{
    SW_AUTO_INPUT struct sw_input input = {0};
    SW_CLEANUP(search_done) struct search search = {.wanted = options->argument};

    if (!sw_input_read(&input, &options->files, err) ||
        !sw_manifests_apply(&inputs->cluster, &input.files, inputs->namespace, sw_now(),
                            &(struct sw_applied_visitor){consider, NULL, &search}, err))
        return NULL;
    if (search.count == 1)
        return SW_TAKE(search.first);

    if (search.count > 1)
        sw_fail(err, "the input has %zu pods that ask for GPUs; name one: %.500s", search.count,
                search.names.data);
    else
        sw_fail(err, "the input has no pod or template %s%s%sthat asks for a GPU",
                search.wanted ? "\"" : "", search.wanted ? search.wanted : "",
                search.wanted ? "\" " : "");
    return NULL;
}

static const struct sw_pod *find_in_cluster(const struct sw_cluster_state *cluster,
                                            const char *namespace, const char *name,
                                            struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf key = {0};

    sw_buf_printf(&key, "%s/%s", namespace, name);

    const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, key.data);
    if (!pod)
        sw_fail(err, "there is no pod \"%s\" in namespace \"%s\"", name, namespace);
    else if (!sw_pod_requests_gpu(pod))
        sw_fail(err, "pod %s asks for no GPU resource, so there is nothing to explain", key.data);
    return sw_failed(err) ? NULL : sw_ref(pod);
}

static enum sw_exit run(const struct sw_options *options, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};

    if (!options->argument && options->files.count == 0) {
        sw_fail(err, "explain needs a pod's name, or -f FILE");
        return SW_EXIT_FAILED;
    }
    if (!sw_report_inputs_open(&inputs, options, SW_READ_CLUSTER, err))
        return SW_EXIT_FAILED;

    SW_AUTO_UNREF const struct sw_pod *found =
        options->files.count > 0
            ? find_in_files(options, &inputs, err)
            : find_in_cluster(inputs.cluster, inputs.namespace, options->argument, err);
    if (!found)
        return SW_EXIT_FAILED;

    /* Taken off its node, it does not compete with itself. */
    SW_AUTO_UNREF const struct sw_pod *pod = sw_pod_unbound(found);
    sw_cluster_put(&inputs.cluster, SW_KIND_POD, pod, sw_now());

    SW_AUTO_UNREF const struct sw_analysis *analysis = sw_report_inputs_advise(&inputs, NULL, err);
    if (!analysis)
        return SW_EXIT_FAILED;

    SW_AUTO_JSON struct json_object *result = sw_explain(analysis, pod, found->node_name);
    return sw_print_result(options, result, &sw_explain_layouts, false, err);
}

const struct sw_command sw_command_explain = {
    .name = "explain",
    .summary = "Give each GPU node's verdict and score for a pod. It changes nothing.",
    .argument = "POD",
    .argument_optional = true,
    .flags = SW_TEXTS("filename", "namespace", "output"),
    .examples = "  sliceward explain trainer-0 -n research --prometheus-url http://localhost:9090\n"
                "  sliceward explain -f job.yaml --snapshot cluster.yaml\n",
    .run = run,
};
