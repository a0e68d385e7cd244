#include "shared/base/names.h"

#include <arpa/inet.h>

#include "shared/base/text.h"

enum {
    MAX_NAME_LENGTH = 253
};

static bool is_alphanumeric(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9');
}

bool sw_is_dns_name(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        bool is_edge = i == 0 || i + 1 == length || text[i - 1] == '.' || text[i + 1] == '.';

        if (!is_alphanumeric(text[i]) && (is_edge || (text[i] != '-' && text[i] != '.')))
            return false;
    }
    return length > 0 && length <= MAX_NAME_LENGTH;
}

bool sw_is_label_key(const char *text)
{
    return sw_is_set(text) && sw_has_only(text, SW_LETTERS_AND_DIGITS "-_./");
}

bool sw_is_label_value(const char *text)
{
    return sw_has_only(text, SW_LETTERS_AND_DIGITS "-_.");
}

bool sw_is_loopback(const char *host)
{
    struct in_addr address;

    return sw_is_one_of(host, SW_TEXTS("localhost", "[::1]")) ||
           (sw_startswith(host, "127.") && inet_pton(AF_INET, host, &address) == 1);
}
