/* Running the kernels on the caller's memory. */
#include "context.h"
#include "system.h"

/* Stands in for an empty tensor, for which a caller may pass any pointer. */
static int64_t tw_nothing[TW_ALIGNMENT / sizeof(int64_t)];

static int64_t tw_port_bytes(const tw_context* context, int64_t port) {
  return context->values[context->model->ports[port].bytes];
}

static const char* tw_port_label(const tw_context* context, int64_t port) {
  return context->model->text + context->model->ports[port].label;
}

/* Kernels assume that what they write overlaps nothing else. */
static int tw_check_apart(tw_context* context, int64_t port) {
  const tw_totals* totals = context->model->totals;
  const uintptr_t begin = (uintptr_t)context->ports[port];
  const uintptr_t end = begin + tw_port_bytes(context, port);
  const int64_t first = port < totals->input_count ? totals->input_count : 0;
  for (int64_t other = first; other < totals->input_count + totals->output_count; ++other) {
    const uintptr_t other_begin = (uintptr_t)context->ports[other];
    const uintptr_t other_end = other_begin + tw_port_bytes(context, other);
    if (other == port || !other_begin || other_end <= begin || end <= other_begin) continue;
    return tw_fail(context, TW_BAD_ARGUMENT, "%s overlaps %s; give it memory of its own",
                   tw_port_label(context, port > other ? port : other),
                   tw_port_label(context, port > other ? other : port));
  }
  return TW_OK;
}

int tw_check_foreign(tw_context* context, int64_t port, const void* data) {
  if (!tw_is_in_workspace(context, data)) return TW_OK;
  return tw_fail(context, TW_BAD_ARGUMENT,
                 "%s points at an earlier output, which this call overwrites; copy it first",
                 tw_port_label(context, port));
}

int tw_bind_port(tw_context* context, int64_t port, char* data) {
  const int is_empty = tw_port_bytes(context, port) == 0;
  context->ports[port] = is_empty ? (char*)tw_nothing : data;
  if (is_empty) return TW_OK;

  const char* label = tw_port_label(context, port);
  const int alignment = (int)(context->model->ports[port].type_bits / 8);
  if (!data) return tw_fail(context, TW_BAD_ARGUMENT, "%s has no data: its pointer is null", label);
  if ((uintptr_t)data % alignment != 0) {
    return tw_fail(context, TW_BAD_ARGUMENT, "%s must lie at a multiple of %d bytes, but is at %p",
                   label, alignment, (void*)data);
  }
  return tw_check_foreign(context, port, data) ? TW_BAD_ARGUMENT : tw_check_apart(context, port);
}

static int tw_run_step(tw_context* context, const tw_step* step) {
  const tw_model* model = context->model;
  for (int64_t i = 0; i < step->buffer_count; ++i) {
    const int64_t* place = &model->lists[step->buffers + 2 * i];
    context->arguments[i] = context->engine->base(context, place[0]) + context->values[place[1]];
  }
  const int64_t* sizes = tw_look_up(context, step->sizes, step->size_count);
  char* scratch =
      context->engine->base(context, TW_WORKSPACE) + context->values[context->phase->scratch];
  return context->engine->run(context, step, sizes, scratch);
}

static int tw_start_phase(tw_context* context, tw_binder* bind, const void* arguments) {
  const tw_model* model = context->model;
  const tw_totals* totals = model->totals;
  const int64_t phase = context->phase - model->phases;
  /* Without symbols, tw_create has evaluated the first phase for good. */
  int status = phase > 0 || totals->symbol_count > 0 ? tw_evaluate_sizes(context) : TW_OK;
  for (int64_t i = 0; status == TW_OK && i < totals->input_count + totals->output_count; ++i) {
    if (model->ports[i].phase == phase) status = bind(context, i, arguments);
  }
  if (status == TW_OK) status = tw_reserve_workspace(context);
  return status == TW_OK ? context->engine->begin_phase(context) : status;
}

/* Moves on from a phase whose last step, which has just run, decides a size. */
static int tw_leave_phase(tw_context* context) {
  const tw_model* model = context->model;
  const tw_phase* phase = context->phase++;
  const void* size = context->arguments[model->steps[phase->step_end - 1].buffer_count - 1];
  return context->engine->read_size(
      context, size, &context->values[model->totals->symbol_count + phase->formula_end]);
}

int tw_run_phases(tw_context* context, tw_binder* bind, const void* arguments) {
  const tw_model* model = context->model;
  const tw_totals* totals = model->totals;
  for (int64_t i = 0; i < totals->input_count + totals->output_count; ++i) context->ports[i] = NULL;
  context->phase = model->phases;
  int64_t step = 0;
  for (int64_t phase = 0; phase < totals->phase_count; ++phase) {
    int status = phase > 0 ? tw_leave_phase(context) : TW_OK;
    if (status == TW_OK) status = tw_start_phase(context, bind, arguments);
    for (; status == TW_OK && step < context->phase->step_end; ++step) {
      if (context->observer) context->observer(context->observer_data, step);
      status = tw_run_step(context, &model->steps[step]);
    }
    if (status != TW_OK) return status;
  }
  if (context->observer) context->observer(context->observer_data, step);
  return TW_OK;
}

static int tw_bind_pointer(tw_context* context, int64_t port, const void* buffers) {
  return tw_bind_port(context, port, ((void* const*)buffers)[port]);
}

int tw_run(tw_context* context, void* const* buffers, const int64_t* sizes) {
  if (!context) return TW_BAD_ARGUMENT;
  for (int64_t i = 0; i < context->model->totals->symbol_count; ++i) context->values[i] = sizes[i];
  const int status = context->engine->begin_call(context);
  if (status != TW_OK) return status;
  return context->engine->end_call(context,
                                   tw_run_phases(context, tw_bind_pointer, (const void*)buffers));
}
