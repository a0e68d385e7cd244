#include "shared/report/runbook/moves.h"

#include "shared/report/runbook/fences.h"
#include "shared/report/runbook/host_search.h"

static void release(struct sw_simulation *sim, struct sw_sim_resident *resident)
{
    sw_sim_set_gone(resident, true);
    *SW_PUSH(sim->scratch, sim->journal) = resident;
}

bool sw_sim_place(struct sw_simulation *sim, const struct sw_pod *like,
                  struct sw_sim_workload *workload, const struct sw_sim_resident *old)
{
    const struct sw_sim_host *from = old ? old->host : NULL;
    struct sw_pod *pod = SW_NEW(sim->scratch, struct sw_pod, 1);

    *pod = *like;
    pod->node_name = "";

    struct sw_sim_resident mover = {pod, workload,
                                    .home = old ? old->home : workload->planned->pool};
    mover.host = sw_sim_find_host(sim, &mover, from);
    if (!mover.host) {
        sim->wave.lacks_room |= sim->method->forces;
        return sim->method->forces;
    }

    struct sw_sim_resident *resident = sw_sim_add_resident(sim, mover);
    sw_sim_set_gone(resident, false);
    if (!(from && workload && workload->awaits_change))
        sw_sim_count_at_destination(resident, 1);
    *SW_PUSH(sim->scratch, sim->journal) = resident;
    return true;
}

bool sw_sim_evict(struct sw_simulation *sim, struct sw_sim_resident *resident)
{
    release(sim, resident);
    return !sw_sim_needs_place(resident) ||
           sw_sim_place(sim, resident->pod, resident->workload, resident);
}

static void borrow(struct sw_simulation *sim, struct sw_sim_host *host)
{
    if (host->node && !host->stays && host->filled_in != sim->turn)
        *SW_PUSH(sim->arena, sim->wave.borrowed) = host->node;
    host->needs_drain |= !host->stays;
    host->filled_in = sim->turn;
}

bool sw_sim_conclude(struct sw_simulation *sim, bool succeeded, size_t added_before, bool resizes)
{
    succeeded = succeeded && sw_sim_put_up_fences(sim);
    for (size_t i = sim->journal.count; i-- > 0;) {
        struct sw_sim_resident *resident = sim->journal.items[i];
        struct sw_sim_workload *workload = resident->workload;

        if (succeeded) {
            if (!resident->is_gone)
                borrow(sim, resident->host);
            else if (workload)
                workload->disrupted++;
            continue;
        }
        if (!resident->is_gone) { /* it is the last of its lists */
            if (resizes || !workload || !workload->awaits_change)
                sw_sim_count_at_destination(resident, -1);
            resident->host->residents.count--;
            if (workload)
                workload->residents.count--;
        }
        sw_sim_set_gone(resident, !resident->is_gone);
    }
    for (; !succeeded && sim->added.count > added_before; sim->added.count--)
        sim->added.items[sim->added.count - 1]->pool = NULL;
    sim->journal.count = 0;
    sim->changes_left -= succeeded;
    return succeeded;
}
