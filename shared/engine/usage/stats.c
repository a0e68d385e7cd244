#include "shared/engine/usage/stats.h"

/* Moves the value of this rank to its sorted place, with none smaller after it: Hoare's selection.
 * Sorting would be most of the engine's time. */
static void select_rank(float *values, ptrdiff_t count, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        float pivot = values[rank];
        ptrdiff_t i = low, j = high;

        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                float swapped = values[i];

                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < rank ? i : low;
        high = rank < i ? j : high;
    }
}

struct sw_summary sw_summarize(float *values, size_t count)
{
    size_t known = 0;
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        if (!isnan(values[i])) {
            sum += values[i];
            values[known++] = values[i];
        }
    }
    if (known == 0)
        return (struct sw_summary){0, NAN, NAN, NAN};

    double rank = 0.95 * (double)(known - 1);
    size_t lower = (size_t)rank;

    select_rank(values, (ptrdiff_t)known, (ptrdiff_t)lower);

    float next = values[known - 1], peak = values[lower];
    for (size_t i = lower + 1; i < known; i++) {
        next = SW_MIN(next, values[i]);
        peak = SW_MAX(peak, values[i]);
    }
    return (struct sw_summary){
        .samples = known,
        .mean = sum / (double)known,
        .p95 = values[lower] + ((double)next - values[lower]) * (rank - floor(rank)),
        .peak = peak,
    };
}

void sw_mean_add(struct sw_mean *mean, double value, double weight)
{
    if (!isnan(value)) {
        mean->sum += value * weight;
        mean->weight += weight;
    }
}

double sw_mean_of(const struct sw_mean *mean)
{
    return mean->weight > 0 ? mean->sum / mean->weight : NAN;
}
