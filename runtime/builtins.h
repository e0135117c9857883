/* What GCC and Clang offer beyond C99, with plain C for any other compiler. */
#ifndef TILEWRIGHT_RUNTIME_BUILTINS_H
#define TILEWRIGHT_RUNTIME_BUILTINS_H

#include <stdint.h>

#ifdef __GNUC__

#define TW_FORMATS(text, first) __attribute__((format(printf, text, first)))
#define TW_MAY_ALIAS __attribute__((may_alias))
#define TW_LOAD(shared) __atomic_load_n(&(shared), __ATOMIC_RELAXED)
#define TW_STORE(shared, value) __atomic_store_n(&(shared), value, __ATOMIC_RELAXED)
#define TW_COUNT(shared) __atomic_fetch_add(&(shared), 1, __ATOMIC_RELAXED)
#define TW_SUM_OVERFLOWS __builtin_add_overflow
#define TW_PRODUCT_OVERFLOWS __builtin_mul_overflow

#else

#define TW_FORMATS(text, first)
#define TW_MAY_ALIAS
#define TW_LOAD(shared) (shared)
#define TW_STORE(shared, value) ((shared) = (value))
#define TW_COUNT(shared) ((shared)++)
#define TW_SUM_OVERFLOWS tw_sum_overflows
#define TW_PRODUCT_OVERFLOWS tw_product_overflows

static int tw_sum_overflows(int64_t a, int64_t b, int64_t* sum) {
  *sum = (int64_t)((uint64_t)a + (uint64_t)b);
  return (a < 0) == (b < 0) && (*sum < 0) != (a < 0);
}

static int tw_product_overflows(int64_t a, int64_t b, int64_t* product) {
  *product = (int64_t)((uint64_t)a * (uint64_t)b);
  return a == -1 ? b == INT64_MIN : a != 0 && *product / a != b;
}

#endif

#endif
