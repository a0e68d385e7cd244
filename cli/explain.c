#include "shared/report/explain.h"
#include "cli/advise.h"
#include "cli/print.h"
#include "shared/base/clock.h"
#include "shared/codec/manifest.h"
#include "shared/codec/pod.h"
#include "shared/codec/templates.h"

/* The GPU pods in the files, and the object being read. */
struct search {
    const char *default_namespace, *wanted;
    struct sw_arena arena;
    sw_objects pods;
    const char *namespace;
    struct sw_workload owner;
};

static void search_done(struct search *search)
{
    sw_objects_unref(&search->pods);
    sw_arena_done(&search->arena);
}

/* Takes over `pod`, which may be NULL. */
static void consider(struct search *search, const struct sw_pod *pod)
{
    if (pod && sw_pod_requests_gpu(pod) &&
        (!search->wanted || sw_equal(pod->meta.name, search->wanted)))
        *SW_PUSH(&search->arena, search->pods) = pod;
    else
        sw_unref(pod);
}

static void on_template(void *context, const struct sw_json *template, const struct sw_json *spec)
{
    struct search *search = context;

    consider(search, sw_pod_template_decode(template, spec, search->namespace, search->owner));
}

static void pass_over(void *context, const struct sw_json *request, const char *resource)
{
    (void)context;
    (void)request;
    (void)resource;
}

static void on_object(const struct sw_json *object, const char *api_version, const char *kind,
                      void *context)
{
    struct search *search = context;
    const struct sw_json metadata = sw_json_get(object, "metadata");
    const char *namespace = sw_json_text(&metadata, "namespace");

    search->namespace = *namespace ? namespace : search->default_namespace;
    search->owner = (struct sw_workload){kind, sw_json_text(&metadata, "name")};
    if (sw_kind_find(api_version, kind) == SW_KIND_POD)
        consider(search, sw_decode(SW_KIND_POD, object, search->namespace));
    else
        sw_templates_find(object, &(struct sw_template_visitor){on_template, pass_over, search});
}

/* Both return a new reference, or NULL with `err` set. */
static const struct sw_pod *find_in_files(const struct sw_options *options, const char *namespace,
                                          struct sw_error *err)
{
    SW_CLEANUP(search_done)
    struct search search = {.default_namespace = namespace, .wanted = options->argument};
    SW_AUTO_BUF struct sw_buf names = {0};

    SW_EACH (path, options->files) {
        SW_AUTO_JSON struct json_object *documents = sw_source_read_manifests(*path, true, err);

        if (!documents)
            return NULL;
        if (!sw_manifest_visit(documents, on_object, &search, err)) {
            sw_error_in_file(err, sw_source_name(*path));
            return NULL;
        }
    }
    if (search.pods.count == 1)
        return sw_ref(search.pods.items[0]);

    SW_EACH (pod, search.pods) {
        sw_buf_separate(&names, ", ");
        sw_buf_add(&names, ((const struct sw_meta *)*pod)->name);
    }
    if (search.pods.count > 1)
        sw_fail(err, "the input has %zu pods that ask for GPUs; name one: %.500s",
                search.pods.count, names.data);
    else
        sw_fail(err, "the input has no pod or template %s%s%sthat asks for a GPU",
                search.wanted ? "\"" : "", search.wanted ? search.wanted : "",
                search.wanted ? "\" " : "");
    return NULL;
}

static const struct sw_pod *find_in_cluster(const struct sw_cluster *cluster, const char *namespace,
                                            const char *name, struct sw_error *err)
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
    SW_AUTO_STUDY struct sw_study study = {0};

    if (!options->argument && options->files.count == 0) {
        sw_fail(err, "explain needs a pod's name, or -f FILE");
        return SW_EXIT_FAILED;
    }
    if (!sw_study_open(&study, options, SW_READ_FLEET, err))
        return SW_EXIT_FAILED;

    SW_AUTO_UNREF const struct sw_pod *found =
        options->files.count > 0
            ? find_in_files(options, study.namespace, err)
            : find_in_cluster(study.cluster, study.namespace, options->argument, err);
    if (!found)
        return SW_EXIT_FAILED;

    /* Taken off its node, it does not compete with itself. */
    SW_AUTO_UNREF const struct sw_pod *pod = sw_pod_unbound(found);
    sw_cluster_put(&study.cluster, SW_KIND_POD, pod, sw_now());

    SW_AUTO_UNREF const struct sw_advice *advice = sw_study_advise(&study, NULL, err);
    if (!advice)
        return SW_EXIT_FAILED;

    SW_AUTO_JSON struct json_object *result = sw_explain(advice, pod, found->node_name);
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
