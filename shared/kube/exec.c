#include "shared/kube/credentials.h"

#include <envz.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/base/alloc.h"
#include "shared/os/clock.h"

enum {
    TIMEOUT_MS = 120000 /* long enough for a login in a browser */
};

/* Returns our environment with the plugin's settings laid over it, in `arena`. */
static char **environment_for(const struct sw_exec_plugin *plugin, struct sw_arena *arena)
{
    SW_AUTO_FREE char *envz = NULL;
    size_t length = 0;

    sw_must_succeed(argz_create(environ, &envz, &length) == 0);
    SW_EACH (variable, plugin->env)
        sw_must_succeed(envz_add(&envz, &length, variable->key, variable->value) == 0);
    if (plugin->info)
        sw_must_succeed(envz_add(&envz, &length, "KUBERNETES_EXEC_INFO", plugin->info) == 0);

    char **variables = SW_NEW(arena, char *, argz_count(envz, length) + 1);
    argz_extract(sw_arena_copy(arena, envz, length, 1), length, variables);
    return variables;
}

/* Returns 0 or an errno. */
static int spawn(const struct sw_exec_plugin *plugin, int output_fd, pid_t *pid)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sw_texts argv = {0};
    sigset_t none, all;

    *SW_PUSH(&scratch, argv) = plugin->command;
    SW_EACH (arg, plugin->args)
        *SW_PUSH(&scratch, argv) = *arg;
    *SW_PUSH(&scratch, argv) = NULL;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);

    /* We block and ignore signals that the plugin must get. */
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int error = posix_spawnp(pid, plugin->command, &actions, &attributes, (char *const *)argv.items,
                             environment_for(plugin, &scratch));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

/* Reads the plugin's output. Returns false if it takes too long, prints too much or is stopped. */
static bool collect(int fd, const struct sw_task *task, struct sw_buf *output)
{
    int64_t deadline_ms = sw_monotonic_ms() + TIMEOUT_MS;
    struct pollfd waits[] = {{.fd = fd, .events = POLLIN},
                             {.fd = task ? sw_task_fd(task) : -1, .events = POLLIN}};
    char block[4096];

    while (output->length <= SW_MIB) {
        int64_t left_ms = deadline_ms - sw_monotonic_ms();

        if (left_ms <= 0 || TEMP_FAILURE_RETRY(poll(waits, SW_COUNT(waits), (int)left_ms)) <= 0 ||
            waits[1].revents)
            break;

        ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
        if (got <= 0)
            return got == 0;
        sw_buf_append(output, block, (size_t)got);
    }
    return false;
}

bool sw_exec_run(const struct sw_exec_plugin *plugin, struct sw_buf *output, struct sw_error *err)
{
    const char *role = plugin->info ? "the credential plugin " : "";
    int fds[2], status = 0;
    pid_t pid;

    if (pipe2(fds, O_CLOEXEC) < 0)
        return sw_fail(err, "cannot run %s: %s", plugin->command, strerror(errno));

    int error = spawn(plugin, fds[1], &pid);
    close(fds[1]);
    bool complete = error == 0 && collect(fds[0], plugin->task, output);
    close(fds[0]);
    if (error != 0)
        return sw_fail(err, "cannot run %s%s: %s%s%s",
                       plugin->info ? "the kubeconfig's credential plugin " : "", plugin->command,
                       strerror(error), sw_is_set(plugin->install_hint) ? ". " : "",
                       plugin->install_hint ? plugin->install_hint : "");

    if (!complete)
        kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (!complete)
        return sw_fail(err, "%s%s took over two minutes, or printed over 1 MiB", role,
                       plugin->command);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0)
        return sw_fail(err, "%s%s failed with status %d", role, plugin->command,
                       WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    return true;
}
