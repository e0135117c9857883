/* What the rest of the file asks of the C compiler. */
#ifndef TILEWRIGHT_RUNTIME_PORTABLE_PRELUDE_H
#define TILEWRIGHT_RUNTIME_PORTABLE_PRELUDE_H

/* A product and a sum are fused only where the code says so. GCC has no standard pragma for it, but
   fuses nothing in its standard modes. */
#if defined(__clang__) || !defined(__GNUC__)
#pragma STDC FP_CONTRACT OFF
#elif !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#endif

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#ifdef __unix__
#include <unistd.h>
#endif
#endif

#if FLT_RADIX != 2 || FLT_MANT_DIG != 24 || DBL_MANT_DIG != 53
#error "float and double must be IEEE 754's binary32 and binary64"
#endif
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "the kernels rely on NaN and infinity; build without -ffast-math and -ffinite-math-only"
#endif

/* Without the instruction, fma() is a slow call, and a sum of products does without it. */
#if defined(FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define TW_HAS_FMA 1
#else
#define TW_HAS_FMA 0
#endif

/* TW_UNROLL marks the rows of a tile that should stay in registers. TW_LANES marks a loop whose
   iterations are independent, and meant to be one vector; unrolled first, it would stay scalar. */
#if defined(__clang__)
#define TW_UNROLL _Pragma("unroll")
#define TW_LANES _Pragma("clang loop vectorize(enable) unroll(disable)")
#elif defined(__GNUC__) && __GNUC__ >= 8
#define TW_UNROLL _Pragma("GCC unroll 16")
#define TW_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define TW_UNROLL
#define TW_LANES
#endif

/* Without TW_HOT, GCC guesses that the unrolled copies of a loop are cold, and vectorizes none. */
#ifdef __GNUC__
#define TW_HOT __attribute__((hot, noinline))
#define TW_ALIGNED __attribute__((aligned(64)))
#else
#define TW_HOT
#define TW_ALIGNED
#endif

#endif
