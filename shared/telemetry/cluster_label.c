#include "shared/telemetry/cluster_label.h"

#include "shared/telemetry/dcgm_names.h"

enum {
    MAX_LABEL_NAMES = 64,
    MAX_SHOWN_VALUES = 5,
};

/* A GPU on a node, with the pod that it names, or a node alone. */
struct sw_sighting {
    const sw_labels *labels; /* those that might tell clusters apart */
    const char *node, *pod;  /* the pod's key; may be empty */
    const char *slot, *gpu;  /* the node with the GPU's index, and with its UUID; may be empty */
    bool is_current, node_is_ours, pod_is_ours;
};

typedef SW_LIST(const struct sw_sighting *) sighting_list;

struct count {
    struct sw_map names;
    double ours, others;
};

/* What the series with one value of a label show. */
struct value {
    const char *text; /* first, for sorting */
    sighting_list sightings;
    bool is_current;
    struct count nodes, pods;
    struct sw_map gpus, gpus_by_slot;
    bool is_ours;
};

typedef SW_LIST(struct value *) value_list;

struct label {
    const char *name;
    bool is_usual;
    value_list values;
};

static bool is_usual(const char *name)
{
    return sw_label_name_is_one_of(name,
                                   SW_TEXTS("cluster", "clustername", "clusterid", "k8scluster",
                                            "k8sclustername", "kubernetescluster", "kubecluster"));
}

/* These describe a device, a pod or a scrape, and kube-state-metrics has other values for them. */
static bool may_tell_clusters_apart(const char *name)
{
    return sw_is_set(name) && sw_has_only(name, SW_LETTERS_AND_DIGITS "_./-") &&
           !sw_dcgm_is_identity_label(name) &&
           !sw_startswith_one_of(name, SW_TEXTS("__", "DCGM_", "app_kubernetes_io_")) &&
           !sw_label_name_is_one_of(
               name, SW_TEXTS("instance", "job", "service", "endpoint", "app", "pcibusid", "poduid",
                              "containername", "exportedcontainer", "kubernetesname",
                              "kubernetesnamespace", "kubernetespodname", "controllerrevisionhash",
                              "podtemplategeneration", "prometheusreplica", "replica"));
}

/* Most series have the same such labels, so they share one copy. */
static const sw_labels *label_set_of(struct sw_store_survey *survey, const sw_labels *labels)
{
    struct sw_arena *arena = survey->finder.arena;
    SW_AUTO_BUF struct sw_buf key = {0};

    SW_EACH (label, *labels)
        if (may_tell_clusters_apart(label->key))
            sw_buf_printf(&key, "%s=%zu:%s", label->key, strlen(label->value), label->value);

    sw_labels *set = sw_map_get(&survey->label_sets, sw_buf_text(&key));
    if (set)
        return set;

    set = SW_NEW(arena, sw_labels, 1);
    sw_map_set(&survey->label_sets, arena, sw_arena_text(arena, sw_buf_text(&key)), set);
    SW_EACH (label, *labels) {
        if (!may_tell_clusters_apart(label->key))
            continue;

        const char *name = sw_arena_text(arena, label->key);
        sw_labels_set(set, arena, name, sw_arena_text(arena, label->value));
        if (!sw_texts_contain(&survey->label_names, name) &&
            (survey->label_names.count < MAX_LABEL_NAMES || is_usual(name)))
            *SW_PUSH(arena, survey->label_names) = name;
    }
    return set;
}

void sw_store_survey_add(struct sw_store_survey *survey, const sw_labels *labels, bool is_current)
{
    const struct sw_cluster_state *cluster = survey->finder.cluster;
    struct sw_arena *arena = survey->finder.arena;
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const struct sw_series series = sw_dcgm_identify(labels, true, &scratch);
    const sw_labels *set = label_set_of(survey, labels);
    const char *key = sw_arena_printf(&scratch, "%d %p %s", is_current, (void *)set, series.key);
    if (sw_map_get(&survey->known_sightings, key))
        return;

    /* Another cluster may have a pod of the same name, so a pod does not tell the node here. */
    const char *found = sw_node_of_series(&survey->finder, &series, false);
    const char *node = sw_arena_text(arena, found ? found : series.hostname);
    const char *pod_key = sw_series_names_pod(&series)
                              ? sw_arena_printf(arena, "%s/%s", series.namespace, series.pod)
                              : "";
    const struct sw_pod *pod = sw_cluster_get(cluster, SW_KIND_POD, pod_key);
    const char *index = sw_dcgm_gpu_index(labels);
    int id_length = (int)strcspn(series.device, "/");

    sw_map_set(&survey->known_sightings, arena, sw_arena_text(arena, key), set);
    *SW_PUSH(arena, survey->sightings) = (struct sw_sighting){
        .labels = set,
        .node = node,
        .pod = pod_key,
        .slot = id_length > 0 ? sw_arena_printf(arena, "%s %s", node, index) : "",
        .gpu =
            id_length > 0 ? sw_arena_printf(arena, "%s %.*s", node, id_length, series.device) : "",
        .is_current = is_current,
        .node_is_ours = sw_cluster_node(cluster, node) != NULL,
        .pod_is_ours = pod && (!found || sw_streq(pod->node_name, node)),
    };
}

static void count_once(struct count *count, const char *name, bool is_ours, struct sw_arena *arena)
{
    if (!sw_is_set(name) || sw_map_get(&count->names, name))
        return;
    sw_map_set(&count->names, arena, name, name);
    count->ours += is_ours;
    count->others += !is_ours;
}

/* Nodes and pods come and go, so a value is judged by its past only if it has no present. */
static void weigh(struct value *value, struct sw_arena *arena)
{
    SW_EACH (entry, value->sightings) {
        const struct sw_sighting *sighting = *entry;

        if (strstr(sighting->gpu, " GPU-"))
            sw_map_set(&value->gpus, arena, sighting->gpu, sighting);
        if (sighting->is_current != value->is_current)
            continue;
        count_once(&value->nodes, sighting->node, sighting->node_is_ours, arena);
        count_once(&value->pods, sighting->pod, sighting->pod_is_ours, arena);
        if (sw_is_set(sighting->slot))
            sw_map_set(&value->gpus_by_slot, arena, sighting->slot, sighting->gpu);
    }
}

static struct label label_of(const char *name, const sighting_list *sightings,
                             struct sw_arena *arena)
{
    struct label label = {.name = name, .is_usual = is_usual(name)};
    struct sw_map by_text = {0};

    SW_EACH (sighting, *sightings) {
        const char *text = sw_labels_first((*sighting)->labels, SW_TEXTS(name));
        struct value *value = sw_map_get(&by_text, text);

        /* kube_node_info is asked only for the usual labels. */
        if (!label.is_usual && !sw_is_set((*sighting)->gpu))
            continue;
        if (!value) {
            value = SW_NEW(arena, struct value, 1);
            value->text = text;
            sw_map_set(&by_text, arena, text, value);
            *SW_PUSH(arena, label.values) = value;
        }
        *SW_PUSH(arena, value->sightings) = *sighting;
        value->is_current |= (*sighting)->is_current;
    }
    SW_SORT(label.values, sw_by_first_text_of_pointer);
    return label;
}

static double ours_in(const struct value *value)
{
    return value->nodes.ours + value->pods.ours;
}

static double share_of_ours(const struct value *value)
{
    return ours_in(value) / fmax(1, ours_in(value) + value->nodes.others + value->pods.others);
}

/* Where host names are the exporters' own, only the pods can tell. */
static bool may_be_ours(const struct value *value)
{
    return value->nodes.ours > value->nodes.others ||
           (value->nodes.ours == 0 && value->pods.ours > value->pods.others);
}

/* The same GPU on the same node is one cluster, which is scraped twice or was renamed. */
static bool share_a_gpu(const struct value *a, const struct value *b)
{
    SW_EACH (sighting, a->sightings)
        if (sw_map_get(&b->gpus, (*sighting)->gpu))
            return true;
    return false;
}

/* Can they not both be this cluster? */
static bool are_rivals(const struct label *label, const struct value *a, const struct value *b)
{
    if (a == b || share_a_gpu(a, b))
        return false;
    if (label->is_usual && sw_is_set(a->text) && sw_is_set(b->text))
        return true;
    SW_EACH (sighting, a->sightings) {
        const char *other_gpu = sw_map_get(&b->gpus_by_slot, (*sighting)->slot);

        if ((*sighting)->is_current && b->is_current && other_gpu &&
            !sw_streq(other_gpu, (*sighting)->gpu))
            return true;
    }
    return false;
}

/* A cluster that runs nothing names no wrong pod, which must not make it the better match. */
static bool matches_better(const struct value *a, const struct value *b)
{
    if (ours_in(a) < ours_in(b) || share_of_ours(a) < share_of_ours(b))
        return false;
    return ours_in(a) > ours_in(b) || a->nodes.others < b->nodes.others ||
           (a->pods.ours > 0 && a->pods.others < b->pods.others);
}

enum outcome {
    ONE_CLUSTER, /* as far as this label shows */
    CHOSEN,      /* some of its values are ours, and the others are not */
    AMBIGUOUS,
};

/* The best match is ours. So is what has its GPUs, or has our nodes and is not its rival. */
static enum outcome judge(const struct label *label, struct sw_arena *arena)
{
    const struct value *best = NULL;
    bool has_others = false, has_current = false, has_second_part = false;

    SW_EACH (value, label->values) {
        weigh(*value, arena);
        has_current |= (*value)->is_current;
        if (may_be_ours(*value) && (!best || matches_better(*value, best)))
            best = *value;
    }
    if (!best) {
        const struct value *first = label->values.items[0];
        bool is_foreign = sw_is_set(first->text) && has_current && ours_in(first) == 0;

        return label->is_usual && (label->values.count > 1 || is_foreign) ? AMBIGUOUS : ONE_CLUSTER;
    }

    SW_EACH (entry, label->values) {
        struct value *value = *entry;
        bool is_copy = value == best || share_a_gpu(value, best);
        bool is_rival = are_rivals(label, value, best);
        bool predates_label =
            label->values.count == 2 && !sw_is_set(value->text) && !value->is_current;

        if (is_rival && may_be_ours(value) && !matches_better(best, value))
            return AMBIGUOUS;
        value->is_ours = is_copy || predates_label || (!is_rival && may_be_ours(value));
        has_second_part |= value->is_ours && !is_copy;
        has_others |= !value->is_ours && (value->is_current || label->is_usual);
    }

    /* Another label that divides our own nodes is a pool's or a zone's, and may get new values. */
    return has_others && (label->is_usual || !has_second_part) ? CHOSEN : ONE_CLUSTER;
}

static const char *matcher_of(const struct label *label, struct sw_arena *arena)
{
    bool is_plain = sw_has_only(label->name, SW_LETTERS_AND_DIGITS "_");
    sw_texts texts = {0};

    /* Only DCGM's series were seen to have an unusual label. The cluster's others may lack it. */
    if (!label->is_usual && sw_is_set(label->values.items[0]->text))
        *SW_PUSH(arena, texts) = "";
    SW_EACH (value, label->values)
        if ((*value)->is_ours)
            *SW_PUSH(arena, texts) = (*value)->text;
    return sw_promql_one_of(
        arena, is_plain ? label->name : sw_arena_printf(arena, "\"%s\"", label->name), &texts);
}

static sighting_list without_others(const sighting_list *all, const struct label *label,
                                    struct sw_arena *arena)
{
    sighting_list kept = {0};

    SW_EACH (value, label->values)
        if ((*value)->is_ours)
            SW_EACH (sighting, (*value)->sightings)
                *SW_PUSH(arena, kept) = *sighting;
    SW_EACH (sighting, *all)
        if (!label->is_usual && !sw_is_set((*sighting)->gpu))
            *SW_PUSH(arena, kept) = *sighting;
    return kept;
}

static void fail_as_ambiguous(const struct label *label, struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf values = {0};

    for (size_t i = 0; i < SW_MIN(label->values.count, (size_t)MAX_SHOWN_VALUES); i++)
        sw_buf_printf(&values, "%s\"%.60s\"", i > 0 ? ", " : "", label->values.items[i]->text);
    if (label->values.count > MAX_SHOWN_VALUES)
        sw_buf_printf(&values, " and %zu more", label->values.count - MAX_SHOWN_VALUES);
    sw_fail(err,
            "Prometheus tells clusters apart by the label \"%s\" (%s), and no one value matches "
            "this cluster's nodes and pods; set prometheus.selector to {%s: VALUE} in the config",
            label->name, values.data, label->name);
}

/* A usual label comes first, and then the one with the fewest values. */
static bool is_likelier(const struct label *a, const struct label *b)
{
    if (!b->name || a->is_usual != b->is_usual)
        return !b->name || a->is_usual;
    if (a->values.count != b->values.count)
        return a->values.count < b->values.count;
    return strcmp(a->name, b->name) < 0;
}

/* It can take two labels to name a cluster, as when two regions each have one called "prod". */
const char *sw_cluster_matchers(const struct sw_store_survey *survey, const sw_labels *given,
                                struct sw_error *err)
{
    struct sw_arena *arena = survey->finder.arena;
    SW_AUTO_BUF struct sw_buf matchers = {0};
    sighting_list sightings = {0};

    SW_EACH (sighting, survey->sightings)
        *SW_PUSH(arena, sightings) = sighting;
    for (;;) {
        struct label chosen = {0}, ambiguous = {0};

        SW_EACH (name, survey->label_names) {
            SW_AUTO_ARENA struct sw_arena scratch = {0};
            const struct label label = label_of(*name, &sightings, &scratch);
            if (sw_labels_get(given, *name) || label.values.count < (label.is_usual ? 1U : 2U))
                continue;

            enum outcome outcome = judge(&label, &scratch);
            struct label *likeliest = outcome == CHOSEN ? &chosen : &ambiguous;
            if (outcome != ONE_CLUSTER && is_likelier(&label, likeliest)) {
                *likeliest = label;
                sw_arena_take(arena, &scratch);
            }
        }
        if (!chosen.name && ambiguous.name) {
            fail_as_ambiguous(&ambiguous, err);
            return NULL;
        }
        if (!chosen.name)
            return sw_arena_text(arena, sw_buf_text(&matchers));
        sw_buf_separate(&matchers, ",");
        sw_buf_add(&matchers, matcher_of(&chosen, arena));
        sightings = without_others(&sightings, &chosen, arena);
    }
}
