// What the simulator refuses.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace simulator {

/// The driver's numbers.
enum Result : uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kInvalidPtx = 218,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kCaptureUnsupported = 900,
};

struct Fault : std::runtime_error {
  Fault(Result code, const std::string& what) : std::runtime_error(what), result(code) {}
  Result result;
};

}  // namespace simulator
