#include "shared/codec/kserve.h"

#include "shared/json/lines.h"
#include "shared/json/reader.h"
#include "shared/model/sharing.h"

#define ACCELERATOR_ANNOTATION "serving.kserve.io/gke-accelerator"

static const char *const server_keys[] = {
    "model",       "sklearn", "xgboost",  "tensorflow", "pytorch", "triton", "onnx",
    "huggingface", "pmml",    "lightgbm", "paddle",     "art",     "alibi",  NULL,
};

static bool is_mapping(const struct sw_json *at)
{
    return sw_json_is(at, json_type_object);
}

/* Returns a new mapping with the members of `at`, or an empty one if that is not a mapping. */
static struct json_object *copy_of(const struct sw_json *at)
{
    struct json_object *copy = sw_lines_start(sw_json_new_object(), sw_json_line(at));

    if (is_mapping(at))
        sw_lines_merge(copy, at->value, SW_MERGE_KEEP);
    return copy;
}

/* Takes over `value`, puts it in the place of `at` in the copy of its parent, and returns it. */
static struct json_object *put(struct json_object *copy, const struct sw_json *at,
                               struct json_object *value)
{
    sw_lines_add(copy, at->key, value, sw_json_line(at));
    return value;
}

static void move_server_to_containers(struct json_object *pod, const struct sw_json *server)
{
    const struct sw_json others = sw_json_get(server->parent, "containers");
    unsigned line = sw_json_line(server);
    struct json_object *containers = put(pod, &others, sw_lines_start(sw_json_new_array(), line));
    struct json_object *container = copy_of(server);

    sw_lines_add(container, "name", sw_json_new_text("kserve-container"), line);
    sw_lines_add(containers, NULL, container, line);
    SW_JSON_ITEMS (other, &others)
        sw_lines_add(containers, NULL, json_object_get(other.value), sw_json_line(&other));
    put(pod, server, NULL);
}

/* The pods get the service's annotations and the component's. KServe's webhook turns one of them
 * into a node selector. */
static void pass_down_annotations(struct json_object *pod, const struct sw_json *component,
                                  const struct sw_json *of_service)
{
    const struct sw_json own = sw_json_get(component, "annotations");
    const struct sw_json selector = sw_json_get(component, "nodeSelector");
    struct json_object *annotations = put(pod, &own, copy_of(&own));

    if (is_mapping(of_service))
        sw_lines_merge(annotations, of_service->value, SW_MERGE_KEEP);

    struct json_object *accelerator = json_object_object_get(annotations, ACCELERATOR_ANNOTATION);
    if (accelerator)
        sw_lines_add(put(pod, &selector, copy_of(&selector)), SW_LABEL_GKE_ACCELERATOR,
                     json_object_get(accelerator), sw_json_line(&selector));
}

static struct json_object *expand_component(const struct sw_json *component,
                                            const struct sw_json *service_annotations)
{
    struct json_object *pod = copy_of(component);

    pass_down_annotations(pod, component, service_annotations);
    SW_JSON_MEMBERS (member, component) {
        if (is_mapping(&member) && sw_is_one_of(member.key, server_keys)) {
            move_server_to_containers(pod, &member);
            break; /* KServe allows only one */
        }
    }
    return pod;
}

struct json_object *sw_kserve_expand(struct json_object *object, const char *api_version,
                                     const char *kind)
{
    const struct sw_json *root = SW_JSON_LENIENT(object);
    const struct sw_json spec = sw_json_get(root, "spec"), metadata = sw_json_get(root, "metadata");

    if (!sw_streq(kind, "InferenceService") || !is_mapping(&spec) ||
        (sw_is_set(api_version) && !sw_startswith(api_version, "serving.kserve.io/")))
        return NULL;

    struct json_object *expanded = copy_of(root);
    struct json_object *components = put(expanded, &spec, copy_of(&spec));
    SW_JSON_MEMBERS (member, &spec)
        if (is_mapping(&member) &&
            sw_is_one_of(member.key, SW_TEXTS("predictor", "transformer", "explainer")))
            put(components, &member,
                expand_component(&member, SW_JSON_AT(&metadata, "annotations")));
    return expanded;
}
