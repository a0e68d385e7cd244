#include "shared/model/fit_key.h"

#include <inttypes.h>

/* The length keeps one text from running into the next. */
static void add_text(struct sw_buf *key, const char *text)
{
    sw_buf_printf(key, "%zu:%s", strlen(text), text);
}

static void add_number(struct sw_buf *key, int64_t number)
{
    sw_buf_printf(key, "%" PRId64 ",", number);
}

static void add_amounts(struct sw_buf *key, const sw_amounts *amounts)
{
    SW_EACH (amount, *amounts) {
        add_text(key, amount->resource);
        add_number(key, amount->count);
    }
    sw_buf_add_char(key, ';');
}

static void add_term(struct sw_buf *key, const sw_selector_term *term)
{
    SW_EACH (requirement, *term) {
        add_number(key, requirement->op);
        add_number(key, requirement->on_name);
        add_text(key, requirement->key);
        SW_EACH (value, requirement->values)
            add_text(key, *value);
    }
    sw_buf_add_char(key, ';');
}

static void add_tolerations(struct sw_buf *key, const sw_tolerations *tolerations)
{
    SW_EACH (toleration, *tolerations) {
        add_text(key, toleration->key);
        add_text(key, toleration->op);
        add_text(key, toleration->value);
        add_text(key, toleration->effect);
    }
    sw_buf_add_char(key, ';');
}

static void add_claimed(struct sw_buf *key, const struct sw_claimed_gpus *claimed)
{
    add_number(key, claimed->use->kind == SW_KIND_DEVICE_CLASS ? claimed->use->count : -1);
    SW_EACH (option, claimed->request->options) {
        add_text(key, option->class_name);
        add_number(key, option->count);
        add_number(key, option->selector.driver);
        add_term(key, &option->selector.tests);
        add_amounts(key, &option->capacities);
        add_tolerations(key, &option->tolerations);
    }
}

void sw_fit_key_write(const struct sw_pod *pod, struct sw_buf *key)
{
    const struct sw_gpu_spec *gpu = pod->gpu;

    add_number(key, pod->cpu_milli);
    add_number(key, pod->memory_bytes);
    add_amounts(key, &gpu->demand);
    add_amounts(key, &gpu->other_requests);
    SW_EACH (fraction, gpu->fractions) {
        add_text(key, fraction->key->name);
        add_text(key, fraction->amount);
    }
    add_number(key, gpu->fraction_gpus);
    SW_EACH (claimed, gpu->claimed)
        add_claimed(key, claimed);
    sw_buf_add_char(key, '|');
    SW_EACH (label, gpu->node_selector) {
        add_text(key, label->key);
        add_text(key, label->value);
    }
    add_number(key, gpu->has_affinity);
    SW_EACH (term, gpu->affinity)
        add_term(key, term);
    sw_buf_add_char(key, '|');
    add_tolerations(key, &gpu->tolerations);
}

bool sw_fit_keys_equal(const struct sw_pod *a, const struct sw_pod *b)
{
    SW_AUTO_BUF struct sw_buf one = {0};
    SW_AUTO_BUF struct sw_buf other = {0};

    sw_fit_key_write(a, &one);
    sw_fit_key_write(b, &other);
    return sw_streq(one.data, other.data);
}
