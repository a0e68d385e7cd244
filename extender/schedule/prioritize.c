#include "extender/schedule/prioritize.h"

#include "extender/schedule/args.h"
#include "shared/engine/score.h"
#include "shared/fleet/advisor.h"

enum sw_handled sw_prioritize_handle(void *context, const struct sw_request *request,
                                     struct sw_reply *reply)
{
    const struct sw_advisor *advisor = context;
    SW_AUTO_ARGS struct sw_args args = {0};
    if (!sw_args_read(&args, SW_VERB_FILTER, request, reply))
        return SW_REPLIED;

    SW_AUTO_HEARING struct sw_hearing hearing = sw_hearing_open(advisor->fleet, false);
    if (!hearing.synced)
        return sw_reply_not_synced(reply);

    SW_AUTO_UNREF const struct sw_advice *advice = sw_slot_get(advisor->advice);
    SW_AUTO_JSON struct json_object *scores = sw_json_new_array();
    SW_EACH (offered, args.nodes) {
        struct json_object *score = sw_json_append(scores, sw_json_new_object());

        sw_json_set_text(score, "Host", offered->name);
        sw_json_set_int(score, "Score",
                        sw_score(hearing.cluster, advice, args.pod,
                                 sw_args_host(offered, hearing.cluster, hearing.now)));
    }
    return sw_reply_json(reply, scores);
}
