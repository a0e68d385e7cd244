/* snapshot.c: the files that the `commands` row gives to sliceward, and their history.
 *
 * The nodes and pods are those of fleet.h, in three namespaces, of which the last is production.
 * They have only the fields that matter, so that reading them does not hide what follows. For each
 * six nodes, one more Deployment waits in the second namespace for the first pool's GPU replicas.
 */
#include <inttypes.h>
#include <stdio.h>

#include "shared/base/text.h"
#include "tests/bench/speed/serve.h"
#include "tests/bench/speed/telemetry.h"

enum {
    FEW_NAMESPACES = 3,
    NODES_PER_WAITING_WORKLOAD = 6,
};

static struct fleet fleet;
static bool has_claims; /* the DRA driver gives out all GPUs but the MIG slices */

/* Prints JSON that is written with single quotes, for legibility. */
SW_PRINTF(1, 2) static void print(const char *format, ...)
{
    char text[2048];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    fputs(text, stdout);
}

/* Leaves the object's metadata open. */
static void begin_object(const char *api_version, const char *kind, const char *namespace,
                         const char *name)
{
    static const char *separator = "";

    print("%s\n{'apiVersion':'%s','kind':'%s','metadata':{'name':'%s',"
          "'creationTimestamp':'2026-01-01T00:00:00Z'",
          separator, api_version, kind, name);
    if (namespace)
        print(",'namespace':'%s'", namespace);
    separator = ",";
}

static bool uses_dra(int64_t node)
{
    return has_claims && !sw_is_set(pool_of(node)->mig_profile);
}

static void print_slice(int64_t node)
{
    const struct pool *pool = pool_of(node);
    const struct name name = node_name(node);

    begin_object("resource.k8s.io/v1", "ResourceSlice", NULL, name.text);
    print("},'spec':{'driver':'gpu.nvidia.com','nodeName':'%s',"
          "'pool':{'name':'%s','generation':1,'resourceSliceCount':1},'devices':[",
          name.text, name.text);
    for (int i = 0; i < pool->devices; i++) {
        print("%s{'name':'gpu-%d','attributes':{'type':{'string':'gpu'},"
              "'productName':{'string':'%s'},'uuid':{'string':'GPU-%016" PRIx64 "'}},"
              "'capacity':{'memory':{'value':'%dMi'",
              i > 0 ? "," : "", i, pool->product, noise(node * GPU_PODS_PER_NODE + i), pool->mib);
        if (pool->replicas > 1)
            print(",'requestPolicy':{'default':'%dMi'}}},'allowMultipleAllocations':true}",
                  pool->mib / pool->replicas);
        else
            print("}}}");
    }
    print("]}}");
}

static void print_node(int64_t node)
{
    const struct pool *pool = pool_of(node);
    const struct name name = node_name(node);

    begin_object("v1", "Node", NULL, name.text);
    print(",'labels':{'kubernetes.io/hostname':'%s','topology.kubernetes.io/region':'us-east-1',"
          "'node.kubernetes.io/instance-type':'%s','eks.amazonaws.com/nodegroup':'%s'",
          name.text, pool->instance_type, pool->product);
    if (!uses_dra(node))
        print(",'nvidia.com/gpu.product':'%s','nvidia.com/gpu.count':'%d',"
              "'nvidia.com/gpu.memory':'%d','nvidia.com/gpu.replicas':'%d',"
              "'nvidia.com/mig.strategy':'single','nvidia.com/gpu.sharing-strategy':'%s'",
              pool->product, pool->devices, pool->mib, pool->replicas,
              pool->replicas > 1 ? "time-slicing" : "none");
    print("}},'status':{'allocatable':{'cpu':'96','memory':'1Ti','pods':'250'");
    if (!uses_dra(node))
        print(",'nvidia.com/gpu':'%d'", pool->devices * pool->replicas);
    print("}}}");
    if (uses_dra(node))
        print_slice(node);
}

static bool waits(int64_t pod)
{
    return pod >= fleet.pods;
}

/* The node that the pod is on, or one of the pool that it waits for. */
static int64_t node_of(int64_t pod)
{
    return waits(pod) ? 0 : pod / GPU_PODS_PER_NODE;
}

static struct name namespace_of(int64_t pod)
{
    return waits(pod) ? namespace_name(1) : pod_namespace(pod);
}

#define ONE_GPU \
    "{'devices':{'requests':[{'name':'gpu','exactly':{'deviceClassName':'gpu.nvidia.com'}}]}}"

static void print_claim(int64_t pod)
{
    const struct pool *pool = pool_of(node_of(pod));

    begin_object("resource.k8s.io/v1", "ResourceClaim", namespace_of(pod).text, pod_name(pod).text);
    print("},'spec':" ONE_GPU);
    if (!waits(pod)) {
        print(",'status':{'allocation':{'devices':{'results':[{'request':'gpu',"
              "'driver':'gpu.nvidia.com','pool':'%s','device':'gpu-%" PRId64 "'",
              node_name(node_of(pod)).text, pod % GPU_PODS_PER_NODE);
        if (pool->replicas > 1)
            print(",'shareID':'%" PRId64 "','consumedCapacity':{'memory':'%dMi'}", pod,
                  pool->mib / pool->replicas);
        print("}]}}}");
    }
    print("}");
}

/* Leaves the spec open. */
static void begin_pod_spec(int64_t pod)
{
    print("'spec':{'nodeSelector':{'eks.amazonaws.com/nodegroup':'%s'},'containers':[{"
          "'name':'server','image':'server','resources':{'requests':{'cpu':'2','memory':'8Gi'},",
          pool_of(node_of(pod))->product);
    if (uses_dra(node_of(pod)))
        print("'claims':[{'name':'gpu'}]}}],"
              "'resourceClaims':[{'name':'gpu','resourceClaimTemplateName':'gpu'}]");
    else
        print("'limits':{'nvidia.com/gpu':'1'}}}]");
}

static void print_pod(int64_t pod)
{
    const struct name name = pod_name(pod), hash = template_hash(pod);

    begin_object("v1", "Pod", namespace_of(pod).text, name.text);
    print(",'uid':'%" PRId64 "','labels':{'pod-template-hash':'%s'},'ownerReferences':[{"
          "'apiVersion':'apps/v1','kind':'ReplicaSet','name':'%s-%s','controller':true}]},",
          pod, hash.text, workload_name(pod).text, hash.text);
    begin_pod_spec(pod);
    if (!waits(pod))
        print(",'nodeName':'%s'", node_name(node_of(pod)).text);
    print("},'status':{'phase':'%s'", waits(pod) ? "Pending" : "Running");
    if (uses_dra(node_of(pod)))
        print(",'resourceClaimStatuses':[{'name':'gpu','resourceClaimName':'%s'}]", name.text);
    print("}}");
    if (uses_dra(node_of(pod)))
        print_claim(pod);
}

static void print_namespace(int64_t index)
{
    const struct name name = namespace_name(index);

    begin_object("v1", "Namespace", NULL, name.text);
    print(",'labels':{'sliceward.io/production':'%s'}}}",
          index == FEW_NAMESPACES - 1 ? "true" : "false");
    if (has_claims) {
        begin_object("resource.k8s.io/v1", "ResourceClaimTemplate", name.text, "gpu");
        print("},'spec':{'spec':" ONE_GPU "}}");
    }
}

/* Every other pool is shared. None has nodes. */
static void print_node_pool(int64_t index)
{
    char name[32];

    snprintf(name, sizeof name, "pool-%" PRId64, index);
    begin_object("karpenter.sh/v1", "NodePool", NULL, name);
    print("},'spec':{'template':{'metadata':{'labels':{'nvidia.com/gpu.replicas':'%d'}},'spec':{"
          "'nodeClassRef':{'group':'eks.amazonaws.com','kind':'NodeClass','name':'default'},"
          "'requirements':[{'key':'node.kubernetes.io/instance-type','operator':'In',"
          "'values':['g6.xlarge']}]}}}}",
          index % 2 == 0 ? 4 : 1);
}

static void open_fleet(const char *nodes, const char *claims)
{
    fleet.nodes = number(nodes);
    fleet.pods = fleet.nodes * GPU_PODS_PER_NODE;
    fleet.waiting = fleet.nodes / NODES_PER_WAITING_WORKLOAD * PODS_PER_WORKLOAD;
    has_claims = sw_streq(claims, "claims");
    fleet_use_namespaces(FEW_NAMESPACES);
}

void run_snapshot(char **args)
{
    open_fleet(args[0], args[1]);
    print("{'apiVersion':'v1','kind':'List','items':[");
    for (int64_t i = 0; i < FEW_NAMESPACES; i++)
        print_namespace(i);
    if (has_claims) {
        begin_object("resource.k8s.io/v1", "DeviceClass", NULL, "gpu.nvidia.com");
        print("},'spec':{'selectors':[{'cel':{"
              "'expression':'device.driver == \\'gpu.nvidia.com\\''}}]}}");
    }
    for (int64_t i = 0; i < fleet.nodes; i++)
        print_node(i);
    for (int64_t i = 0; i < fleet.pods + fleet.waiting; i++)
        print_pod(i);
    for (int64_t i = 0; i < number(args[2]); i++)
        print_node_pool(i);
    print("]}\n");
}

/* Prints the Deployment of every pod of the snapshot. */
void run_manifests(char **args)
{
    open_fleet(args[0], args[1]);
    print("{'apiVersion':'v1','kind':'List','items':[");
    for (int64_t pod = 0; pod < fleet.pods + fleet.waiting; pod += PODS_PER_WORKLOAD) {
        begin_object("apps/v1", "Deployment", namespace_of(pod).text, workload_name(pod).text);
        print("},'spec':{'replicas':%d,'template':{", PODS_PER_WORKLOAD);
        begin_pod_spec(pod);
        print("}}}}");
    }
    print("]}\n");
}

static struct MHD_Response *answer(const struct exchange *exchange)
{
    struct sw_buf reply = {0};

    add_range_reply(&reply, &fleet, sw_buf_text(&exchange->body));
    return response_of(&reply);
}

void run_snapshot_history(char **args)
{
    const struct MHD_OptionItem none[] = {{MHD_OPTION_END}};

    open_fleet(args[1], "");
    serve(args[0], MHD_USE_THREAD_PER_CONNECTION, none, answer);
}
