#include "shared/report/runbook/fences.h"

#include "shared/engine/advice/sizing.h"
#include "shared/model/fit.h"
#include "shared/model/prices.h"

static bool is_no_smaller(const struct sw_node_info *node, const struct sw_gpu_resource *resource,
                          const struct sw_node_info *home, const struct sw_gpu_resource *today)
{
    return sw_node_device_mib(node, resource->mig_profile) >=
               sw_node_device_mib(home, today->mig_profile) &&
           resource->replicas <= SW_MAX(today->replicas, 1) &&
           !(sw_load_on_model(1, home->hardware.model, node->hardware.model) > 1);
}

/* A server that reserves memory, or a workload that fills its slice, may need more than it shows.
 */
static bool is_known_to_fit(const struct sw_simulation *sim,
                            const struct sw_planned_workload *workload,
                            struct sw_device_size device)
{
    const struct sw_engine_settings *settings = &sim->plan->cluster->settings->engine;

    SW_EACH (profile, workload->profiles) {
        const struct sw_device_need need = sw_device_need_of(settings, *profile);

        if ((*profile)->reserved_memory || (*profile)->saturates_slice ||
            !sw_fits_device(settings, &need, &device))
            return false;
    }
    return workload->profiles.count > 0;
}

enum sw_unfitness sw_sim_unfitness(const struct sw_simulation *sim,
                                   const struct sw_sim_resident *mover,
                                   const struct sw_planned_pool *pool)
{
    const struct sw_node_info *node = pool->example, *home = mover->home->example;

    if (pool == mover->home)
        return SW_UNFIT_NOT;
    SW_EACH (demand, mover->pod->gpu->demand) {
        const struct sw_gpu_resource *resource = sw_node_resource(node, demand->resource),
                                     *today = sw_node_resource(home, demand->resource);

        if (resource && today && !is_no_smaller(node, resource, home, today) &&
            !(mover->workload &&
              is_known_to_fit(sim, mover->workload->planned, sw_device_size_of(node, resource))))
            return SW_UNFIT_TOO_SMALL;
    }
    if (sw_labels_mark_spot(&node->labels) && !sw_labels_mark_spot(&home->labels))
        return SW_UNFIT_SPOT;
    return SW_UNFIT_NOT;
}

static bool is_member(const struct sw_sim_host *host, const struct sw_sim_group *group)
{
    return host->pool && host->group == group;
}

/* A node that is full counts too, because one of its pods may end. */
static bool could_land_in(const struct sw_pod *pod, const struct sw_sim_group *group)
{
    bool asks_each = sw_pod_selects_by_per_node_label(pod, group->largest);

    if (!asks_each && sw_pod_fit(pod, group->largest, NULL).obstacle != SW_OBSTACLE_NONE)
        return false;
    SW_EACH (host, group->hosts)
        if (is_member(*host, group) &&
            (!asks_each || sw_pod_fit(pod, (*host)->info, NULL).obstacle == SW_OBSTACLE_NONE))
            return true;
    return false;
}

/* No step moves a session. Its owner starts the next one. */
static bool is_moved_by_step(const struct sw_sim_resident *resident)
{
    return !resident->is_gone && !sw_pod_is_waited_for(resident->pod);
}

static bool has_conflict(struct sw_simulation *sim)
{
    sim->trial++;
    SW_EACH (resident, sim->journal) {
        if (!is_moved_by_step(*resident))
            continue;
        if ((*resident)->host->group->fenced_in == sim->turn)
            return true;
        (*resident)->host->group->tried_in = sim->trial;
    }
    SW_EACH (group, sim->groups) {
        if ((*group)->tried_in != sim->trial && (*group)->filled_in != sim->turn)
            continue;
        SW_EACH (resident, sim->journal)
            if (is_moved_by_step(*resident) && (*resident)->home != (*group)->pool &&
                could_land_in((*resident)->pod, *group) &&
                sw_sim_unfitness(sim, *resident, (*group)->pool) != SW_UNFIT_NOT)
                return true;
    }
    return false;
}

static void fence_for(struct sw_simulation *sim, const struct sw_sim_resident *mover)
{
    struct sw_sim_workload *workload = mover->workload;

    mover->host->group->filled_in = sim->turn;
    SW_EACH (group, sim->groups) {
        if (!could_land_in(mover->pod, *group))
            continue;
        (*group)->reached_in = sim->turn;

        enum sw_unfitness cause = sw_sim_unfitness(sim, mover, (*group)->pool);
        if (cause == SW_UNFIT_NOT)
            continue;
        (*group)->fenced_in = sim->turn;
        if (workload && workload->strayed_in != sim->turn) {
            struct sw_pod *pod = sw_arena_copy(sim->arena, mover->pod, 1, sizeof *pod);

            workload->strayed_in = sim->turn;
            *SW_PUSH(sim->arena, sim->wave.strays) =
                (struct sw_stray){workload->planned, pod, mover->home, (*group)->pool, cause};
        }
    }
}

bool sw_sim_put_up_fences(struct sw_simulation *sim)
{
    if (has_conflict(sim)) {
        if (!sim->method->forces)
            return false;
        sim->wave.lacks_room = true;
    }
    SW_EACH (resident, sim->journal) {
        if (is_moved_by_step(*resident))
            fence_for(sim, *resident);
        else if (!(*resident)->pod->gpu) /* its selectors are not known */
            (*resident)->host->group->reached_in = sim->turn;
    }
    return true;
}

static bool is_fenced(const struct sw_simulation *sim, const struct sw_sim_host *host)
{
    bool is_drained = !host->stays && !host->needs_drain;

    if (is_drained || host->emptied_in == sim->turn || host->node->info->object->cordoned)
        return false;
    return host->group->fenced_in == sim->turn ||
           (host->group->reached_in == sim->turn && !host->stays && host->filled_in != sim->turn);
}

void sw_sim_list_fenced(struct sw_simulation *sim)
{
    SW_EACH (host, sim->hosts)
        if (is_fenced(sim, host))
            *SW_PUSH(sim->arena, sim->wave.fenced) = host->node;
    SW_EACH (host, sim->added)
        if ((*host)->group->fenced_in == sim->turn)
            *SW_PUSH(sim->arena, sim->wave.fenced_added) = (*host)->info;
}
