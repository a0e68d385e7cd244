#include "shared/model/history.h"

void sw_series_done(struct sw_series *series)
{
    sw_unref(series->names);
    sw_packed_series_done(&series->steps);
    sw_packed_series_done(&series->hours);
}
