#include "shared/model/volumes.h"

#include "tests/support/fixtures.h"

/* clang-format off */
#define PVC(spec) "---\n{kind: PersistentVolumeClaim, metadata: {namespace: ns, name: data}, spec: {" spec "}}\n"
#define PV(labels, spec) "---\n{kind: PersistentVolume, metadata: {name: v, labels: {" labels "}}, spec: {" spec "}}\n"
#define BOUND(labels, spec) PVC("volumeName: v") PV(labels, spec)
#define ON(key, values) "nodeAffinity: {required: {nodeSelectorTerms: [" TERM(key, "In", values) "]}}"

static const struct row {
    const char *name, *objects;
    bool is_missing, is_local, refuses_zone_a;
} rows[] = {
    {"no claim", PV("", ""), .is_missing = true},
    {"a claim that is not bound", PVC("") PV("", ""), .is_missing = true},
    {"no volume", PVC("volumeName: v"), .is_missing = true},
    {"a network file system", BOUND("", "nfs: {}")},
    {"a disk in the zone", BOUND("", ON(SW_LABEL_ZONE, "a"))},
    {"a disk in another zone", BOUND("", ON(SW_LABEL_ZONE, "b")), .refuses_zone_a = true},
    {"a zone in a label", BOUND("failure-domain.beta.kubernetes.io/zone: b", ""), .refuses_zone_a = true},
    {"two zones in a label", BOUND(SW_LABEL_ZONE ": a__b", "")},
    {"a host path", BOUND("", "hostPath: {path: /data}"), .is_local = true},
    {"a local disk", BOUND("", "local: {path: /data}, " ON("disk", "x")), .is_local = true, .refuses_zone_a = true},
    {"a driver's local disk", BOUND("", ON("topology.topolvm.io/node", "x")), .is_local = true, .refuses_zone_a = true},
    {"a disk that two nodes can use", BOUND("", ON(SW_LABEL_HOSTNAME, "x, y")), .refuses_zone_a = true},
};
/* clang-format on */

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, row->objects);
    const struct sw_volume *volume = sw_volume_of_claim(cluster, "ns/data");
    const sw_labels zone_a = {&(struct sw_label){SW_LABEL_ZONE, "a"}, 1};

    assert_int_equal(volume == NULL, row->is_missing);
    if (!volume)
        return;
    assert_int_equal(volume->is_local, row->is_local);
    assert_int_equal(volume->affinity.count > 0 &&
                         !sw_label_selector_matches(volume->affinity.items, &zone_a),
                     row->refuses_zone_a);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
