// The figures that default schedules and graph passes estimate times with. They only rank options,
// so rough ones serve a whole family of processors; the tuner measures the real thing.
#pragma once

#include <cstdint>

namespace tilewright {

/// One core of a CPU. Times are in cycles, and rates are per cycle.
struct CoreModel {
  int vector_bytes = 32;
  int vector_registers = 16;
  int64_t l1_bytes = int64_t{32} << 10;
  int64_t l2_bytes = int64_t{512} << 10;

  /// The vector operations and the loads or stores that it starts.
  double operation_rate = 2;
  double access_rate = 2;
  /// The time from starting a vector operation to having its result.
  double latency = 4;
  /// The time for each vector that a contraction streams from the second-level cache.
  double streaming_cycles = 2;

  /// The bytes that it brings into each cache, and from main memory, without stalling.
  double l1_fill_rate = 128;
  double l2_fill_rate = 24;
  double memory_rate = 6;
  /// Whether its own prefetcher keeps several streams from main memory going. Hints then only get
  /// in its way.
  bool follows_streams = false;

  /// The time for one vector at one point of a Winograd tile, with its loads and stores.
  double transform_cycles = 3.5;
  /// The vector operations that one dot product of bf16 is worth.
  double bf16_dot_operations = 1;
  /// The time for each row of a tile that is multiplied, loaded or stored, and from the last
  /// product to its result.
  double tile_row_cycles = 1.2;
  double tile_latency = 80;
  /// The time to wake the other threads and wait for them.
  double launch_cycles = 4000;
};

/// A GPU. Rates are those of one multiprocessor, per cycle. The defaults describe an A100.
struct GpuModel {
  int64_t multiprocessors = 108;
  double multiply_add_rate = 64;
  /// Multiply-adds of the tensor cores, times the bytes of an input.
  double tensor_core_byte_rate = 2048;
  /// The shared memory of a multiprocessor, and the most that a block may have on this and on every
  /// later GPU.
  int64_t shared_bytes = int64_t{164} << 10;
  int64_t block_shared_bytes = int64_t{99} << 10;

  double shared_byte_rate = 128;
  /// From the second-level cache.
  double global_byte_rate = 32;
  /// The time from asking for global memory to having it.
  double latency = 600;
  double launch_cycles = 4000;
};

}  // namespace tilewright
