#include "shared/http/route.h"

struct sw_buf *sw_reply_begin_json(struct sw_reply *reply)
{
    reply->status = SW_HTTP_OK;
    reply->content_type = "application/json";
    return &reply->body;
}

enum sw_handled sw_reply_json(struct sw_reply *reply, struct json_object *body)
{
    sw_buf_add(sw_reply_begin_json(reply), sw_json_dump(body));
    return SW_REPLIED;
}

enum sw_handled sw_reply_text(struct sw_reply *reply, enum sw_http_status status,
                              const char *format, ...)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    va_list args;

    va_start(args, format);
    sw_buf_vprintf(&text, format, args);
    va_end(args);

    reply->status = status;
    reply->content_type = "text/plain; charset=utf-8";
    sw_buf_add_printable(&reply->body, text.data);
    sw_buf_add(&reply->body, "\n");
    return SW_REPLIED;
}

enum sw_handled sw_reply_not_synced(struct sw_reply *reply)
{
    return sw_reply_text(reply, SW_HTTP_UNAVAILABLE,
                         "sliceward has not finished reading the cluster");
}
