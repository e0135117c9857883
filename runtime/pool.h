/* The threads that help the calling thread with its parallel loops.

   The helpers are OpenMP's threads, held in one parallel region from a call's first loop to its
   end. Between loops there is no barrier: a helper joins a job if it comes in time, and the caller
   waits only for those that did. So a helper that has lost its core holds up no loop.

   OpenMP's threads do not survive fork, and libgomp would wait for them for ever. In a forked
   process the helpers are therefore plain threads, which stay from call to call. */
#ifndef TILEWRIGHT_RUNTIME_POOL_H
#define TILEWRIGHT_RUNTIME_POOL_H

typedef struct tw_pool tw_pool;

/* Starts the helpers, so that no call need allocate. `threads` counts the caller too. If the pool
   `adapts`, it uses fewer while the cores are contended. Returns null if there is no memory. */
tw_pool* tw_open_pool(int threads, int adapts);
void tw_close_pool(tw_pool* pool);

/* Gets the helpers ready, unless they are. Returns how many threads may take part in a job. */
int tw_summon(tw_pool* pool);
/* Ends what tw_summon began, on the same thread. */
void tw_release(tw_pool* pool);

/* A job is finished as soon as the caller's own call of it and all that have begun are. The caller
   is thread 0. */
typedef void tw_job(void* data, int thread);
void tw_share(tw_pool* pool, tw_job* job, void* data);

#endif
