/* pod.h: decodes a Pod, or the template of one. */
#pragma once

#include "shared/base/shape.h"
#include "shared/model/pod.h"

extern const struct sw_shape sw_pod_shape[];

/* Two of its parts, for a shape that adds to them. */
extern const struct sw_shape sw_pod_metadata_shape[], sw_pod_spec_shape[];

/* Call it through sw_decode(). */
void *sw_pod_decode(const struct sw_json *object, const char *namespace);

/* `template` holds the pod's `metadata`, and `spec` is its spec. Returns a new pod that is named
 * after `owner`, or NULL with the error recorded at the place. */
SW_MUST_USE const struct sw_pod *sw_pod_template_decode(const struct sw_json *template,
                                                        const struct sw_json *spec,
                                                        const char *namespace,
                                                        struct sw_workload owner);
