#include "shared/engine/usage/node_names.h"
#include "tests/support/fixtures.h"

#define NODES \
    L4("gpu-1.corp.example") \
    L4("gpu-2") \
    L4("twin.east.example") \
    L4("twin.west.example") \
    NODE_WITH("i-0abc", "labels: {kubernetes.io/hostname: worker-7}", "", "")

static const struct row {
    const char *name, *hostname, *node_label, *node;
} rows[] = {
    {"the host name lacks the domain", .hostname = "gpu-1", .node = "gpu-1.corp.example"},
    {"the node's name does", .hostname = "gpu-2.corp.example", .node = "gpu-2"},
    {"another domain is another host", .hostname = "gpu-1.other.example", .node = "unknown"},
    {"two nodes have that short name", .hostname = "twin", .node = "unknown"},
    {"upper case", .hostname = "GPU-2", .node = "gpu-2"},
    {"the node's host name label", .hostname = "worker-7", .node = "i-0abc"},
    {"a short name in the node label", .hostname = "exporter-x", .node_label = "gpu-1",
     .node = "gpu-1.corp.example"},
    {"a recorded node that is gone", .hostname = "old", .node = "old.corp.example"},
    {"a node that is gone", .hostname = "gpu-1", .node_label = "gone", .node = "gone"},
};

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_ARENA struct sw_arena arena = {0};
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = cluster_of(NULL, NODES);
    const struct sw_series series = {.hostname = row->hostname,
                                     .node_label = row->node_label ? row->node_label : "",
                                     .exporter = ""};
    struct sw_node_record recorded[] = {{.node = "old.corp.example"}, {.node = "old.corp.example"}};
    const struct sw_records records = {.nodes = {recorded, SW_COUNT(recorded)}};
    struct sw_node_finder finder = {.cluster = cluster, .arena = &arena, .records = &records};
    const char *node = sw_node_of_series(&finder, &series, false);

    assert_string_equal(node ? node : "unknown", row->node);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
