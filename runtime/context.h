/* The state of one context, and the parts of a call, in the order in which a call uses them. */
#ifndef TILEWRIGHT_RUNTIME_CONTEXT_H
#define TILEWRIGHT_RUNTIME_CONTEXT_H

#include "library.h"

struct tw_context {
  const tw_model* model;
  tw_team team;

  int64_t* values;
  int64_t* lists;   /* What tw_look_up returns. */
  char** ports;     /* Where each input and output lies in this call. */
  void** arguments; /* The buffers of the running step. */

  /* Intermediate tensors, scratch memory, and the outputs that the context owns. */
  char* workspace;
  int64_t workspace_capacity;

  tw_observer* observer;
  void* observer_data;

  const char* error;
  char message[2048];
};

/* The next five return a tw_status. */

/* Sets the context's error, and returns `status`. */
int tw_fail(tw_context* context, int status, const char* format, ...)
    __attribute__((format(printf, 3, 4)));

/* Works out every value from those of the symbols, which the caller has stored. */
int tw_evaluate_sizes(tw_context* context);

/* Checks and records the caller's memory for a port. Ports are bound in order. */
int tw_bind_port(tw_context* context, int64_t port, char* data);

/* Grows the workspace if the current sizes need it. */
int tw_reserve_workspace(tw_context* context);

int tw_run_steps(tw_context* context);

/* The values in a list. They stay until the same list is looked up again. */
int64_t* tw_look_up(tw_context* context, int64_t list, int64_t length);

static inline int tw_is_in_workspace(const tw_context* context, const void* data) {
  return (uintptr_t)data - (uintptr_t)context->workspace < (uintptr_t)context->workspace_capacity;
}

#endif
