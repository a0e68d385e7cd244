#include "shared/codec/config.h"

#include <ctype.h>
#include <math.h>

#include "shared/codec/fields.h"

static double number_or(const struct sw_json *object, const char *key, double min, double max,
                        double fallback)
{
    const struct sw_json member = sw_json_get(object, key);

    return member.value ? sw_json_as_number(&member, min, max) : fallback;
}

static void decode_engine(const struct sw_json *root, struct sw_engine_settings *out)
{
    const struct sw_json engine = sw_json_get(root, "engine");
    const struct sw_json window = sw_json_get(&engine, "window");
    const struct sw_json basis = sw_json_get(&engine, "memoryBasis");
    const struct sw_json replicas = sw_json_get(&engine, "maxReplicas");

    sw_json_allow_keys(&engine,
                       SW_TEXTS("window", "idleBelow", "underUsedBelow", "memoryUnderUsedBelow",
                                "lowBelow", "mediumBelow", "memoryBasis", "memoryMargin",
                                "maxReplicas", "productionLoadLimit", "headroom"));
    struct sw_error cause = {0};
    if (window.value && !sw_window_parse(sw_json_as_text(&window), &out->window_seconds, &cause))
        sw_json_fail(&window, "%s", cause.message);

    out->idle_below = number_or(&engine, "idleBelow", 0, 100, out->idle_below);
    out->under_used_below = number_or(&engine, "underUsedBelow", 0, 100, out->under_used_below);
    out->memory_under_used_below =
        number_or(&engine, "memoryUnderUsedBelow", 0, 100, out->memory_under_used_below);
    out->low_below = number_or(&engine, "lowBelow", 0, 100, out->low_below);
    out->medium_below = number_or(&engine, "mediumBelow", 0, 100, out->medium_below);
    out->memory_margin = number_or(&engine, "memoryMargin", 1, 10, out->memory_margin);
    out->production_load_limit =
        number_or(&engine, "productionLoadLimit", 10, 100, out->production_load_limit);
    out->headroom = number_or(&engine, "headroom", 0, 90, out->headroom);
    if (basis.value)
        out->memory_basis =
            (enum sw_memory_basis)sw_json_as_choice(&basis, SW_TEXTS("peak", "p95"));
    if (replicas.value)
        out->max_replicas = (int)sw_json_as_int(&replicas, 2, 48);

    if (out->idle_below > out->under_used_below)
        sw_json_fail(&engine, "idleBelow (%g) is above underUsedBelow (%g)", out->idle_below,
                     out->under_used_below);
    if (out->low_below > out->medium_below)
        sw_json_fail(&engine, "lowBelow (%g) is above mediumBelow (%g)", out->low_below,
                     out->medium_below);
}

#define LEAST_PRICE 0.0001
#define MOST_PRICE 100000

static sw_flat_prices decode_flat_prices(const struct sw_json *map, const char *const *keys,
                                         struct sw_arena *arena)
{
    sw_flat_prices prices = {0};

    SW_JSON_MEMBERS (entry, map) {
        const struct sw_flat_price price = {
            sw_arena_text(arena, entry.key),
            number_or(&entry, "perNode", LEAST_PRICE, MOST_PRICE, NAN),
            number_or(&entry, "perGPU", LEAST_PRICE, MOST_PRICE, NAN)};

        sw_json_allow_keys(&entry, keys);
        if (!strpbrk(entry.key, SW_LETTERS_AND_DIGITS))
            sw_json_fail(&entry, "expected a name");
        if (!isnan(price.per_node) == !isnan(price.per_gpu))
            sw_json_fail(&entry, "expected %s", keys[1] ? "either perNode or perGPU" : keys[0]);
        *SW_PUSH(arena, prices) = price;
    }
    return prices;
}

static void decode_price_list(const struct sw_json *parent, const char *region,
                              struct sw_settings *settings, struct sw_arena *arena)
{
    SW_JSON_MEMBERS (type, SW_JSON_AT(parent, "instanceTypes")) {
        sw_json_allow_keys(&type, SW_TEXTS("onDemand", "spot"));
        *SW_PUSH(arena, settings->prices) = (struct sw_price){
            .region = region,
            .instance_type = sw_arena_text(arena, type.key),
            .on_demand = number_or(&type, "onDemand", LEAST_PRICE, MOST_PRICE, NAN),
            .spot = number_or(&type, "spot", LEAST_PRICE, MOST_PRICE, NAN),
        };
    }
}

static void decode_prices(const struct sw_json *root, struct sw_settings *settings,
                          struct sw_arena *arena)
{
    const struct sw_json prices = sw_json_get(root, "prices");

    sw_json_allow_keys(&prices,
                       SW_TEXTS("discount", "instanceTypes", "regions", "pools", "gpuModels"));
    settings->pool_prices =
        decode_flat_prices(SW_JSON_AT(&prices, "pools"), SW_TEXTS("perNode", "perGPU"), arena);
    settings->model_prices =
        decode_flat_prices(SW_JSON_AT(&prices, "gpuModels"), SW_TEXTS("perGPU"), arena);
    settings->discount = number_or(&prices, "discount", 0, 0.99, 0);
    decode_price_list(&prices, "", settings, arena);
    SW_JSON_MEMBERS (region, SW_JSON_AT(&prices, "regions")) {
        sw_json_allow_keys(&region, SW_TEXTS("instanceTypes"));
        decode_price_list(&region, sw_arena_text(arena, region.key), settings, arena);
    }
}

static int64_t decode_mib(const struct sw_json *object)
{
    const struct sw_json memory = sw_json_get(object, "memory");
    int64_t mib = sw_decode_quantity(&memory, 1) / (int64_t)SW_MIB;

    if (mib < 1024 || mib > INT32_MAX)
        sw_json_fail(&memory,
                     "expected an amount of memory with its unit, such as 48Gi or 46068Mi");
    return mib;
}

static int count_in(const struct sw_json *object, const char *key, int64_t min, int64_t max)
{
    sw_json_required_text(object, key);
    return (int)sw_json_as_int(SW_JSON_AT(object, key), min, max);
}

static int compare_mig_profiles(const void *left, const void *right)
{
    const struct sw_mig_profile *a = left, *b = right;

    return a->memory_slices != b->memory_slices ? a->memory_slices - b->memory_slices
                                                : a->compute_slices - b->compute_slices;
}

static void decode_mig_profiles(const struct sw_json *item, struct sw_gpu_model *model,
                                struct sw_arena *arena)
{
    const struct sw_json list = sw_json_get(item, "migProfiles");
    SW_LIST(struct sw_mig_profile) profiles = {0};

    SW_JSON_ITEMS (entry, &list) {
        struct sw_mig_profile *profile = SW_PUSH(arena, profiles);
        const char *name = sw_arena_text(arena, sw_json_required_text(&entry, "name"));

        sw_json_allow_keys(&entry, SW_TEXTS("name", "id", "memorySlices", "memory"));
        if (name[0] < '1' || name[0] > '9' || !sw_startswith(name + 1, "g.") ||
            !sw_has_only(name, SW_LETTERS_AND_DIGITS "."))
            sw_json_fail(&entry, "expected a name such as 3g.40gb");
        profile->name = name;
        profile->id = count_in(&entry, "id", 0, 255);
        profile->compute_slices = name[0] - '0';
        profile->memory_slices = count_in(&entry, "memorySlices", 1, 16);
        profile->memory_mib = decode_mib(&entry);
    }
    if (profiles.count == 0 || sw_failed(item->err))
        return;

    SW_SORT(profiles, compare_mig_profiles);
    const struct sw_mig_profile whole = profiles.items[profiles.count - 1];
    if (whole.memory_mib < model->memory_mib - sw_gpu_model_slack_mib(model))
        sw_json_fail(&list, "list the profile that takes the whole GPU too");
    SW_EACH (profile, profiles) {
        profile->per_gpu = SW_MIN(whole.compute_slices / profile->compute_slices,
                                  whole.memory_slices / profile->memory_slices);
        if (profile->per_gpu == 0)
            sw_json_fail(&list, "%s has more compute than %s, which takes the whole GPU",
                         profile->name, whole.name);
    }
    model->profiles.items = profiles.items;
    model->profiles.count = profiles.count;
}

static void decode_models(const struct sw_json *root, struct sw_settings *settings,
                          struct sw_arena *arena)
{
    SW_JSON_ITEMS (item, SW_JSON_AT(root, "gpuModels")) {
        struct sw_gpu_model *model = SW_PUSH(arena, settings->models);
        char *words = (char *)sw_arena_text(arena, sw_json_required_text(&item, "name"));

        sw_json_allow_keys(&item,
                           SW_TEXTS("name", "memory", "tflops", "bandwidthGBs", "migProfiles"));
        model->name = sw_arena_text(arena, words);
        for (char *at = words; *at; at++)
            *at = isalnum((unsigned char)*at) ? *at : ' ';
        model->words = words + strspn(words, " ");
        if (!sw_is_set(model->words))
            sw_json_fail(&item, "a model's name needs a word to match");
        model->memory_mib = decode_mib(&item);
        model->tflops = (int)number_or(&item, "tflops", 1, 1e6, 0);
        model->bandwidth_gbs = (int)number_or(&item, "bandwidthGBs", 1, 1e6, 0);
        decode_mig_profiles(&item, model, arena);
    }
}

static const char *optional_text(const struct sw_json *object, const char *key,
                                 struct sw_arena *arena)
{
    const char *text = sw_decode_text(object, key, arena);

    if (strpbrk(text, "\r\n"))
        sw_json_fail(object, "\"%s\" holds a line break", key);
    return sw_is_set(text) ? text : NULL;
}

/* No shell reads a command, so it has to come as separate words. */
static sw_texts decode_command(const struct sw_json *object, const char *key,
                               struct sw_arena *arena)
{
    const struct sw_json command = sw_json_get(object, key);
    sw_texts words = {0};

    if (sw_json_is(&command, json_type_array))
        SW_JSON_ITEMS (word, &command)
            *SW_PUSH(arena, words) = sw_arena_text(arena, sw_json_as_text(&word));
    if (command.value && (words.count == 0 || !sw_is_set(words.items[0])))
        sw_json_fail(&command, "expected a list of a program and its arguments, such as [gcloud, "
                               "auth, print-access-token]");
    return words;
}

static struct sw_sigv4_settings decode_sigv4(const struct sw_json *sigv4, struct sw_arena *arena)
{
    if (!sigv4->value)
        return (struct sw_sigv4_settings){0};
    sw_json_allow_keys(sigv4, SW_TEXTS("region", "credentialsCommand"));

    const char *region = sw_arena_text(arena, sw_json_required_text(sigv4, "region"));
    if (!sw_has_only(region, SW_LETTERS_AND_DIGITS "-"))
        sw_json_fail(sigv4, "\"%.60s\" is not the name of a region", region);
    return (struct sw_sigv4_settings){region, decode_command(sigv4, "credentialsCommand", arena)};
}

static void decode_prometheus(const struct sw_json *root, struct sw_prometheus_settings *out,
                              struct sw_arena *arena)
{
    const struct sw_json prometheus = sw_json_get(root, "prometheus");
    const struct sw_json selector = sw_json_get(&prometheus, "selector");
    const char *header = optional_text(&prometheus, "tenantHeader", arena);

    sw_json_allow_keys(&prometheus,
                       SW_TEXTS("bearerTokenFile", "username", "passwordFile", "tokenCommand",
                                "sigv4", "caFile", "tenant", "tenantHeader", "selector"));
    *out = (struct sw_prometheus_settings){
        .token_command = decode_command(&prometheus, "tokenCommand", arena),
        .sigv4 = decode_sigv4(SW_JSON_AT(&prometheus, "sigv4"), arena),
        .bearer_token_file = optional_text(&prometheus, "bearerTokenFile", arena),
        .username = optional_text(&prometheus, "username", arena),
        .password_file = optional_text(&prometheus, "passwordFile", arena),
        .ca_file = optional_text(&prometheus, "caFile", arena),
        .tenant_header = header ? header : "X-Scope-OrgID",
        .tenant = optional_text(&prometheus, "tenant", arena),
        .selector = sw_decode_labels(&selector, "", arena),
    };
    if (sw_is_set(out->username) != sw_is_set(out->password_file))
        sw_json_fail(&prometheus, "\"username\" and \"passwordFile\" go together");
    if (out->username && out->bearer_token_file)
        sw_json_fail(&prometheus, "give a token or a password, not both");
    if ((out->username || out->bearer_token_file) + (out->token_command.count > 0) +
            (out->sigv4.region != NULL) >
        1)
        sw_json_fail(&prometheus, "give only one of \"bearerTokenFile\", \"username\", "
                                  "\"tokenCommand\" and \"sigv4\"");
    if (header && !sw_has_only(header, SW_LETTERS_AND_DIGITS "-_"))
        sw_json_fail(&prometheus, "\"%.60s\" is not the name of a header", header);
    SW_JSON_MEMBERS (label, &selector)
        if (!sw_is_set(label.key) || isdigit((unsigned char)label.key[0]) ||
            !sw_has_only(label.key, SW_LETTERS_AND_DIGITS "_"))
            sw_json_fail(&label, "not the name of a Prometheus label");
}

static void decode_scorecard(const struct sw_json *root, struct sw_settings *settings,
                             struct sw_arena *arena)
{
    SW_JSON_ITEMS (row, SW_JSON_AT(root, "scorecard")) {
        sw_json_allow_keys(&row, SW_TEXTS("name", "query", "unit"));
        *SW_PUSH(arena, settings->scorecard) = (struct sw_scorecard_row){
            .name = sw_arena_text(arena, sw_json_required_text(&row, "name")),
            .query = sw_arena_text(arena, sw_json_required_text(&row, "query")),
            .unit = sw_decode_text(&row, "unit", arena),
        };
    }
}

void sw_config_decode_advice(const struct sw_json *root, struct sw_settings *settings)
{
    struct sw_arena *arena = sw_refcount_arena(settings);

    decode_engine(root, &settings->engine);
    decode_prices(root, settings, arena);
    decode_models(root, settings, arena);
    decode_scorecard(root, settings, arena);
    decode_prometheus(root, &settings->prometheus, arena);
}
