/* All that the runtime takes from libc and OpenMP. It is declared here so that the runtime can be
   built for a processor whose system headers are not installed. */
#ifndef TILEWRIGHT_RUNTIME_SYSTEM_H
#define TILEWRIGHT_RUNTIME_SYSTEM_H

#include <stdarg.h>
#include <stddef.h>

void* calloc(size_t count, size_t size);
void free(void* memory);
int posix_memalign(void** memory, size_t alignment, size_t size);
int madvise(void* memory, size_t size, int advice);
char* strstr(const char* text, const char* part);
int vsnprintf(char* text, size_t size, const char* format, va_list arguments);

/* Both GCC's and LLVM's OpenMP runtimes export these. */
/* NOLINTNEXTLINE(readability-identifier-naming) */
void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags);
int omp_get_thread_num(void);
int omp_get_num_procs(void);

#endif
