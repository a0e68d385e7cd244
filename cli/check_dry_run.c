#include "cli/check_dry_run.h"

#include "shared/base/names.h"
#include "shared/codec/dry_run_verdict.h"
#include "shared/codec/pod.h"
#include "shared/os/clock.h"
#include "shared/report/check_result.h"

#define QUERY "?dryRun=All&fieldValidation=Ignore&fieldManager=" SW_CHECK_FIELD_MANAGER

#define LIMITS \
    "You may not read the whole cluster, so the installed webhook judged each workload in a dry " \
    "run. It saw each by itself, and not the namespaces, claims or other workloads in the input. " \
    "A GPU request under a name that only the installed config knows is found only among a pod " \
    "template's resources."

enum {
    TIMEOUT_MS = 30000,
};

/* The kinds that the chart has the API server send to the webhook. */
static const struct reviewed_kind {
    const char *kind, *api_version, *plural;
} reviewed_kinds[] = {
    {"Job", "batch/v1", "jobs"},
    {"CronJob", "batch/v1", "cronjobs"},
    {"Deployment", "apps/v1", "deployments"},
    {"StatefulSet", "apps/v1", "statefulsets"},
    {"DaemonSet", "apps/v1", "daemonsets"},
    {"Pod", "v1", "pods"},
};

/* A template in any other kind is sent inside one of these. */
static const struct reviewed_kind *const stand_in_kind = &reviewed_kinds[0];

struct dry_run {
    struct sw_kube *kube;
    struct sw_arena *arena;
    struct sw_check_result result;
    struct sw_error unreachable; /* once it is set, nothing more is sent */
};

/* Returns NULL for any other kind, such as Volcano's Job. */
static const struct reviewed_kind *find_kind(const struct sw_json *object, const char *kind)
{
    const char *api_version = sw_json_text(object, "apiVersion");

    for (size_t i = 0; i < SW_COUNT(reviewed_kinds); i++)
        if (sw_streq(kind, reviewed_kinds[i].kind) &&
            (!sw_is_set(api_version) || sw_streq(api_version, reviewed_kinds[i].api_version)))
            return &reviewed_kinds[i];
    return NULL;
}

/* Adds the members of `from` that are among `keys`, or all of them for NULL. They stay shared. */
static struct json_object *copy_members(struct json_object *to, const struct sw_json *from,
                                        const char *const *keys)
{
    SW_JSON_MEMBERS (member, SW_JSON_LENIENT(from->value))
        if (!keys || sw_is_one_of(member.key, keys))
            sw_json_set(to, member.key, json_object_get(member.value));
    return to;
}

/* What kubectl prints has a version and a status, which cannot be created. */
static void fill_from_object(struct json_object *body, const struct sw_json *object)
{
    copy_members(sw_json_set_object(body, "metadata"), SW_JSON_AT(object, "metadata"),
                 SW_TEXTS("name", "generateName", "labels", "annotations", "ownerReferences"));
    copy_members(body, object, SW_TEXTS("spec"));
}

/* An operator may supply a container's name and image, which the API server insists on. */
static void add_containers(struct json_object *pod_spec, const struct sw_json *spec)
{
    struct json_object *containers = sw_json_set_array(pod_spec, "containers");

    SW_JSON_ITEMS (container, SW_JSON_AT(spec, "containers")) {
        struct json_object *copy =
            copy_members(sw_json_append(containers, sw_json_new_object()), &container, NULL);
        SW_AUTO_ARENA struct sw_arena scratch = {0};

        if (!sw_is_set(sw_json_text(SW_JSON_LENIENT(copy), "name")))
            sw_json_set_text(copy, "name",
                             sw_arena_printf(&scratch, "container-%zu", container.index));
        if (!sw_is_set(sw_json_text(SW_JSON_LENIENT(copy), "image")))
            sw_json_set_text(copy, "image", "unknown");
    }
}

static void fill_stand_in(struct json_object *body, const char *kind, const struct sw_json *spec)
{
    const struct sw_json *original = spec->key && sw_streq(spec->key, "spec") ? spec->parent : spec;
    const struct sw_json metadata = sw_json_get(original, "metadata");
    struct json_object *job_spec = sw_json_set_object(body, "spec");
    struct json_object *template = sw_json_set_object(job_spec, "template");
    struct json_object *pod_spec = copy_members(sw_json_set_object(template, "spec"), spec, NULL);

    sw_json_set_text(sw_json_set_object(body, "metadata"), "generateName",
                     SW_CHECK_FIELD_MANAGER "-");
    sw_json_set_int(job_spec, "parallelism", sw_pod_count_decode(original, kind).wanted);
    copy_members(sw_json_set_object(template, "metadata"), metadata.value ? &metadata : original,
                 SW_TEXTS("labels", "annotations"));
    sw_json_set_text(pod_spec, "restartPolicy", "Never");
    add_containers(pod_spec, spec);
}

static sw_texts warnings_of(const struct sw_response *response, struct sw_arena *arena)
{
    sw_texts warnings = {0};

    for (const char *line = sw_buf_text(&response->warnings); *line != '\0';) {
        size_t length = strcspn(line, "\n");

        *SW_PUSH(arena, warnings) = sw_arena_slice(arena, line, length);
        line += length + (line[length] == '\n');
    }
    return warnings;
}

enum answer {
    REVIEWED,
    ACCEPTED_UNREVIEWED,
    INVALID, /* the API server refused the object before any webhook could validate it */
    FAILED,
};

/* Admission comes before the API server looks for an object of the same name, so a conflict counts
 * as acceptance. After any other refusal, only a verdict that denies counts. */
static enum answer ask(struct dry_run *run, const struct reviewed_kind *kind, const char *namespace,
                       struct json_object *body, struct sw_verdict *verdict, struct sw_error *err)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_AUTO_RESPONSE struct sw_response response = {0};

    if (!sw_is_dns_name(namespace, strlen(namespace))) {
        sw_fail(err, "\"%.80s\" is not the name of a namespace", namespace);
        return FAILED;
    }
    sw_json_set_text(body, "apiVersion", kind->api_version);
    sw_json_set_text(body, "kind", kind->kind);

    const struct sw_call call = {
        .method = "POST",
        .path = sw_arena_printf(&scratch, "/%s/%s/namespaces/%s/%s" QUERY,
                                strchr(kind->api_version, '/') ? "apis" : "api", kind->api_version,
                                namespace, kind->plural),
        .content_type = "application/json",
        .body = sw_json_dump(body),
        .timeout_ms = TIMEOUT_MS};
    bool is_accepted =
        sw_kube_call(run->kube, &call, &response, err) || response.status == SW_HTTP_CONFLICT;
    const sw_texts warnings = warnings_of(&response, &scratch);

    if (sw_dry_run_verdict_decode(&warnings, verdict) &&
        (is_accepted || verdict->outcome == SW_OUTCOME_DENIED))
        return REVIEWED;
    if (response.status == 0)
        run->unreachable = *err;
    if (is_accepted) {
        sw_fail(err, "sliceward did not review it. It may be down, not installed or older than "
                     "this command, or the namespace may be exempt");
        return ACCEPTED_UNREVIEWED;
    }
    if (sw_kube_refusal(&call, &response) == SW_REFUSAL_NO_PERMISSION)
        sw_fail(err,
                "you may neither read the whole cluster nor create %s in namespace \"%s\". Ask for "
                "the role \"edit\" there, or use --snapshot",
                kind->plural, namespace);
    return response.status == SW_HTTP_BAD_REQUEST || response.status == SW_HTTP_UNPROCESSABLE
               ? INVALID
               : FAILED;
}

static void add_not_judged(struct dry_run *run, const struct sw_origin *origin,
                           const struct sw_json *spec, const char *why, const char *cause)
{
    struct sw_check_item *item =
        sw_check_result_add(&run->result, origin, spec, sw_json_line(spec), run->arena);

    *SW_PUSH(run->arena, item->findings) =
        (struct sw_finding){.rule = SW_NOT_JUDGED,
                            .message = sw_arena_printf(run->arena, "%s: %s", why, cause),
                            .fix = ""};
}

/* The webhook passes over a pod without GPUs, so its silence is an error only if `has_gpus`. */
static void judge(struct dry_run *run, const struct sw_origin *origin, const struct sw_json *spec,
                  bool has_gpus)
{
    const struct sw_json *object = spec;

    if (sw_failed(&run->unreachable))
        return;
    while (object->parent)
        object = object->parent;

    const struct reviewed_kind *kind = find_kind(object, origin->kind);
    SW_AUTO_JSON struct json_object *body = sw_json_new_object();
    if (kind)
        fill_from_object(body, object);
    else
        fill_stand_in(body, origin->kind, spec);

    SW_AUTO_VERDICT struct sw_verdict verdict = {0};
    struct sw_error err = {0};
    enum answer answer =
        ask(run, kind ? kind : stand_in_kind, origin->namespace, body, &verdict, &err);
    if (answer == REVIEWED) {
        sw_check_result_add_verdict(&run->result, origin, spec, &verdict, run->arena);
    } else if (answer == INVALID && !kind) {
        add_not_judged(run, origin, spec,
                       "this template is not a valid pod until its operator completes "
                       "it, so a dry run cannot judge it",
                       err.message);
    } else if (answer == ACCEPTED_UNREVIEWED && !has_gpus) {
        add_not_judged(run, origin, spec,
                       "this pod asks for an extended resource, which may not be a GPU",
                       err.message);
    } else {
        sw_error_prefix(&err, "cannot check %s %s/%s by a dry run", origin->kind, origin->namespace,
                        origin->name);
        err.line = SW_MAX(sw_json_line(spec), 1);
        sw_check_result_add_error(&run->result, origin->file, &err, run->arena);
    }
}

static void on_gpu_pod(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                       const struct sw_json *spec)
{
    (void)pod;
    judge(context, origin, spec, true);
}

static void on_extended_pod(void *context, const struct sw_origin *origin,
                            const struct sw_json *spec)
{
    judge(context, origin, spec, false);
}

static void on_stray_request(void *context, const struct sw_origin *origin,
                             const struct sw_stray_request *request)
{
    struct dry_run *run = context;

    sw_check_result_add_stray(&run->result, origin, request, run->arena);
}

static void on_error(void *context, const char *file, const struct sw_error *err)
{
    struct dry_run *run = context;

    sw_check_result_add_error(&run->result, file, err, run->arena);
}

bool sw_check_by_dry_run(const struct sw_source *source, const struct sw_options *options,
                         struct sw_output *out, struct sw_error *err)
{
    if (sw_flag(options, "config"))
        return sw_error_prefix(err, "--config needs a cluster that you may read, or --snapshot; "
                                    "without it, check asks the installed webhook");

    struct dry_run run = {.kube = source->kube, .arena = &out->arena};
    const struct sw_applied_visitor visitor = {.pod = on_gpu_pod,
                                               .extended_pod = on_extended_pod,
                                               .stray_request = on_stray_request,
                                               .error = on_error,
                                               .context = &run};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(source->cache);

    sw_manifests_apply(&cluster, &source->files, source->namespace, sw_now(), &visitor,
                       &(struct sw_error){0});
    *err = run.unreachable;
    if (sw_failed(err))
        return false;

    sw_check_result_write(&run.result, out);
    sw_json_set_text(sw_output_json(out), "limits", LIMITS);
    if (options->format == SW_FORMAT_TABLE)
        sw_output_line(out, LIMITS);
    else if (options->format != SW_FORMAT_JSON && options->format != SW_FORMAT_YAML)
        sw_print_problem(LIMITS);
    return true;
}
