/* The platform of kernels that LLVM has compiled. */
#include "cpu.h"
#include "platform.h"
#include "system.h"

enum { TW_HUGE_PAGE_BYTES = 2 << 20 };

const char* tw_check_processor(const tw_model* model) {
  const tw_cpu_feature* missing = tw_missing_feature(model->text + model->totals->cpu_features);
  return missing ? missing->complaint : NULL;
}

/* The first of `models` that this processor can run, or else the last. The list ends with null.
   Only the entries that codegen/llvm/entries.cpp writes call it. */
const tw_model* tw_choose_model(const tw_model* const* models) {
  while (models[1] && tw_check_processor(models[0])) ++models;
  return models[0];
}

/* A large block starts on a huge page, and asks for them: a kernel's strided reads otherwise miss
   the TLB.

   A block starts as zeros. No result depends on that, but vectors compute on the padding of a
   blocked tensor too, and the small integers that a heap leaves there are denormal floats, which
   can make a kernel three times as slow. A large block gets its zeros as fresh pages. */
char* tw_allocate_block(int64_t bytes, int64_t* capacity) {
  const int64_t unit = bytes >= TW_HUGE_PAGE_BYTES / 2 ? TW_HUGE_PAGE_BYTES : TW_ALIGNMENT;
  const size_t size = ((size_t)(bytes / unit) + 1) * unit;
  void* block = NULL;
  if (posix_memalign(&block, unit, size) != 0) return NULL;
  const int is_large = unit == TW_HUGE_PAGE_BYTES;
  if (is_large) madvise(block, size, TW_MADV_HUGEPAGE);
  if (!is_large || madvise(block, size, TW_MADV_DONTNEED) != 0) memset(block, 0, size);
  *capacity = (int64_t)size;
  return block;
}

void tw_free_block(char* block) { free(block); }
