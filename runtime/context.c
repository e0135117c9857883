#include "context.h"

#include "platform.h"
#include "system.h"

/* Failures take the slots in turn, so threads that fail at once do not garble each other's. */
enum { TW_CREATE_ERRORS = 16 };
static char tw_create_errors[TW_CREATE_ERRORS][512];
static unsigned tw_create_failures;
static const char* tw_create_error = "";

static tw_context* tw_refuse_to_create(const char* reason) {
  char* slot = tw_create_errors[TW_COUNT(tw_create_failures) % TW_CREATE_ERRORS];
  snprintf(slot, sizeof *tw_create_errors, "%.500s", reason);
  TW_STORE(tw_create_error, slot);
  return NULL;
}

static tw_context* tw_allocate_context(const tw_model* model) {
  const tw_totals* totals = model->totals;
  tw_context* context = calloc(1, sizeof *context);
  if (!context) return NULL;
  context->model = model;
  context->engine = model->engine();
  context->phase = model->phases;
  context->error = "";
  /* One spare entry each, because calloc may answer a request for nothing with null. */
  context->values = calloc(totals->symbol_count + totals->formula_count + 1, sizeof(int64_t));
  context->lists = calloc(totals->list_length + 1, sizeof(int64_t));
  context->ports = (char**)calloc(totals->input_count + totals->output_count + 1, sizeof(char*));
  context->arguments = (void**)calloc(totals->most_buffers + 1, sizeof(void*));
  context->variables = calloc(totals->variable_count + 1, sizeof(tw_variable));
  if (context->values && context->lists && context->ports && context->arguments &&
      context->variables) {
    return context;
  }
  tw_destroy(context);
  return NULL;
}

tw_context* tw_create(const tw_model* model, int threads) {
  const char* const no_memory = "there is not enough memory for the model's workspace";
  if (threads < 0 || threads > TW_MAX_THREADS) {
    return tw_refuse_to_create("the thread count must be 1 to 1024, or 0 for all available cores");
  }
  tw_context* context = tw_allocate_context(model);
  if (!context) return tw_refuse_to_create(no_memory);
  context->team.threads = threads;

  const int is_static = model->totals->is_static != 0;
  const int status =
      is_static && tw_evaluate_sizes(context) ? TW_NO_MEMORY : context->engine->open(context);
  if (status == TW_OK) return context;
  tw_refuse_to_create(status == TW_NO_MEMORY && !context->engine_state ? no_memory
                                                                       : context->error);
  tw_destroy(context);
  return NULL;
}

void tw_destroy(tw_context* context) {
  if (!context) return;
  context->engine->close(context);
  tw_free_block(context->workspace);
  free(context->variables);
  free((void*)context->arguments);
  free((void*)context->ports);
  free(context->lists);
  free(context->values);
  free(context);
}

const char* tw_error(const tw_context* context) {
  return context ? context->error : TW_LOAD(tw_create_error);
}

void tw_observe(tw_context* context, tw_observer* observer, void* data) {
  context->observer = observer;
  context->observer_data = data;
}

int tw_fail(tw_context* context, int status, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->message, sizeof context->message, format, arguments);
  va_end(arguments);
  context->error = context->message;
  return status;
}

int tw_report_check(tw_context* context, const tw_step* step, int64_t number) {
  context->error = context->model->text + context->model->lists[step->messages + number - 1];
  return TW_CHECK_FAILED;
}

static void tw_set_workspace(tw_context* context, char* memory, int64_t capacity) {
  tw_free_block(context->workspace);
  context->workspace = memory;
  context->workspace_capacity = capacity;
}

/* A workspace that has grown once may well go on, so it then takes a quarter more if it can. */
static int tw_replace_workspace(tw_context* context, int64_t bytes, int64_t kept_bytes) {
  const int may_grow = context->workspace_capacity > TW_ALIGNMENT && bytes < INT64_MAX / 2;
  if (kept_bytes == 0) tw_set_workspace(context, NULL, 0); /* The two need not fit at once. */
  int64_t capacity = 0;
  char* memory = may_grow ? tw_allocate_block(bytes + bytes / 4, &capacity) : NULL;
  if (!memory) memory = tw_allocate_block(bytes, &capacity);
  if (!memory) {
    return tw_fail(context, TW_NO_MEMORY,
                   "there is not enough memory for the %lld bytes of workspace that these sizes "
                   "need; use smaller inputs",
                   (long long)bytes);
  }
  if (kept_bytes > 0) memcpy(memory, context->workspace, (size_t)kept_bytes);
  tw_set_workspace(context, memory, capacity);
  return TW_OK;
}

int tw_reserve_workspace(tw_context* context, int64_t bytes, int64_t thread_bytes, int64_t kept) {
  int64_t total = 0;
  if (TW_PRODUCT_OVERFLOWS(thread_bytes, context->team.threads, &total) ||
      TW_SUM_OVERFLOWS(total, bytes, &total)) {
    total = INT64_MAX;
  }
  if (total >= context->workspace_capacity && tw_replace_workspace(context, total, kept)) {
    return TW_NO_MEMORY;
  }
  context->team.thread_scratch = context->workspace + bytes;
  context->team.thread_scratch_stride = thread_bytes;
  return TW_OK;
}
