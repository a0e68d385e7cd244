#include "shared/model/quantity.h"

#include <ctype.h>

#include "shared/base/text.h"

__extension__ typedef unsigned __int128 wide;

/* digits x 10^decimal x 2^binary */
struct number {
    wide digits;
    int64_t decimal;
    unsigned binary;
};

static const struct suffix {
    const char *text;
    int decimal;
    unsigned binary;
} suffixes[] = {
    {"", 0, 0},    {"n", -9, 0},  {"u", -6, 0},  {"m", -3, 0},  {"k", 3, 0},   {"M", 6, 0},
    {"G", 9, 0},   {"T", 12, 0},  {"P", 15, 0},  {"E", 18, 0},  {"Ki", 0, 10}, {"Mi", 0, 20},
    {"Gi", 0, 30}, {"Ti", 0, 40}, {"Pi", 0, 50}, {"Ei", 0, 60},
};

/* Keeps 17 significant digits, rounding up, so that no later product overflows. Returns the rest
 * of the text, or NULL if there is no digit. */
static const char *read_digits(const char *text, struct number *number)
{
    bool any = false, fraction = false, dropped = false;

    for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        any = true;
        if (number->digits < UINT64_C(10000000000000000)) {
            number->digits = number->digits * 10 + (unsigned)(*text - '0');
            number->decimal -= fraction ? 1 : 0;
        } else {
            dropped |= *text != '0';
            number->decimal += fraction ? 0 : 1;
        }
    }
    number->digits += dropped ? 1 : 0;
    return any ? text : NULL;
}

static bool apply_suffix(const char *text, struct number *number)
{
    int64_t exponent;

    for (size_t i = 0; i < SW_COUNT(suffixes); i++) {
        if (sw_streq(text, suffixes[i].text)) {
            number->decimal += suffixes[i].decimal;
            number->binary = suffixes[i].binary;
            return true;
        }
    }
    if ((*text != 'e' && *text != 'E') || !sw_parse_int(text + 1, &exponent))
        return false;
    number->decimal += SW_MAX(SW_MIN(exponent, INT32_MAX), INT32_MIN);
    return true;
}

bool sw_quantity_parse(const char *text, int64_t scale, int64_t *value, struct sw_error *err)
{
    struct number number = {0};
    bool has_sign = text[0] == '+' || text[0] == '-';
    const char *suffix = read_digits(has_sign ? text + 1 : text, &number);

    if (!suffix)
        return sw_fail(err, "\"%.60s\" is not a quantity", text);
    if (!apply_suffix(suffix, &number))
        return sw_fail(err, "\"%.60s\" is not a quantity: unknown suffix \"%.20s\"", text, suffix);
    if (*text == '-' && number.digits > 0)
        return sw_fail(err, "\"%.60s\" is negative", text);

    wide result = (number.digits * (uint64_t)scale) << number.binary;
    for (; number.decimal > 0 && result > 0 && result < SW_QUANTITY_MAX; number.decimal--)
        result *= 10;
    for (; number.decimal < 0 && result > 1; number.decimal++)
        result = (result + 9) / 10;
    *value = (int64_t)SW_MIN(result, (wide)SW_QUANTITY_MAX);
    return true;
}
