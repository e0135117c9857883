/* What stands behind a compiled library's entry points. docs/library.md describes those. */
#ifndef TILEWRIGHT_RUNTIME_LIBRARY_H
#define TILEWRIGHT_RUNTIME_LIBRARY_H

#include "builtins.h"
#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tw_context tw_context;

enum tw_status { TW_OK, TW_BAD_ARGUMENT, TW_NO_MEMORY, TW_CHECK_FAILED, TW_DEVICE_FAILED };

/* DLPack's DLTensor, whose layout is the same in every version. The caller writes one under that
   other name, which a compiler that sees both sides must be told. */
typedef struct TW_MAY_ALIAS tw_tensor {
  void* data;
  int32_t device_type;
  int32_t device_id;
  int32_t ndim;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t type_lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
} tw_tensor;

enum { TW_DEVICE_CPU = 1 };
enum { TW_INT = 0, TW_UINT = 1, TW_FLOAT = 2, TW_BFLOAT = 4, TW_BOOL = 6 };

/* For tw_model.engine. */
const struct tw_engine* tw_host_engine(void);

tw_context* tw_create(const tw_model* model, int threads);
void tw_destroy(tw_context* context);
const char* tw_error(const tw_context* context);

/* `buffers` holds the inputs, then the outputs. `sizes` holds the symbols. */
int tw_run(tw_context* context, void* const* buffers, const int64_t* sizes);
int tw_call(tw_context* context, const tw_tensor* inputs, int input_count, tw_tensor* outputs,
            int output_count);

void tw_reset(tw_context* context);
void tw_seed(tw_context* context, uint64_t seed);

/* Is called just before and just after each step that runs, with the step's position. */
typedef void tw_observer(void* data, int64_t step, int has_run);
/* A null `observer` removes it. */
void tw_observe(tw_context* context, tw_observer* observer, void* data);

#ifdef __cplusplus
}
#endif

#endif
