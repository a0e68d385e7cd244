#include "webhook/reserve.h"

#include "shared/os/log.h"

enum {
    /* A pod that has not come by then was refused after our review, as by a ResourceQuota. */
    ARRIVAL_SECONDS = 15,

    /* A reservation is kept after its pod has come, for an instance whose cache is behind. This is
     * twice as long as a cache waits for a silent watch. */
    RETENTION_SECONDS = 300,
    MAX_RETAINED = 500, /* this keeps a Lease well under its limit of 256 KiB */
};

struct placement {
    struct sw_review *review;
    const struct sw_pod *pod;
    enum sw_stage stage;
    const char *node_name;
    bool is_increase;

    struct sw_reservation_editor editor;
    int64_t earlier_increase; /* that of another update of this pod, which may yet be stored */
    bool released; /* a reservation was found to have no pod, so the list should be written */

    /* Stands for a pod that has reserved one of this pod's claims. */
    struct sw_pod neighbour;
    struct sw_gpu_spec neighbour_spec;
};

static void placement_done(struct placement *placement)
{
    sw_reservation_editor_done(&placement->editor);
}

static const struct sw_node_info *node_of(const struct placement *placement)
{
    const struct sw_node_info *node =
        sw_cluster_node(placement->review->ctx.cluster, placement->node_name);

    return node ? node : &sw_node_unseen;
}

static struct sw_verdict judge_cap(const struct placement *placement,
                                   const struct sw_policy_input *input)
{
    struct sw_verdict all = sw_verdict_place(input, node_of(placement));
    struct sw_verdict verdict = {0};

    SW_EACH (finding, all.findings)
        if (sw_streq(finding->rule, sw_rule_replica_cap.id))
            sw_verdict_add(&verdict, *finding);
    sw_arena_take(&verdict.arena, &all.arena);
    return verdict;
}

static struct sw_verdict judge(const struct placement *placement,
                               const struct sw_policy_input *input)
{
    if (placement->is_increase)
        return judge_cap(placement, input);
    return placement->stage == SW_STAGE_ADMISSION ? sw_verdict_admit(input)
                                                  : sw_verdict_place(input, node_of(placement));
}

/* The scheduler lets only the older of two waiting pods have a claim. Two pods with nodeName never
 * wait, so they reserve their claims. */
static struct sw_reservation reservation_for(struct placement *placement,
                                             const struct sw_policy_input *input)
{
    const struct sw_pod *pod = placement->pod;
    struct sw_reservation reservation = {.pod = pod->meta.name,
                                         .uid = pod->meta.uid,
                                         .made = input->now,
                                         .is_increase = placement->is_increase,
                                         .refuses_sharing = sw_pod_refuses_sharing(pod)};

    if (sw_cap_is_enforced(input))
        reservation.replicas = SW_MAX(sw_share_on_node(input, node_of(placement)).replicas,
                                      placement->earlier_increase);
    if (placement->stage == SW_STAGE_ADMISSION && pod->gpu->claimed.count > 0)
        SW_EACH (use, pod->gpu->claims)
            if (use->kind == SW_KIND_CLAIM)
                *SW_PUSH(&placement->editor.arena, reservation.claims) = use->name;
    return reservation;
}

static bool is_empty(const struct sw_reservation *reservation)
{
    return reservation->replicas == 0 && reservation->claims.count == 0;
}

static const char *key_of(struct placement *placement, const struct sw_reservation *reservation)
{
    return sw_arena_printf(&placement->editor.arena, "%s/%s", placement->pod->meta.namespace,
                           reservation->pod);
}

/* The reservation's pod, if the cluster state shows that it has got a node. */
static const struct sw_pod *bound_pod(struct placement *placement,
                                      const struct sw_reservation *reservation)
{
    const struct sw_pod *pod =
        sw_cluster_get(placement->review->ctx.cluster, SW_KIND_POD, key_of(placement, reservation));

    return pod && sw_streq(pod->meta.uid, reservation->uid) && !sw_pod_is_pending(pod) ? pod : NULL;
}

/* The reserved replicas that the cluster state does not count yet. `pod` is from bound_pod(). */
static int64_t replicas_awaited(const struct placement *placement,
                                const struct sw_reservation *reservation, const struct sw_pod *pod)
{
    const struct sw_request_context *ctx = &placement->review->ctx;

    if (pod && !reservation->is_increase)
        return 0;
    if (!pod || !pod->gpu)
        return reservation->replicas;

    const struct sw_node_info *node = sw_cluster_node(ctx->cluster, pod->node_name);
    const struct sw_policy_input input =
        sw_policy_input_uncapped(ctx->cluster, pod, SW_STAGE_PLACEMENT, ctx->now);
    int64_t held = sw_share_on_node(&input, node ? node : &sw_node_unseen).replicas;
    return SW_MAX(reservation->replicas - held, 0);
}

enum progress {
    PROGRESS_AWAITED, /* the cluster state does not count all of it yet */
    PROGRESS_PLACED,
    PROGRESS_ENDED,
};

static enum progress progress_of(struct placement *placement,
                                 const struct sw_reservation *reservation)
{
    const struct sw_request_context *ctx = &placement->review->ctx;
    const char *key = key_of(placement, reservation);
    const struct sw_pod *pod = bound_pod(placement, reservation);

    if (ctx->now - reservation->made >= RETENTION_SECONDS ||
        sw_reservations_was_deleted(ctx->cache->reservations, key, reservation->uid))
        return PROGRESS_ENDED;
    if (pod && pod->finished)
        return PROGRESS_ENDED;
    return !pod || replicas_awaited(placement, reservation, pod) > 0 ? PROGRESS_AWAITED
                                                                     : PROGRESS_PLACED;
}

/* Our cache may be behind, so only the API server can say that an overdue pod never came. */
static enum progress confirmed_progress(struct placement *placement,
                                        const struct sw_reservation *reservation)
{
    struct sw_request_context *ctx = &placement->review->ctx;
    enum progress progress = progress_of(placement, reservation);

    if (progress != PROGRESS_AWAITED || ctx->now - reservation->made < ARRIVAL_SECONDS ||
        !sw_context_fetch(ctx, SW_KIND_POD, key_of(placement, reservation)))
        return progress;
    if (progress_of(placement, reservation) == PROGRESS_PLACED)
        return PROGRESS_PLACED;
    placement->released = true;
    return PROGRESS_ENDED;
}

/* Also drops the pod's own reservation from an earlier try. The list is oldest first. */
static void drop_ended(struct placement *placement)
{
    sw_reservation_list *list = &placement->editor.list;
    const struct sw_meta *own = &placement->pod->meta;
    sw_reservation_list kept = {0};

    for (size_t i = 0; i < list->count; i++) {
        const struct sw_reservation *reservation = &list->items[i];
        if (sw_streq(reservation->pod, own->name) && sw_streq(reservation->uid, own->uid)) {
            if (reservation->is_increase &&
                confirmed_progress(placement, reservation) == PROGRESS_AWAITED)
                placement->earlier_increase = reservation->replicas;
            continue;
        }

        enum progress progress = confirmed_progress(placement, reservation);
        if (progress == PROGRESS_AWAITED ||
            (progress == PROGRESS_PLACED && list->count - i <= MAX_RETAINED))
            *SW_PUSH(&placement->editor.arena, kept) = *reservation;
    }
    *list = kept;
}

static void count_claims(struct placement *placement, const struct sw_reservation *reservation,
                         struct sw_policy_input *input)
{
    static struct sw_label never = {SW_ANNOTATION_SHARED_GPU, "never"};

    SW_EACH (use, placement->pod->gpu->claims) {
        if (use->kind != SW_KIND_CLAIM || !sw_texts_contain(&reservation->claims, use->name) ||
            use->driver != SW_DRIVER_NVIDIA)
            continue;
        placement->neighbour_spec.annotations = (sw_labels){&never, reservation->refuses_sharing};
        placement->neighbour =
            (struct sw_pod){.meta.name = reservation->pod, .gpu = &placement->neighbour_spec};
        sw_policy_input_add_neighbour(input, use, &placement->neighbour);
    }
}

/* The pod's policy input, with the pods that the cluster state does not count yet. */
static struct sw_policy_input input_with_reservations(struct placement *placement)
{
    struct sw_policy_input input =
        sw_context_policy_input(&placement->review->ctx, placement->pod, placement->stage);

    SW_EACH (reservation, placement->editor.list) {
        if (progress_of(placement, reservation) != PROGRESS_AWAITED)
            continue;
        int64_t awaited =
            replicas_awaited(placement, reservation, bound_pod(placement, reservation));

        input.replicas_in_use = sw_quantity_add(input.replicas_in_use, awaited);
        count_claims(placement, reservation, &input);
    }
    return input;
}

/* Replaces `verdict` with one that counts the reservations, and writes the pod's own. */
static enum sw_written try_to_reserve(struct placement *placement, struct sw_verdict *verdict,
                                      struct sw_error *err)
{
    struct sw_reservation_editor *editor = &placement->editor;

    if (!sw_reservations_read(editor, err))
        return SW_WRITE_FAILED;
    drop_ended(placement);
    if (placement->review->ctx.must_block)
        return SW_WRITE_DONE;

    const struct sw_policy_input input = input_with_reservations(placement);
    sw_verdict_done(verdict);
    *verdict = judge(placement, &input);

    bool is_denied = verdict->outcome == SW_OUTCOME_DENIED;
    if (placement->review->dry_run || (is_denied && !placement->released))
        return SW_WRITE_DONE;
    if (!is_denied) {
        const struct sw_reservation own = reservation_for(placement, &input);

        *SW_PUSH(&editor->arena, editor->list) = own;
    }
    return sw_reservations_write(editor, err);
}

static void deny_unreserved(struct sw_verdict *verdict, const struct placement *placement,
                            const struct sw_error *err)
{
    bool lacks_permission = placement->editor.lease.refusal == SW_REFUSAL_NO_PERMISSION;

    sw_log_limited(SW_LOG_ERROR, "reservation", "cannot reserve a GPU: %s%s", err->message,
                   lacks_permission ? "; grant get, create and update on leases" : "");
    sw_verdict_add(verdict, (struct sw_finding){
                                .rule = sw_rule_replica_cap.id,
                                .mode = SW_MODE_ENFORCE,
                                .outcome = SW_OUTCOME_DENIED,
                                .message = "replica-cap: sliceward could not reserve the pod's "
                                           "share of a GPU, and its log says why. Try again",
                                .container = "",
                                .fix = "Try again",
                            });
}

static struct sw_verdict judge_and_reserve(struct sw_review *review, const struct sw_pod *pod,
                                           enum sw_stage stage, const char *node_name,
                                           bool is_increase)
{
    struct sw_request_context *ctx = &review->ctx;
    const struct sw_meta *namespace =
        sw_cluster_get(ctx->cluster, SW_KIND_NAMESPACE, pod->meta.namespace);
    SW_CLEANUP(placement_done)
    struct placement placement = {review,
                                  pod,
                                  stage,
                                  node_name,
                                  is_increase,
                                  .editor = {ctx->cache->reservations, pod->meta.namespace,
                                             namespace ? namespace->uid : "", ctx->deadline_ms}};

    /* Reservations can only add to what is in use, so most pods are decided without them. */
    const struct sw_policy_input input = sw_context_policy_input(ctx, pod, stage);
    const struct sw_reservation wanted = reservation_for(&placement, &input);
    struct sw_verdict verdict = judge(&placement, &input);
    if (verdict.outcome == SW_OUTCOME_DENIED || is_empty(&wanted))
        return verdict;
    if (sw_reservations_are_shared(ctx->cache->reservations) && !ctx->may_block) {
        ctx->must_block = true;
        return verdict;
    }

    struct sw_error err = {0};
    enum sw_written written;
    do
        written = try_to_reserve(&placement, &verdict, &err);
    while (written == SW_WRITE_CONFLICT);
    if (written == SW_WRITE_FAILED && verdict.outcome != SW_OUTCOME_DENIED)
        deny_unreserved(&verdict, &placement, &err);
    return verdict;
}

struct sw_verdict sw_review_and_reserve(struct sw_review *review, const struct sw_pod *pod,
                                        enum sw_stage stage, const char *node_name)
{
    return judge_and_reserve(review, pod, stage, node_name, false);
}

struct sw_verdict sw_reserve_increase(struct sw_review *review, const struct sw_pod *pod)
{
    return judge_and_reserve(review, pod, SW_STAGE_PLACEMENT, pod->node_name, true);
}
