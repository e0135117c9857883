/* The tables that describe a compiled model to the runtime.

   A row holds only int64_t, so the compiler can hand the same bytes to this process, to an object
   file for any target, or to a C printer. A member is a count unless it is marked as
     text:  the position of a string in `text`;
     value: the position of a number that may depend on the symbolic sizes (see tw_formula);
     list:  the position of a run of entries in `lists`. */
#ifndef TILEWRIGHT_RUNTIME_MODEL_H
#define TILEWRIGHT_RUNTIME_MODEL_H

#include "kernel.h"

enum { TW_ALIGNMENT = 64 };

/* A symbolic size, and the input axis that gives it. Symbol i is value i. */
typedef struct tw_symbol {
  int64_t name; /* text */
  int64_t input;
  int64_t axis;
} tw_symbol;

enum tw_operation {
  TW_CONSTANT, /* The number `a`. */
  TW_STORED,   /* Whatever the end of a phase has last stored here, in this call or before it. */
  TW_COPY,     /* Value `a`. */
  TW_EXTENT,   /* Value `a`. If that is negative, the call fails with the text `b`. */
  TW_CHECK,    /* The same, as a run-time check whose whole message is the text `b`. */
  TW_ADD,      /* This and the rest combine two earlier values. */
  TW_MULTIPLY,
  TW_QUOTIENT, /* Division rounds toward minus infinity, and a zero divisor gives 0. */
  TW_REMAINDER,
  TW_MIN,
  TW_MAX,
  TW_BROADCAST /* The larger, unless the smaller is 0 or less. */
};

/* The formulas define the values that follow the symbols, one each. The memory plan is among them,
   so the runtime knows nothing about it. */
typedef struct tw_formula {
  int64_t operation;
  int64_t a;
  int64_t b;
} tw_formula;

/* An input or output of the model. */
typedef struct tw_port {
  int64_t label;     /* text: "input 'x'" */
  int64_t type_code; /* As in DLPack. */
  int64_t type_bits;
  int64_t rank;
  int64_t shape;      /* list of values */
  int64_t shape_text; /* text: "[batch, 3]" */
  int64_t bytes;      /* value */
  int64_t home;       /* value: where in the workspace an output goes if the caller has no place */
} tw_port;

/* A base is the position of a port, or one of these. Variable v has the base TW_VARIABLES - 2 * v,
   and its new value is written at the base below that. */
enum { TW_WORKSPACE = -1, TW_WEIGHTS = -2, TW_VARIABLES = -3 };

/* One call of a kernel. */
typedef struct tw_step {
  int64_t kernel;
  int64_t buffer_count;
  int64_t buffers; /* list of pairs: a base, and the value that is the offset from it */
  int64_t size_count;
  int64_t sizes;    /* list of values */
  int64_t messages; /* list of texts, one for each run-time check */
} tw_step;

/* A run of steps whose sizes are all known when it starts. A phase ends with a step that decides a
   size, or where the model branches. It lays its own part of the workspace on top of the phases
   that always run before it. So no offset ever changes, and the arms of a branch share theirs. */
typedef struct tw_phase {
  int64_t formula_end;          /* It has the formulas from the end of the phase before to here. */
  int64_t step_end;             /* Likewise. */
  int64_t floor_bytes;          /* value: the workspace that earlier phases have in use */
  int64_t scratch;              /* value: where in the workspace a kernel's scratch memory lies */
  int64_t workspace_bytes;      /* value; the threads' scratch memory follows it */
  int64_t thread_scratch_bytes; /* value */
  int64_t port_count;
  int64_t ports; /* list of the ports that it binds */
  int64_t reservation_count;
  int64_t
      reservations; /* list of fours: a variable, and the values that tw_reserve_variable takes */

  /* What happens when it ends, in this order. */
  int64_t decided; /* value that takes what the last step wrote to its last buffer, or -1 */
  int64_t transfer_count;
  int64_t transfers; /* list of the variables that take their new values */
  int64_t update_count;
  int64_t updates;   /* list of pairs of values: one that is TW_STORED, and what to store there */
  int64_t test;      /* value */
  int64_t next;      /* The phase to go on with if the test is 0 or more. */
  int64_t otherwise; /* The last phase has neither. */
} tw_phase;

typedef struct tw_totals {
  int64_t input_count;
  int64_t output_count;
  int64_t symbol_count;
  int64_t formula_count;
  int64_t step_count;
  int64_t phase_count;
  int64_t list_length;
  int64_t most_buffers; /* Of any one step. */
  int64_t cpu_features; /* text, for tw_missing_feature */
  int64_t kernel_count;
  int64_t weight_bytes;
  int64_t has_checks;         /* Whether any step has one. */
  int64_t compute_capability; /* For CUDA. */
  int64_t is_static;          /* Whether the first phase has the same values in every call. */
  /* The most that any phase of constant sizes needs. A context starts with this. */
  int64_t first_workspace_bytes;
  int64_t first_thread_scratch_bytes;
  int64_t variable_count;
  int64_t variables; /* list of pairs: the bytes that it starts with, and those for a new value */
  int64_t state_size_count;
  int64_t state_sizes; /* list of values */
  int64_t random;      /* list of values: the two halves of the seed, and the calls since; or -1 */
} tw_totals;

struct tw_engine;

/* Only pointers, in the order in which codegen/llvm/entries.cpp writes them. */
typedef struct tw_model {
  const tw_totals* totals;
  const tw_port* ports; /* Inputs, then outputs. */
  const tw_symbol* symbols;
  const tw_formula* formulas;
  const tw_step* steps;
  const tw_phase* phases;
  const int64_t* lists;
  const char* text;
  tw_kernel* const* kernels;
  const char* weights;
  const struct tw_engine* (*engine)(void);
} tw_model;

#endif
