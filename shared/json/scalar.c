#include "shared/json/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "shared/base/alloc.h"
#include "shared/base/text.h"

static struct json_object *new_number(const char *text)
{
    char digits[64];
    char *end;
    size_t length = 0;
    double real;

    if (strlen(text) >= sizeof digits || (!isdigit((unsigned char)*text) && !strchr("+-.", *text)))
        return NULL;
    for (; *text; text++)
        if (*text != '_')
            digits[length++] = *text;
    digits[length] = '\0';

    errno = 0;
    long long whole = strtoll(digits, &end, 0);
    if (errno == 0 && end != digits && *end == '\0')
        return sw_must(json_object_new_int64(whole));
    if (!sw_parse_double(digits, &real))
        return NULL;
    /* Keeping the spelling lets a version such as 1.10 be read back as text. */
    return sw_must(json_object_new_double_s(real, digits));
}

struct json_object *sw_scalar_new(const char *text)
{
    if (sw_is_one_of(text, SW_TEXTS("", "~", "null", "Null", "NULL")))
        return NULL;
    if (sw_is_one_of(text, SW_TEXTS("y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True",
                                    "TRUE")))
        return sw_must(json_object_new_boolean(true));
    if (sw_is_one_of(text, SW_TEXTS("n", "N", "no", "No", "NO", "off", "Off", "OFF", "false",
                                    "False", "FALSE")))
        return sw_must(json_object_new_boolean(false));

    struct json_object *number = new_number(text);
    return number ? number : sw_must(json_object_new_string(text));
}

void sw_scalar_keep_spelling(struct json_object *scalar, const char *text)
{
    if (json_object_is_type(scalar, json_type_boolean) ||
        json_object_is_type(scalar, json_type_int))
        json_object_set_userdata(scalar, sw_strdup(text), json_object_free_userdata);
}

const char *sw_scalar_text(struct json_object *scalar)
{
    const char *spelling = json_object_get_userdata(scalar);

    return spelling ? spelling : json_object_get_string(scalar);
}
