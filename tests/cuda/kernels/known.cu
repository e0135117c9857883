// Kernels whose results are known, and some with planted faults, to test the simulator on another
// compiler's code. known.ptx is made from this: nvcc -arch=sm_80 -ptx known.cu
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL extern "C" __global__ void

__device__ unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

KERNEL coordinates(int* out) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * gridDim.x * blockDim.x + x] = 100 * y + x;
}

KERNEL integers(int* data) {
  const int a = data[0];
  const int b = data[1];
  const int results[] = {a / b,
                         a % b,
                         int(unsigned(a) / unsigned(b)),
                         a / 7,
                         __mulhi(a, a * 1000),
                         a >> b,
                         int(unsigned(a) >> b),
                         min(a, b),
                         abs(a),
                         __popc(a),
                         __clz(b),
                         (signed char)a,
                         int((long long)a * a >> 20),
                         int(__byte_perm(a, b, 0x4103)),
                         int(__funnelshift_l(a, b, 8))};
  for (int i = 0; i < 15; ++i) data[i] = results[i];
}

KERNEL reals(float* data) {
  const float a = data[0];
  const float b = data[1];
  const float nan = data[2];
  const float results[] = {a / b,
                           sqrtf(b),
                           fmaf(a, a, -a * a),
                           floorf(a),
                           rintf(b),
                           float(int(a)),
                           float(int(nan)),
                           float(unsigned(a)),
                           fminf(nan, b),
                           float(a < nan),
                           float(!(a >= nan)),
                           __half2float(__float2half(a)),
                           __half2float(__float2half(a * 1e-7F)),
                           __half2float(__float2half(b * 3e4F)),
                           __bfloat162float(__float2bfloat16(a))};
  for (int i = 0; i < 15; ++i) data[i] = results[i];
}

/// Each lane leaves the loop after another number of steps, and all meet again at the shuffle.
KERNEL collatz(int* out) {
  int steps = 0;
  for (int n = threadIdx.x + 1; n != 1; ++steps) n = n % 2 != 0 ? 3 * n + 1 : n / 2;
  out[threadIdx.x] = __shfl_sync(~0U, steps, 31 - threadIdx.x);
}

KERNEL shuffles(int* out) {
  const int lane = threadIdx.x;
  out[lane] = __shfl_up_sync(~0U, lane, 3, 8);
  out[32 + lane] = __shfl_down_sync(~0U, lane, 3, 8);
  out[64 + lane] = __shfl_xor_sync(~0U, lane, 5);
}

KERNEL sum(int* data) {
  __shared__ int parts[128];
  parts[threadIdx.x] = data[threadIdx.x];
  for (int half = 64; half >= 1; half /= 2) {
    half >= 32 ? __syncthreads() : __syncwarp();
    if (threadIdx.x < half) parts[threadIdx.x] += parts[threadIdx.x + half];
  }
  if (threadIdx.x == 0) data[0] = parts[0];
}

KERNEL own_array(int* data) {
  int squares[64];
  for (int i = 0; i < 64; ++i) squares[i] = i * i;
  data[0] = squares[data[0]];
}

/// Fragments are filled by the formulas of the PTX ISA. The data is A[16][K], then B[K][8].
KERNEL multiply_tf32(float* data) {
  const int group = threadIdx.x / 4;
  const int member = threadIdx.x % 4;
  const auto a = [&](int i) {
    return __float_as_uint(data[(group + (i % 2 != 0 ? 8 : 0)) * 8 + member + (i >= 2 ? 4 : 0)]);
  };
  const auto b = [&](int i) { return __float_as_uint(data[128 + (member + 4 * i) * 8 + group]); };
  float d[4] = {1, 1, 1, 1};
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a(0)), "r"(a(1)), "r"(a(2)), "r"(a(3)), "r"(b(0)), "r"(b(1)));
  __syncthreads();
  for (int i = 0; i < 4; ++i) data[(group + (i >= 2 ? 8 : 0)) * 8 + member * 2 + i % 2] = d[i];
}

KERNEL multiply_f16(float* data) {
  __shared__ __align__(16) __half tiles[16 * 16 + 16 * 8];
  const int lane = threadIdx.x;
  for (int i = lane; i < 16 * 24; i += 32) tiles[i] = __float2half(data[i]);
  __syncwarp();
  unsigned a[4];
  unsigned b[2];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(shared_address(&tiles[lane % 16 * 16 + lane / 16 * 8])));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
               : "=r"(b[0]), "=r"(b[1])
               : "r"(shared_address(&tiles[256 + lane % 16 * 8])));
  float d[4] = {1, 1, 1, 1};
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  __syncthreads();
  for (int i = 0; i < 4; ++i) data[(lane / 4 + (i >= 2 ? 8 : 0)) * 8 + lane % 4 * 2 + i % 2] = d[i];
}

/// A word holds four numbers along the sum. The data is A[16][32], then B[8][32], as bytes.
KERNEL multiply_u8_i8(int* data) {
  const int group = threadIdx.x / 4;
  const int member = threadIdx.x % 4;
  const auto a = [&](int i) { return data[(group + i % 2 * 8) * 8 + member + i / 2 * 4]; };
  const auto b = [&](int i) { return data[128 + group * 8 + member + 4 * i]; };
  int d[4] = {1, 1, 1, 1};
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
      : "r"(a(0)), "r"(a(1)), "r"(a(2)), "r"(a(3)), "r"(b(0)), "r"(b(1)));
  __syncthreads();
  for (int i = 0; i < 4; ++i) data[(group + i / 2 * 8) * 8 + member * 2 + i % 2] = d[i];
}

/// Reads what it copies before the wait, and after it.
KERNEL copy_async(int* data) {
  __shared__ __align__(16) volatile int tile[4];
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 8;" ::"r"(shared_address((int*)tile)),
               "l"(data));
  asm volatile("cp.async.commit_group;");
  asm volatile("cp.async.wait_group 1;");
  const int early = tile[0];
  asm volatile("cp.async.wait_group 0;");
  for (int i = 0; i < 4; ++i) data[i] = tile[i];
  data[4] = early;
}

KERNEL unwritten_shared(int* data) {
  __shared__ volatile int tile[4];
  if (blockIdx.x == 1) tile[0] = 5;
  data[blockIdx.x] = tile[0];
}

// These have known counts of sectors and bank conflicts, for one warp.

KERNEL load_neighbours(int* data) { data[1024 + threadIdx.x] = data[threadIdx.x]; }

KERNEL load_shifted(int* data) { data[1024 + threadIdx.x] = data[threadIdx.x + 1]; }

KERNEL load_strided(int* data) { data[1024 + threadIdx.x] = data[8 * threadIdx.x]; }

KERNEL load_one(int* data) { data[1024 + threadIdx.x] = data[5]; }

KERNEL load_vectors(int4* data) { data[256 + threadIdx.x] = data[threadIdx.x]; }

template <typename Element, int kPitch>
__device__ void read_column(Element* data) {
  __shared__ Element tile[32 * kPitch];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x * kPitch];
}

KERNEL column_of_square(int* data) { read_column<int, 32>(data); }

KERNEL column_of_padded(int* data) { read_column<int, 33>(data); }

KERNEL every_second_word(int* data) { read_column<int, 2>(data); }

KERNEL every_second_vector(int4* data) { read_column<int4, 2>(data); }

template <int kPitch>
__device__ void read_matrices(int* data) {
  __shared__ __align__(16) char tile[32 * kPitch];
  int a[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(shared_address(&tile[threadIdx.x * kPitch])));
  data[threadIdx.x] = a[0] + a[1] + a[2] + a[3];
}

KERNEL matrices_of_square(int* data) { read_matrices<128>(data); }

KERNEL matrices_of_padded(int* data) { read_matrices<144>(data); }

KERNEL add_one(int* data) { ++data[threadIdx.x]; }

KERNEL swap_through_global(int* data) {
  const int other = data[63 - threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = other;
}

// The rest are faulty.

KERNEL blocks_write_one_place(int* data) { data[threadIdx.x] = blockIdx.x; }

KERNEL block_reads_another(int* data) { data[blockIdx.x] = data[1 - blockIdx.x]; }

KERNEL swap_without_barrier(int* data) { data[threadIdx.x] = data[63 - threadIdx.x]; }

KERNEL past_global(int* data) { data[threadIdx.x + 1] = 0; }

KERNEL past_shared(int* data) {
  __shared__ volatile int first[63];
  __shared__ volatile int second[64];
  second[threadIdx.x] = first[threadIdx.x] = data[0];
}

KERNEL misaligned(int* data) { *reinterpret_cast<int4*>(data + 2) = {}; }

KERNEL read_after_write(int* data) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = 1;
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

KERNEL write_after_read(int* data) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = 1;
  __syncthreads();
  data[threadIdx.x] = tile[0];
  if (threadIdx.x == 0) tile[0] = 2;
}

KERNEL only_warps_wait(int* data) {
  __shared__ volatile int tile[64];
  tile[threadIdx.x] = 1;
  __syncwarp();
  data[threadIdx.x] = tile[threadIdx.x ^ 32];
}

KERNEL lanes_skip_barrier(int* data) {
  if (threadIdx.x % 32 < 16) __syncthreads();
  data[threadIdx.x] = 0;
}

KERNEL warp_skips_barrier(int* data) {
  if (threadIdx.x < 32) __syncthreads();
  data[threadIdx.x] = 0;
}

KERNEL lanes_skip_shuffle(int* data) {
  if (threadIdx.x % 2 == 0) data[threadIdx.x] = __shfl_xor_sync(~0U, data[0], 1);
}
