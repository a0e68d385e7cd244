#include "shared/engine/usage/matching.h"

#include "shared/telemetry/history_builder.h"
#include "tests/support/testing.h"

enum {
    LAST = 100,
    GPUS = 3,
};

/* A pod as it really is. The matcher is told its use times `guess`, and nothing if that is NaN. */
struct pod {
    size_t gpu;
    float load, memory_mib;
    int from, to; /* 0 for before the hour, and for the last step */
    float guess;
    bool is_named;
};

/* clang-format off */
static const struct row {
    const char *name;
    struct pod pods[8];
    bool lacks_memory;
} rows[] = {
    {"pods that differ in use", {{2, 60, 9000, .guess = 1}, {0, 10, 2000, .guess = 1}, {1, 30, 1000, .guess = 1}, {0, 5, 4000, .guess = 1}}},
    {"pods that differ only in memory", {{1, 20, 9000, .guess = 1}, {2, 20, 2000, .guess = 1}, {0, 20, 5000, .guess = 1}}},
    {"an exporter that gives no memory", {{1, 50, 9000, .guess = 1}, {2, 20, 2000, .guess = 1}, {1, 5, 100, .guess = 1}}, .lacks_memory = true},
    {"pods that differ only in when they ran", {{1, 20, 2000, .to = 95, .guess = 1}, {2, 20, 2000, .guess = 1}, {0, 20, 2000, .from = 93, .guess = 1}, {1, 20, 2000, .from = 98, .guess = 1}}},
    {"guesses that are a fifth off", {{2, 50, 8000, .guess = 0.8F}, {1, 10, 2000, .guess = 1.2F}, {0, 25, 4000, .guess = 1.2F}, {1, 30, 3000, .from = 96, .guess = 0.8F}}},
    {"a named pod explains its own GPU", {{0, 40, 4000, .guess = 1, .is_named = true}, {1, 40, 4000, .guess = 1}}},
    {"a pod of unknown use does not hide a known one", {{0, 30, 3000, .guess = NAN, .is_named = true}, {1, 25, 3000, .guess = NAN, .is_named = true}, {1, 40, 6000, .guess = 1}}},
    {"a full GPU may be asked for more than it shows", {{1, 90, 100, .guess = 1, .is_named = true}, {0, 10, 100, .guess = 0.5F, .is_named = true}, {1, 70, 1000, .guess = 1}}},
};
/* clang-format on */

static struct sw_steps steps_of(const struct pod *pod)
{
    return (struct sw_steps){pod->from, pod->to > 0 ? pod->to : LAST};
}

static const struct sw_history *history_of(const struct row *row)
{
    SW_CLEANUP(sw_history_builder_done)
    struct sw_history_builder builder = {.first_step = 1, .last_step = LAST};

    for (size_t gpu = 0; gpu < GPUS; gpu++) {
        const char *id = sw_arena_printf(&builder.arena, "%zu", gpu);
        struct sw_series *series = sw_history_builder_series(
            &builder, &(struct sw_series){id, id, "", "", "", "", "", "", "", .owner_kind = "",
                                          .owner_name = ""});

        for (int step = 1; step <= LAST; step++) {
            struct sw_sample sum = {0, row->lacks_memory ? NAN : 0};

            for (const struct pod *pod = row->pods; pod->load > 0; pod++) {
                if (pod->gpu == gpu && sw_steps_cover(steps_of(pod), step)) {
                    sum.utilization = fminf(100, sum.utilization + pod->load);
                    sum.memory_mib += pod->memory_mib;
                }
            }
            sw_history_builder_record(&builder, series, step, sum);
        }
    }
    return sw_history_builder_finish(&builder);
}

static void test_row(void **state)
{
    const struct row *row = *state;
    SW_AUTO_UNREF const struct sw_history *history = history_of(row);
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_matched_pod pods[SW_COUNT(row->pods)];
    sw_device_list devices = {0};
    size_t count = 0;

    SW_EACH (series, history->series) {
        struct sw_device *device = SW_NEW(&arena, struct sw_device, 1);

        *SW_PUSH(&arena, device->series) = series;
        *SW_PUSH(&arena, devices) = device;
    }
    for (const struct pod *pod = row->pods; pod->load > 0; pod++)
        pods[count++] =
            (struct sw_matched_pod){steps_of(pod),
                                    {pod->load * pod->guess, pod->memory_mib * pod->guess},
                                    pod->is_named,
                                    pod->is_named ? pod->gpu : SIZE_MAX};
    sw_match_pods(pods, count, &devices, LAST);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pods[i].device, row->pods[i].gpu);
}

int main(void)
{
    ADD_ROWS(rows, test_row);
    return run_added();
}
