#include "shared/base/secret.h"

#include "shared/base/buf.h"

bool sw_secret_file_read(const char *path, struct sw_arena *arena, const char **text,
                         struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf contents = {0};

    if (!path || !*path)
        return true;
    if (!sw_buf_read_file(&contents, path, SW_MIB, err))
        return false;
    sw_buf_trim_end(&contents);
    if (contents.length == 0)
        return sw_fail(err, "%s is empty", path);
    *text = sw_arena_text(arena, contents.data);
    return true;
}
