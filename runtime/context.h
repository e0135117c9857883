/* The state of one context, and the parts of a call, in the order in which a call uses them. */
#ifndef TILEWRIGHT_RUNTIME_CONTEXT_H
#define TILEWRIGHT_RUNTIME_CONTEXT_H

#include "library.h"

typedef struct tw_block {
  char* data;
  int64_t capacity;
} tw_block;

/* A tensor that outlasts a branch, an iteration or a call. Steps write its new value to `next`,
   which is the memory of one of the two blocks. */
typedef struct tw_variable {
  tw_block current;
  tw_block spare;
  char* next;
} tw_variable;

/* Where a model's steps run: host.c or cuda/engine.c. A library links only the one that it names.
   Those that return an int return a tw_status. */
typedef struct tw_engine {
  /* `team.threads` is what the caller asked for. It opens the variables too. */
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
  int (*read)(tw_context* context, void* to, const void* address, int64_t bytes);
  /* For variables: memory that kernels can use, or a block without data if there is none. */
  tw_block (*allocate)(tw_context* context, int64_t bytes);
  void (*release)(tw_context* context, char* data);
  int (*copy)(tw_context* context, char* to, const char* from, int64_t bytes);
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
  tw_variable* variables;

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

/* Works out the running phase's values from the symbols, which the caller has stored, and from
   earlier values. */
int tw_evaluate_sizes(tw_context* context);

/* Checks and records the caller's memory for a port, whose shape must be known. */
int tw_bind_port(tw_context* context, int64_t port, char* data);

/* Refuses memory for a port that the context owns. */
int tw_check_foreign(tw_context* context, int64_t port, const void* data);

/* Grows the workspace if it has no room for `bytes` and each thread's scratch memory. The first
   `kept` bytes stay. */
int tw_reserve_workspace(tw_context* context, int64_t bytes, int64_t thread_bytes, int64_t kept);

int tw_open_variables(tw_context* context);

/* Finds room for a new value of `bytes`, whose first `kept` are those of the old one. The first
   `live` bytes of the old one stay intact. */
int tw_reserve_variable(tw_context* context, tw_variable* variable, int64_t bytes, int64_t kept,
                        int64_t live);

/* Gives the caller's memory for `port` to tw_bind_port, or leaves an output to the workspace. */
typedef int tw_binder(tw_context* context, int64_t port, const void* arguments);

/* Ends a call in which the engine's begin_call has succeeded. Only if all went well does the state
   change. */
int tw_end_call(tw_context* context, int status);

/* Runs the model at the stored symbols, between the engine's begin_call and tw_end_call. It calls
   `bind` for each port once its shape is known. */
int tw_run_phases(tw_context* context, tw_binder* bind, const void* arguments);

/* Makes the transfers and the updates of the running phase. */
void tw_hand_over(tw_context* context);

void tw_close_variables(tw_context* context);

/* The values in a list. They stay until the same list is looked up again. */
int64_t* tw_look_up(tw_context* context, int64_t list, int64_t length);

static inline int tw_is_in_workspace(const tw_context* context, const void* data) {
  return (uintptr_t)data - (uintptr_t)context->workspace < (uintptr_t)context->workspace_capacity;
}

#endif
