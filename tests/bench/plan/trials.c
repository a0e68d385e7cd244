/* trials.c: the property test's trials, on more fleets, as figures. Faults go to standard error. */
#include <stdio.h>

#include "tests/bench/plan/plan.h"
#include "tests/support/fixtures.h"
#include "tests/support/truth/generate.h"
#include "tests/support/truth/trial.h"

struct tally {
    int fleets, nodes, removed, resliced, resized, spare_nodes, faults, unsettled, relearned;
};

static void add_trial(struct tally *tally, const struct true_fleet *fleet,
                      const struct true_trial *trial)
{
    tally->fleets++;
    tally->nodes += (int)fleet->nodes.count;
    tally->removed += trial->removed;
    tally->resliced += trial->resliced;
    tally->resized += trial->resized;
    tally->spare_nodes += trial->spare_nodes;
    tally->faults += trial->faults.count;
    tally->unsettled += trial->unsettled.count;
    tally->relearned += trial->relearned.count;
}

static void print_first(const struct true_fleet *fleet, const struct true_faults *faults)
{
    const char *text = sw_buf_text(&faults->text);

    if (faults->count > 0)
        fprintf(stderr, "%s: %.*s (1 of %d)\n", fleet->description, (int)strcspn(text, "\n"), text,
                faults->count);
}

static void print_faults(const struct true_fleet *fleet, const struct true_trial *trial)
{
    print_first(fleet, &trial->faults);
    print_first(fleet, &trial->unsettled);
}

static void print_tally(const char *name, const struct tally *tally)
{
    printf("%-16s %6d %6d %7d %8d %7d %5d %9d %6d %11d\n", name, tally->fleets, tally->nodes,
           tally->removed, tally->resliced, tally->resized, tally->spare_nodes, tally->relearned,
           tally->faults, tally->unsettled);
    fflush(stdout);
}

void run_shapes(char **args)
{
    const struct sw_plan_options options = {SW_PLAN_RIGHTSIZE, (double)number(args[2])};
    struct tally all = {0};

    printf("SHAPE            FLEETS  NODES REMOVED RESLICED RESIZED SPARE RELEARNED FAULTS "
           "SECOND-PLAN\n");
    for (size_t i = 0; i < true_shape_count; i++) {
        struct tally tally = {0};

        for (int64_t seed = number(args[0]); seed <= number(args[1]); seed++) {
            AUTO_TRUE_FLEET struct true_fleet *fleet =
                true_generate(&true_shapes[i], (unsigned)seed, NOW);
            AUTO_TRUE_TRIAL struct true_trial trial = true_trial_run(fleet, options);

            add_trial(&tally, fleet, &trial);
            add_trial(&all, fleet, &trial);
            print_faults(fleet, &trial);
        }
        print_tally(true_shapes[i].name, &tally);
    }
    print_tally("all", &all);
}

static void print_plan(const char *title, const struct sw_fleet_plan *plan)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    true_describe_plan(plan, &text);
    printf("\n== %s\n%s", title, text.data);
}

static void print_second_plan(const char *title, const struct true_fleet *after,
                              const struct sw_plan_options *options)
{
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(after);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(&analysis->advice, options);

    print_plan(title, plan);
}

static enum sw_plan_stage stage_named(const char *name)
{
    for (enum sw_plan_stage stage = 0; stage < SW_PLAN_STAGE_COUNT; stage++)
        if (sw_streq(sw_plan_stage_names[stage], name))
            return stage;
    die("there is no stage \"%s\"", name);
}

/* `name` is a shape's, or the number of nodes of a large fleet. */
static struct true_fleet *fleet_named(const char *name, const char *seed)
{
    const struct true_shape *shape = true_shape_named(name);

    if (sw_has_only(name, "0123456789"))
        return true_generate_large((int)number(name), (unsigned)number(seed), NOW);
    if (!shape)
        die("there is no shape \"%s\"", name);
    return true_generate(shape, (unsigned)number(seed), NOW);
}

void run_show(char **args)
{
    const struct sw_plan_options options = {stage_named(args[3]), (double)number(args[2]),
                                            sw_streq(args[4], "all") ? NULL : args[4]};

    AUTO_TRUE_FLEET struct true_fleet *fleet = fleet_named(args[0], args[1]);
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan = sw_plan_fleet(&analysis->advice, &options);
    AUTO_TRUE_FAULTS struct true_faults ignored = {0};
    AUTO_TRUE_FLEET struct true_fleet *after = true_apply(fleet, plan, &ignored);
    SW_AUTO_BUF struct sw_buf text = {0};

    true_describe_fleet(fleet, &text);
    printf("== The fleet\n%s", text.data);
    print_plan("The plan", plan);

    AUTO_TRUE_FLEET struct true_fleet *copy = fleet_named(args[0], args[1]);
    AUTO_TRUE_TRIAL struct true_trial trial = true_trial_run(copy, options);
    if (trial.unsettled.count + trial.relearned.count > 0) {
        print_second_plan("A second plan, after a whole window", after, &options);
        after->applied_steps = HOUR_STEPS;
        print_second_plan("A second plan, after an hour", after, &options);
    }
    printf("\n== Faults\n%s%s\n== Relearned\n%s", sw_buf_text(&trial.faults.text),
           sw_buf_text(&trial.unsettled.text), sw_buf_text(&trial.relearned.text));
}

/* Prints the planned bill, the faults, and the changes in the second plans. */
void run_settle(char **args)
{
    AUTO_TRUE_FLEET struct true_fleet *fleet = import_fleet(args[0], NOW);
    AUTO_TRUE_TRIAL struct true_trial trial =
        true_trial_run(fleet, (struct sw_plan_options){.stage = SW_PLAN_RIGHTSIZE});

    print_faults(fleet, &trial);
    print_first(fleet, &trial.relearned);
    printf("%.0f %d %d\n", trial.planned_bill, trial.faults.count,
           trial.unsettled.count + trial.relearned.count);
}

/* Prints how many faults the plan of a large fleet has. */
void run_large_check(char **args)
{
    AUTO_TRUE_FLEET struct true_fleet *fleet = fleet_named(args[0], args[1]);
    SW_AUTO_UNREF const struct sw_analysis *analysis = true_analyze(fleet);
    SW_AUTO_UNREF const struct sw_fleet_plan *plan =
        sw_plan_fleet(&analysis->advice, &(struct sw_plan_options){.stage = SW_PLAN_RIGHTSIZE});
    AUTO_TRUE_TRIAL struct true_trial trial = {0};

    true_fleet_free(true_verify(fleet, plan, &trial.faults));
    print_faults(fleet, &trial);
    printf("%d\n", trial.faults.count);
}
