#include "cpu.h"

#include "system.h"

enum { TW_EAX, TW_EBX, TW_ECX, TW_EDX };
enum { TW_YMM_STATE = 0x6, TW_ZMM_STATE = 0xe6, TW_APX_STATE = 0x80000 };
enum { TW_TILE_STATE = 0x60000 };
enum { TW_AT_HWCAP = 16, TW_AT_HWCAP2 = 26 };

#define TW_NAMED(name)                                                          \
  " " name " ", "this library needs " name                                      \
                ", which this processor lacks; compile the model with another " \
                "--target"

const tw_cpu_feature tw_cpu_features[] = {
#ifdef __x86_64__
    {TW_NAMED("avx512f"), 7, 0, TW_EBX, 16, TW_ZMM_STATE},
    {TW_NAMED("avx2"), 7, 0, TW_EBX, 5, TW_YMM_STATE},
    {TW_NAMED("avx"), 1, 0, TW_ECX, 28, TW_YMM_STATE},
    {TW_NAMED("fma"), 1, 0, TW_ECX, 12, TW_YMM_STATE},
    {TW_NAMED("f16c"), 1, 0, TW_ECX, 29, TW_YMM_STATE},
    {TW_NAMED("sse3"), 1, 0, TW_ECX, 0, 0},
    {TW_NAMED("ssse3"), 1, 0, TW_ECX, 9, 0},
    {TW_NAMED("sse4.1"), 1, 0, TW_ECX, 19, 0},
    {TW_NAMED("sse4.2"), 1, 0, TW_ECX, 20, 0},
    {TW_NAMED("movbe"), 1, 0, TW_ECX, 22, 0},
    {TW_NAMED("popcnt"), 1, 0, TW_ECX, 23, 0},
    {TW_NAMED("bmi"), 7, 0, TW_EBX, 3, 0},
    {TW_NAMED("bmi2"), 7, 0, TW_EBX, 8, 0},
    {TW_NAMED("gfni"), 7, 0, TW_ECX, 8, 0},
    {TW_NAMED("avx512dq"), 7, 0, TW_EBX, 17, TW_ZMM_STATE},
    {TW_NAMED("avx512ifma"), 7, 0, TW_EBX, 21, TW_ZMM_STATE},
    {TW_NAMED("avx512cd"), 7, 0, TW_EBX, 28, TW_ZMM_STATE},
    {TW_NAMED("avx512bw"), 7, 0, TW_EBX, 30, TW_ZMM_STATE},
    {TW_NAMED("avx512vl"), 7, 0, TW_EBX, 31, TW_ZMM_STATE},
    {TW_NAMED("avx512vbmi"), 7, 0, TW_ECX, 1, TW_ZMM_STATE},
    {TW_NAMED("avx512vbmi2"), 7, 0, TW_ECX, 6, TW_ZMM_STATE},
    {TW_NAMED("avx512vnni"), 7, 0, TW_ECX, 11, TW_ZMM_STATE},
    {TW_NAMED("avx512bitalg"), 7, 0, TW_ECX, 12, TW_ZMM_STATE},
    {TW_NAMED("avx512vpopcntdq"), 7, 0, TW_ECX, 14, TW_ZMM_STATE},
    {TW_NAMED("avx512fp16"), 7, 0, TW_EDX, 23, TW_ZMM_STATE},
    {TW_NAMED("avx512bf16"), 7, 1, TW_EAX, 5, TW_ZMM_STATE},
    {TW_NAMED("avxvnni"), 7, 1, TW_EAX, 4, TW_YMM_STATE},
    {TW_NAMED("avxifma"), 7, 1, TW_EAX, 23, TW_YMM_STATE},
    {TW_NAMED("avxvnniint8"), 7, 1, TW_EDX, 4, TW_YMM_STATE},
    {TW_NAMED("avxneconvert"), 7, 1, TW_EDX, 5, TW_YMM_STATE},
    {TW_NAMED("avxvnniint16"), 7, 1, TW_EDX, 10, TW_YMM_STATE},
    {TW_NAMED("amx-tile"), 7, 0, TW_EDX, 24, TW_TILE_STATE},
    {TW_NAMED("amx-int8"), 7, 0, TW_EDX, 25, TW_TILE_STATE},
    {TW_NAMED("amx-bf16"), 7, 0, TW_EDX, 22, TW_TILE_STATE},
    {TW_NAMED("egpr"), 7, 1, TW_EDX, 21, TW_APX_STATE},
    {TW_NAMED("lzcnt"), 0x80000001, 0, TW_ECX, 5, 0},
    {TW_NAMED("sse4a"), 0x80000001, 0, TW_ECX, 6, 0},
    {TW_NAMED("xop"), 0x80000001, 0, TW_ECX, 11, TW_YMM_STATE},
    {TW_NAMED("fma4"), 0x80000001, 0, TW_ECX, 16, TW_YMM_STATE},
    {TW_NAMED("tbm"), 0x80000001, 0, TW_ECX, 21, 0},
#else
    {TW_NAMED("dotprod"), TW_AT_HWCAP, 0, 0, 20, 0},
    {TW_NAMED("i8mm"), TW_AT_HWCAP2, 0, 0, 13, 0},
    {TW_NAMED("bf16"), TW_AT_HWCAP2, 0, 0, 14, 0},
    {TW_NAMED("fullfp16"), TW_AT_HWCAP, 0, 0, 10, 0},
    {TW_NAMED("fp16fml"), TW_AT_HWCAP, 0, 0, 23, 0},
    {TW_NAMED("rdm"), TW_AT_HWCAP, 0, 0, 12, 0},
    {TW_NAMED("complxnum"), TW_AT_HWCAP, 0, 0, 14, 0},
    {TW_NAMED("sha3"), TW_AT_HWCAP, 0, 0, 17, 0},
    {TW_NAMED("sve"), TW_AT_HWCAP, 0, 0, 22, 0},
    {TW_NAMED("sve2"), TW_AT_HWCAP2, 0, 0, 1, 0},
    {TW_NAMED("cssc"), TW_AT_HWCAP2, 0, 0, 34, 0},
    {TW_NAMED("mops"), TW_AT_HWCAP2, 0, 0, 43, 0},
#endif
    {NULL, NULL, 0, 0, 0, 0, 0}};

#ifdef __x86_64__

static unsigned tw_cpuid(unsigned leaf, unsigned subleaf, int reg) {
  unsigned values[4];
  __asm__("cpuid"
          : "=a"(values[TW_EAX]), "=b"(values[TW_EBX]), "=c"(values[TW_ECX]), "=d"(values[TW_EDX])
          : "a"(leaf), "c"(subleaf));
  return values[reg];
}

static unsigned tw_saved_state(void) {
  const unsigned has_xgetbv = (tw_cpuid(1, 0, TW_ECX) >> 27) & 1;
  unsigned state = 0;
  if (has_xgetbv) __asm__ volatile("xgetbv" : "=a"(state) : "c"(0) : "edx");
  return state;
}

static int tw_may_use_tiles(void) {
  enum { TW_SYS_ARCH_PRCTL = 158, TW_REQUEST_STATE = 0x1023, TW_TILE_DATA = 18 };
  return syscall(TW_SYS_ARCH_PRCTL, (long)TW_REQUEST_STATE, (long)TW_TILE_DATA) == 0;
}

static int tw_has_feature(const tw_cpu_feature* feature, unsigned state) {
  return feature->leaf <= tw_cpuid(feature->leaf & 0x80000000, 0, TW_EAX) &&
         (tw_cpuid(feature->leaf, feature->subleaf, feature->reg) >> feature->bit) & 1 &&
         (state & feature->state) == feature->state &&
         (feature->state != TW_TILE_STATE || tw_may_use_tiles());
}
#else
/* Linux reports only the extensions whose registers it saves. */
static unsigned tw_saved_state(void) { return 0; }

static int tw_has_feature(const tw_cpu_feature* feature, unsigned state) {
  (void)state;
  return (int)((getauxval(feature->leaf) >> feature->bit) & 1);
}
#endif

const tw_cpu_feature* tw_missing_feature(const char* words) {
  const unsigned state = tw_saved_state();
  for (const tw_cpu_feature* feature = tw_cpu_features; feature->word; ++feature) {
    if (strstr(words, feature->word) && !tw_has_feature(feature, state)) return feature;
  }
  return NULL;
}
