#include "process.h"

#include "system.h"

void tw_read_text(const char* path, char* text, size_t size) {
  const int file = open(path, TW_O_CLOEXEC);
  const long length = file < 0 ? 0 : read(file, text, size - 1);
  text[length < 0 ? 0 : length] = '\0';
  if (file >= 0) close(file);
}

/* The line reads "PID (NAME) STATE", then five numbers, then the kernel's flags. */
static int tw_has_fork_flag(void) {
  enum { PF_FORKNOEXEC = 0x40 };
  char text[256];
  tw_read_text("/proc/self/stat", text, sizeof text);
  char* rest = strrchr(text, ')');
  if (!rest) return 0;
  rest += sizeof ") S" - 1;
  long flags = 0;
  for (int i = 0; i < 6; ++i) flags = strtol(rest, &rest, 10);
  return (flags & PF_FORKNOEXEC) != 0;
}

/* The flag also tells of a fork before this library was loaded. The number also tells without
   /proc. */
int tw_is_forked(void) {
  static int first_process;
  int first = 0;
  const int process = getpid();
  __atomic_compare_exchange_n(&first_process, &first, process, 0, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return (first != 0 && first != process) || tw_has_fork_flag();
}
