/* What outlasts a branch, an iteration or a call: variables, and the sizes that go with them. */
#include "context.h"

static void tw_release(tw_context* context, tw_block* block) {
  if (block->data) context->engine->release(context, block->data);
  *block = (tw_block){0};
}

/* With `may_grow` it takes half as much again if it can, so that growing is seldom. */
static int tw_renew(tw_context* context, tw_block* block, int64_t bytes, int may_grow) {
  tw_release(context, block);
  if (may_grow && bytes < INT64_MAX / 2)
    *block = context->engine->allocate(context, bytes + bytes / 2);
  if (!block->data) *block = context->engine->allocate(context, bytes);
  if (block->data) return TW_OK;
  return tw_fail(context, TW_NO_MEMORY,
                 "there is not enough memory for the %lld bytes that the state, a loop or a branch "
                 "hands on; reset the context, or use smaller inputs",
                 (long long)bytes);
}

int tw_open_variables(tw_context* context) {
  const tw_model* model = context->model;
  for (int64_t i = 0; i < model->totals->variable_count; ++i) {
    const int64_t* bytes = &model->lists[model->totals->variables + 2 * i];
    tw_variable* variable = &context->variables[i];
    if (tw_renew(context, &variable->current, bytes[0], 0) ||
        (bytes[1] > 0 && tw_renew(context, &variable->spare, bytes[1], 0))) {
      return TW_NO_MEMORY;
    }
  }
  return TW_OK;
}

void tw_close_variables(tw_context* context) {
  for (int64_t i = 0; context->variables && i < context->model->totals->variable_count; ++i) {
    tw_release(context, &context->variables[i].current);
    tw_release(context, &context->variables[i].spare);
  }
}

int tw_reserve_variable(tw_context* context, tw_variable* variable, int64_t bytes, int64_t kept,
                        int64_t live) {
  const int is_spare_short = !variable->spare.data || variable->spare.capacity < bytes;
  if (live <= kept && bytes <= variable->current.capacity) {
    if (is_spare_short) tw_release(context, &variable->spare); /* It has been outgrown. */
    variable->next = variable->current.data;
    return TW_OK;
  }
  if (is_spare_short && tw_renew(context, &variable->spare, bytes, 1)) return TW_NO_MEMORY;
  variable->next = variable->spare.data;
  return kept > 0 ? context->engine->copy(context, variable->next, variable->current.data, kept)
                  : TW_OK;
}

void tw_hand_over(tw_context* context) {
  const tw_phase* phase = context->phase;
  const int64_t* lists = context->model->lists;
  for (int64_t i = 0; i < phase->transfer_count; ++i) {
    tw_variable* variable = &context->variables[lists[phase->transfers + i]];
    if (variable->next == variable->current.data) continue;
    const tw_block old = variable->current;
    variable->current = variable->spare;
    variable->spare = old;
  }
  for (int64_t i = 0; i < phase->update_count; ++i) {
    const int64_t* update = &lists[phase->updates + 2 * i];
    context->values[update[0]] = context->values[update[1]];
  }
}

void tw_reset(tw_context* context) {
  if (!context) return;
  const tw_model* model = context->model;
  for (int64_t i = 0; i < model->totals->state_size_count; ++i)
    context->values[model->lists[model->totals->state_sizes + i]] = 0;
}

void tw_seed(tw_context* context, uint64_t seed) {
  if (!context || context->model->totals->random < 0) return;
  const int64_t* places = &context->model->lists[context->model->totals->random];
  context->values[places[0]] = (int64_t)(seed & UINT32_MAX);
  context->values[places[1]] = (int64_t)(seed >> 32U);
  context->values[places[2]] = 0;
}
