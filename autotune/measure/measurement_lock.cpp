#include "autotune/measure/measurement_lock.h"

#include <fcntl.h>
#include <sched.h>

#include <fstream>
#include <thread>

namespace tilewright::tuning {
namespace {

/// The hash is the same for two processes on the same cores of the same machine.
uint64_t hash_of_cores() {
  std::string identity;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> identity;
  cpu_set_t cores = {};
  sched_getaffinity(0, sizeof cores, &cores);
  identity.append(reinterpret_cast<const char*>(&cores), sizeof cores);
  return std::hash<std::string>()(identity);
}

}  // namespace

MeasurementLock::MeasurementLock(const std::filesystem::path& database)
    : file_(open(database.c_str(), O_RDWR | O_CLOEXEC)),
      gate_(static_cast<int64_t>((hash_of_cores() >> 3U) | (uint64_t{1} << 60U))) {}

/// Also returns true where the file system has no locks.
bool MeasurementLock::try_lock(int64_t byte, int16_t type) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  return fcntl(file_.number(), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

/// Whoever waits for the lock holds the gate, so the lock's last holder cannot take it straight
/// back.
void MeasurementLock::take(const std::function<bool()>& keep_waiting) {
  const int64_t turn = gate_ + 1;
  try_lock(turn, F_UNLCK);
  for (const int64_t byte : {gate_, turn}) {
    while (!try_lock(byte, F_WRLCK) && keep_waiting()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  try_lock(gate_, F_UNLCK);
}

}  // namespace tilewright::tuning
