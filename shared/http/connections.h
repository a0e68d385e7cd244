/* connections.h: limits how many connections a server has, and how long each may take.
 *
 * libmicrohttpd's own timeout counts only silence, so a dripped byte defeats it, and at its limit
 * it leaves new clients hanging. docs/limits.md states what is enforced here. */
#pragma once

#include "shared/http/tls.h"

enum sw_phase {
    SW_PHASE_HANDSHAKE,
    SW_PHASE_IDLE,
    SW_PHASE_RECEIVING, /* from a request's first byte to its last */
    SW_PHASE_HANDLING,  /* the only phase with no limit */
    SW_PHASE_SENDING,
};

struct sw_connections;
struct sw_connection;

/* Starts a thread. Past `limit`, each new connection closes the least useful one. */
struct sw_connections *sw_connections_start(size_t limit);

/* Call it only when every connection has been closed. */
void sw_connections_stop(struct sw_connections *all);

/* Would closing them all now lose a request? */
bool sw_connections_are_busy(struct sw_connections *all);

/* The rest are for the connection's own thread. `tls` and `session` are NULL for plain HTTP.
 * The socket stays the caller's, and must be open until sw_connection_close() has returned. */
struct sw_connection *sw_connection_open(struct sw_connections *all, int fd, struct sw_tls *tls,
                                         gnutls_session_t session);
void sw_connection_close(struct sw_connection *connection);

/* Starts the phase's clock, unless the connection is in that phase already. */
void sw_connection_enter(struct sw_connection *connection, enum sw_phase phase);

/* Call it when replying to a client that may still be sending. Closing a socket with unread bytes
 * resets it, which loses the reply, so its input is read and dropped for a moment after the close.
 */
void sw_connection_linger(struct sw_connection *connection);

/* For plain HTTP, the result is zeroed. */
struct sw_tls_peer *sw_connection_peer(struct sw_connection *connection);
