// The C++ interface, under the name that a build with this checkout as a subdirectory includes.
#pragma once

#include "api/tilewright.h"  // IWYU pragma: export
