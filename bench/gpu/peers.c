#include "bench/gpu/peers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { CUDA_F32 = 0, CUDA_F16 = 2, BLAS_PLAIN = 0, BLAS_TRANSPOSED = 1, BLAS_ANY_ALGORITHM = -1 };
enum { BLAS_IN_F32 = 68, BLAS_IN_TF32 = 77 };
enum { DNN_F32 = 0, DNN_NCHW = 0, DNN_CORRELATION = 1, DNN_NO_TF32 = 3, DNN_ALGORITHMS = 8 };

static const float one = 1;
static const float zero = 0;

static void* library;
static void* handle;
static int sizes[5];

/* Every function that is called here returns a status. */
#define CALL(name, types, ...) ((int(*) types)find(name))(__VA_ARGS__)

static int always_fails(void) { return -1; }

static void* find(const char* name) {
  void* function = dlsym(library, name);
  return function ? function : (void*)always_fails;
}

static int load_any(const char* const* files) {
  for (; *files && !library; ++files) library = dlopen(*files, RTLD_NOW);
  return library != NULL;
}

static int element_type;
static int compute_type;

/* cuBLAS is column-major, so it is asked for the transposed result: B A', where ours is A B'. */
static int start_product(int way, const PeerBuffers* buffers) {
  (void)way;
  const int rows = sizes[0];
  const int depth = sizes[1];
  const int columns = sizes[2];
  return CALL("cublasGemmEx",
              (void*, int, int, int, int, int, const void*, const void*, int, int, const void*, int,
               int, const void*, void*, int, int, int, int),
              handle, BLAS_TRANSPOSED, BLAS_PLAIN, columns, rows, depth, &one, buffers->operands[1],
              element_type, depth, buffers->operands[0], element_type, depth, &zero,
              buffers->result, element_type, columns, compute_type, BLAS_ANY_ALGORITHM);
}

static Peer find_cublas(const char* precision) {
  static const char* const files[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11",
                                      NULL};
  element_type = strcmp(precision, "f16") == 0 ? CUDA_F16 : CUDA_F32;
  compute_type = strcmp(precision, "tf32") == 0 ? BLAS_IN_TF32 : BLAS_IN_F32;
  return (Peer){"cuBLAS", load_any(files) && CALL("cublasCreate_v2", (void**), &handle) == 0,
                start_product};
}

static void* image;
static void* weights;
static void* window;
static void* result;

static int start_convolution(int way, const PeerBuffers* buffers) {
  return CALL("cudnnConvolutionForward",
              (void*, const void*, void*, const void*, void*, const void*, void*, int, void*,
               size_t, const void*, void*, void*),
              handle, &one, image, buffers->operands[0], weights, buffers->operands[1], window, way,
              buffers->workspace, buffers->workspace_bytes, &zero, result, buffers->result);
}

static int describe_image(void** descriptor, int channels, int size) {
  return CALL("cudnnCreateTensorDescriptor", (void**), descriptor) ||
         CALL("cudnnSetTensor4dDescriptor", (void*, int, int, int, int, int, int), *descriptor,
              DNN_NCHW, DNN_F32, 1, channels, size, size);
}

static Peer find_cudnn(void) {
  static const char* const files[] = {"libcudnn.so.9", "libcudnn.so.8", NULL};
  const int channels = sizes[0];
  const int filters = sizes[1];
  const int size = sizes[2];
  const int kernel = sizes[3];
  const int stride = sizes[4];
  const int pad = kernel / 2;
  const int fails =
      stride < 1 || !load_any(files) || CALL("cudnnCreate", (void**), &handle) ||
      describe_image(&image, channels, size) ||
      describe_image(&result, filters, ((size + (2 * pad) - kernel) / stride) + 1) ||
      CALL("cudnnCreateFilterDescriptor", (void**), &weights) ||
      CALL("cudnnSetFilter4dDescriptor", (void*, int, int, int, int, int, int), weights, DNN_F32,
           DNN_NCHW, filters, channels, kernel, kernel) ||
      CALL("cudnnCreateConvolutionDescriptor", (void**), &window) ||
      CALL("cudnnSetConvolution2dDescriptor", (void*, int, int, int, int, int, int, int, int),
           window, pad, pad, stride, stride, 1, 1, DNN_CORRELATION, DNN_F32) ||
      CALL("cudnnSetConvolutionMathType", (void*, int), window, DNN_NO_TF32);
  return (Peer){"cuDNN", fails ? 0 : DNN_ALGORITHMS, start_convolution};
}

Peer find_peer(char* const* words) {
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes && words[i + 1]; ++i)
    sizes[i] = (int)strtol(words[i + 1], NULL, 10);
  return strcmp(words[0], "conv") == 0 ? find_cudnn() : find_cublas(words[0]);
}
