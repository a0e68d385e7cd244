# kube-scheduler's configuration, with sliceward as an extender. docs/placement.md gives the reasons
# for each setting, and the steps for kubeadm and k3s. Replace SLICEWARD_URL with https://IP:PORT.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  kubeconfig: /etc/kubernetes/scheduler.conf
percentageOfNodesToScore: 100
profiles:
  - schedulerName: default-scheduler
    pluginConfig:
      - name: DefaultPreemption
        args: {minCandidateNodesPercentage: 100}
extenders:
  # There is no managedResources, so pods without GPUs come here too.
  - urlPrefix: SLICEWARD_URL
    filterVerb: filter
    preemptVerb: preempt
    prioritizeVerb: prioritize
    weight: 10
    ignorable: true
    httpTimeout: 2s
    nodeCacheCapable: true
    enableHTTPS: true
    tlsConfig:
      serverName: sliceward.sliceward.svc
      caFile: /etc/kubernetes/sliceward/ca.crt
      certFile: /etc/kubernetes/sliceward/client.crt
      keyFile: /etc/kubernetes/sliceward/client.key
