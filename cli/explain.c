#include "shared/report/explain.h"

#include "cli/report_inputs.h"
#include "shared/os/clock.h"

/* Finds the pods in the files that request GPUs. If `wanted` is set, they must have that name. */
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
    if (!search->first)
        search->first = sw_ref(pod);
    search->count++;
    sw_buf_separate(&search->names, ", ");
    sw_buf_add(&search->names, origin->name);
}

/* Both return a new reference, or NULL with `err` set. */
static const struct sw_pod *find_in_files(const struct sw_options *options,
                                          struct sw_source *source, struct sw_error *err)
{
    SW_CLEANUP(search_done) struct search search = {.wanted = options->argument};

    if (!sw_manifests_apply(&source->cluster, &source->files, source->namespace, sw_now(),
                            &(struct sw_applied_visitor){.pod = consider, .context = &search}, err))
        return NULL;
    if (search.count == 1)
        return SW_TAKE(search.first);

    if (search.count > 1)
        sw_fail(err, "the input has %zu pods that request GPUs; name one of them: %.500s",
                search.count, search.names.data);
    else if (search.wanted)
        sw_fail(err, "the input has no pod or template \"%s\" that requests a GPU", search.wanted);
    else
        sw_fail(err, "the input has no pod or template that requests a GPU");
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
        sw_fail(err, "pod %s requests no GPU resource, so there is nothing to explain", key.data);
    return sw_failed(err) ? NULL : sw_ref(pod);
}

static bool run(const struct sw_options *options, struct sw_output *out, struct sw_error *err)
{
    SW_AUTO_REPORT_INPUTS struct sw_report_inputs inputs = {0};
    struct sw_source *source = &inputs.source;

    if (!options->argument && !sw_flag(options, "filename"))
        return sw_fail(err, "explain needs a pod's name, or -f FILE");
    if (!sw_report_inputs_open(&inputs, options, SW_READ_TO_CONSOLIDATE, err))
        return false;

    SW_AUTO_UNREF const struct sw_pod *found =
        sw_flag(options, "filename")
            ? find_in_files(options, source, err)
            : find_in_cluster(source->cluster, source->namespace, options->argument, err);
    if (!found)
        return false;

    /* A running pod stays for the analysis, so that its GPU's use is divided among the right pods.
     */
    if (sw_flag(options, "filename") || !sw_pod_is_placed(found)) {
        SW_AUTO_UNREF const struct sw_pod *waiting = sw_pod_unbound(found);

        sw_cluster_put(&source->cluster, SW_KIND_POD, waiting, sw_now());
    }
    if (!sw_report_inputs_analyze(&inputs, err))
        return false;
    sw_explain(inputs.analysis, found, out);
    return true;
}

const struct sw_command sw_command_explain = {
    .name = "explain",
    .argument = "[POD]",
    .summary = "Show each GPU node's verdict and score for a pod.",
    .description =
        "LOAD% and MEMORY% are forecasts for the GPU that the pod would get. The node with the\n"
        "lowest COST gets the highest score. With -f, POD picks one pod or workload from the\n"
        "manifests.\n",
    .flags = SW_FLAGS(
        {"filename", "FILE|DIR|-",
         "Explain a pod in these manifests, not one in the cluster. May be repeated."},
        {"namespace", "NAME",
         "The pod's namespace, unless its manifest names one. The default is kubectl's."},
        {"prometheus-url", "URL",
         "The Prometheus that has the DCGM metrics. The default is the one found in the cluster."},
        {"config", "FILE", "sliceward's config file, for the rules and Prometheus's credentials."},
        SW_FLAG_OUTPUT),
    .examples = "  sliceward explain trainer-0 -n research --prometheus-url http://localhost:9090\n"
                "  sliceward explain -f job.yaml --snapshot cluster.yaml\n",
    .run = run,
};
