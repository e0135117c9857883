#include "autotune/testbed.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstring>

namespace tilewright {
namespace {

int64_t bytes_of(const Buffer& tensor, const Layout& layout) {
  return estimate(element_count(layout.physical_shape(tensor.shape()))) * byte_size(tensor.type());
}

/// A library's workspace lies in huge pages, so this one does too.
Array workspace(int64_t bytes) {
  constexpr size_t kPage = 4096;
  Array memory(DType::U8, {bytes});
  void* start = memory.data();
  size_t length = memory.bytes();
  if (std::align(kPage, kPage, start, length) != nullptr) madvise(start, length, MADV_HUGEPAGE);
  return memory;
}

/// `bytes` bytes, filled with as many copies of `pattern` as fit.
Array repeated(const Array& pattern, int64_t bytes) {
  Array memory(DType::U8, {bytes});
  for (size_t done = 0; done < memory.bytes() && pattern.bytes() > 0; done += pattern.bytes()) {
    std::memcpy(memory.data() + done, pattern.data(),
                std::min(pattern.bytes(), memory.bytes() - done));
  }
  return memory;
}

}  // namespace

Testbed::Testbed(const std::vector<Program>& kernels, int threads)
    : kernels_(kernels), threads_(threads), team_(threads, 0) {
  place_tensors();
}

/// A result takes the place of the tensor that died last, which keeps the caches as warm as a
/// library's planned arena does.
void Testbed::place_tensors() {
  std::unordered_map<Buffer, size_t> last_use;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    for (const Stage& stage : kernels_[i].stages) last_use[stage.tensor] = i;
  }
  std::vector<int64_t> slot_bytes;
  std::vector<size_t> free_slots;
  std::unordered_map<Buffer, size_t> slots;
  for (size_t i = 0; i < kernels_.size(); ++i) {
    for (const Buffer& output : kernels_[i].outputs) {
      if (free_slots.empty()) {
        free_slots.push_back(slot_bytes.size());
        slot_bytes.push_back(0);
      }
      const size_t slot = slots[output] = free_slots.back();
      free_slots.pop_back();
      slot_bytes[slot] =
          std::max(slot_bytes[slot], bytes_of(output, kernels_[i].stage(output).layout));
    }
    for (const Stage& stage : kernels_[i].stages) {
      const Buffer& tensor = stage.tensor;
      if (slots.contains(tensor)) {
        if (last_use.at(tensor) == i) free_slots.push_back(slots.at(tensor));
      } else if (const auto* constant = stage.as<Constant>()) {
        memory_.emplace(tensor, constant->data);
      } else if (!stage.is_computed() && !memory_.contains(tensor)) {
        const int64_t count = bytes_of(tensor, stage.layout) / byte_size(tensor.type());
        memory_.emplace(tensor, random_array(tensor.type(), {count}, memory_.size()));
      }
    }
  }
  const std::vector<Array> blocks = map_each(slot_bytes, workspace);
  for (const auto& [tensor, slot] : slots) memory_.emplace(tensor, blocks[slot]);
}

void* Testbed::memory_for(const Stage& stage, const Layout& layout) {
  Array& memory = memory_.at(stage.tensor);
  const int64_t bytes = bytes_of(stage.tensor, layout);
  if (std::cmp_less(memory.bytes(), bytes)) memory = repeated(memory, bytes);
  return memory.data();
}

std::vector<double> Testbed::run(const std::vector<const Candidate*>& lineup) {
  for (size_t i = 0; i < lineup.size(); ++i) {
    const KernelObject& object = lineup[i]->object;
    if (const int64_t bytes = estimate(object.shared_scratch_bytes); bytes > scratch_.size()) {
      scratch_ = workspace(bytes);
    }
    if (const int64_t bytes = estimate(object.thread_scratch_bytes);
        bytes > thread_scratch_bytes_) {
      thread_scratch_bytes_ = bytes;
      team_ = Team(threads_, bytes);
    }
    // Growing a constant moves it, so all grow before any address is taken.
    for (const auto& [stage, layout] : lineup[i]->arguments)
      memory_for(kernels_[i].stages[stage], layout);
  }
  std::vector<std::vector<void*>> buffers;
  std::vector<std::vector<int64_t>> sizes;
  for (size_t i = 0; i < lineup.size(); ++i) {
    buffers.push_back(map_each(lineup[i]->arguments, [&](const Candidate::Argument& argument) {
      return memory_for(kernels_[i].stages[argument.stage], argument.layout);
    }));
    sizes.push_back(
        map_each(lineup[i]->object.sizes, [](const Var& size) { return estimate(size); }));
  }

  using Clock = std::chrono::steady_clock;
  std::vector<double> seconds(lineup.size());
  Clock::time_point before = Clock::now();
  for (size_t i = 0; i < lineup.size(); ++i) {
    lineup[i]->code.function()(buffers[i].data(), sizes[i].data(),
                               reinterpret_cast<char*>(scratch_.data()), team_.get());
    const Clock::time_point after = Clock::now();
    seconds[i] = std::chrono::duration<double>(after - std::exchange(before, after)).count();
  }
  return seconds;
}

}  // namespace tilewright
