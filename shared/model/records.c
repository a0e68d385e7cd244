#include "shared/model/records.h"

#include <ctype.h>

const char *sw_metric_spelling(const char *name, struct sw_arena *arena)
{
    char *spelled = SW_NEW(arena, char, 2 * strlen(name) + 1);
    size_t length = 0;
    int previous = 0;

    for (const char *at = name; *at != '\0'; at++) {
        int letter = (unsigned char)*at;

        if (isupper(letter) && (islower(previous) || isdigit(previous)))
            spelled[length++] = '_';
        spelled[length++] = (char)(isalnum(letter) ? tolower(letter) : '_');
        previous = letter;
    }
    return spelled;
}
