#include "shared/model/objects.h"

int64_t sw_amounts_get(const sw_amounts *amounts, const char *resource)
{
    SW_EACH (amount, *amounts)
        if (sw_streq(amount->resource, resource))
            return amount->count;
    return 0;
}
