/* Plans for generated fleets of every shape, judged by what the fleets really use. trial.h lists
 * what must hold. $SEED varies the fleets. */
#include "tests/support/fixtures.h"
#include "tests/support/truth/generate.h"
#include "tests/support/truth/trial.h"

static struct {
    int removed, resliced, resized;
} seen;

static struct sw_plan_options options_for(const struct true_fleet *fleet, unsigned seed)
{
    static const enum sw_plan_stage stages[] = {SW_PLAN_RIGHTSIZE, SW_PLAN_RIGHTSIZE, SW_PLAN_IDLE,
                                                SW_PLAN_CONSOLIDATE};
    static const double headrooms[] = {0, 10, 25};
    struct true_random random = {seed};
    struct sw_plan_options options = {stages[true_below(&random, SW_COUNT(stages))]};

    options.headroom = headrooms[true_below(&random, SW_COUNT(headrooms))];
    if (!fleet->is_owned && true_below(&random, 8) == 0)
        options.pool = fleet->pools.items[0]->name;
    return options;
}

static void check_trial(const struct true_trial *trial, bool must_settle, const char *shape,
                        unsigned seed, struct sw_plan_options options)
{
    if (trial->faults.count > 0 || (must_settle && trial->unsettled.count > 0))
        fail_msg("see `build/tests/bench/plan/plan show %s %u %g %s %s`:\n%s%s", shape, seed,
                 options.headroom, sw_plan_stage_names[options.stage],
                 options.pool ? options.pool : "all", sw_buf_text(&trial->faults.text),
                 sw_buf_text(&trial->unsettled.text));
}

static void test_shape(void **state)
{
    const struct true_shape *shape = *state;
    unsigned run = (unsigned)strtoul(getenv("SEED") ? getenv("SEED") : "1", NULL, 10);
    unsigned seed = run * 1000 + (unsigned)(shape - true_shapes);
    AUTO_TRUE_FLEET struct true_fleet *fleet = true_generate(shape, seed, NOW);
    const struct sw_plan_options options = options_for(fleet, seed);
    AUTO_TRUE_TRIAL struct true_trial trial = true_trial_run(fleet, options);

    check_trial(&trial, options.stage == SW_PLAN_CONSOLIDATE, shape->name, seed, options);
    seen.removed += trial.removed;
    seen.resliced += trial.resliced;
    seen.resized += trial.resized;
}

/* Rightsizing is a local search, and on a few fleets a second search finds more. So the later
 * stages must settle only on these fleets. `make bench-plan` counts how often they do not. */
static const struct settling_row {
    const char *name, *shape;
    unsigned seed;
    struct sw_plan_options options;
} settling_rows[] = {
    /* clang-format off */
    {"a nightly job keeps its room", "nightly-batch", 12, {SW_PLAN_RIGHTSIZE, 0}},
    {"a nightly job keeps its room and the headroom", "nightly-batch", 1, {SW_PLAN_RIGHTSIZE, 10}},
    {"each nightly job keeps its room on shared GPUs", "shared-batch", 68, {SW_PLAN_RIGHTSIZE, 0}},
    {"a service has moved to another model", "autoscaled", 12, {SW_PLAN_RIGHTSIZE, 0}},
    {"sessions have moved", "owned-notebooks", 1, {SW_PLAN_RIGHTSIZE, 10}},
    {"slices are short of CPU", "cpu-bound", 1, {SW_PLAN_RIGHTSIZE, 0}},
    {"a pool has several instance types", "karpenter", 5, {SW_PLAN_RIGHTSIZE, 10}},
    {"idle workloads have stopped", "daemons", 2, {SW_PLAN_IDLE, 10}},
    /* clang-format on */
};

static void test_settles(void **state)
{
    const struct settling_row *row = *state;
    AUTO_TRUE_FLEET struct true_fleet *fleet =
        true_generate(true_shape_named(row->shape), row->seed, NOW);
    AUTO_TRUE_TRIAL struct true_trial trial = true_trial_run(fleet, row->options);

    check_trial(&trial, true, row->shape, row->seed, row->options);
    assert_true((row->options.stage == SW_PLAN_IDLE ? trial.scaled_to_zero : trial.resized) > 0);
}

/* Plans that change nothing would pass most of the checks. */
static void test_the_plans_changed_something(void **state)
{
    assert_true(seen.removed > 0);
    assert_true(seen.resliced > 0);
    assert_true(seen.resized > 0);
}

int main(void)
{
    add_rows(true_shapes, true_shape_count, sizeof *true_shapes, test_shape);
    ADD_TEST(test_the_plans_changed_something);
    ADD_ROWS(settling_rows, test_settles);
    return run_added();
}
