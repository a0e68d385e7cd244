#include "shared/base/message.h"

/* The measurement's offset counts from the present end of the text. */
static void add_measurement(struct sw_message_builder *builder, struct sw_measurement measurement)
{
    measurement.offset += (uint32_t)builder->text.length;
    sw_buf_append(&builder->measurements, &measurement, sizeof measurement);
}

void sw_message_percent(struct sw_message_builder *builder, const char *before, double percent)
{
    sw_buf_add(&builder->text, before);
    add_measurement(builder,
                    (struct sw_measurement){.unit = SW_UNIT_PERCENT, .value = (float)percent});
    sw_buf_printf(&builder->text, "%.0f%%", percent);
}

void sw_message_gib(struct sw_message_builder *builder, const char *before, double mib)
{
    sw_buf_add(&builder->text, before);
    add_measurement(builder,
                    (struct sw_measurement){.unit = SW_UNIT_GIB, .value = (float)(mib / 1024)});
    sw_buf_printf(&builder->text, "%.1f GiB", mib / 1024);
}

void sw_message_append(struct sw_message_builder *builder, const struct sw_message *message)
{
    SW_EACH (measurement, message->measurements)
        add_measurement(builder, *measurement);
    sw_buf_add(&builder->text, message->text);
}

void sw_message_builder_done(struct sw_message_builder *builder)
{
    sw_buf_done(&builder->text);
    sw_buf_done(&builder->measurements);
}

struct sw_message sw_message_finish(struct sw_message_builder *builder, const char *end,
                                    struct sw_arena *arena)
{
    struct sw_message message = {0};

    sw_buf_add(&builder->text, end);
    if (builder->text.length > 0)
        message.text = sw_arena_text(arena, builder->text.data);
    message.measurements.items = (void *)builder->measurements.data;
    message.measurements.count = builder->measurements.length / sizeof(struct sw_measurement);
    SW_MOVE(arena, message.measurements);
    sw_message_builder_done(builder);
    return message;
}
