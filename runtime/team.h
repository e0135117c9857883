/* Parallel loops. runtime/platform.h declares the functions that start and stop a team. */
#ifndef TILEWRIGHT_RUNTIME_TEAM_H
#define TILEWRIGHT_RUNTIME_TEAM_H

#include "platform.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The cores that the calling thread's affinity and the process's cgroup allow, at most
 * TW_MAX_THREADS. */
int tw_available_cores(void);

#ifdef __cplusplus
}
#endif

#endif
