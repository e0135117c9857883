/* From the symbolic sizes of a call to every shape and offset. */
#include "context.h"

/* Returns whether the result overflows. */
static int tw_divide(int64_t operation, int64_t a, int64_t b, int64_t* result) {
  *result = 0;
  if (b == 0) return 0;
  if (b == -1) return operation == TW_QUOTIENT && TW_PRODUCT_OVERFLOWS(a, b, result);
  const int rounded_up = a % b != 0 && (a < 0) != (b < 0);
  *result = operation == TW_QUOTIENT ? a / b - rounded_up : a % b + rounded_up * b;
  return 0;
}

/* Returns whether the result overflows. */
static int tw_combine(int64_t operation, int64_t a, int64_t b, int64_t* result) {
  switch (operation) {
    case TW_ADD: return TW_SUM_OVERFLOWS(a, b, result);
    case TW_MULTIPLY: return TW_PRODUCT_OVERFLOWS(a, b, result);
    case TW_MIN: *result = a < b ? a : b; return 0;
    case TW_MAX: *result = a > b ? a : b; return 0;
    case TW_BROADCAST: *result = (a < b) == (a <= 0 || b <= 0) ? a : b; return 0;
    default: return tw_divide(operation, a, b, result);
  }
}

static int tw_check_symbols(tw_context* context) {
  const tw_model* model = context->model;
  for (int64_t i = 0; i < model->totals->symbol_count; ++i) {
    if (context->values[i] >= 0) continue;
    const tw_symbol* symbol = &model->symbols[i];
    return tw_fail(context, TW_BAD_ARGUMENT, "the size %s of %s is %lld; it must be 0 or more",
                   model->text + symbol->name, model->text + model->ports[symbol->input].label,
                   (long long)context->values[i]);
  }
  return TW_OK;
}

static int tw_evaluate_formulas(tw_context* context) {
  const tw_model* model = context->model;
  int64_t* values = context->values;
  const tw_phase* phase = context->phase;
  for (int64_t i = phase > model->phases ? phase[-1].formula_end : 0; i < phase->formula_end; ++i) {
    const tw_formula formula = model->formulas[i];
    int64_t* result = &values[model->totals->symbol_count + i];
    if (formula.operation == TW_STORED) continue;
    if (formula.operation == TW_CONSTANT) {
      *result = formula.a;
    } else if (formula.operation == TW_COPY) {
      *result = values[formula.a];
    } else if (formula.operation == TW_EXTENT) {
      *result = values[formula.a];
      if (*result >= 0) continue;
      return tw_fail(context, TW_BAD_ARGUMENT, "%s comes out as %lld; use larger inputs",
                     model->text + formula.b, (long long)*result);
    } else if (formula.operation == TW_CHECK) {
      if (values[formula.a] >= 0) continue;
      context->error = model->text + formula.b;
      return TW_CHECK_FAILED;
    } else if (tw_combine(formula.operation, values[formula.a], values[formula.b], result)) {
      return tw_fail(context, TW_NO_MEMORY,
                     "with these sizes, the model's tensors overflow 64 bits; use smaller inputs");
    }
  }
  return TW_OK;
}

int tw_evaluate_sizes(tw_context* context) {
  const int status = context->phase == context->model->phases ? tw_check_symbols(context) : TW_OK;
  return status == TW_OK ? tw_evaluate_formulas(context) : status;
}

int64_t* tw_look_up(tw_context* context, int64_t list, int64_t length) {
  for (int64_t i = list; i < list + length; ++i) {
    context->lists[i] = context->values[context->model->lists[i]];
  }
  return context->lists + list;
}
