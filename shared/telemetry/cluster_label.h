/* cluster_label.h: where one store holds several clusters, finds the label that tells them apart
 * and this cluster's value of it. It judges by what the series show, and sends no query. */
#pragma once

#include "shared/base/error.h"
#include "shared/engine/usage/node_names.h"

/* The usual names of such a label. Several values of one of these mean several clusters. */
#define SW_CLUSTER_LABELS \
    "cluster", "cluster_name", "cluster_id", "k8s_cluster", "k8s_cluster_name", \
        "kubernetes_cluster", "kube_cluster", "clusterName", "clusterID"

/* The series that a store holds. Zero it, and set the finder. */
struct sw_store_survey {
    struct sw_node_finder finder; /* all lives in its arena */
    SW_LIST(struct sw_sighting) sightings;
    struct sw_map known_sightings, label_sets;
    sw_texts label_names;
};

/* Takes the labels of a DCGM series, or of kube_node_info. `is_current` says that it runs now. */
void sw_store_survey_add(struct sw_store_survey *survey, const sw_labels *labels, bool is_current);

/* Returns the PromQL matchers that leave out other clusters, or "" if there are none. The labels in
 * `given` have been chosen by the user. If the series do not tell which value is this cluster's, it
 * returns NULL, and `err` names the label. */
SW_MUST_USE const char *sw_cluster_matchers(const struct sw_store_survey *survey,
                                            const sw_labels *given, struct sw_error *err);
