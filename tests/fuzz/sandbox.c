#include "tests/fuzz/sandbox.h"

#include "shared/kube/credentials.h"
#include "shared/os/clock.h"
#include "shared/os/file.h"
#include "tests/fuzz/fuzz.h"

struct sandbox sandbox;

/* Declares the stand-in with the type of the real function. */
#define STAND_IN(function) __typeof__(function) __wrap_##function

STAND_IN(sw_buf_read_file);
STAND_IN(sw_secret_file_read);
STAND_IN(sw_client_call);
STAND_IN(sw_exec_run);
STAND_IN(sw_task_wait);
STAND_IN(sw_now);

bool __wrap_sw_buf_read_file(struct sw_buf *buf, const char *path, size_t limit,
                             struct sw_error *err)
{
    for (size_t i = 0; i < SW_COUNT(sandbox.files); i++) {
        const struct sandbox_file *file = &sandbox.files[i];

        if (file->path && sw_streq(file->path, path)) {
            sw_buf_truncate(buf, 0);
            sw_buf_append(buf, file->text, file->length);
            return true;
        }
    }
    return sw_fail(err, "cannot read %s: No such file or directory", path);
}

/* The real one calls sw_buf_read_file() within its own file, which the linker does not redirect. */
bool __wrap_sw_secret_file_read(const char *path, struct sw_arena *arena, const char **text,
                                struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf contents = {0};

    if (!sw_is_set(path))
        return true;
    if (!__wrap_sw_buf_read_file(&contents, path, SW_MIB, err))
        return false;
    *text = sw_arena_text(arena, contents.data);
    return true;
}

bool __wrap_sw_client_call(struct sw_client *client, const struct sw_endpoint *endpoint,
                           const struct sw_call *call, struct sw_response *response,
                           struct sw_error *err)
{
    REQUIRE(sandbox.answer, "this target must make no call");
    sw_response_done(response);
    response->status = SW_HTTP_OK;
    sandbox.answer(call, response);
    return true;
}

bool __wrap_sw_exec_run(const struct sw_exec_plugin *plugin, struct sw_buf *output,
                        struct sw_error *err)
{
    REQUIRE(sandbox.program_output, "this target must run no program");
    sw_buf_add(output, sandbox.program_output);
    return true;
}

bool __wrap_sw_task_wait(const struct sw_task *task, int64_t ms)
{
    return !sandbox.stopping;
}

int64_t __wrap_sw_now(void)
{
    return NOW;
}
