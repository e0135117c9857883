/* The engine that runs a model's steps on the CPU, on the caller's own memory. */
#include "context.h"
#include "platform.h"
#include "system.h"

static int tw_host_open(tw_context* context) {
  const char* complaint = tw_check_processor(context->model);
  if (complaint) return tw_fail(context, TW_DEVICE_FAILED, "%s", complaint);
  const int adapts = context->team.threads == 0;
  context->team.threads = tw_team_size(context->team.threads);
  const tw_totals* totals = context->model->totals;
  if (tw_reserve_workspace(context, totals->first_workspace_bytes,
                           totals->first_thread_scratch_bytes, 0) ||
      tw_open_variables(context)) {
    return TW_NO_MEMORY;
  }
  return tw_start_team(&context->team, adapts) ? TW_NO_MEMORY : TW_OK;
}

static void tw_host_close(tw_context* context) {
  tw_close_variables(context);
  tw_stop_team(&context->team);
}

static int tw_host_begin_call(tw_context* context) {
  tw_enter_team(&context->team);
  return TW_OK;
}

static int tw_host_begin_phase(tw_context* context) {
  (void)context;
  return TW_OK;
}

static int tw_host_check_device(tw_context* context, const char* label, const tw_tensor* tensor) {
  if (tensor->device_type == TW_DEVICE_CPU) return TW_OK;
  return tw_fail(context, TW_BAD_ARGUMENT,
                 "%s is on device type %d, but this library takes host memory (kDLCPU)", label,
                 (int)tensor->device_type);
}

static char* tw_host_base(const tw_context* context, int64_t base) {
  if (base == TW_WORKSPACE) return context->workspace;
  if (base == TW_WEIGHTS) return (char*)context->model->weights;
  if (context->ports[base]) return context->ports[base];
  return context->workspace + context->values[context->model->ports[base].home];
}

static int tw_host_run(tw_context* context, const tw_step* step, const int64_t* sizes,
                       char* scratch) {
  context->team.failed_check = 0;
  context->model->kernels[step->kernel](context->arguments, sizes, scratch, &context->team);
  const int64_t check = context->team.failed_check;
  return check == 0 ? TW_OK : tw_report_check(context, step, check);
}

static int tw_host_read(tw_context* context, void* to, const void* address, int64_t bytes) {
  (void)context;
  memcpy(to, address, (size_t)bytes);
  return TW_OK;
}

static tw_block tw_host_allocate(tw_context* context, int64_t bytes) {
  (void)context;
  tw_block block = {0};
  block.data = tw_allocate_block(bytes, &block.capacity);
  return block;
}

static void tw_host_release(tw_context* context, char* data) {
  (void)context;
  tw_free_block(data);
}

static int tw_host_copy(tw_context* context, char* to, const char* from, int64_t bytes) {
  return tw_host_read(context, to, from, bytes);
}

static int tw_host_end_call(tw_context* context, int status) {
  tw_leave_team(&context->team);
  return status;
}

const tw_engine* tw_host_engine(void) {
  static const tw_engine engine = {.open = tw_host_open,
                                   .close = tw_host_close,
                                   .begin_call = tw_host_begin_call,
                                   .check_device = tw_host_check_device,
                                   .begin_phase = tw_host_begin_phase,
                                   .base = tw_host_base,
                                   .run = tw_host_run,
                                   .read = tw_host_read,
                                   .allocate = tw_host_allocate,
                                   .release = tw_host_release,
                                   .copy = tw_host_copy,
                                   .end_call = tw_host_end_call};
  return &engine;
}
