/* Whether this processor has the instructions that the kernels were compiled for. */
#ifndef TILEWRIGHT_RUNTIME_CPU_H
#define TILEWRIGHT_RUNTIME_CPU_H

#ifdef __cplusplus
extern "C" {
#endif

/* An extension that compiled kernels may use, and where CPUID reports it. On AArch64, `leaf` is an
   entry of Linux's auxiliary vector instead. */
typedef struct tw_cpu_feature {
  const char* word; /* LLVM's name for it, between spaces. */
  const char* complaint;
  unsigned leaf;
  unsigned subleaf;
  int reg;
  int bit;
  unsigned state; /* The bits of XCR0 that say that the system saves its registers. */
} tw_cpu_feature;

/* Ends with a null `word`. */
extern const tw_cpu_feature tw_cpu_features[];

/* The first of `words`, such as " avx2 fma ", that this processor lacks, or null. For
   " amx-tile " it also asks Linux to let this process use the tiles. */
const tw_cpu_feature* tw_missing_feature(const char* words);

#ifdef __cplusplus
}
#endif

#endif
