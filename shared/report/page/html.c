#include "shared/report/page/html.h"

#include <assert.h>
#include <math.h>

#define UNKNOWN "–"

static void add_escaped(struct sw_buf *out, const char *text)
{
    SW_AUTO_BUF struct sw_buf printable = {0};

    sw_buf_add_printable(&printable, text);
    for (const char *at = sw_buf_text(&printable); *at != '\0'; at++) {
        if (strchr("<>&\"'", *at))
            sw_buf_printf(out, "&#%d;", *at);
        else
            sw_buf_add_char(out, *at);
    }
}

void sw_html_add(const struct sw_html *html, const char *markup, ...)
{
    va_list args;

    va_start(args, markup);
    for (const char *percent; (percent = strchr(markup, '%')) != NULL;) {
        sw_buf_append(html->out, markup, (size_t)(percent - markup));
        if ((markup = sw_startswith(percent, "%s")) != NULL) {
            add_escaped(html->out, va_arg(args, const char *));
        } else if ((markup = sw_startswith(percent, "%zu")) != NULL) {
            sw_buf_printf(html->out, "%zu", va_arg(args, size_t));
        } else {
            assert(percent[1] == '%');
            sw_buf_add_char(html->out, '%');
            markup = percent + 2;
        }
    }
    sw_buf_add(html->out, markup);
    va_end(args);
}

const char *sw_html_usd(const struct sw_html *html, double amount)
{
    return isnan(amount) ? UNKNOWN : sw_cell_text(SW_USD_CELL(amount), html->arena);
}

const char *sw_html_percent(const struct sw_html *html, double percent)
{
    return isnan(percent) ? UNKNOWN : sw_arena_printf(html->arena, "%.0f%%", percent);
}

const char *sw_html_number(const struct sw_html *html, double number)
{
    if (isnan(number))
        return UNKNOWN;
    if (number < 0.005) /* %g would write what a subtraction left over with an exponent */
        return "0";
    if (number < 10)
        return sw_arena_printf(html->arena, "%.2g", number);
    if (number < 999.5 || isinf(number))
        return sw_arena_printf(html->arena, "%.0f", number);
    return sw_arena_printf(html->arena, "%s,%03.0f",
                           sw_html_number(html, floor(round(number) / 1000)),
                           fmod(round(number), 1000));
}

const char *sw_html_count(const struct sw_html *html, double count, const char *noun)
{
    const char *number = sw_html_number(html, count);

    return sw_arena_printf(html->arena, "%s %s%s", number, noun, sw_streq(number, "1") ? "" : "s");
}

void sw_html_bar_part(const struct sw_html *html, const char *kind, double part, double whole)
{
    if (part > 0 && whole > 0)
        sw_html_add(html, "<i class=\"%s\" style=\"width:%s%%\"></i>", kind,
                    sw_arena_printf(html->arena, "%.2f", fmin(100, 100 * part / whole)));
}

void sw_html_start_number_cell(const struct sw_html *html, double value)
{
    sw_html_add(html, "<td class=\"number\" data-value=\"%s\"",
                isnan(value) ? "" : sw_arena_printf(html->arena, "%.2f", value));
}

static bool is_number(const struct sw_cell *cell)
{
    return cell->type == SW_CELL_NUMBER || cell->type == SW_CELL_USD;
}

static bool holds_numbers(const struct sw_column *column)
{
    SW_EACH (cell, column->cells)
        if (is_number(cell))
            return true;
    return false;
}

static void add_row(const struct sw_html *html, const struct sw_table *table, size_t row)
{
    sw_html_add(html, "<tbody><tr>");
    SW_EACH (column, table->columns) {
        if (!column->title)
            continue;

        const struct sw_cell *cell = &column->cells.items[row];
        if (is_number(cell))
            sw_html_start_number_cell(html, cell->number);
        else
            sw_html_add(html, "<td");
        sw_html_add(html, ">%s</td>", sw_cell_text(*cell, html->arena));
    }
    sw_html_add(html, "</tr></tbody>\n");
}

void sw_html_table(const struct sw_html *html, const char *label, const struct sw_table *table)
{
    sw_html_add(html,
                "<div class=\"scroll\" role=\"region\" tabindex=\"0\" aria-label=\"%s\">"
                "<table class=\"plain\"><thead><tr>",
                label);
    SW_EACH (column, table->columns)
        if (column->title)
            sw_html_add(html, "<th class=\"%s\"><button>%s</button></th>",
                        holds_numbers(column) ? "number" : "text", column->title);
    sw_html_add(html, "</tr></thead>\n");
    for (size_t row = 0; row < table->row_count; row++)
        add_row(html, table, row);
    sw_html_add(html, "</table></div>\n");
}

void sw_html_list(const struct sw_html *html, sw_texts lines)
{
    if (lines.count == 0)
        return;
    sw_html_add(html, "<ul>");
    SW_EACH (line, lines)
        sw_html_add(html, "<li>%s</li>", *line);
    sw_html_add(html, "</ul>\n");
}
