/* What Linux tells about the running process. */
#ifndef TILEWRIGHT_RUNTIME_PROCESS_H
#define TILEWRIGHT_RUNTIME_PROCESS_H

#include <stddef.h>

/* Reads the start of a file as a string, which is empty if that fails. */
void tw_read_text(const char* path, char* text, size_t size);

/* Whether the process came from fork and has not called exec since. */
int tw_is_forked(void);

#endif
