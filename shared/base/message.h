/* message.h: text for people that quotes measured numbers, and knows where they are.
 *
 * Measurements move a little with every refresh. The controller uses their places and units to tell
 * whether a published message is still near enough, and need not be written again. */
#pragma once

#include "shared/base/arena.h"
#include "shared/base/buf.h"

enum sw_unit {
    SW_UNIT_PERCENT,
    SW_UNIT_GIB,
};

struct sw_measurement {
    uint32_t offset; /* of its first digit in the text */
    enum sw_unit unit;
    float value;
};

struct sw_message {
    const char *text; /* NULL for no message */
    SW_LIST(struct sw_measurement) measurements;
};

/* A zeroed one is empty. Add anything but measurements straight to `text`. */
struct sw_message_builder {
    struct sw_buf text, measurements;
};

/* Both add `before`, and then the measurement with its unit: "61%" or "11.5 GiB". */
void sw_message_percent(struct sw_message_builder *builder, const char *before, double percent);
void sw_message_gib(struct sw_message_builder *builder, const char *before, double mib);

void sw_message_append(struct sw_message_builder *builder, const struct sw_message *message);

/* Drops what has been added, and leaves the builder empty. */
void sw_message_builder_done(struct sw_message_builder *builder);

/* Adds `end`, moves the message into `arena` and frees the builder. Empty text gives no message. */
struct sw_message sw_message_finish(struct sw_message_builder *builder, const char *end,
                                    struct sw_arena *arena);
