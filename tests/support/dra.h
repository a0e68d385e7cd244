/* dra.h: DRA objects for tests, in the forms that NVIDIA's driver publishes. */
#pragma once

#include "tests/support/fixtures.h"

/* clang-format off */
#define SLICE_WITH(node, name, pool, spec) \
    "---\n{kind: ResourceSlice, metadata: {name: " name "}, spec: {driver: gpu.nvidia.com, nodeName: " node \
    ", pool: {name: " node ", " pool "}, " spec "}}\n"
#define SLICE(node, devices) SLICE_WITH(node, node, "generation: 1, resourceSliceCount: 1", "devices: [" devices "]")
#define DRA_NODE(name, devices) NODE(name, "", "") SLICE(name, devices)

/* The UUIDs are those that scene.h gives a node's GPUs. */
#define DEVICE_WITH(node, index, product, fields) \
    "{name: gpu-" #index ", attributes: {type: {string: gpu}, uuid: {string: GPU-" node #index "}, productName: {string: " product "}}, " fields "}, "
#define WHOLE_GPU(node, index) DEVICE_WITH(node, index, "NVIDIA L4", "capacity: {memory: {value: 23034Mi}}")
#define WHOLE_A100(node, index) DEVICE_WITH(node, index, "NVIDIA A100-SXM4-80GB", "capacity: {memory: {value: 80Gi}}")
#define MEMORY_POLICY(by_default, min) \
    "memory: {value: 23034Mi, requestPolicy: {default: " by_default ", validRange: {min: " min ", max: 23034Mi, step: 1Mi}}}"
#define SEVERAL(node, index, capacity) DEVICE_WITH(node, index, "NVIDIA L4", "allowMultipleAllocations: true, capacity: {" capacity "}")
#define BY_MEMORY(node, index) SEVERAL(node, index, MEMORY_POLICY("23034Mi", "1Mi"))
#define UNLIMITED(node, index) SEVERAL(node, index, MEMORY_POLICY("0", "0"))
#define FOUR_SHARES(node, index) \
    SEVERAL(node, index, MEMORY_POLICY("0", "0") ", shares: {value: 4, requestPolicy: {default: 1, validRange: {min: 1, max: 4, step: 1}}}")

#define MIG_DEVICE(node, index, name, profile, attributes, fields) \
    "{name: " name ", attributes: {type: {string: mig}, profile: {string: " profile "}, parentUUID: {string: GPU-" node #index "}, " \
    "productName: {string: NVIDIA A100-SXM4-80GB}, " attributes "}, " fields "}, "
#define STATIC_MIG(node, index, name, profile) MIG_DEVICE(node, index, name, profile, "uuid: {string: MIG-" name "}", "")

/* An A100 whose two halves of memory can be had whole, as two 3g.40gb slices, or with a 1g.10gb slice in the first. */
#define CONSUMES(counters) "consumesCounters: [{counterSet: gpu-0, counters: {" counters "}}]"
#define LOW_HALF "low: {value: 1}, "
#define HIGH_HALF "high: {value: 1}, "
#define DYNAMIC_MIG_NODE(name) \
    NODE(name, "", "") \
    SLICE_WITH(name, name "-counters", "generation: 1, resourceSliceCount: 2", "sharedCounters: [{name: gpu-0, counters: {" LOW_HALF HIGH_HALF "}}]") \
    SLICE_WITH(name, name, "generation: 1, resourceSliceCount: 2", "devices: [" \
        DEVICE_WITH(name, 0, "NVIDIA A100-SXM4-80GB", "capacity: {memory: {value: 80Gi}}, " CONSUMES(LOW_HALF HIGH_HALF)) \
        MIG_DEVICE(name, 0, "low", "3g.40gb", "", CONSUMES(LOW_HALF)) MIG_DEVICE(name, 0, "high", "3g.40gb", "", CONSUMES(HIGH_HALF)) \
        MIG_DEVICE(name, 0, "small", "1g.10gb", "", CONSUMES(LOW_HALF)) "]")

#define SELECTOR(expression) "selectors: [{cel: {expression: \"" expression "\"}}]"
#define ATTRIBUTE "device.attributes['gpu.nvidia.com']."
#define CLASS_WITH(name, metadata, type, spec) \
    "---\n{kind: DeviceClass, metadata: {name: " name ", " metadata "}, spec: {" \
    SELECTOR("device.driver == 'gpu.nvidia.com' && " ATTRIBUTE "type == '" type "'") ", " spec "}}\n"
#define CLASSES CLASS_WITH("gpu.nvidia.com", "", "gpu", "") CLASS_WITH("mig.nvidia.com", "", "mig", "")
#define SERVES_GPU "extendedResourceName: nvidia.com/gpu"

#define REQUEST(name, class, fields) "{name: " name ", exactly: {deviceClassName: " class ", " fields "}}, "
#define A_GPU(fields) REQUEST("gpu", "gpu.nvidia.com", fields)
#define A_SLICE(profile) REQUEST("gpu", "mig.nvidia.com", SELECTOR(ATTRIBUTE "profile == '" profile "'"))
#define PART(memory) "capacity: {requests: {memory: " memory "}}"
#define RESULT(request, node, device, fields) "{request: " request ", driver: gpu.nvidia.com, pool: " node ", device: " device ", " fields "}, "
#define CLAIM_OF(namespace, name, requests) CLAIM_WITH("ResourceClaim", namespace, name, "{devices: {requests: [" requests "]}}")
#define ALLOCATED(namespace, name, requests, results) \
    CLAIM_WITH("ResourceClaim", namespace, name, "{devices: {requests: [" requests "]}}, status: {allocation: {devices: {results: [" results "]}}}")

/* A pod in "dev" that runs on the node, with a claim of its own name for one device. */
#define HOLDER(name, node, requests, device) \
    ALLOCATED("dev", name, requests, RESULT("gpu", node, device, "")) POD_WITH("dev", name, "", "nodeName: " node ", " USES_CLAIM(name))
/* clang-format on */
