/* pools.h: the autoscalers' objects for tests, in the style of fixtures.h. */
#pragma once

#include "tests/support/fixtures.h"

/* clang-format off */
#define NODE_POOL_WITH(name, spec, labels, template) \
    "---\n{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: " name "}, spec: {" spec \
    " template: {metadata: {labels: {" labels "}}, spec: {" template "}}}}\n"
#define NODE_POOL(name, labels, requirements) NODE_POOL_WITH(name, "", labels, "requirements: [" requirements "]")
#define REQUIRE(key, op, values) "{key: " key ", operator: " op ", values: [" values "]}, "
#define AWS(property, values) REQUIRE("karpenter.k8s.aws/instance-" property, "In", values)
#define TYPES(values) REQUIRE("node.kubernetes.io/instance-type", "In", values)
#define CLASS_REF(group, kind) "nodeClassRef: {group: " group ", kind: " kind ", name: c}, "
#define EC2_POOL(name, labels, requirements) \
    NODE_POOL_WITH(name, "", labels, CLASS_REF("karpenter.k8s.aws", "EC2NodeClass") "requirements: [" requirements "]")
#define NODE_CLASS(user_data) \
    "---\n{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass, metadata: {name: c}, spec: {userData: \"" user_data "\"}}\n"
#define BOTTLEROCKET(settings) NODE_CLASS("[settings.kubelet-device-plugins.nvidia]\\n" settings)

#define COMPUTE_CLASS(name, priorities) \
    "---\n{apiVersion: cloud.google.com/v1, kind: ComputeClass, metadata: {name: " name "}, spec: {priorities: [" priorities "]}}\n"
#define GKE_GPU(type, count, sharing) "{gpu: {type: " type ", count: " #count ", gpuSharing: {" sharing "}}}, "
#define TIME_SHARING "sharingStrategy: TIME_SHARING, maxSharedClientsPerGPU: 4"

#define CAPACITY(key, value) "capacity.cluster-autoscaler.kubernetes.io/" key ": '" value "', "
#define SCALES "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: '5', "
#define MACHINES_WITH(kind, name, cluster, metadata, annotations) \
    "---\n{apiVersion: cluster.x-k8s.io/v1beta2, kind: " kind ", metadata: {namespace: capi, name: " name ", " metadata \
    " annotations: {" annotations "}}, spec: {clusterName: " cluster "}}\n"
#define MACHINES(name, annotations) MACHINES_WITH("MachineDeployment", name, "here", "", SCALES CAPACITY("gpu-count", "2") annotations)
#define MACHINE_NODE(name, machine_set, labels, allocatable) \
    NODE_WITH(name, "annotations: {cluster.x-k8s.io/cluster-namespace: capi, cluster.x-k8s.io/cluster-name: here, " \
              "cluster.x-k8s.io/owner-name: " machine_set "}, " LABELS(name, labels), "", allocatable)
/* clang-format on */
