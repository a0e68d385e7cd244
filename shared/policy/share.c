#include "shared/policy/share.h"

#include <inttypes.h>

#include "shared/model/quantity.h"

const char *sw_share_container_at_fault(const struct sw_share *share)
{
    if (share->blamed_container)
        return share->blamed_container;
    if (share->kind == SW_SHARE_NODE)
        return share->container->name;
    return share->kind == SW_SHARE_FRACTION ? share->fraction->container : "";
}

static void name_claim(const struct sw_claim_use *use, struct sw_buf *out)
{
    const char *noun = use->kind == SW_KIND_CLAIM ? "claim" : "claim template";

    sw_buf_printf(out, "the pod's %s \"%s\" ",
                  use->kind == SW_KIND_DEVICE_CLASS ? "device class" : noun, use->name);
}

static void describe_device(const struct sw_share *share, struct sw_buf *out)
{
    name_claim(share->claim, out);
    if (share->second_option)
        sw_buf_printf(out, "has the requests \"%s\" and \"%s\"", share->option->name,
                      share->second_option->name);
    else if (share->result)
        sw_buf_printf(out, "%s a share of device \"%s\" of \"%s\"",
                      share->sharing == SW_SHARING_UNKNOWN ? "may have" : "was given",
                      share->result->device, share->result->pool);
    else if (share->sharing == SW_SHARING_UNKNOWN)
        sw_buf_add(out, "may be given a share of a GPU");
    else
        sw_buf_add(out, share->option->capacities.count > 0 ? "asks for part of a GPU"
                                                            : "asks for a GPU");
}

static void describe_claim(const struct sw_share *share, struct sw_buf *out)
{
    name_claim(share->claim, out);
    if (share->neighbour && share->neighbour->gpu->is_template)
        sw_buf_printf(out, "is also used by other pods of %s \"%s\"",
                      share->neighbour->gpu->workload.kind, share->neighbour->meta.name);
    else if (share->neighbour)
        sw_buf_printf(out, "is also used by pod \"%s\"", share->neighbour->meta.name);
    else if (share->sharing == SW_SHARING_UNKNOWN)
        sw_buf_add(out, "is missing or unreadable");
    else
        sw_buf_printf(out, "has the sharing strategy %s",
                      share->sharing == SW_SHARING_MPS ? "MPS" : "TimeSlicing");
}

void sw_share_describe(const struct sw_share *share, struct sw_buf *out)
{
    switch (share->kind) {
    case SW_SHARE_NODE:
        sw_buf_printf(
            out, "%s \"%s\" asks for %" PRId64 "%s %s", sw_container_noun(share->container),
            share->container->name, share->request->count,
            share->request->count == SW_QUANTITY_MAX ? " or more" : "", share->request->resource);
        break;
    case SW_SHARE_FRACTION:
        if (sw_is_set(share->fraction->container))
            sw_buf_printf(out, "container \"%s\"", share->fraction->container);
        else
            sw_buf_add(out, "the pod");
        sw_buf_printf(out, " asks %s for part of a GPU (%s: %.40s)",
                      share->fraction->key->mechanism, share->fraction->name,
                      share->fraction->amount);
        break;
    case SW_SHARE_CLAIM:
        describe_claim(share, out);
        break;
    case SW_SHARE_DEVICE:
        describe_device(share, out);
        break;
    case SW_SHARE_NONE:
        break;
    }
}
