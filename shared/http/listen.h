/* listen.h: opens a listening socket. */
#pragma once

#include "shared/base/error.h"

/* `address` is HOST:PORT, [IPV6]:PORT or :PORT for every interface. Returns the socket and stores
 * the port, which is the kernel's choice for port 0; or returns -1 with `err` set. */
SW_MUST_USE int sw_listen(const char *address, uint16_t *port, struct sw_error *err);
