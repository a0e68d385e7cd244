#include "shared/report/discovery_note.h"

sw_texts sw_discovery_notes(const struct sw_store_discovery *discovery, struct sw_arena *arena)
{
    const struct sw_tried_store *chosen = discovery->chosen;
    sw_texts notes = {0};

    SW_EACH (store, discovery->tried) {
        if (!chosen)
            *SW_PUSH(arena, notes) =
                sw_arena_printf(arena, "Tried %s, but %s.", store->title, store->problem);
        else if (!store->problem && !sw_streq(store->service.namespace, chosen->service.namespace))
            *SW_PUSH(arena, notes) =
                sw_arena_printf(arena, "%s has this cluster's DCGM series too.", store->title);
    }
    if (discovery->problem)
        *SW_PUSH(arena, notes) =
            sw_arena_printf(arena, "The search was cut short: %s.", discovery->problem);
    else if (discovery->tried.count == 0)
        *SW_PUSH(arena, notes) =
            "No Service has the labels of Prometheus, Thanos, Mimir or VictoriaMetrics.";
    if (!chosen)
        *SW_PUSH(arena, notes) = "Give --prometheus-url for a store that is elsewhere, or that "
                                 "needs a token or a tenant.";
    return notes;
}

void sw_discovery_encode(const struct sw_store_discovery *discovery, struct json_object *object)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_table table = {.arena = &arena};

#define COLUMN(key, cell) SW_COLUMN(&table, discovery->tried, key, NULL, cell)
    COLUMN("product", SW_TEXT_CELL(row->service.product));
    COLUMN("namespace", SW_TEXT_CELL(row->service.namespace));
    COLUMN("name", SW_TEXT_CELL(row->service.name));
    COLUMN("port", SW_NUMBER_CELL(row->service.port));
    COLUMN("chosen", SW_BOOL_CELL(row == discovery->chosen));
    COLUMN("nodes", SW_CELL_IF(!row->problem, SW_NUMBER_CELL(row->nodes)));
    COLUMN("problem", SW_TEXT_CELL(row->problem));
#undef COLUMN
    sw_table_encode(&table, sw_json_set_array(object, "tried"));
    if (discovery->problem)
        sw_json_set_text(object, "problem", discovery->problem);
}
