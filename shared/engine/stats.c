#include "shared/engine/stats.h"

static int compare_floats(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;

    return (a > b) - (a < b);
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

    sw_sort(values, known, sizeof *values, compare_floats);
    double rank = 0.95 * (double)(known - 1), weight = rank - floor(rank);
    size_t lower = (size_t)rank, upper = SW_MIN(lower + 1, known - 1);
    return (struct sw_summary){
        .samples = known,
        .mean = sum / (double)known,
        .p95 = values[lower] + ((double)values[upper] - values[lower]) * weight,
        .peak = values[known - 1],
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
