/* Parallel loops on OpenMP's threads. */
#ifndef TILEWRIGHT_RUNTIME_TEAM_H
#define TILEWRIGHT_RUNTIME_TEAM_H

#include "platform.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The cores that the calling thread's affinity and the process's cgroup allow, at most
 * TW_MAX_THREADS. */
int tw_available_cores(void);

/* Makes OpenMP start its threads now, so that the first launch need not allocate. */
void tw_start_threads(const tw_team* team);

/* What `tw_team.launch` points at. */
void tw_launch(tw_team* team, tw_task* task, void* closure, int64_t count);

#ifdef __cplusplus
}
#endif

#endif
