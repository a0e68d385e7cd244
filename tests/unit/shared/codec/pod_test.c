#include "shared/codec/pod.h"

#include "tests/support/fixtures.h"

static void a_pod_holds_what_the_scheduler_reserves(void **state)
{
    SW_AUTO_UNREF const struct sw_pod *pod = object_of(
        SW_KIND_POD,
        POD("a",
            GPUS(1) ", initContainers: [{name: a, restartPolicy: Always, resources: {limits: "
                    "{nvidia.com/gpu: 1}}},"
                    "{name: b, resources: {limits: {nvidia.com/gpu: 3}}},"
                    "{name: c, restartPolicy: Always, resources: {limits: {nvidia.com/gpu: 1}}}]"));

    assert_int_equal(sw_amounts_get(&pod->gpu->demand, SW_GPU), 4);
}

int main(void)
{
    ADD_TEST(a_pod_holds_what_the_scheduler_reserves);
    return run_added();
}
