/* A container's variables, command and arguments are joined into one line, in lower case and with
 * "-" for "_". A setting then looks the same as a flag, as a variable and inside a shell script,
 * and its last mention is the one that counts. The variables whose names are no setting go into a
 * second line, where references to them are looked up. */
#include "shared/codec/servers.h"

#include <ctype.h>
#include <math.h>

#include "shared/codec/fields.h"
#include "shared/json/scan.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum {
    MAX_REFERENCES = 4 /* that are followed from one variable to the next */
};

/* Everything after `setting` is spelled as in the joined line. */
static const struct server {
    const char *name, *setting;
    double by_default;
    const char *const *settings;
    const char *const *programs;
    const char *image;         /* a word in the name of an image whose entrypoint runs it */
    bool is_library;           /* any command in that image may load it */
    bool reads_variable;       /* so a variable from envFrom could give the setting */
    const char *const *unless; /* these make it allocate memory in another way; may be NULL */
} servers[] = {
    {
        .name = "vLLM",
        .setting = "--gpu-memory-utilization",
        .by_default = 0.9,
        .settings = SW_TEXTS("gpu-memory-utilization"),
        .programs = SW_TEXTS("vllm serve", "vllm.entrypoints"),
        .image = "vllm",
        .unless = SW_TEXTS("kv-cache-memory"),
    },
    {
        .name = "SGLang",
        .setting = "--mem-fraction-static",
        .by_default = 0.8, /* it works out its own from the GPU, and that is usually more */
        .settings = SW_TEXTS("mem-fraction-static"),
        .programs = SW_TEXTS("sglang serve", "sglang.launch-server"),
        .image = "sglang",
    },
    {
        .name = "TGI",
        .setting = "--cuda-memory-fraction",
        .by_default = 1,
        .settings = SW_TEXTS("cuda-memory-fraction"),
        .programs = SW_TEXTS("text-generation-launcher"),
        .image = "text-generation-inference",
        .reads_variable = true,
    },
    {
        .name = "JAX",
        .setting = "XLA_PYTHON_CLIENT_MEM_FRACTION",
        .by_default = 0.75,
        .settings = SW_TEXTS("xla-python-client-mem-fraction", "xla-client-mem-fraction"),
        .programs = SW_TEXTS("xla-python-client-preallocate=true"),
        .image = "jax",
        .is_library = true,
        .reads_variable = true,
        .unless = SW_TEXTS("xla-python-client-preallocate=false", "xla-python-client-preallocate=0",
                           "xla-python-client-allocator=platform"),
    },
};

struct joined {
    struct sw_buf line, variables;
    bool has_env_from;
};

static void joined_done(struct joined *joined)
{
    sw_buf_done(&joined->line);
    sw_buf_done(&joined->variables);
}

/* Quotes and a shell's comments are left out, and white space and continued lines become single
 * spaces. */
static void add_normalized(struct sw_buf *line, const char *text)
{
    char quote = '\0';

    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\'') {
            if (quote == *at)
                quote = '\0';
            else if (quote == '\0')
                quote = *at;
        } else if (*at == '#' && quote == '\0' && (at == text || isspace((unsigned char)at[-1]))) {
            at += strcspn(at, "\n") - 1;
        } else if (*at == '_') {
            sw_buf_add_char(line, '-');
        } else if (*at != '\\' && !isspace((unsigned char)*at)) {
            sw_buf_add_char(line, (char)tolower((unsigned char)*at));
        } else if (line->length > 0 && line->data[line->length - 1] != ' ') {
            sw_buf_add_char(line, ' ');
        }
    }
}

static bool may_be_setting(const char *variable)
{
    for (const char *const *word = SW_TEXTS(SW_SERVER_VARIABLE_WORDS); *word; word++)
        if (strstr(variable, *word))
            return true;
    return false;
}

static void join(const struct sw_json *container, struct joined *joined)
{
    joined->has_env_from = sw_count_items(SW_JSON_AT(container, "envFrom")) > 0;
    SW_JSON_ITEMS (variable, SW_JSON_AT(container, "env")) {
        const char *name = sw_json_text(&variable, "name");
        const char *value = sw_json_text(&variable, "value");
        struct sw_buf *line = may_be_setting(name) ? &joined->line : &joined->variables;

        add_normalized(line, name);
        sw_buf_add(line, "=");
        add_normalized(line, sw_is_set(value) ? value : "?");
        add_normalized(line, " ");
    }
    for (const char *const *key = SW_TEXTS("command", "args"); *key; key++) {
        SW_JSON_ITEMS (word, SW_JSON_AT(container, *key)) {
            add_normalized(&joined->line, sw_quantity_text(&word));
            add_normalized(&joined->line, " ");
        }
    }
}

/* Returns the last place before `end` where `word` is neither part of a longer word nor a reference
 * to a variable, and is followed by one of `followers`. Returns NULL if there is none. */
static const char *find_last(const char *line, const char *end, struct sw_span word,
                             const char *followers)
{
    const char *found = NULL;

    for (const char *at = line;
         (at = memmem(at, (size_t)(end - at), word.text, word.length)) != NULL; at += word.length) {
        bool starts = at == line || (!isalnum((unsigned char)at[-1]) && at[-1] != '$');

        if (starts && strchr(followers, at[word.length]))
            found = at;
    }
    return found;
}

static bool has_word(const char *line, const char *word)
{
    return find_last(line, line + strlen(line), (struct sw_span){word, strlen(word)}, " =.,;:-@");
}

static bool has_any_word(const char *line, const char *const *words)
{
    for (const char *const *word = words; word && *word; word++)
        if (has_word(line, *word))
            return true;
    return false;
}

/* The place in the line where a name is given a value. Both are NULL if there is none. */
struct assignment {
    const char *name, *value;
};

static struct assignment last_assignment(const char *line, const char *end, struct sw_span name)
{
    const char *found = name.length > 0 ? find_last(line, end, name, " =") : NULL;

    if (!found)
        return (struct assignment){0};
    return (struct assignment){found, found + name.length + strspn(found + name.length, " =")};
}

/* Unlike a setting, a variable is not the end of a longer name, and "=" always follows it. */
static struct assignment last_definition(const char *line, const char *end, struct sw_span name)
{
    struct assignment found = {0};

    for (const char *at = line;
         name.length > 0 && (at = memmem(at, (size_t)(end - at), name.text, name.length)) != NULL;
         at += name.length)
        if ((at == line || !strchr(NAME_CHARACTERS, at[-1])) && at[name.length] == '=')
            found = (struct assignment){at, at + name.length + 1};
    return found;
}

/* The value may be $NAME, ${NAME}, ${NAME:-DEFAULT} or $(NAME). `line` is the one that holds the
 * setting. Returns NaN if the value is not shown, or is not a part of a whole. */
static double read_fraction(const struct joined *joined, const char *line,
                            struct assignment setting)
{
    const char *variables = sw_buf_text(&joined->variables);

    for (int i = 0; i < MAX_REFERENCES && setting.value[0] == '$'; i++) {
        const char *start = setting.value + strspn(setting.value, "$({");
        const struct sw_span name = {start, strspn(start, NAME_CHARACTERS)};
        const char *after = start + name.length;
        struct assignment definition = last_definition(line, setting.name, name);

        if (!definition.value) {
            definition = last_definition(variables, variables + joined->variables.length, name);
            line = definition.value ? variables : line;
        }
        if (definition.value)
            setting = definition;
        else if (sw_startswith_one_of(after, SW_TEXTS(":-", ":=")) && !joined->has_env_from)
            setting.value = after + 2;
        else
            return NAN;
    }

    double fraction = strtod(setting.value, NULL);
    return fraction > 0 && fraction <= 1 ? fraction : NAN;
}

static struct assignment setting_of(const struct server *server, const char *line)
{
    struct assignment found = {0};

    for (const char *const *name = server->settings; *name && !found.value; name++)
        found = last_assignment(line, line + strlen(line), (struct sw_span){*name, strlen(*name)});
    return found;
}

static bool is_run_by(const struct server *server, const struct sw_json *container,
                      const char *line)
{
    const char *image = sw_json_text(container, "image");
    const char *slash = strrchr(image, '/');
    bool runs_entrypoint = sw_count_items(SW_JSON_AT(container, "command")) == 0;

    return has_any_word(line, server->programs) ||
           ((runs_entrypoint || server->is_library) &&
            has_word(slash ? slash + 1 : image, server->image));
}

/* Could a config file, or a variable that the manifest does not show, give the setting? */
static bool may_be_set_elsewhere(const struct server *server, const struct joined *joined)
{
    static const char flag[] = "--config";
    const char *line = sw_buf_text(&joined->line);

    return (server->reads_variable && joined->has_env_from) ||
           find_last(line, line + joined->line.length, (struct sw_span){flag, strlen(flag)}, " =");
}

const struct sw_reserved_memory *sw_reserved_memory_decode(const struct sw_json *container,
                                                           struct sw_arena *arena)
{
    const struct sw_json *lenient = SW_JSON_LENIENT(container->value);
    SW_CLEANUP(joined_done) struct joined joined = {0};

    join(lenient, &joined);
    if (joined.line.length == 0 && !sw_json_get(lenient, "image").value)
        return NULL; /* the field mask leaves nothing of most containers */

    const char *line = sw_buf_text(&joined.line), *variables = sw_buf_text(&joined.variables);
    for (size_t i = 0; i < SW_COUNT(servers); i++) {
        const struct server *server = &servers[i];
        struct assignment setting = setting_of(server, line);
        double fraction = NAN;

        if (setting.value) {
            fraction = read_fraction(&joined, line, setting);
        } else if (is_run_by(server, lenient, line)) {
            setting = setting_of(server, variables); /* as in "vllm serve $EXTRA_ARGS" */
            if (setting.value)
                fraction = read_fraction(&joined, variables, setting);
            else if (!may_be_set_elsewhere(server, &joined))
                fraction = server->by_default;
        }
        if (isnan(fraction) || has_any_word(line, server->unless))
            continue;

        struct sw_reserved_memory *reserved = SW_NEW(arena, struct sw_reserved_memory, 1);
        *reserved =
            (struct sw_reserved_memory){server->name, server->setting, fraction, !setting.value};
        return reserved;
    }
    return NULL;
}
