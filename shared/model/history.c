#include "shared/model/history.h"

void sw_series_done(struct sw_series *series)
{
    sw_unref(series->names);
    sw_track_done(&series->steps);
    sw_track_done(&series->hours);
}
