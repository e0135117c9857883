#include "driver/commands/bench/machine.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>

#include "codegen/gpu/device.h"
#include "codegen/llvm/targets.h"

namespace tilewright {
namespace {

/// Linux has no such line for some Arm processors.
std::string processor_name(const Target& host) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return host.cpu;
}

std::string system_name() {
  utsname names = {};
  uname(&names);
  return fmt::format("{} {} {}", names.sysname, names.release, names.machine);
}

}  // namespace

Machine describe_machine(const Target& target) {
  const Target host = resolve_target("host", 0);
  return {.processor = processor_name(host),
          .host_target = host.name,
          .cores = host.threads,
          .l1_bytes = host.core.l1_bytes,
          .l2_bytes = host.core.l2_bytes,
          .l3_bytes = std::max<int64_t>(sysconf(_SC_LEVEL3_CACHE_SIZE), 0),
          .memory_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
          .system = system_name(),
          .gpu = target.is_gpu() ? gpu::Device(target.sm).name() : ""};
}

}  // namespace tilewright
