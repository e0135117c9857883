#include "driver/schedule_writer.h"

#include <algorithm>
#include <sstream>

#include "driver/defined_model.h"
#include "ir/error.h"

namespace tilewright {
namespace {

std::string name_in(const DefinedModel& model, const StageRef& stage) {
  return match(
      stage, [](const std::string& name) { return name; },
      [&](const Tensor& tensor) { return model.stage_name(tensor); });
}

/// The lines that hold something, without their comments and outer spaces.
std::vector<std::string> lines_of(std::string_view text) {
  constexpr const char* kSpaces = " \t\r";
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) {
    line.resize(std::min(line.find('#'), line.size()));
    line.erase(line.find_last_not_of(kSpaces) + 1);
    if (!line.empty()) lines.push_back(line.substr(line.find_first_not_of(kSpaces)));
  }
  return lines;
}

/// The NAME of "schedule NAME {".
std::string result_named_by(const std::string& line) {
  std::istringstream words(line.substr(0, line.size() - 1));
  std::string keyword;
  std::string name;
  std::string more;
  if (!line.ends_with('{') || !(words >> keyword >> name) || keyword != "schedule" ||
      words >> more) {
    refuse("expected 'schedule NAME {{', but found {}", quote(line));
  }
  return name;
}

}  // namespace

ScheduleWriter::ScheduleWriter(std::shared_ptr<DefinedModel> model, const StageRef& result)
    : model_(std::move(model)), stage_(name_in(*model_, result)) {
  std::vector<WrittenSchedule>& schedules = model_->schedules;
  position_ = std::ranges::find(schedules, stage_, &WrittenSchedule::result) - schedules.begin();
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

ScheduleWriter& ScheduleWriter::copy_async() { return add(steps::DoubleBuffer{stage_, true}); }

ScheduleWriter& ScheduleWriter::tensorize(std::string loop) {
  return add(steps::Tensorize{{stage_, std::move(loop)}});
}

ScheduleWriter& ScheduleWriter::add(Step step) {
  model_->schedules[position_].steps.push_back(std::move(step));
  return *this;
}

ScheduleWriter& ScheduleWriter::add(std::string_view text) {
  append(model_->schedules[position_].steps, map_each(lines_of(text), parse_step));
  return *this;
}

void add_schedule_blocks(DefinedModel& model, std::string_view text) {
  std::vector<WrittenSchedule> blocks;
  bool is_open = false;
  for (const std::string& line : lines_of(text)) {
    if (!is_open) {
      blocks.push_back({result_named_by(line)});
    } else if (line != "}") {
      blocks.back().steps.push_back(parse_step(line));
    }
    is_open = line != "}";
  }
  if (is_open) refuse("the schedule of {} has no end; add a '}}'", quote(blocks.back().result));
  append(model.schedules, blocks);
}

}  // namespace tilewright
