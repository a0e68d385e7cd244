#include "shared/json/memory_budget.h"

#include <malloc.h>
#include <stdatomic.h>

#include "shared/base/buf.h"
#include "shared/base/text.h"

#define BUDGET (160 * SW_MIB)
#define RESERVE (16 * SW_MIB) /* beyond the budget, for medium requests */
#define MEDIUM_REQUEST (4 * SW_MIB)

/* These need no budget: connections bound how many bodies there are, and threads how many trees. */
#define SMALL_BODY ((size_t)32 * 1024)
#define SMALL_REQUEST SW_MIB
#define SMALL_TREE ((size_t)400 * 1024) /* a small request has room for two, and for its body */

/* What json-c 0.16 spends on 64 bits, with malloc's overhead. memory_budget_test.c checks these. */
enum {
    OBJECT_BYTES = 650, /* beyond those of any value */
    VALUE_BYTES = 200,
    TREE_BYTES_PER_BYTE = 10, /* json-c makes two copies; messages and the reply may quote it */
    BYTES_PER_ESCAPE = 40, /* more, for a byte that each of those may have to escape or replace */
    DECODED_BYTES_PER_VALUE = 32,
    DECODED_BYTES_PER_TREE = 512,
};

#define DEL 0x7F

static atomic_size_t taken_by_all;
static _Thread_local struct sw_memory_budget *current;

bool sw_budget_explain(const struct sw_memory_budget *budget, struct sw_error *err)
{
    if (budget->shortage == SW_SHORTAGE_ALWAYS)
        return sw_fail(err, "reading this request would take more than %zu MiB of memory",
                       BUDGET / SW_MIB);
    return sw_fail(err, "other requests hold the memory that this one needs; try again");
}

static bool claim(struct sw_memory_budget *budget, size_t exempt, struct sw_error *err)
{
    size_t needed = budget->body + budget->decoded + budget->trees[0] + budget->trees[1];
    if (needed <= SW_MAX(exempt, budget->taken))
        return true;

    size_t more = needed - budget->taken;
    size_t ceiling = BUDGET + (needed <= MEDIUM_REQUEST ? RESERVE : 0);
    size_t seen = atomic_load(&taken_by_all);
    do {
        if (seen + more > ceiling) {
            budget->shortage = needed > BUDGET ? SW_SHORTAGE_ALWAYS : SW_SHORTAGE_NOW;
            return sw_budget_explain(budget, err);
        }
    } while (!atomic_compare_exchange_weak(&taken_by_all, &seen, seen + more));
    budget->taken = needed;
    return true;
}

bool sw_budget_claim_body(struct sw_memory_budget *budget, size_t length, struct sw_error *err)
{
    budget->body = SW_MAX(budget->body, 2 * length);
    return claim(budget, 2 * SMALL_BODY, err);
}

void sw_budget_charge_to(struct sw_memory_budget *budget)
{
    current = budget;
    if (budget) /* a handler that is called again starts afresh */
        *budget = (struct sw_memory_budget){
            .shortage = budget->shortage, .body = budget->body, .taken = budget->taken};
}

struct parts {
    size_t objects, values, escapes;
};

static struct parts count_parts(const char *text, size_t length)
{
    struct parts parts = {.values = 1};
    bool in_string = false;

    for (size_t at = 0; at < length; at++) {
        if (text[at] == '"') {
            in_string = !in_string;
        } else if (in_string) {
            size_t character = (unsigned char)text[at] < DEL ? 1 : sw_utf8_length(text + at);

            /* We escape DEL, C1 controls and layout marks, and replace what is not UTF-8. */
            parts.escapes +=
                character == 0 || text[at] == DEL || text[at] == '\xC2' || text[at] == '\xE2';
            at += text[at] == '\\' ? 1 : SW_MAX(character, 1) - 1;
        } else {
            parts.objects += text[at] == '{';
            parts.values += text[at] == ',' || text[at] == '{' || text[at] == '[';
        }
    }
    return parts;
}

static size_t tree_bytes(struct parts parts, size_t length)
{
    return parts.objects * OBJECT_BYTES + parts.values * VALUE_BYTES +
           length * TREE_BYTES_PER_BYTE + parts.escapes * BYTES_PER_ESCAPE;
}

bool sw_budget_claim_tree(const char *text, size_t length, size_t values, struct sw_error *err)
{
    if (!current)
        return true;
    if (current->shortage != SW_SHORTAGE_NONE)
        return sw_budget_explain(current, err);

    /* Counting reads the text again, so it is left out if even the worst case is small. */
    struct parts parts = {.objects = values, .values = values, .escapes = length};
    if (tree_bytes(parts, length) > SMALL_TREE)
        parts = count_parts(text, length);

    size_t tree = tree_bytes(parts, length);
    size_t smaller = current->trees[1] < current->trees[0] ? 1 : 0;

    current->trees[smaller] = SW_MAX(current->trees[smaller], tree);
    current->decoded += length + parts.values * DECODED_BYTES_PER_VALUE + DECODED_BYTES_PER_TREE;
    return claim(current, SMALL_REQUEST, err);
}

void sw_budget_release(struct sw_memory_budget *budget, size_t kept)
{
    if (budget->taken <= kept)
        return;
    /* Otherwise malloc would keep what was freed resident, outside the budget. */
    if (budget->taken - kept > MEDIUM_REQUEST)
        malloc_trim(0);
    atomic_fetch_sub(&taken_by_all, budget->taken - kept);
    *budget = (struct sw_memory_budget){.shortage = budget->shortage, .body = kept, .taken = kept};
}
