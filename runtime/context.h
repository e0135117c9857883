/* The state of one context, and the parts of a call, in the order in which a call uses them. */
#ifndef TILEWRIGHT_RUNTIME_CONTEXT_H
#define TILEWRIGHT_RUNTIME_CONTEXT_H

#include "library.h"

/* Where a model's steps run: host.c or cuda/engine.c. A library links only the one that it names.
   Those that return an int return a tw_status. */
typedef struct tw_engine {
  /* `team.threads` is what the caller asked for. Without symbols, the sizes are known already. */
  int (*open)(tw_context* context);
  /* Also after a failure to open. */
  void (*close)(tw_context* context);

  int (*begin_call)(tw_context* context);
  int (*check_device)(tw_context* context, const char* label, const tw_tensor* tensor);
  /* Its ports are bound, and its workspace reserved. */
  int (*begin_phase)(tw_context* context);
  /* The address that a kernel is given for a base. */
  char* (*base)(const tw_context* context, int64_t base);
  int (*run)(tw_context* context, const tw_step* step, const int64_t* sizes, char* scratch);
  /* Fetches what a step has written. */
  int (*read_size)(tw_context* context, const void* address, int64_t* size);
  /* Follows every begin_call that succeeds. Returns `status`, or a failure of its own. */
  int (*end_call)(tw_context* context, int status);
} tw_engine;

struct tw_context {
  const tw_model* model;
  const tw_engine* engine;
  void* engine_state;
  tw_team team;

  const tw_phase* phase; /* The one that is running. */
  int64_t* values;
  int64_t* lists;   /* What tw_look_up returns. */
  char** ports;     /* The caller's memory for each input and output; null if it has given none. */
  void** arguments; /* The buffers of the running step. */

  /* Intermediate tensors, scratch memory, and the outputs that the context owns. */
  char* workspace;
  int64_t workspace_capacity;

  tw_observer* observer;
  void* observer_data;

  const char* error;
  char message[2048];
};

/* Up to tw_run_phases, these return a tw_status. */

/* Sets the context's error, and returns `status`. */
int tw_fail(tw_context* context, int status, const char* format, ...) TW_FORMATS(3, 4);

/* Fails the call with the message of a step's run-time check. */
int tw_report_check(tw_context* context, const tw_step* step, int64_t number);

/* Works out the running phase's values from the symbols and earlier values. The caller has stored
   the symbols, and the size that the phase before has decided. */
int tw_evaluate_sizes(tw_context* context);

/* Checks and records the caller's memory for a port, whose shape must be known. */
int tw_bind_port(tw_context* context, int64_t port, char* data);

/* Refuses memory for a port that the context owns. */
int tw_check_foreign(tw_context* context, int64_t port, const void* data);

/* Grows the workspace if the running phase needs it, and keeps what earlier phases wrote. */
int tw_reserve_workspace(tw_context* context);

/* Gives the caller's memory for `port` to tw_bind_port, or leaves an output to the workspace. */
typedef int tw_binder(tw_context* context, int64_t port, const void* arguments);

/* Runs the model at the stored symbols, between the engine's begin_call and end_call. It calls
 * `bind` for each port once its shape is known. */
int tw_run_phases(tw_context* context, tw_binder* bind, const void* arguments);

/* The values in a list. They stay until the same list is looked up again. */
int64_t* tw_look_up(tw_context* context, int64_t list, int64_t length);

static inline int tw_is_in_workspace(const tw_context* context, const void* data) {
  return (uintptr_t)data - (uintptr_t)context->workspace < (uintptr_t)context->workspace_capacity;
}

#endif
