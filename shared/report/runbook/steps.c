#include "shared/report/runbook/steps.h"

void sw_steps_begin(struct sw_step_writer *steps, const char *title)
{
    steps->step = SW_PUSH(steps->arena, steps->runbook.steps);
    steps->step->title = title;
    steps->commands = &steps->step->commands;
}

void sw_steps_begin_undo(struct sw_step_writer *steps)
{
    steps->commands = &steps->step->undo;
}

SW_PRINTF(3, 0)
static void add_line(struct sw_arena *arena, sw_texts *lines, const char *format, va_list args)
{
    SW_AUTO_BUF struct sw_buf line = {0};

    sw_buf_vprintf(&line, format, args);
    *SW_PUSH(arena, *lines) = sw_arena_text(arena, sw_buf_text(&line));
}

void sw_steps_note(struct sw_step_writer *steps, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_line(steps->arena, &steps->step->notes, format, args);
    va_end(args);
}

void sw_steps_run(struct sw_step_writer *steps, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_line(steps->arena, steps->commands, format, args);
    va_end(args);
}

void sw_steps_add_file(struct sw_step_writer *steps, const char *name, struct sw_buf *content)
{
    *SW_PUSH(steps->arena, steps->runbook.files) =
        (struct sw_runbook_file){name, sw_arena_text(steps->arena, sw_buf_text(content))};
    sw_buf_done(content);
}

const char *sw_yaml_text(struct json_object *document, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    sw_buf_add_yaml(&text, document);
    return sw_arena_text(arena, text.data);
}

void sw_steps_add_yaml(struct sw_step_writer *steps, const char *name, struct json_object *document)
{
    *SW_PUSH(steps->arena, steps->runbook.files) =
        (struct sw_runbook_file){name, sw_yaml_text(document, steps->arena)};
}
