/* quantity.c: quantities against Kubernetes' grammar and exact arithmetic; and times. */
#include "shared/model/quantity.h"

#include <openssl/bn.h>
#include <regex.h>
#include <stdlib.h>

#include "shared/os/clock.h"
#include "tests/fuzz/fuzz.h"

enum {
    MAX_LENGTH = 80,
    MAX_EXPONENT = 200, /* beyond it, no text of that length has another value */
    EXACT_DIGITS = 17,
};

SW_DEFINE_CLEANUP(BIGNUM *, BN_free)

static bool matches_grammar(const char *text)
{
    static regex_t grammar;
    static bool compiled;
    int64_t exponent;

    compiled = compiled || regcomp(&grammar,
                                   "^[+-]?([0-9]+\\.?[0-9]*|\\.[0-9]+)"
                                   "([numkMGTPE]|[KMGTPE]i|[eE][+-]?[0-9]+)?$",
                                   REG_EXTENDED | REG_NOSUB) == 0;
    if (regexec(&grammar, text, 0, NULL, 0) != 0)
        return false;

    const char *e = strpbrk(text, "eE");
    return !e || !e[1] || e[1] == 'i' || sw_parse_int(e + 1, &exponent);
}

/* Returns the magnitude, rounded up and capped. */
static int64_t exact_value(const char *text, int64_t scale, size_t *digits)
{
    static const char decimal_suffixes[] = "num kMGTPE", binary_suffixes[] = " KMGTPE";
    SW_CLEANUP(BN_freep) BIGNUM *value = BN_new();
    long long exponent = 0;
    bool fraction = false, remainder = false;

    for (text += strspn(text, "+-"); *text && strchr("0123456789.", *text); text++) {
        fraction |= *text == '.';
        if (*text != '.') {
            BN_mul_word(value, 10);
            BN_add_word(value, (BN_ULONG)(*text - '0'));
            exponent -= fraction;
            *digits += !BN_is_zero(value);
        }
    }
    if (text[0] && text[1] == 'i')
        BN_lshift(value, value, 10 * (int)(strchr(binary_suffixes, *text) - binary_suffixes));
    else if (text[0] && text[1])
        exponent += SW_MAX(SW_MIN(strtoll(text + 1, NULL, 10), MAX_EXPONENT), -MAX_EXPONENT);
    else if (text[0])
        exponent += 3 * (strchr(decimal_suffixes, *text) - decimal_suffixes) - 9;

    BN_mul_word(value, (BN_ULONG)scale);
    for (; exponent > 0; exponent--)
        BN_mul_word(value, 10);
    for (; exponent < 0; exponent++)
        remainder |= BN_div_word(value, 10) != 0;
    BN_add_word(value, remainder);
    return (int64_t)SW_MIN(BN_get_word(value), (BN_ULONG)SW_QUANTITY_MAX);
}

static bool check_quantity(const char *text, int64_t scale)
{
    struct sw_error err = {0};
    int64_t value = -1;
    size_t digits = 0;
    bool ok = sw_quantity_parse(text, scale, &value, &err), valid = matches_grammar(text);
    int64_t exact = valid ? exact_value(text, scale, &digits) : 0;

    REQUIRE(ok == (valid && (*text != '-' || exact == 0)), text);
    REQUIRE(ok != sw_failed(&err), text);
    if (!ok)
        REQUIRE(value == -1, text);
    else if (digits <= EXACT_DIGITS)
        REQUIRE(value == exact, text);
    else /* never less than was asked for */
        REQUIRE(value >= exact && value - exact <= 1 + exact / 1000000000000000, text);
    return ok;
}

static bool check_time(const char *text)
{
    int64_t seconds = 0, again = 0;

    if (sw_duration_parse(text, &seconds)) {
        REQUIRE(seconds >= 0, text);
        return true;
    }
    if (!sw_time_parse(text, &seconds))
        return false;

    /* An offset can carry a time out of the years that have four digits. */
    const struct sw_time_text written = sw_time_format(seconds);
    REQUIRE(strchr(written.text, '-') != written.text + 4 ||
                (sw_time_parse(written.text, &again) && again == seconds),
            text);
    return true;
}

bool fuzz_quantity(const char *input, size_t length)
{
    char text[MAX_LENGTH + 1] = {0};

    memcpy(text, input, SW_MIN(length, (size_t)MAX_LENGTH));
    text[strcspn(text, "\n")] = '\0';
    check_quantity(text, 1000);

    bool is_time = check_time(text);
    return check_quantity(text, 1) || is_time;
}
