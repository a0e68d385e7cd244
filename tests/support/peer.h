/* peer.h: a scripted HTTP server on loopback, for faults that real servers cannot be made
 * to show. */
#pragma once

#include "shared/kube/api.h"

/* clang-format off */
#define REPLY(status, body) "HTTP/1.1 " #status " X\r\nConnection: close\r\n\r\n" body
/* clang-format on */

/* Inside a reply, PAUSE ends one write. At the end of a reply, HANG keeps the connection open, and
 * RESET resets it. */
#define PAUSE "\x01"
#define HANG "\x02"
#define RESET "\x03"

struct peer;

/* Answers each connection with the next of `replies`, which end with NULL. Later ones hang. */
struct peer *peer_start(const char *const *replies);
void peer_stop(struct peer *peer);
SW_DEFINE_CLEANUP(struct peer *, peer_stop)
#define AUTO_PEER SW_CLEANUP(peer_stopp)

const char *peer_url(const struct peer *peer);

/* Returns a new client of the peer as an API server, with no credentials. */
struct sw_kube *peer_kube(const struct peer *peer);

/* Waits for the request with this index, from 0, and returns its text. */
const char *peer_request(struct peer *peer, size_t index);
