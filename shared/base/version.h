/* version.h: the release. The chart's appVersion must agree. */
#pragma once

#define SW_VERSION "0.1.0"
