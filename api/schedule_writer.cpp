#include "api/schedule_writer.h"

#include <algorithm>

#include "driver/compile/defined_model.h"
#include "frontends/te/parser.h"
#include "ir/error.h"

namespace tilewright {
namespace {

std::string name_in(const DefinedModel& model, const StageRef& stage) {
  return match(
      stage, [](const std::string& name) { return name; },
      [&](const Tensor& tensor) { return model.stage_name(tensor); });
}

}  // namespace

ScheduleWriter::ScheduleWriter(std::shared_ptr<DefinedModel> model, const StageRef& result)
    : model_(std::move(model)), stage_(name_in(*model_, result)) {
  std::vector<UserSchedule>& schedules = model_->schedules;
  position_ = std::ranges::find(schedules, stage_, &UserSchedule::result) - schedules.begin();
  if (position_ == schedules.size()) schedules.push_back({stage_});
}

ScheduleWriter& ScheduleWriter::stage(const StageRef& stage) {
  stage_ = name_in(*model_, stage);
  return *this;
}

ScheduleWriter& ScheduleWriter::split(std::string loop, int64_t factor, std::string outer,
                                      std::string inner) {
  return add(steps::Split{{stage_, std::move(loop)}, factor, std::move(outer), std::move(inner)});
}

ScheduleWriter& ScheduleWriter::fuse(std::initializer_list<std::string> loops, std::string fused) {
  return add(steps::Fuse{stage_, loops, std::move(fused)});
}

ScheduleWriter& ScheduleWriter::reorder(std::initializer_list<std::string> loops) {
  return add(steps::Reorder{stage_, loops});
}

ScheduleWriter& ScheduleWriter::vectorize(std::string loop) {
  return add(steps::Vectorize{{stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::unroll(std::string loop) {
  return add(steps::Unroll{{stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::parallel(std::string loop) {
  return add(steps::Parallel{{stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::compute_at(const StageRef& host, std::string loop) {
  return add(steps::ComputeAt{stage_, {name_in(*model_, host), std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::store_at(const StageRef& host, std::string loop) {
  return add(steps::StoreAt{stage_, LoopName{name_in(*model_, host), std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::store_at_root() { return add(steps::StoreAt{stage_}); }

ScheduleWriter& ScheduleWriter::rfactor(std::string loop, int64_t factor, std::string partial) {
  return add(steps::RFactor{{stage_, std::move(loop)}, factor, std::move(partial)});
}

ScheduleWriter& ScheduleWriter::compute_inline() { return add(steps::Inline{stage_}); }

ScheduleWriter& ScheduleWriter::cache_read(const StageRef& tensor, std::string copy) {
  return add(steps::CacheRead{name_in(*model_, tensor), stage_, std::move(copy)});
}

ScheduleWriter& ScheduleWriter::cache_write(std::string local) {
  return add(steps::CacheWrite{stage_, std::move(local)});
}

ScheduleWriter& ScheduleWriter::layout(std::string_view parts) {
  return add(parse_step(fmt::format("layout({}, {})", stage_, parts)));
}

ScheduleWriter& ScheduleWriter::prefetch(const StageRef& tensor, std::string loop) {
  return add(steps::Prefetch{name_in(*model_, tensor), {stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::bind(std::string loop, steps::Bind::To to) {
  return add(steps::Bind{{stage_, std::move(loop)}, to});
}

ScheduleWriter& ScheduleWriter::as_matrix(int64_t rows, int64_t columns, int64_t depth,
                                          std::string product) {
  return add(steps::AsMatrix{stage_, rows, columns, depth, std::move(product)});
}

ScheduleWriter& ScheduleWriter::double_buffer() { return add(steps::DoubleBuffer{stage_, false}); }

ScheduleWriter& ScheduleWriter::copy_async(int64_t buffers) {
  return add(steps::DoubleBuffer{stage_, true, buffers});
}

ScheduleWriter& ScheduleWriter::swizzle() { return add(steps::Swizzle{stage_}); }

ScheduleWriter& ScheduleWriter::partition(int64_t parts, const std::string& owner) {
  return add(steps::Partition{stage_, parts, owner});
}

ScheduleWriter& ScheduleWriter::tensorize(std::string loop) {
  return add(steps::Tensorize{{stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::add(Step step) {
  model_->schedules[position_].steps.push_back(std::move(step));
  return *this;
}

ScheduleWriter& ScheduleWriter::add(std::string_view text) {
  const std::vector<UserSchedule> blocks =
      te::parse_schedules(fmt::format("schedule steps {{\n{}\n}}", text));
  if (blocks.size() > 1)
    refuse("expected only steps, but found a block; give those to add_schedules");
  append(model_->schedules[position_].steps, blocks.front().steps);
  return *this;
}

}  // namespace tilewright
