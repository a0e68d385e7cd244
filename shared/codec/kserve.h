/* kserve.h: KServe's shorthand for a model server's container. */
#pragma once

#include "shared/json/json.h"

/* Each component of an InferenceService is a pod spec, but its main container may be written under
 * `model` or a framework's name. Returns a new tree in which that container is under `containers`,
 * and the pod has what KServe passes down to it. The tree keeps its lines, and shares the rest with
 * `object`. Returns NULL for any other kind. */
SW_MUST_USE struct json_object *sw_kserve_expand(struct json_object *object,
                                                 const char *api_version, const char *kind);
