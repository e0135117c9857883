/* The state of one context, and the parts of a call, in the order in which a call uses them. */
#ifndef TILEWRIGHT_RUNTIME_CONTEXT_H
#define TILEWRIGHT_RUNTIME_CONTEXT_H

#include "library.h"

struct tw_context {
  const tw_model* model;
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

/* Runs the model at the stored symbols. It calls `bind` for each port once its shape is known. */
int tw_run_phases(tw_context* context, tw_binder* bind, const void* arguments);

/* The values in a list. They stay until the same list is looked up again. */
int64_t* tw_look_up(tw_context* context, int64_t list, int64_t length);

static inline int tw_is_in_workspace(const tw_context* context, const void* data) {
  return (uintptr_t)data - (uintptr_t)context->workspace < (uintptr_t)context->workspace_capacity;
}

#endif
