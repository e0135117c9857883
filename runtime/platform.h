/* What a context needs from the machine. linux.c and team.c provide it for machine code,
   and portable/platform.c for a library that is written as C. */
#ifndef TILEWRIGHT_RUNTIME_PLATFORM_H
#define TILEWRIGHT_RUNTIME_PLATFORM_H

#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { TW_MAX_THREADS = 1024 };

/* Why this processor cannot run the model's kernels, as a string literal, or null. */
const char* tw_check_processor(const tw_model* model);

/* The threads that a context gets when it asks for `threads`, where 0 leaves it to the machine. */
int tw_team_size(int threads);
/* Makes the team ready now, so that the first parallel loop need not allocate. One that `adapts`
   may leave threads idle while the cores are contended. Returns 0, or 1 if there is no memory. */
int tw_start_team(tw_team* team, int adapts);
/* Also after a failure to start, or without a start. */
void tw_stop_team(tw_team* team);

/* Kernels run between these two, which are called on the thread that runs them. */
void tw_enter_team(tw_team* team);
void tw_leave_team(tw_team* team);

/* A block aligned to TW_ALIGNMENT, or null. Its `capacity` is more than `bytes`, so that even an
   empty output lies inside it. */
char* tw_allocate_block(int64_t bytes, int64_t* capacity);
void tw_free_block(char* block);

#ifdef __cplusplus
}
#endif

#endif
