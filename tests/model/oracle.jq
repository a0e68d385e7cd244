# Judges a run of the model test. It shares no code with sliceward. It reads an array of these facts:
#
#   pod      each state of each pod, in the order in which the API server stored them
#   binding  the request that gave a pod its node, and whether a webhook failed open for it
#   denial   a new pod that sliceward denied
#   node     a node's new state, which is null once it is deleted
#   cap      a namespace's new cap, which is null for none
#
# All but the first have the times `from` and `until`. For a cap, `until` is when every instance had
# loaded it. A request is judged by the most lenient state that held at any time while it was open.

# An instance learns of a node's change, or of a pod that it did not reserve for, from a watch. It
# gets this many seconds for that.
def lag: 2;

def index_by(key): group_by(key) | map({key: (.[0] | key), value: .}) | from_entries;
def facts($type): map(select(.type == $type));

# The entries of a history that may have held between two times. The first also holds for the time
# before it, so a pod that came before its node is judged by what the node turned out to be.
def during($from; $until):
    . as $history
    | [range(length) | select((. == 0 or $history[.].from <= $until) and ($history[. + 1].until // infinite) >= $from)
        | $history[.]];

def histories: {nodes: (facts("node") | index_by(.name)), caps: (facts("cap") | index_by(.namespace))};
def node_states($name; $request): .nodes[$name] // [] | during($request.from - lag; $request.until) | map(.state);
def caps($namespace; $request): .caps[$namespace] // [{}] | during($request.from; $request.until) | map(.cap // infinite);
def was_shared($name; $request): node_states($name; $request) | length > 0 and all(.shared);

def rule_against_sharing:
    if .protected then "shared-in-production" elif .gpus > 1 then "multi-replica" else null end;

def selects($name; $state):
    (.only // $name) == $name and all(.selector | to_entries[]; $state.labels[.key] == .value);

# A DaemonSet replaces its pods node by node.
def is_sibling_of($old):
    (.deployment != null and .deployment == $old.deployment)
    or (.daemonSet != null and .daemonSet == $old.daemonSet and (.node // .only) == $old.node);

def replaces($old): is_sibling_of($old) and .revision > $old.revision;

# A rollback, and a scale-up during a rollout, both create pods of an earlier revision. Pods do not
# show which of the two it is, so either may exceed the cap.
def may_replace($old): replaces($old) or (is_sibling_of($old) and .revision != $old.revision and .created >= $old.created);

def total: map(.gpus) | add // 0;

# Could the instance that reviewed $binding have known of this placed pod? If the pod was held to a
# cap, then it reserved, and the answer is yes at once. A lower cap may still have come in between.
def is_known_to($binding):
    .binding.until < $binding.from - lag
    or (.binding.reviewed and .binding.shared and .binding.cap < infinite
        and (.binding.until < $binding.from or .binding.cap <= $binding.cap));

# Takes the placed pods of $pod's namespace, and gives those that hold GPU replicas, $pod among them.
def holders($pod; $histories):
    map(select(.id == $pod.id or (
        (.deadline // infinite) > $pod.binding.until
        and is_known_to($pod.binding)
        and (.node as $node | $histories | was_shared($node; $pod.binding)))));

# The rollout's pod is $pod, or one whose request overlapped: those may be stored in either order. The
# pod that it replaces may have been on a node that was shared for only a part of the time.
def has_rollout_pod($pod; $placed; $histories):
    total as $total
    | any(.[]; . as $new
        | $total - .gpus <= $pod.binding.cap and .binding.until >= $pod.binding.from
        and any($placed[]; . as $old
            | ($new | may_replace($old)) and any($histories | node_states($old.node; $new.binding)[]; .shared)));

# Takes the placed pods of $pod's namespace, just after $pod was bound.
def judge_binding($pod; $histories):
    . as $placed
    | $pod.binding as $binding
    | ($pod | rule_against_sharing) as $rule
    | ($histories | node_states($pod.node; $binding) | map(values)) as $states
    | "\($pod.id) was bound to \($pod.node) at \($binding.until)" as $event
    | {count: "bindings"},
    (select($binding.reviewed | not) | {count: "unreviewed"}),
    if $states | any(.shared) | not then
        empty
    elif $states | all(.shared) | not then
        {count: "duringRelabel"}
    elif $rule then
        {violation: "\($rule): \($event), which is shared\(if $binding.reviewed then "" else ", unreviewed" end)"}
    elif $binding.reviewed and $binding.shared and $binding.cap < infinite then
        holders($pod; $histories)
        | {count: "underACap"},
        if total < $binding.cap then
            empty
        elif total == $binding.cap then
            {count: "filledACap"}
        elif has_rollout_pod($pod; $placed; $histories) then
            {count: "rolloutsOverACap"}
        else
            {violation: "replica-cap: \($event), which makes \(total) under a cap of \($binding.cap): \(map(.id) | join(" "))"}
        end
    else
        empty
    end;

def judge_bindings($histories):
    (facts("binding") | index_by(.id)) as $bindings
    | foreach (facts("pod")[] | select(.node and .gpus > 0)) as $pod ({placed: {}, seen: {}};
        .isNew = (.seen[$pod.id] | not)
        | if .isNew then
            .seen[$pod.id] = ($bindings[$pod.id][0] // {from: 0, until: 0, missing: true}
                | . as $request
                | .cap = ($histories | caps($pod.namespace; $request) | max)
                | .shared = ($histories | was_shared($pod.node; $request)))
        else
            .
        end
        | if $pod.gone then
            del(.placed[$pod.namespace][$pod.id])
        else
            .placed[$pod.namespace][$pod.id] = $pod + {binding: .seen[$pod.id]}
        end;
        select(.isNew)
        | ($pod + {binding: .seen[$pod.id]}) as $bound
        | if $bound.binding.missing then
            {violation: "incomplete record: no request bound \($pod.id)"}
        else
            [.placed[$pod.namespace][]?] | judge_binding($bound; $histories)
        end);

# Without this, a sliceward that denied every pod would pass. A node with no GPU labels proves nothing.
def judge_denials($histories):
    facts("denial")[]
    | . as $denial
    | (($histories | caps($denial.pod.namespace; $denial) | min) == infinite
        and (.pod | rule_against_sharing | not)) as $may_share
    | {count: "denials"},
    first($histories.nodes[] | .[0] as $first | select($first.until < $denial.from - lag)
        | select(all($histories | node_states($first.name; $denial)[]; . as $state
            | .labels["nvidia.com/gpu.count"] and .gpus >= $denial.pod.gpus and ($may_share or (.shared | not))
            and ($denial.pod | selects($first.name; $state))))
        | {violation: "false denial: \($denial.pod.id) could run on \($first.name) at \($denial.until): \($denial.message)"});

def judge_watch:
    (facts("pod") | map(select(.node)) | index_by(.id)) as $placed
    | facts("binding")[] | select($placed[.id] | not) | {violation: "incomplete record: the watch lacks the pod \(.id)"};

# A binding fails open only between an instance's death and its removal from the endpoints. That is
# a moment, but a burst of eight pods may fall into it.
def most_unreviewed: 8 + .bindings / 50 | floor;

# Gives {counts, violations} for a whole run.
def judge_history:
    histories as $histories
    | [judge_bindings($histories), judge_denials($histories), judge_watch]
    | (reduce (.[].count | values) as $name (
        {bindings: 0, unreviewed: 0, duringRelabel: 0, underACap: 0, filledACap: 0, rolloutsOverACap: 0, denials: 0};
        .[$name] += 1)) as $counts
    | {$counts, violations: [
        (.[].violation | values),
        ($counts | select(.unreviewed > most_unreviewed) | "unreviewed: \(.unreviewed) of \(.bindings) bindings")
    ]};

# Takes one fact for each pod and node that exists now, and the caps. Gives a line for each Pending
# pod that could run.
def stranded_pods:
    histories as $histories
    | ($histories.nodes | map_values(last.state | values)) as $nodes
    | (facts("pod") | map(select((.gone | not) and .gpus > 0))) as $pods
    | $pods[] | select(.node == null and .deadline == null)
    | . as $pod
    | ($histories.caps[.namespace][-1].cap // infinite) as $cap
    | ($pods | map(select(.namespace == $pod.namespace and $nodes[.node // ""].shared))) as $holders
    | ($holders | total + (if any(. as $old | $pod | replaces($old)) then 0 else $pod.gpus end) <= $cap) as $has_room
    | first($nodes | to_entries[] | . as {key: $name, value: $state}
        | select($pod | selects($name; $state))
        | select(($pods | map(select(.node == $name)) | total) + $pod.gpus <= $state.gpus)
        | select(($state.shared | not) or ($has_room and ($pod | rule_against_sharing | not)))
        | "stranded: \($pod.id) could run on \($name); the scheduler says: \($pod.reason)");
