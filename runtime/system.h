/* All that the runtime takes from libc and OpenMP. It is declared here so that the runtime can be
   built for a processor whose system headers are not installed. */
#ifndef TILEWRIGHT_RUNTIME_SYSTEM_H
#define TILEWRIGHT_RUNTIME_SYSTEM_H

#include <stdarg.h>
#include <stddef.h>

void* calloc(size_t count, size_t size);
void free(void* memory);
void* memcpy(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);
int posix_memalign(void** memory, size_t alignment, size_t size);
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
/* Weak, because an older libc has them only with -ldl. */
void* dlopen(const char* file, int mode) __attribute__((weak));
void* dlsym(void* library, const char* symbol) __attribute__((weak));

/* Both GCC's and LLVM's OpenMP runtimes export these. */
/* NOLINTNEXTLINE(readability-identifier-naming) */
void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_procs(void);
/* Only LLVM's has these. */
int kmp_get_blocktime(void) __attribute__((weak));
void kmp_set_blocktime(int milliseconds) __attribute__((weak));

#endif
