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

static char* tw_base(const tw_context* context, int64_t base) {
  if (base > TW_VARIABLES) return context->engine->base(context, base);
  const tw_variable* variable = &context->variables[(TW_VARIABLES - base) / 2];
  return (TW_VARIABLES - base) % 2 == 0 ? variable->current.data : variable->next;
}

static int tw_run_step(tw_context* context, int64_t position) {
  const tw_model* model = context->model;
  const tw_step* step = &model->steps[position];
  for (int64_t i = 0; i < step->buffer_count; ++i) {
    const int64_t* place = &model->lists[step->buffers + 2 * i];
    context->arguments[i] = tw_base(context, place[0]) + context->values[place[1]];
  }
  const int64_t* sizes = tw_look_up(context, step->sizes, step->size_count);
  char* scratch = tw_base(context, TW_WORKSPACE) + context->values[context->phase->scratch];
  if (context->observer) context->observer(context->observer_data, position, 0);
  const int status = context->engine->run(context, step, sizes, scratch);
  if (context->observer && status == TW_OK) context->observer(context->observer_data, position, 1);
  return status;
}

static int tw_start_phase(tw_context* context, tw_binder* bind, const void* arguments) {
  const tw_model* model = context->model;
  const tw_phase* phase = context->phase;
  const int64_t* values = context->values;
  /* tw_create has evaluated a static first phase for good. */
  int status =
      phase > model->phases || !model->totals->is_static ? tw_evaluate_sizes(context) : TW_OK;
  for (int64_t i = 0; status == TW_OK && i < phase->port_count; ++i)
    status = bind(context, model->lists[phase->ports + i], arguments);
  for (int64_t i = 0; status == TW_OK && i < phase->reservation_count; ++i) {
    const int64_t* wanted = &model->lists[phase->reservations + 4 * i];
    status = tw_reserve_variable(context, &context->variables[wanted[0]], values[wanted[1]],
                                 values[wanted[2]], values[wanted[3]]);
  }
  if (status != TW_OK) return status;
  status = tw_reserve_workspace(context, values[phase->workspace_bytes],
                                values[phase->thread_scratch_bytes], values[phase->floor_bytes]);
  return status == TW_OK ? context->engine->begin_phase(context) : status;
}

static int tw_run_phase(tw_context* context, tw_binder* bind, const void* arguments) {
  const tw_model* model = context->model;
  const tw_phase* phase = context->phase;
  int status = tw_start_phase(context, bind, arguments);
  int64_t step = phase > model->phases ? phase[-1].step_end : 0;
  for (; status == TW_OK && step < phase->step_end; ++step) status = tw_run_step(context, step);
  if (status != TW_OK || phase->decided < 0) return status;
  const void* size = context->arguments[model->steps[step - 1].buffer_count - 1];
  return context->engine->read(context, &context->values[phase->decided], size, sizeof(int64_t));
}

int tw_run_phases(tw_context* context, tw_binder* bind, const void* arguments) {
  const tw_model* model = context->model;
  const tw_totals* totals = model->totals;
  for (int64_t i = 0; i < totals->input_count + totals->output_count; ++i) context->ports[i] = NULL;
  for (context->phase = model->phases;;) {
    const tw_phase* phase = context->phase;
    const int status = tw_run_phase(context, bind, arguments);
    if (status != TW_OK || phase == &model->phases[totals->phase_count - 1]) return status;
    tw_hand_over(context);
    context->phase =
        &model->phases[context->values[phase->test] >= 0 ? phase->next : phase->otherwise];
  }
}

int tw_end_call(tw_context* context, int status) {
  status = context->engine->end_call(context, status);
  if (status == TW_OK) tw_hand_over(context);
  return status;
}

static int tw_bind_pointer(tw_context* context, int64_t port, const void* buffers) {
  return tw_bind_port(context, port, ((void* const*)buffers)[port]);
}

int tw_run(tw_context* context, void* const* buffers, const int64_t* sizes) {
  if (!context) return TW_BAD_ARGUMENT;
  for (int64_t i = 0; i < context->model->totals->symbol_count; ++i) context->values[i] = sizes[i];
  const int status = context->engine->begin_call(context);
  if (status != TW_OK) return status;
  return tw_end_call(context, tw_run_phases(context, tw_bind_pointer, (const void*)buffers));
}
