#include "tests/simulator/counts.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <span>

namespace simulator {
namespace {

constexpr size_t kSectorBytes = 32;
constexpr size_t kBankBytes = 4;
constexpr size_t kBanks = 32;

/// How many different units of `bytes` the sorted addresses lie in.
uint64_t distinct(std::span<const uint64_t> addresses, size_t bytes) {
  uint64_t count = 1;
  for (size_t i = 1; i < addresses.size(); ++i)
    count += addresses[i] / bytes != addresses[i - 1] / bytes ? 1 : 0;
  return count;
}

const char* report_path() { return std::getenv("SIMULATED_COUNTS"); }

std::ostream& operator<<(std::ostream& out, const Counts& counts) {
  return out << R"({"load_sectors":)" << counts.loads.sectors << R"(,"load_bytes":)"
             << counts.loads.bytes << R"(,"store_sectors":)" << counts.stores.sectors
             << R"(,"store_bytes":)" << counts.stores.bytes << R"(,"shared_requests":)"
             << counts.shared_requests << R"(,"bank_conflicts":)" << counts.bank_conflicts << '}';
}

}  // namespace

template <typename Count>
void WarpAccess::for_each_request(size_t bytes, const Count& count) {
  const size_t together = kBanks * kBankBytes / std::max(bytes, kBankBytes);
  for (size_t first = 0; first < addresses_.size() && lanes_ != 0; first += together) {
    std::array<uint64_t, 32> sorted = {};
    size_t size = 0;
    for (size_t lane = first; lane < first + together; ++lane) {
      if (((lanes_ >> lane) & 1U) != 0) sorted[size++] = addresses_[lane];
    }
    const std::span request(sorted.data(), size);
    std::ranges::sort(request);
    if (size > 0) count(request);
  }
  lanes_ = 0;
}

void WarpAccess::count_global(size_t bytes, Traffic& traffic) {
  for_each_request(bytes, [&](std::span<const uint64_t> request) {
    traffic.sectors += distinct(request, kSectorBytes);
    traffic.bytes += distinct(request, bytes) * bytes;
  });
}

void WarpAccess::count_shared(size_t bytes, Counts& counts) {
  // Accesses are aligned, so wide ones collide just where their first words do.
  for_each_request(bytes, [&](std::span<const uint64_t> request) {
    std::array<uint64_t, kBanks> words = {};
    for (size_t i = 0; i < request.size(); ++i) {
      if (i == 0 || request[i] / kBankBytes != request[i - 1] / kBankBytes)
        ++words[request[i] / kBankBytes % kBanks];
    }
    ++counts.shared_requests;
    counts.bank_conflicts += std::ranges::max(words) - 1;
  });
}

bool is_counting() { return report_path() != nullptr; }

void report_submission(bool is_graph, size_t launches) {
  if (!is_counting()) return;
  std::ofstream(report_path(), std::ios::app)
      << R"({"submitted":")" << (is_graph ? "graph" : "kernel") << R"(","launches":)" << launches
      << "}\n";
}

void report_launch(const std::string& kernel, uint64_t blocks, const Counts& in_loops,
                   const Counts& outside) {
  if (!is_counting()) return;
  std::ofstream out(report_path(), std::ios::app);
  out << R"({"kernel":")" << kernel << R"(","blocks":)" << blocks << R"(,"in_loops":)" << in_loops
      << R"(,"outside":)" << outside << "}\n";
}

}  // namespace simulator
