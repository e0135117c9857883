/* The engine that runs a model's steps on the CPU, on the caller's own memory. */
#include "context.h"
#include "platform.h"

static int tw_host_open(tw_context* context) {
  const char* complaint = tw_check_processor(context->model);
  if (complaint) return tw_fail(context, TW_DEVICE_FAILED, "%s", complaint);
  const int adapts = context->team.threads == 0;
  context->team.threads = tw_team_size(context->team.threads);
  const int is_static = context->model->totals->symbol_count == 0;
  if (is_static && tw_reserve_workspace(context)) return TW_NO_MEMORY;
  return tw_start_team(&context->team, adapts) ? TW_NO_MEMORY : TW_OK;
}

static void tw_host_close(tw_context* context) { tw_stop_team(&context->team); }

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

static int tw_host_read_size(tw_context* context, const void* address, int64_t* size) {
  (void)context;
  *size = *(const int64_t*)address;
  return TW_OK;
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
                                   .read_size = tw_host_read_size,
                                   .end_call = tw_host_end_call};
  return &engine;
}
