#include "shared/report/runbook/formats.h"

void sw_runbook_encode(const struct sw_runbook *runbook, struct json_object *object)
{
    struct json_object *steps = sw_json_set_array(object, "items");
    struct json_object *files = sw_json_set_array(object, "files");

    SW_EACH (step, runbook->steps) {
        struct json_object *item = sw_json_append(steps, sw_json_new_object());

        sw_json_set_text(item, "title", step->title);
        sw_json_set_texts(item, "notes", step->notes);
        sw_json_set_texts(item, "commands", step->commands);
        if (step->undo.count > 0)
            sw_json_set_texts(item, "undo", step->undo);
    }
    SW_EACH (file, runbook->files) {
        struct json_object *item = sw_json_append(files, sw_json_new_object());

        sw_json_set_text(item, "name", file->name);
        sw_json_set_text(item, "content", file->content);
    }
}

void sw_runbook_write(const struct sw_runbook *runbook, struct sw_output *out)
{
    sw_runbook_encode(runbook, sw_output_json(out));
    SW_EACH (step, runbook->steps) {
        sw_output_gap(out);
        sw_output_line(out, "%td. %s", step - runbook->steps.items + 1, step->title);
        SW_EACH (note, step->notes)
            sw_output_line(out, "   %s", *note);
        SW_EACH (command, step->commands)
            sw_output_line(out, "   $ %s", *command);
        if (step->undo.count > 0)
            sw_output_line(out, "   To undo it:");
        SW_EACH (command, step->undo)
            sw_output_line(out, "   $ %s", *command);
    }
    SW_EACH (file, runbook->files)
        sw_buf_printf(&out->text, "\n--- %s\n%s", file->name, file->content);
}

/* Markdown would take these for emphasis, links, code, tables or HTML. */
static void add_markdown_text(struct sw_buf *out, const char *text)
{
    SW_AUTO_BUF struct sw_buf printable = {0};

    sw_buf_add_printable(&printable, text);
    for (const char *at = sw_buf_text(&printable); *at != '\0'; at++) {
        if (strchr("\\`*_[]<>&|~#$", *at))
            sw_buf_add_char(out, '\\');
        sw_buf_add_char(out, *at);
    }
}

/* A command is one line that starts with a word of ours, so it cannot end its block. */
static void add_markdown_commands(struct sw_buf *out, const char *lead, const sw_texts *commands)
{
    if (commands->count == 0)
        return;
    sw_buf_printf(out, "\n%s```bash\n", lead);
    SW_EACH (command, *commands)
        sw_buf_printf(out, "%s\n", *command);
    sw_buf_add(out, "```\n");
}

void sw_runbook_write_markdown(const struct sw_runbook *runbook, const char *title,
                               const sw_texts *introduction, struct sw_buf *out)
{
    sw_buf_printf(out, "# %s\n", title);
    SW_EACH (paragraph, *introduction) {
        sw_buf_add(out, "\n");
        add_markdown_text(out, *paragraph);
        sw_buf_add(out, "\n");
    }
    SW_EACH (step, runbook->steps) {
        sw_buf_printf(out, "\n## %td. ", step - runbook->steps.items + 1);
        add_markdown_text(out, step->title);
        sw_buf_add(out, step->notes.count > 0 ? "\n\n" : "\n");
        SW_EACH (note, step->notes) {
            sw_buf_add(out, "- ");
            add_markdown_text(out, *note);
            sw_buf_add(out, "\n");
        }
        add_markdown_commands(out, "", &step->commands);
        add_markdown_commands(out, "To undo it:\n\n", &step->undo);
    }
}
