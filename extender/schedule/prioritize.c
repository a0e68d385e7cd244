#include "extender/schedule/prioritize.h"

#include "extender/schedule/args.h"
#include "shared/fleet/advisor.h"
#include "shared/fleet/hearing.h"
#include "shared/fleet/placing.h"

/* A node that is left out scores 0, and spares the scheduler decoding it. */
static void encode_scores(struct sw_buf *out, const struct sw_args *args,
                          const struct sw_entrant *entrants)
{
    static const char *const numbers[SW_SCORE_MAX + 1] = {"0", "1", "2", "3", "4", "5",
                                                          "6", "7", "8", "9", "10"};

    sw_buf_add_char(out, '[');
    for (size_t i = 0; i < args->nodes.count; i++) {
        if (entrants[i].score == 0 && args->nodes.count > SW_SCORED_NODES)
            continue;
        sw_buf_add(out, out->length > 1 ? ",{\"Host\":" : "{\"Host\":");
        sw_buf_add_json_text(out, args->nodes.items[i].name);
        sw_buf_add(out, ",\"Score\":");
        sw_buf_add(out, numbers[entrants[i].score]);
        sw_buf_add_char(out, '}');
    }
    sw_buf_add_char(out, ']');
}

enum sw_handled sw_prioritize_handle(void *context, const struct sw_request *request,
                                     struct sw_reply *reply)
{
    const struct sw_advisor *advisor = context;
    SW_AUTO_ARGS struct sw_args args = {0};
    if (!sw_args_read(&args, SW_VERB_FILTER, request, reply))
        return SW_REPLIED;

    SW_AUTO_HEARING struct sw_hearing hearing = sw_hearing_open(advisor->fleet, false, 0);
    if (!hearing.synced)
        return sw_reply_not_synced(reply);

    SW_AUTO_UNREF const struct sw_advice *advice = sw_slot_get(advisor->advice);

    struct sw_entrant *entrants = SW_NEW(&args.arena, struct sw_entrant, args.nodes.count);

    for (size_t i = 0; i < args.nodes.count; i++)
        entrants[i].host = sw_args_host(&args.nodes.items[i], hearing.cluster, hearing.now);
    sw_place(sw_fleet_assumptions(advisor->fleet), hearing.cluster, advice, args.pod, entrants,
             args.nodes.count, hearing.now);

    encode_scores(sw_args_begin_reply(reply), &args, entrants);
    return SW_REPLIED;
}
