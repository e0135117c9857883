#include "driver/reports/version.h"

namespace tilewright {

std::string version() { return TILEWRIGHT_VERSION; }

}  // namespace tilewright
