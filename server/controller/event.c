#include "server/controller/event.h"

#include "shared/os/clock.h"

struct json_object *sw_idle_event(const struct sw_pod *pod, int64_t now)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct json_object *event = sw_json_new_object();
    struct json_object *metadata = sw_json_set_object(event, "metadata"),
                       *regarding = sw_json_set_object(event, "regarding");

    sw_json_set_text(event, "apiVersion", "events.k8s.io/v1");
    sw_json_set_text(event, "kind", "Event");
    sw_json_set_text(metadata, "name", sw_arena_printf(&scratch, "idle-gpu-%s", pod->meta.uid));
    sw_json_set_text(
        event, "eventTime",
        sw_arena_printf(&scratch, "%.19s.000000Z",
                        sw_time_format(now).text)); /* The API wants exactly six decimals. */
    sw_json_set_text(event, "type", "Warning");
    sw_json_set_text(event, "reason", "IdleGPU");
    sw_json_set_text(event, "action", "Advise");
    sw_json_set_text(event, "reportingController", SW_PREFIX "advisor");
    sw_json_set_text(event, "reportingInstance", "sliceward");
    sw_json_set_text(event, "note",
                     "This pod has held an idle GPU for a day. Stop it if it is not needed; "
                     "sliceward never evicts a pod.");

    sw_json_set_text(regarding, "apiVersion", "v1");
    sw_json_set_text(regarding, "kind", "Pod");
    sw_json_set_text(regarding, "namespace", pod->meta.namespace);
    sw_json_set_text(regarding, "name", pod->meta.name);
    sw_json_set_text(regarding, "uid", pod->meta.uid); /* kubectl describe finds Events by uid. */
    return event;
}
