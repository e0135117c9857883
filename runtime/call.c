/* The generic entry: checks DLPack tensors against the model's ports, and describes outputs. */
#include "context.h"
#include "system.h"

enum { TW_SHOWN_AXES = 16 };

typedef struct tw_phrase {
  char text[24 * (TW_SHOWN_AXES + 1)];
} tw_phrase;

/* "[1, 3, 224]" */
static tw_phrase tw_spell_shape(const int64_t* sizes, int64_t rank) {
  tw_phrase phrase = {"["};
  size_t length = 1;
  for (int64_t axis = 0; axis < rank && axis < TW_SHOWN_AXES; ++axis) {
    length += snprintf(phrase.text + length, sizeof phrase.text - length, "%s%lld",
                       axis > 0 ? ", " : "", (long long)sizes[axis]);
  }
  snprintf(phrase.text + length, sizeof phrase.text - length, "%s]",
           rank > TW_SHOWN_AXES ? ", ..." : "");
  return phrase;
}

/* "float32", as in the signature. */
static tw_phrase tw_spell_type(int code, int bits, int lanes) {
  static const char* const families[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
  tw_phrase phrase = {"bool"};
  if (code < TW_BOOL && lanes == 1) {
    snprintf(phrase.text, sizeof phrase.text, "%s%d", families[code], bits);
  } else if (code != TW_BOOL || bits != 8 || lanes != 1) {
    snprintf(phrase.text, sizeof phrase.text, "code %d with %d bits and %d lanes", code, bits,
             lanes);
  }
  return phrase;
}

static int tw_check_counts(tw_context* context, const tw_tensor* inputs, int input_count,
                           const tw_tensor* outputs, int output_count) {
  const tw_totals* totals = context->model->totals;
  if (input_count != totals->input_count || output_count != totals->output_count) {
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "the call has %d inputs and %d outputs, but the model has %d and %d; the "
                   "signature lists them",
                   input_count, output_count, (int)totals->input_count, (int)totals->output_count);
  }
  if ((input_count > 0 && !inputs) || (output_count > 0 && !outputs)) {
    return tw_fail(context, TW_BAD_ARGUMENT, "the array of inputs or of outputs is null");
  }
  return TW_OK;
}

/* All that does not depend on the symbolic sizes. */
static int tw_check_kind(tw_context* context, const tw_port* port, const tw_tensor* tensor) {
  const char* label = context->model->text + port->label;
  if (context->engine->check_device(context, label, tensor)) return TW_BAD_ARGUMENT;
  if (tensor->type_code != port->type_code || tensor->type_bits != port->type_bits ||
      tensor->type_lanes != 1) {
    const tw_phrase found = tw_spell_type(tensor->type_code, tensor->type_bits, tensor->type_lanes);
    const tw_phrase wanted = tw_spell_type((int)port->type_code, (int)port->type_bits, 1);
    return tw_fail(context, TW_BAD_ARGUMENT, "%s has the type %s, but %s is expected; convert it",
                   label, found.text, wanted.text);
  }
  if (tensor->ndim > 0 && !tensor->shape) {
    return tw_fail(context, TW_BAD_ARGUMENT, "%s has no shape: its pointer is null", label);
  }
  if (tensor->ndim != port->rank) {
    const tw_phrase found = tw_spell_shape(tensor->shape, tensor->ndim);
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s has the shape %s, of rank %d, but %s, of rank %d, is expected", label,
                   found.text, (int)tensor->ndim, context->model->text + port->shape_text,
                   (int)port->rank);
  }
  return TW_OK;
}

static int tw_check_shape(tw_context* context, const tw_port* port, const tw_tensor* tensor) {
  const tw_model* model = context->model;
  for (int64_t axis = 0; axis < port->rank; ++axis) {
    const int64_t wanted = context->values[model->lists[port->shape + axis]];
    if (tensor->shape[axis] == wanted) continue;
    const tw_phrase found = tw_spell_shape(tensor->shape, port->rank);
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s has the shape %s, but %s is expected: axis %d must have the size %lld",
                   model->text + port->label, found.text, model->text + port->shape_text, (int)axis,
                   (long long)wanted);
  }
  return TW_OK;
}

/* The stride of an axis of one element means nothing, and frameworks fill it in differently. */
static int tw_check_strides(tw_context* context, const tw_port* port, const tw_tensor* tensor) {
  if (!tensor->strides || context->values[port->bytes] == 0) return TW_OK;
  int64_t dense = 1;
  for (int64_t axis = port->rank - 1; axis >= 0; dense *= tensor->shape[axis--]) {
    if (tensor->shape[axis] == 1 || tensor->strides[axis] == dense) continue;
    const tw_phrase found = tw_spell_shape(tensor->strides, port->rank);
    return tw_fail(context, TW_BAD_ARGUMENT,
                   "%s has the strides %s, but must be dense and row-major; make a contiguous copy",
                   context->model->text + port->label, found.text);
  }
  return TW_OK;
}

/* The tensors of one call. */
typedef struct tw_tensors {
  const tw_tensor* inputs;
  const tw_tensor* outputs;
} tw_tensors;

static int tw_is_zero_filled(const tw_tensor* output) {
  return !output->data && !output->shape && output->ndim == 0;
}

static char* tw_data(const tw_tensor* tensor) {
  return tensor->data ? (char*)tensor->data + tensor->byte_offset : NULL;
}

static int tw_bind_tensor(tw_context* context, int64_t position, const void* arguments) {
  const tw_tensors* tensors = arguments;
  const int64_t output = position - context->model->totals->input_count;
  const tw_tensor* tensor = output < 0 ? &tensors->inputs[position] : &tensors->outputs[output];
  if (output >= 0 && tw_is_zero_filled(tensor)) return TW_OK;
  const tw_port* port = &context->model->ports[position];
  if (tw_check_kind(context, port, tensor) || tw_check_shape(context, port, tensor) ||
      tw_check_strides(context, port, tensor)) {
    return TW_BAD_ARGUMENT;
  }
  return tw_bind_port(context, position, tw_data(tensor));
}

/* An input whose size data decides is bound late. By then the workspace may have moved, and a
   pointer into the old one could no longer be told from any other. */
static int tw_check_input(tw_context* context, int64_t position, const tw_tensor* input) {
  if (tw_check_kind(context, &context->model->ports[position], input)) return TW_BAD_ARGUMENT;
  for (int32_t axis = 0; axis < input->ndim; ++axis) {
    if (input->shape[axis] == 0) return TW_OK;
  }
  return tw_check_foreign(context, position, tw_data(input));
}

static void tw_describe_output(tw_context* context, int64_t position, tw_tensor* output) {
  const tw_port* port = &context->model->ports[position];
  *output = (tw_tensor){.data = context->workspace + context->values[port->home],
                        .device_type = TW_DEVICE_CPU,
                        .ndim = (int32_t)port->rank,
                        .type_code = (uint8_t)port->type_code,
                        .type_bits = (uint8_t)port->type_bits,
                        .type_lanes = 1,
                        .shape = tw_look_up(context, port->shape, port->rank)};
}

static int tw_check_and_run(tw_context* context, const tw_tensor* inputs, int input_count,
                            tw_tensor* outputs, int output_count) {
  const tw_model* model = context->model;
  int status = tw_check_counts(context, inputs, input_count, outputs, output_count);
  for (int i = 0; status == TW_OK && i < input_count; ++i) {
    status = tw_check_input(context, i, &inputs[i]);
  }
  if (status != TW_OK) return status;
  for (int64_t i = 0; i < model->totals->symbol_count; ++i) {
    context->values[i] = inputs[model->symbols[i].input].shape[model->symbols[i].axis];
  }
  /* An output that is still as the last call described it is left to us again. The workspace may
     move, or be lost. */
  for (int i = 0; i < output_count; ++i) {
    if (tw_is_in_workspace(context, outputs[i].data)) outputs[i] = (tw_tensor){0};
  }
  const tw_tensors tensors = {inputs, outputs};
  return tw_run_phases(context, tw_bind_tensor, &tensors);
}

int tw_call(tw_context* context, const tw_tensor* inputs, int input_count, tw_tensor* outputs,
            int output_count) {
  if (!context) return TW_BAD_ARGUMENT;
  int status = context->engine->begin_call(context);
  if (status != TW_OK) return status;
  status =
      tw_end_call(context, tw_check_and_run(context, inputs, input_count, outputs, output_count));
  for (int i = 0; status == TW_OK && i < output_count; ++i) {
    if (tw_is_zero_filled(&outputs[i])) tw_describe_output(context, input_count + i, &outputs[i]);
  }
  return status;
}
