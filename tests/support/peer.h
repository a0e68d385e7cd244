/* peer.h: a scripted HTTP server on loopback, for faults that real servers cannot be made
 * to show. */
#pragma once

#include "shared/base/buf.h"

/* clang-format off */
#define REPLY(status, body) "HTTP/1.1 " #status " X\r\nConnection: close\r\n\r\n" body
/* clang-format on */

/* Inside a reply, the first ends one write; the second, at the end, keeps the connection open. */
#define PAUSE "\x01"
#define HANG "\x02"

struct peer;

/* Answers each connection with the next of `replies`, which end with NULL. Later ones hang. */
struct peer *peer_start(const char *const *replies);
void peer_stop(struct peer *peer);
SW_DEFINE_CLEANUP(struct peer *, peer_stop)
#define AUTO_PEER SW_CLEANUP(peer_stopp)

const char *peer_url(const struct peer *peer);

/* Waits for the request with this index, from 0, and returns its text. */
const char *peer_request(struct peer *peer, size_t index);
