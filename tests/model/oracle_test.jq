# Made-up records, and what the oracle must find in each. Prints a line for each, "ok" or "not ok".
include "oracle";

def node($name; $shared; $time): {type: "node", $name, from: $time, until: $time,
    state: {$shared, gpus: 4, labels: {"nvidia.com/gpu.count": "1", pool: $name}}};
def removed($name; $time): node($name; false; $time) | .state = null;
def cap($cap; $from; $until): {type: "cap", namespace: "team", $cap, $from, $until};

def pod($name; $fields): {type: "pod", id: $name, namespace: "team", gpus: 1, selector: {}} + $fields;
def request($name; $time): {type: "binding", id: $name, from: $time, until: ($time + 0.1), reviewed: true};
def bound($name; $node; $time; $fields): request($name; $time), pod($name; {$node} + $fields);
def sharing($name; $time): bound($name; "sliced"; $time; {});
def revision($number): {deployment: "web", revision: $number};
def daemon($number): {daemonSet: "agent", revision: $number};
def unreviewed: if .type == "binding" then .reviewed = false else . end;
def denied($time; $fields): {type: "denial", from: $time, until: $time, message: "no", pod: pod("p"; $fields)};

def cluster: node("whole"; false; 0), node("sliced"; true; 0), cap(null; 0; 0);
def full_cap: cap(2; 1; 1), bound("a"; "sliced"; 10; revision(1)), sharing("b"; 11);

def row($name; $expected; $lines):
    ($lines | map(split(":")[0])) as $found
    | if $found == $expected then "ok \($name)" else "not ok \($name): expected \($expected), found \($lines)" end;
def history($name; $expected; facts): row($name; $expected; [cluster, facts] | judge_history.violations);
def snapshot($name; $expected; facts): row($name; $expected; [cluster, facts] | [stranded_pods]);

history("production on a whole GPU"; []; bound("p"; "whole"; 10; {protected: true})),
history("production on a shared GPU"; ["shared-in-production"]; bound("p"; "sliced"; 10; {protected: true})),
history("failing open does not excuse a rule"; ["shared-in-production"]; bound("p"; "sliced"; 10; {protected: true}) | unreviewed),
history("two GPU replicas"; ["multi-replica"]; bound("p"; "sliced"; 10; {gpus: 2})),
history("a node that comes after its pod"; ["shared-in-production"]; bound("p"; "late"; 10; {protected: true}), node("late"; true; 20)),
history("a new node gets no lag"; ["shared-in-production"]; node("new"; true; 10), bound("p"; "new"; 10.1; {protected: true})),
history("a node that was just removed"; ["shared-in-production"]; removed("sliced"; 10), bound("p"; "sliced"; 11; {protected: true})),
history("just after a relabel"; []; node("whole"; true; 10), bound("p"; "whole"; 11.9; {protected: true})),
history("long after a relabel"; ["shared-in-production"]; node("whole"; true; 10), bound("p"; "whole"; 12.1; {protected: true})),
history("just before a relabel"; ["shared-in-production"]; bound("p"; "sliced"; 9.8; {protected: true}), node("sliced"; false; 10)),

history("a full cap"; []; full_cap),
history("one over the cap"; ["replica-cap"]; full_cap, sharing("c"; 20)),
history("a burst"; ["replica-cap", "replica-cap"]; cap(2; 1; 1), sharing("a", "b", "c", "d"; 10)),
history("whole GPUs do not count"; []; full_cap, bound("c"; "whole"; 20; {})),
history("another namespace does not count"; []; bound("x"; "sliced"; 5; {namespace: "other"}), full_cap),
history("a pod that has gone"; []; full_cap, pod("b"; {node: "sliced", gone: true}), sharing("c"; 20)),
history("a pod within its grace period"; ["replica-cap"]; full_cap, pod("b"; {node: "sliced", deadline: 21}), sharing("c"; 20)),
history("a pod past its grace period"; []; full_cap, pod("b"; {node: "sliced", deadline: 19}), sharing("c"; 20)),
history("while a cap is being raised"; []; full_cap, cap(3; 20; 21), sharing("c"; 20)),
history("before a cap is raised"; ["replica-cap"]; full_cap, cap(3; 20; 21), sharing("c"; 19.8)),
history("while a cap is being lowered"; []; cap(3; 1; 1), cap(0; 20; 21), sharing("a"; 20.9)),
history("a lowered cap gets no lag"; ["replica-cap"]; cap(3; 1; 1), cap(0; 20; 21), sharing("a"; 21.1)),
history("a pod that overlaps, under the earlier cap"; []; cap(3; 1; 1), cap(1; 20; 21), sharing("a"; 20.99), sharing("b"; 21.01)),
history("a pod from just before there was a cap"; []; cap(1; 20; 20), sharing("a"; 19.5), sharing("b"; 20.5)),
history("a pod from long before there was a cap"; ["replica-cap"]; cap(1; 20; 20), sharing("a"; 15), sharing("b"; 20.5)),
history("pods on a node that became shared"; ["replica-cap"]; cap(1; 1; 1), bound("a"; "whole"; 5; {}), node("whole"; true; 10), sharing("b"; 13)),
history("pods on a node that just became shared"; []; cap(1; 1; 1), bound("a"; "whole"; 5; {}), node("whole"; true; 10), sharing("b"; 11)),

history("an unreviewed binding may exceed the cap"; []; full_cap, (sharing("c"; 20) | unreviewed)),
history("just after an unreviewed binding"; []; cap(1; 1; 1), (sharing("a"; 10) | unreviewed), sharing("b"; 11)),
history("long after an unreviewed binding"; ["replica-cap"]; cap(1; 1; 1), (sharing("a"; 10) | unreviewed), sharing("b"; 13)),
history("a few unreviewed bindings"; []; sharing(range(8) | tostring; 10) | unreviewed),
history("many unreviewed bindings"; ["unreviewed"]; sharing(range(9) | tostring; 10) | unreviewed),

history("a rollout's one pod"; []; full_cap, bound("c"; "sliced"; 20; revision(2))),
history("a rollout's second pod"; ["replica-cap"]; full_cap, bound("c", "d"; "sliced"; 20; revision(2))),
history("a later pod of an earlier revision"; [];
    cap(1; 1; 1), bound("a"; "sliced"; 10; revision(2) | .created = 5), bound("b"; "sliced"; 20; revision(1) | .created = 6)),
history("an earlier pod of an earlier revision"; ["replica-cap"];
    cap(1; 1; 1), bound("a"; "sliced"; 10; revision(2) | .created = 5), bound("b"; "sliced"; 20; revision(1) | .created = 4)),
history("a DaemonSet's new pod beside its old one"; [];
    cap(1; 1; 1), bound("a"; "sliced"; 10; daemon(1)), bound("b"; "sliced"; 20; daemon(2))),
history("a DaemonSet's new pod on another node"; ["replica-cap"];
    cap(1; 1; 1), node("other"; true; 0), bound("a"; "sliced"; 10; daemon(1)), bound("b"; "other"; 20; daemon(2))),
history("scaling up is no rollout"; ["replica-cap"]; full_cap, bound("c"; "sliced"; 20; revision(1))),
history("another Deployment's pod is no rollout"; ["replica-cap"]; full_cap, bound("c"; "sliced"; 20; revision(2) | .deployment = "api")),
history("replacing a pod on a whole GPU frees no GPU replica"; ["replica-cap"];
    cap(0; 1; 1), bound("a"; "whole"; 10; revision(1)), bound("b"; "sliced"; 20; revision(2))),
history("a rollout's pod is stored before the pod that filled the cap"; [];
    cap(2; 1; 1), bound("a"; "sliced"; 10; revision(1)), bound("c"; "sliced"; 20.05; revision(2)), sharing("b"; 20)),
history("an earlier rollout's pod does not excuse another pod"; ["replica-cap"];
    cap(2; 1; 1), bound("a"; "sliced"; 10; revision(1)), bound("c"; "sliced"; 15; revision(2)), sharing("b"; 20)),

history("a denial although a whole GPU fits"; ["false denial"]; denied(10; {protected: true})),
history("a denial although the pod may share"; ["false denial"]; denied(10; {selector: {pool: "sliced"}})),
history("a denial for a rule"; []; denied(10; {protected: true, selector: {pool: "sliced"}})),
history("a denial for a cap"; []; full_cap, denied(20; {selector: {pool: "sliced"}})),
history("a denial just after the whole node came"; []; node("new"; false; 10), denied(11; {selector: {pool: "new"}})),

history("a placed pod that no request bound"; ["incomplete record"]; pod("p"; {node: "whole"})),
history("a binding that the watch lacks"; ["incomplete record"]; request("p"; 10)),

snapshot("waiting although a whole GPU is free"; ["stranded"]; full_cap, pod("p"; {protected: true})),
snapshot("waiting for a whole GPU"; []; pod("big"; {node: "whole", gpus: 4}), pod("p"; {protected: true})),
snapshot("waiting for two whole GPUs"; []; pod("big"; {node: "whole", gpus: 3}), pod("p"; {gpus: 2})),
snapshot("waiting behind a pod that has finished"; ["stranded"]; pod("big"; {node: "whole", gpus: 4, gone: true}), pod("p"; {protected: true})),
snapshot("waiting for the cap"; []; full_cap, pod("p"; {selector: {pool: "sliced"}})),
snapshot("waiting although the cap has room"; ["stranded"]; full_cap, cap(3; 20; 20), pod("p"; {selector: {pool: "sliced"}})),
snapshot("a rollout that waits at a full cap"; ["stranded"]; full_cap, pod("p"; revision(2) + {selector: {pool: "sliced"}})),
snapshot("a DaemonSet's rollout that waits at a full cap"; ["stranded"];
    cap(1; 1; 1), bound("a"; "sliced"; 10; daemon(1)), pod("p"; daemon(2) + {only: "sliced"})),
snapshot("a rollout that waits over the cap"; []; full_cap, sharing("c"; 20), pod("p"; revision(2) + {selector: {pool: "sliced"}})),
snapshot("a DaemonSet's pod for a shared node"; []; pod("p"; {protected: true, only: "sliced"}))
