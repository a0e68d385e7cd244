#include "shared/codec/gpu_setting.h"

#include <ctype.h>
#include <stdio.h>

#include "shared/codec/mechanisms.h"
#include "shared/model/catalogue.h"
#include "shared/model/instance_types.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS SW_LETTERS_AND_DIGITS "-_./\\~"

enum {
    MAX_NAME = 200, /* a longer name or value is no setting */
    MAX_WORDS = 12,
};

/* A name in lower case, split at punctuation and at capitals: "numGPUsPerNode" has four words. */
struct words {
    char text[2 * MAX_NAME];
    const char *items[MAX_WORDS];
    size_t count;
};

static bool starts_word(const char *name, size_t i)
{
    const unsigned char *at = (const unsigned char *)name + i;

    if (i == 0 || !isalnum(at[-1]))
        return true;
    if (!isupper(at[0]))
        return false;

    bool is_plural = at[1] == 's' && !islower(at[2]);
    return !isupper(at[-1]) || (islower(at[1]) && !is_plural);
}

/* A name that is too long has no words. */
static void split(const char *name, struct words *words)
{
    char *out = words->text;

    words->count = 0;
    for (size_t i = 0; name[i] != '\0'; i++) {
        bool is_new = isalnum((unsigned char)name[i]) && starts_word(name, i);

        if (i + 1 >= MAX_NAME || (is_new && words->count == MAX_WORDS)) {
            words->count = 0;
            return;
        }
        if (is_new) {
            *out++ = '\0';
            words->items[words->count++] = out;
        }
        if (isalnum((unsigned char)name[i]))
            *out++ = (char)tolower((unsigned char)name[i]);
    }
    *out = '\0';
}

/* Returns the index of the last word that is among `choices`, or the count if there is none. */
static size_t find_word(const struct words *words, const char *const *choices)
{
    for (size_t i = words->count; i > 0; i--)
        if (sw_is_one_of(words->items[i - 1], choices))
            return i - 1;
    return words->count;
}

static bool has_word(const struct words *words, const char *const *choices)
{
    return find_word(words, choices) < words->count;
}

static bool is_placeholder(const char *value)
{
    return sw_startswith_one_of(value, SW_TEXTS("{{", "$"));
}

bool sw_is_amount(const char *value)
{
    size_t length = strspn(value, DIGITS ".");
    const char *unit = value + length;

    return is_placeholder(value) ||
           (strspn(value, "0.") < length &&
            sw_is_one_of(unit, SW_TEXTS("", "m", "k", "M", "G", "Ki", "Mi", "Gi")));
}

bool sw_is_gpu_resource(const char *name)
{
    return sw_resource_is_nvidia(name) || sw_mechanism_key_find(sw_renamed_keys_get(), name, false);
}

static bool names_gpu_model(const char *value)
{
    return sw_gpu_model_find(&(sw_gpu_models){0}, value, 0) || strcasestr(value, "nvidia");
}

/* It goes by the clouds' rules for names: "g5.xlarge", SageMaker's "ml.g5.xlarge",
 * "Standard_NC6s_v3", "a2-highgpu-1g", "g2-standard-4" and "VM.GPU.A10.1". */
static bool is_gpu_instance_type(const char *value)
{
    const char *type = sw_startswith(value, "ml.") ? value + strlen("ml.") : value;
    bool has_size = strchr(type, '.') && (sw_endswith(type, "large") || sw_endswith(type, "metal"));

    if (has_size || sw_startswith(type, "Standard_"))
        return sw_instance_label_names_gpus(SW_LABEL_INSTANCE_TYPE, type);
    return strcasestr(type, "gpu") ||
           sw_startswith_one_of(type, SW_TEXTS("g2-standard-", "g4-standard-"));
}

static bool chooses_machine(const struct words *name)
{
    const char *last = name->count > 0 ? name->items[name->count - 1] : "";

    if (sw_is_one_of(last,
                     SW_TEXTS("instance", "instancetype", "machine", "flavor", "sku", "shape")))
        return true;
    return sw_is_one_of(last, SW_TEXTS("type", "types", "size", "profile", "class")) &&
           has_word(name, SW_TEXTS("instance", "machine", "vm", "node", "worker", "resource",
                                   "hardware", "compute"));
}

/* The words after "gpu" may say how many or which, as in "gpuCount" and "gpusPerNode". Any other,
 * as in "gpuMemoryUtilization", makes it a setting of something else. */
static bool is_about_gpus(const struct words *name)
{
    size_t at = find_word(
        name, SW_TEXTS("gpu", "gpus", "ngpu", "ngpus", "vgpu", "accelerator", "accelerators"));

    if (at == name->count ||
        has_word(name,
                 SW_TEXTS("no", "disable", "skip", "ignore", "total", "free", "used", "available",
                          "allocatable", "quota", "price", "cost", "weight", "amd", "intel")))
        return false;
    for (at++; at < name->count && !sw_streq(name->items[at], "per"); at++)
        if (!sw_is_one_of(name->items[at],
                          SW_TEXTS("count", "num", "number", "amount", "quantity", "limit",
                                   "limits", "request", "requests", "required", "enabled", "type",
                                   "model", "memory", "fraction", "config")))
            return false;
    return true;
}

bool sw_name_stands_for_gpus(const char *name)
{
    struct words words;

    split(name, &words);
    return !strchr(name, '/') && is_about_gpus(&words);
}

enum sw_gpu_setting sw_gpu_setting_of(const char *name, const char *value)
{
    struct words words;

    if (strnlen(value, MAX_NAME) == MAX_NAME)
        return SW_SETTING_OTHER;
    if (sw_is_amount(value) && sw_is_gpu_resource(name))
        return SW_SETTING_NAMES_RESOURCE;
    if (strchr(name, '/')) /* a label, or another vendor's resource */
        return SW_SETTING_OTHER;

    split(name, &words);
    if (is_about_gpus(&words) &&
        (sw_is_amount(value) || names_gpu_model(value) ||
         sw_is_one_of(value, SW_TEXTS("true", "True", "all", "required", "preferred"))))
        return SW_SETTING_SUGGESTS_GPUS;
    if (chooses_machine(&words) && is_gpu_instance_type(value))
        return SW_SETTING_SUGGESTS_GPUS;
    return SW_SETTING_OTHER;
}

/* Copies a name as Helm's `--set` or a JSON pointer has it, without their escapes. */
static void copy_name(char name[static MAX_NAME], const char *text, size_t length)
{
    size_t count = 0;

    for (size_t i = strspn(text, "-"); i < length && length < MAX_NAME; i++) {
        if (text[i] == '~' && text[i + 1] == '1') {
            name[count++] = '/';
            i++;
        } else if (text[i] != '\\') {
            name[count++] = text[i];
        }
    }
    name[count] = '\0';
}

/* Copies the value that follows a name after ":" or "=", or after a space if the name is a flag. */
static void copy_value(char value[static MAX_NAME], const char *after, bool is_flag)
{
    const char *at = after + strspn(after, "\"' ");
    size_t length = 0;

    if (*at == ':' || *at == '=' || (is_flag && at > after)) {
        at += *at == ':' || *at == '=';
        at += strspn(at, "\\\"' ");
        while (length < MAX_NAME - 1 && at[length] != '\0' &&
               strchr(SW_LETTERS_AND_DIGITS "-_.:${", at[length]))
            length++;
    }
    /* A taint such as "nvidia.com/gpu=1:NoSchedule" keeps its effect, and so is no amount. */
    snprintf(value, MAX_NAME, "%.*s", (int)length, at);
}

/* Returns the resource at the end of a path such as "resources.limits.nvidia.com/gpu", or NULL. A
 * quota's "limits.nvidia.com/gpu" has no "resources" before it. */
static const char *resource_in_path(const char *path)
{
    for (const char *const *list = SW_TEXTS("resources.limits.", "resources/limits/",
                                            "resources.requests.", "resources/requests/");
         *list; list++) {
        const char *found = strstr(path, *list);

        if (found && sw_is_gpu_resource(found + strlen(*list)))
            return found + strlen(*list);
    }
    return NULL;
}

/* The quotation mark that opened the current string. It is zeroed outside a string. */
struct quote {
    char mark;
    bool is_escaped;
};

/* A string ends with its line at the latest, and an apostrophe in a word does not start one. */
static void follow_quotes(struct quote *open, const char *text, const char *at)
{
    bool is_escaped = false, is_in_word = at > text && isalnum((unsigned char)at[-1]);

    for (const char *before = at; before > text && before[-1] == '\\'; before--)
        is_escaped = !is_escaped;
    if (*at == '\n' || (*at == open->mark && is_escaped == open->is_escaped))
        *open = (struct quote){0};
    else if (open->mark == '\0' && (*at == '"' || (*at == '\'' && !is_in_word)))
        *open = (struct quote){*at, is_escaped};
}

enum sw_gpu_setting sw_gpu_setting_in_text(const char *text, struct sw_buf *what)
{
    enum sw_gpu_setting surest = SW_SETTING_OTHER;
    struct quote open = {0};

    for (const char *at = text; *at != '\0';) {
        size_t length = strspn(at, NAME_CHARACTERS);
        char name[MAX_NAME], value[MAX_NAME];

        if (length == 0) {
            bool is_comment =
                *at == '#' && open.mark == '\0' && (at == text || isspace((unsigned char)at[-1]));

            follow_quotes(&open, text, at);
            at += is_comment ? strcspn(at, "\n") : 1;
            continue;
        }
        copy_name(name, at, length);
        copy_value(value, at + length, sw_startswith(at, "--") != NULL);
        at += length;

        const char *resource = sw_streq(value, "0") ? NULL : resource_in_path(name);
        enum sw_gpu_setting setting =
            sw_is_set(value) ? sw_gpu_setting_of(name, value) : SW_SETTING_OTHER;
        if (resource || setting == SW_SETTING_NAMES_RESOURCE) {
            sw_buf_set(what, resource ? resource : name);
            return SW_SETTING_NAMES_RESOURCE;
        }
        if (setting > surest) {
            surest = setting;
            sw_buf_set(what, name);
            sw_buf_printf(what, ": %s", value);
        }
    }
    return surest;
}
