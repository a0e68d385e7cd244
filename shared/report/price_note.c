#include "shared/report/price_note.h"

void sw_output_price_note(struct sw_output *out, enum sw_format format,
                          const struct sw_price_sources *sources)
{
    const char *sentence = sw_price_sources_sentence(sources, &out->arena);

    sw_json_set_texts(sw_output_json(out), "priceSources",
                      sw_price_sources_names(sources, &out->arena));
    if (sentence && format == SW_FORMAT_TABLE)
        sw_output_line(out, "%s", sentence);
    else if (sentence && format == SW_FORMAT_CSV)
        sw_print_problem(sentence);
}
