#include "shared/report/check_result.h"

#define INVALID_INPUT "invalid-input"

struct sw_check_item *sw_check_result_add(struct sw_check_result *result,
                                          const struct sw_origin *origin, const struct sw_json *at,
                                          unsigned line, struct sw_arena *arena)
{
    struct sw_check_item *item = SW_PUSH(arena, result->items);
    SW_AUTO_BUF struct sw_buf path = {0};

    sw_json_add_path(&path, at);
    item->origin.file = sw_arena_text(arena, origin->file);
    item->origin.namespace = sw_arena_text(arena, origin->namespace);
    item->origin.kind = sw_arena_text(arena, origin->kind);
    item->origin.name = sw_arena_text(arena, origin->name);
    item->line = SW_MAX(line, 1);
    item->path = sw_arena_text(arena, sw_buf_text(&path));
    return item;
}

/* Returns the line of the container that caused the verdict, or else that of the pod's spec. */
static unsigned line_at_fault(const struct sw_json *spec, const struct sw_verdict *verdict)
{
    static const char *const keys[] = {"containers", "initContainers", "ephemeralContainers"};

    SW_EACH (finding, verdict->findings) {
        if (finding->outcome != verdict->outcome || !sw_is_set(finding->container))
            continue;
        for (size_t i = 0; i < SW_COUNT(keys); i++) {
            SW_JSON_ITEMS (container, SW_JSON_AT(spec, keys[i]))
                if (sw_streq(sw_json_text(&container, "name"), finding->container))
                    return sw_json_line(&container);
        }
    }
    return sw_json_line(spec);
}

const struct sw_check_item *sw_check_result_add_verdict(struct sw_check_result *result,
                                                        const struct sw_origin *origin,
                                                        const struct sw_json *spec,
                                                        const struct sw_verdict *verdict,
                                                        struct sw_arena *arena)
{
    struct sw_check_item *item =
        sw_check_result_add(result, origin, spec, line_at_fault(spec, verdict), arena);

    item->is_judged = true;
    item->outcome = verdict->outcome;
    SW_EACH (finding, verdict->findings)
        *SW_PUSH(arena, item->findings) =
            (struct sw_finding){.rule = sw_arena_text(arena, finding->rule),
                                .outcome = finding->outcome,
                                .message = sw_arena_text(arena, finding->message),
                                .fix = sw_arena_text(arena, finding->fix)};
    return item;
}

void sw_check_result_add_stray(struct sw_check_result *result, const struct sw_origin *origin,
                               const struct sw_stray_request *request, struct sw_arena *arena)
{
    static const char fix[] = "Check the pod that its controller creates: kubectl get pod NAME -o "
                              "yaml | sliceward check -f -";
    struct sw_check_item *item =
        sw_check_result_add(result, origin, request->at, sw_json_line(request->at), arena);
    const char *message =
        sw_arena_printf(arena, "%s %.100s %s, so it cannot be judged. %s",
                        request->names_resource ? "this request for" : "the setting", request->what,
                        request->names_resource ? "is not in a pod template that can be read"
                                                : "looks like a GPU request outside a pod template",
                        fix);

    *SW_PUSH(arena, item->findings) =
        (struct sw_finding){.rule = SW_NOT_JUDGED, .message = message, .fix = fix};
}

void sw_check_result_add_error(struct sw_check_result *result, const char *file,
                               const struct sw_error *err, struct sw_arena *arena)
{
    *SW_PUSH(arena, result->errors) = (struct sw_check_error){sw_arena_text(arena, file), err->line,
                                                              sw_arena_text(arena, err->message)};
}

static size_t count_judged(const struct sw_check_result *check, enum sw_outcome outcome)
{
    size_t count = 0;

    SW_EACH (item, check->items)
        count += item->is_judged && item->outcome == outcome;
    return count;
}

static const char *object_name(const struct sw_origin *origin, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s%s%s/%s", origin->kind, sw_is_set(origin->kind) ? " " : "",
                           origin->namespace, origin->name);
}

static const char *outcome_name(const struct sw_check_item *item, enum sw_outcome outcome)
{
    return item->is_judged ? sw_outcome_names[outcome] : SW_NOT_JUDGED;
}

static void encode(const struct sw_check_result *check, struct json_object *result)
{
    struct json_object *items = sw_json_set_array(result, "items");

    SW_EACH (item, check->items) {
        struct json_object *object = sw_json_append(items, sw_json_new_object());

        sw_json_set_text(object, "file", item->origin.file);
        sw_json_set_int(object, "line", item->line);
        sw_json_set_text(object, "namespace", item->origin.namespace);
        sw_json_set_text(object, "kind", item->origin.kind);
        sw_json_set_text(object, "name", item->origin.name);
        sw_json_set_text(object, "path", item->path);
        sw_json_set_text(object, "verdict", outcome_name(item, item->outcome));

        struct json_object *findings = sw_json_set_array(object, "findings");
        SW_EACH (finding, item->findings) {
            struct json_object *encoded = sw_json_append(findings, sw_json_new_object());

            sw_json_set_text(encoded, "rule", finding->rule);
            sw_json_set_text(encoded, "outcome", outcome_name(item, finding->outcome));
            sw_json_set_text(encoded, "message", finding->message);
            sw_json_set_text(encoded, "fix", finding->fix);
        }
    }
    sw_json_set_texts(result, "missingNamespaces", check->missing_namespaces);
    sw_json_set_texts(result, "exemptNamespaces", check->exempt_namespaces);
}

static void write_text(const struct sw_check_result *check, struct sw_output *out)
{
    size_t total = check->items.count, audited = count_judged(check, SW_OUTCOME_AUDITED);
    size_t not_judged = 0;

    SW_EACH (item, check->items) {
        not_judged += !item->is_judged;
        sw_output_line(out, "%s:%u: %s: %s", item->origin.file, item->line,
                       outcome_name(item, item->outcome), object_name(&item->origin, &out->arena));
        SW_EACH (finding, item->findings)
            sw_output_line(out, "    %s", finding->message);
    }
    SW_EACH (name, check->missing_namespaces)
        sw_output_line(out,
                       "Namespace \"%s\" is not in the cluster or the input, so only its name was "
                       "used to decide whether it is production.",
                       *name);
    SW_EACH (name, check->exempt_namespaces)
        sw_output_line(out,
                       "Namespace \"%s\" is exempt from sliceward's webhooks, so its pods are "
                       "admitted without a review.",
                       *name);
    if (total == 0 && check->errors.count == 0)
        sw_output_line(out, "Nothing in the input requests a GPU.");
    if (total > 0)
        sw_output_line(out,
                       "Checked %zu GPU workload%s: %zu denied, %zu with warnings, %zu not judged.",
                       total, sw_plural(total), count_judged(check, SW_OUTCOME_DENIED),
                       count_judged(check, SW_OUTCOME_WARNED), not_judged);
    if (audited > 0)
        sw_output_line(out, "%zu of them would break a rule that is in audit mode.", audited);
}

static const char *file_for_ci(const char *file)
{
    return sw_streq(file, SW_STDIN_NAME) ? NULL : file;
}

static enum sw_ci_level level_of(const struct sw_check_item *item, const struct sw_finding *finding)
{
    if (!item->is_judged)
        return SW_CI_SKIPPED;
    if (finding->outcome == SW_OUTCOME_DENIED)
        return SW_CI_FAILURE;
    return finding->outcome == SW_OUTCOME_WARNED ? SW_CI_WARNING : SW_CI_NOTE;
}

static void write_for_ci(const struct sw_check_result *check, struct sw_output *out)
{
    struct sw_arena *arena = &out->arena;

    out->ci.command = "check";
    SW_EACH (item, check->items) {
        struct sw_ci_subject *subject = SW_PUSH(arena, out->ci.subjects);

        *subject = (struct sw_ci_subject){.name = object_name(&item->origin, arena),
                                          .path = item->path,
                                          .file = file_for_ci(item->origin.file),
                                          .line = item->line};
        SW_EACH (finding, item->findings)
            if (finding->outcome != SW_OUTCOME_EXEMPT)
                *SW_PUSH(arena, subject->messages) = (struct sw_ci_message){
                    level_of(item, finding), finding->rule, finding->message};
    }
}

static void write_errors(const struct sw_check_result *check, struct sw_output *out)
{
    struct json_object *errors = sw_json_set_array(sw_output_json(out), "errors");
    struct sw_arena *arena = &out->arena;

    SW_EACH (error, check->errors) {
        struct json_object *object = sw_json_append(errors, sw_json_new_object());
        const char *place = error->line > 0
                                ? sw_arena_printf(arena, "%s:%u", error->file, error->line)
                                : error->file;
        struct sw_ci_subject *subject = SW_PUSH(arena, out->ci.subjects);

        sw_json_set_text(object, "file", error->file);
        if (error->line > 0)
            sw_json_set_int(object, "line", error->line);
        sw_json_set_text(object, "message", error->message);

        *subject = (struct sw_ci_subject){
            .name = place, .file = file_for_ci(error->file), .line = error->line};
        *SW_PUSH(arena, subject->messages) =
            (struct sw_ci_message){SW_CI_ERROR, INVALID_INPUT, error->message};
        *SW_PUSH(arena, out->problems) =
            error->line > 0 ? sw_arena_printf(arena, "%s: %s", place, error->message)
                            : error->message;
    }
}

void sw_check_result_write(const struct sw_check_result *result, struct sw_output *out)
{
    out->found_fault = count_judged(result, SW_OUTCOME_DENIED) > 0;
    encode(result, sw_output_json(out));
    write_text(result, out);
    write_for_ci(result, out);
    write_errors(result, out);
}
