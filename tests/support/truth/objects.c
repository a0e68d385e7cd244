#include "tests/support/truth/render.h"

#include "shared/base/time_text.h"
#include "shared/model/history.h"

/* The generator's names need no escaping, and nor do the label values that a plan may add. */
struct writer {
    const struct true_fleet *fleet;
    struct sw_buf text;
    true_object_fn *visit;
    void *context;
};

/* Adds JSON that is written with ' for ". */
SW_PRINTF(2, 3) static void add(struct writer *writer, const char *format, ...)
{
    size_t start = writer->text.length;
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&writer->text, format, args);
    va_end(args);
    for (size_t i = start; i < writer->text.length; i++)
        if (writer->text.data[i] == '\'')
            writer->text.data[i] = '"';
}

/* Each member and item is written with a comma after it, which this takes off the last. */
static void close_with(struct writer *writer, const char *text)
{
    if (writer->text.data[writer->text.length - 1] == ',')
        sw_buf_truncate(&writer->text, writer->text.length - 1);
    add(writer, "%s", text);
}

static struct sw_time_text time_before(const struct writer *writer, int steps)
{
    return sw_time_format(writer->fleet->now - steps * SW_STEP_SECONDS);
}

/* Leaves the metadata open. */
static void begin(struct writer *writer, const char *kind, const char *namespace, const char *name,
                  int age_steps)
{
    sw_buf_truncate(&writer->text, 0);
    add(writer, "{'apiVersion':'v1','kind':'%s','metadata':{'name':'%s','uid':'%s-%d',", kind, name,
        name, age_steps);
    add(writer, "'resourceVersion':'1','creationTimestamp':'%s',",
        time_before(writer, age_steps).text);
    if (namespace)
        add(writer, "'namespace':'%s',", namespace);
}

static void finish(struct writer *writer, const char *plural)
{
    close_with(writer, "}");
    writer->visit(writer->context, plural, writer->text.data);
}

static void add_labels(struct writer *writer, const sw_labels *labels)
{
    SW_EACH (label, *labels)
        add(writer, "'%s':'%s',", label->key, label->value);
}

static void write_namespace(struct writer *writer, const char *name, bool is_production)
{
    begin(writer, "Namespace", NULL, name, OLD_STEPS);
    add(writer, "'labels':{'environment':'%s'}}", is_production ? "production" : "dev");
    finish(writer, "namespaces");
}

static void write_node(struct writer *writer, const struct true_node *node)
{
    begin(writer, "Node", NULL, node->name, OLD_STEPS);
    if (node->forbids_removal)
        add(writer, "'annotations':{'karpenter.sh/do-not-disrupt':'true'},");
    add(writer, "'labels':{");
    add_labels(writer, &node->labels);
    close_with(writer, "}},'spec':{'taints':[");
    SW_EACH (taint, node->pool->taints)
        add(writer, "{'key':'%s','value':'%s','effect':'%s'},", taint->key, taint->value,
            taint->effect);
    close_with(writer, "]},'status':{'conditions':[{'type':'Ready','status':'True'}],");
    for (const char *const *key = SW_TEXTS("capacity", "allocatable"); *key; key++) {
        add(writer, "'%s':{'cpu':'%d','memory':'%dGi','pods':'%d',", *key, node->type->cpus,
            node->type->gib, node->max_pods);
        SW_EACH (offer, node->offers)
            add(writer, "'%s':'%d',", offer->resource, offer->devices * offer->device.replicas);
        close_with(writer, "},");
    }
    close_with(writer, "}");
    finish(writer, "nodes");
}

static void add_owner(struct writer *writer, const char *kind, const char *name)
{
    add(writer, "'ownerReferences':[{'apiVersion':'%s','kind':'%s','name':'%s','uid':'%s',",
        sw_streq(kind, "Job") ? "batch/v1" : "apps/v1", kind, name, name);
    add(writer, "'controller':true}],");
}

static void write_daemon(struct writer *writer, const struct true_node *node, int number)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    const char *owner = sw_arena_printf(&arena, "agent%d", number);

    begin(writer, "Pod", "kube-system", sw_arena_printf(&arena, "%s-%s", owner, node->name),
          OLD_STEPS);
    add_owner(writer, "DaemonSet", owner);
    close_with(writer, "},");
    add(writer, "'spec':{'nodeName':'%s','tolerations':[{'operator':'Exists'}],", node->name);
    add(writer, "'containers':[{'name':'agent','image':'agent','resources':{'requests':");
    add(writer, "{'cpu':'%dm','memory':'%dGi'}}}]},", DAEMON_CPU_MILLI, DAEMON_GIB);
    add(writer, "'status':{'phase':'Running'}");
    finish(writer, "pods");
}

static void add_pod_metadata(struct writer *writer, const struct true_pod *pod, int steps_ago)
{
    static const char *const owner_kinds[TRUE_BARE_POD + 1] = {[TRUE_DEPLOYMENT] = "ReplicaSet",
                                                               [TRUE_STATEFUL_SET] = "StatefulSet",
                                                               [TRUE_JOB] = "Job",
                                                               [TRUE_CRON_JOB] = "Job"};
    const struct true_workload *workload = pod->workload;

    if (owner_kinds[workload->kind])
        add_owner(writer, owner_kinds[workload->kind],
                  true_owner_name(writer->fleet, pod, steps_ago).text);
    add(writer, "'labels':{'app':'%s',", workload->name);
    if (workload->kind == TRUE_DEPLOYMENT)
        add(writer, "'pod-template-hash':'%s',", true_revision(workload));
    if (workload->kind == TRUE_SESSIONS)
        add(writer, "'component':'singleuser-server',");
    close_with(writer, "},'annotations':{");
    if (workload->kind == TRUE_SESSIONS)
        add(writer, "'hub.jupyter.org/profile':'%s',", workload->name);
    if (workload->forbids_disruption)
        add(writer, "'karpenter.sh/do-not-disrupt':'true',");
    if (workload->refuses_sharing)
        add(writer, "'sliceward.io/shared-gpu':'never',");
    if (workload->is_kept)
        add(writer, "'sliceward.io/plan':'keep',");
    if (workload->hints_memory)
        add(writer, "'sliceward.io/expected-gpu-memory':'%dMi',", workload->memory_mib);
    close_with(writer, "}},");
}

static void add_container(struct writer *writer, const struct true_workload *workload)
{
    add(writer, "'containers':[{'name':'main',");
    if (workload->reserved_fraction > 0)
        add(writer, "'image':'vllm/vllm-openai','args':['--gpu-memory-utilization=%g'],",
            workload->reserved_fraction);
    else
        add(writer, "'image':'registry.example/%s',", workload->name);
    add(writer, "'resources':{'requests':{'cpu':'%dm','memory':'%dGi'},", workload->cpu_milli,
        workload->gib);
    if (workload->gpus > 0)
        add(writer, "'limits':{'%s':'%d'}", workload->request.resource, workload->gpus);
    close_with(writer, "}}],");
}

static void add_node_affinity(struct writer *writer, const struct true_request *request)
{
    static const char *const operators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};

    add(writer, "'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':");
    add(writer, "{'nodeSelectorTerms':[");
    SW_EACH (term, request->affinity) {
        add(writer, "{'matchExpressions':[");
        SW_EACH (requirement, *term) {
            add(writer, "{'key':'%s','operator':'%s','values':[", requirement->key,
                operators[requirement->op]);
            SW_EACH (value, requirement->values)
                add(writer, "'%s',", *value);
            close_with(writer, "]},");
        }
        close_with(writer, "]},");
    }
    close_with(writer, "]}},");
}

static void add_placement(struct writer *writer, const struct true_workload *workload)
{
    add(writer, "'nodeSelector':{");
    add_labels(writer, &workload->request.selector);
    close_with(writer, "},'tolerations':[");
    SW_EACH (toleration, workload->request.tolerations)
        add(writer, "{'key':'%s','operator':'%s','value':'%s','effect':'%s'},", toleration->key,
            toleration->op, toleration->value, toleration->effect);
    close_with(writer, "],'affinity':{");
    if (workload->request.affinity.count > 0)
        add_node_affinity(writer, &workload->request);
    if (workload->avoids) {
        add(writer, "'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{");
        add(writer, "'topologyKey':'%s','labelSelector':{'matchLabels':{'app':'%s'}}}]}",
            SW_LABEL_HOSTNAME, workload->avoids);
    }
    close_with(writer, "},");
}

static void write_volume(struct writer *writer, const struct true_pod *pod, const char *name)
{
    bool is_local = pod->workload->volume == TRUE_LOCAL_VOLUME;

    begin(writer, "PersistentVolumeClaim", pod->workload->namespace->name, name, OLD_STEPS);
    close_with(writer, "},");
    add(writer, "'spec':{'volumeName':'%s'},'status':{'phase':'Bound'}", name);
    finish(writer, "persistentvolumeclaims");

    begin(writer, "PersistentVolume", NULL, name, OLD_STEPS);
    close_with(writer, "},'spec':{");
    if (is_local)
        add(writer, "'local':{'path':'/data'},");
    add(writer, "'nodeAffinity':{'required':{'nodeSelectorTerms':[{'matchExpressions':[{");
    add(writer, "'key':'%s','operator':'In','values':['%s']}]}]}}}",
        is_local ? SW_LABEL_HOSTNAME : SW_LABEL_ZONE,
        is_local ? pod->node->name : pod->volume_zone);
    finish(writer, "persistentvolumes");
}

/* `steps_ago` is the last step of its run, so it is above 0 for a pod that has finished. */
static void write_pod(struct writer *writer, const struct true_pod *pod, int steps_ago)
{
    const struct true_workload *workload = pod->workload;
    const struct true_name name = true_pod_name(writer->fleet, pod, steps_ago);
    int age_steps = true_run_start(pod, steps_ago) + 1;

    if (pod->has_moved && writer->fleet->applied_steps > 0)
        age_steps = SW_MIN(age_steps, writer->fleet->applied_steps);
    if (pod->volume_zone)
        write_volume(writer, pod, name.text);
    begin(writer, "Pod", workload->namespace->name, name.text, age_steps);
    add_pod_metadata(writer, pod, steps_ago);

    add(writer, "'spec':{'restartPolicy':'%s',", true_is_batch(workload) ? "Never" : "Always");
    add_container(writer, workload);
    add_placement(writer, workload);
    if (pod->volume_zone)
        add(writer, "'volumes':[{'name':'data','persistentVolumeClaim':{'claimName':'%s'}}],",
            name.text);
    if (true_is_pending(pod)) {
        close_with(writer, "},'status':{'phase':'Pending'}");
        finish(writer, "pods");
        return;
    }

    add(writer, "'nodeName':'%s'},'status':{'phase':'%s','startTime':'%s',", pod->node->name,
        steps_ago > 0 ? "Succeeded" : "Running", time_before(writer, age_steps).text);
    if (steps_ago > 0)
        add(writer, "'containerStatuses':[{'state':{'terminated':{'finishedAt':'%s'}}}]",
            time_before(writer, steps_ago).text);
    close_with(writer, "}");
    finish(writer, "pods");
}

static void write_pods(struct writer *writer, const struct true_workload *workload)
{
    SW_EACH (pod, workload->pods) {
        bool ran_elsewhere = pod->has_moved && writer->fleet->applied_steps > 0;

        if (true_is_pending(pod) || (pod->node && true_runs(pod, 0)))
            write_pod(writer, pod, 0);
        else if (pod->node && workload->leaves_finished_pod && !ran_elsewhere)
            write_pod(writer, pod, __builtin_ctz(pod->hours) * HOUR_STEPS);
    }
}

void true_render_objects(const struct true_fleet *fleet, true_object_fn *visit, void *context)
{
    struct writer writer = {.fleet = fleet, .visit = visit, .context = context};

    write_namespace(&writer, "kube-system", false);
    SW_EACH (namespace, fleet->namespaces)
        write_namespace(&writer, (*namespace)->name, (*namespace)->is_production);
    SW_EACH (node, fleet->nodes) {
        write_node(&writer, *node);
        for (int number = 0; number < fleet->daemons; number++)
            write_daemon(&writer, *node, number);
    }
    SW_EACH (workload, fleet->workloads)
        write_pods(&writer, *workload);
    sw_buf_done(&writer.text);
}

void true_render_config(const struct true_fleet *fleet, struct sw_buf *out)
{
    sw_buf_printf(out, "engine: {window: %dh}\nnamespaces: {", WINDOW_STEPS / HOUR_STEPS);
    SW_EACH (namespace, fleet->namespaces)
        if ((*namespace)->replica_cap >= 0)
            sw_buf_printf(out, "%s: {replicaCap: %d}, ", (*namespace)->name,
                          (*namespace)->replica_cap);
    sw_buf_add(out, "}\nprices: {instanceTypes: {");
    for (const struct true_type *type = true_types; type < true_types + true_type_count; type++)
        if (!fleet->is_owned && type != fleet->unpriced)
            sw_buf_printf(out, "%s: {onDemand: %g}, ", type->name, type->hourly_price);
    sw_buf_add(out, "}}\n");
}
