/* All that the runtime takes from libc and OpenMP. It is declared here so that the runtime can be
   built for a processor whose system headers are not installed. */
#ifndef TILEWRIGHT_RUNTIME_SYSTEM_H
#define TILEWRIGHT_RUNTIME_SYSTEM_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

void* calloc(size_t count, size_t size);
void free(void* memory);
char* getenv(const char* name);
int memcmp(const void* first, const void* second, size_t size);
void* memcpy(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int posix_memalign(void** memory, size_t alignment, size_t size);
char* strrchr(const char* text, int letter);
char* strstr(const char* text, const char* part);
long strtol(const char* text, char** end, int base);
int snprintf(char* text, size_t size, const char* format, ...);
int vsnprintf(char* text, size_t size, const char* format, va_list arguments);

/* Linux's numbers, which are the same on x86-64 and AArch64. */
enum { TW_MADV_DONTNEED = 4, TW_MADV_HUGEPAGE = 14 };
enum { TW_RTLD_LAZY = 0x1, TW_RTLD_NOLOAD = 0x4, TW_RTLD_NODELETE = 0x1000 };
enum { TW_O_CLOEXEC = 02000000 };
int open(const char* path, int flags, ...);
long read(int file, void* data, size_t size);
int close(int file);
int madvise(void* memory, size_t size, int advice);
int getpid(void);
unsigned long getauxval(unsigned long entry);
int sched_yield(void);

enum { TW_CLOCK_MONOTONIC = 1, TW_CLOCK_THREAD_CPUTIME = 3 };
typedef struct tw_timespec {
  int64_t seconds;
  int64_t nanoseconds;
} tw_timespec;
int clock_gettime(int clock, tw_timespec* time);

enum { TW_RUSAGE_THREAD = 1 };
typedef struct tw_rusage {
  long others[17];
  long preemptions;
} tw_rusage;
int getrusage(int who, tw_rusage* usage);

enum { TW_FUTEX_WAIT = 128, TW_FUTEX_WAKE = 129 }; /* Within one process. */
#ifdef __x86_64__
enum { TW_SYS_FUTEX = 202 };
#else
enum { TW_SYS_FUTEX = 98 };
#endif
long syscall(long number, ...);

typedef unsigned long tw_pthread;
int pthread_create(tw_pthread* thread, const void* options, void* (*body)(void*), void* data);
int pthread_join(tw_pthread thread, void** result);

/* Weak, because an older libc has it only with -ldl, and a CPU's library can do without.
   codegen/llvm/entries.cpp makes it strong for CUDA. */
void* dlopen(const char* file, int mode) __attribute__((weak));
void* dlsym(void* library, const char* symbol);

/* Both GCC's and LLVM's OpenMP runtimes export these. Between the first two, the caller is thread 0
   of a parallel region, whose other threads run `body`. */
/* NOLINTBEGIN(readability-identifier-naming) */
void GOMP_parallel_start(void (*body)(void*), void* data, unsigned threads);
void GOMP_parallel_end(void);
/* NOLINTEND(readability-identifier-naming) */
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_num_procs(void);
/* Only LLVM's has these. */
int kmp_get_blocktime(void) __attribute__((weak));
void kmp_set_blocktime(int milliseconds) __attribute__((weak));

#endif
