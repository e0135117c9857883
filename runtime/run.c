/* Running the kernels on the caller's memory. */
#include "context.h"

/* Stands in for an empty tensor, for which a caller may pass any pointer. */
static int64_t tw_nothing[TW_ALIGNMENT / sizeof(int64_t)];

static int64_t tw_port_bytes(const tw_context* context, int64_t port) {
  return context->values[context->model->ports[port].bytes];
}

static const char* tw_port_label(const tw_context* context, int64_t port) {
  return context->model->text + context->model->ports[port].label;
}

/* Kernels assume that what they write overlaps nothing else. */
static int tw_check_apart(tw_context* context, int64_t output) {
  const uintptr_t begin = (uintptr_t)context->ports[output];
  const uintptr_t end = begin + tw_port_bytes(context, output);
  for (int64_t other = 0; other < output; ++other) {
    const uintptr_t other_begin = (uintptr_t)context->ports[other];
    const uintptr_t other_end = other_begin + tw_port_bytes(context, other);
    if (!other_begin || other_end <= begin || end <= other_begin) continue;
    return tw_fail(context, TW_BAD_ARGUMENT, "%s overlaps %s; give it memory of its own",
                   tw_port_label(context, output), tw_port_label(context, other));
  }
  return TW_OK;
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
  if (tw_is_in_workspace(context, data)) {
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s points at an earlier output, which this call overwrites; copy it first",
                   label);
  }
  return port < context->model->totals->input_count ? TW_OK : tw_check_apart(context, port);
}

static char* tw_base(const tw_context* context, int64_t base) {
  if (base == TW_WORKSPACE) return context->workspace;
  return base == TW_WEIGHTS ? (char*)context->model->weights : context->ports[base];
}

static int tw_run_step(tw_context* context, const tw_step* step) {
  const tw_model* model = context->model;
  for (int64_t i = 0; i < step->buffer_count; ++i) {
    const int64_t* place = &model->lists[step->buffers + 2 * i];
    context->arguments[i] = tw_base(context, place[0]) + context->values[place[1]];
  }
  const int64_t* sizes = tw_look_up(context, step->sizes, step->size_count);
  char* scratch = context->workspace + context->values[model->totals->scratch];
  context->team.failed_check = 0;
  model->kernels[step->kernel](context->arguments, sizes, scratch, &context->team);
  if (context->team.failed_check == 0) return TW_OK;
  context->error = model->text + model->lists[step->messages + context->team.failed_check - 1];
  return TW_CHECK_FAILED;
}

int tw_run_steps(tw_context* context) {
  const int64_t count = context->model->totals->step_count;
  for (int64_t i = 0; i < count; ++i) {
    if (context->observer) context->observer(context->observer_data, i);
    if (tw_run_step(context, &context->model->steps[i])) return TW_CHECK_FAILED;
  }
  if (context->observer) context->observer(context->observer_data, count);
  return TW_OK;
}

int tw_run(tw_context* context, void* const* buffers, const int64_t* sizes) {
  if (!context) return TW_BAD_ARGUMENT;
  const tw_totals* totals = context->model->totals;
  for (int64_t i = 0; i < totals->symbol_count; ++i) context->values[i] = sizes[i];
  int status = totals->symbol_count > 0 ? tw_evaluate_sizes(context) : TW_OK;
  for (int64_t i = 0; status == TW_OK && i < totals->input_count + totals->output_count; ++i) {
    status = tw_bind_port(context, i, buffers[i]);
  }
  if (status == TW_OK) status = tw_reserve_workspace(context);
  return status == TW_OK ? tw_run_steps(context) : status;
}
