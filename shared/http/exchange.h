/* exchange.h: one request and its reply, from libmicrohttpd's callbacks. For server.c alone. */
#pragma once

#include <microhttpd.h>
#include <stdatomic.h>

#include "shared/http/route.h"
#include "shared/http/workers.h"

/* What a server's exchanges share. */
struct sw_dispatch {
    SW_LIST(const struct sw_route) routes;
    struct sw_workers *workers;
    bool has_workers;
    atomic_bool draining; /* each reply closes its connection */
};

/* Shows the route's metrics at 0. */
void sw_exchange_start_metrics(const struct sw_route *route);

/* The context of sw_exchange_step() is a `struct sw_dispatch`. Each connection's own context must
 * be its `struct sw_connection`. */
enum MHD_Result sw_exchange_step(void *context, struct MHD_Connection *connection, const char *path,
                                 const char *method, const char *version, const char *upload,
                                 size_t *upload_size, void **state);
void sw_exchange_end(void *context, struct MHD_Connection *connection, void **state,
                     enum MHD_RequestTerminationCode how);
