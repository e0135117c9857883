// What the races against oneDNN share.
#pragma once

#include <dnnl.hpp>
#include <string>

#include "ir/error.h"

namespace tilewright {

inline std::string onednn_name() {
  return fmt::format("oneDNN {}.{}", dnnl::version()->major, dnnl::version()->minor);
}

}  // namespace tilewright
