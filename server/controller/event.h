/* event.h: the Event for a pod that has held an idle GPU for a day. */
#pragma once

#include "shared/json/json.h"
#include "shared/model/pod.h"

#define SW_ANNOTATION_IDLE_EVENT SW_PREFIX "idle-event"

/* Its name follows from the pod's uid, so a second copy is refused as a conflict. */
struct json_object *sw_idle_event(const struct sw_pod *pod, int64_t now);
