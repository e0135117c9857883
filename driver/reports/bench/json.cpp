#include "driver/reports/bench/json.h"

#include <nlohmann/json.hpp>

#include "codegen/llvm/targets.h"
#include "driver/reports/phrases.h"
#include "driver/reports/version.h"
#include "frontends/input_file.h"

namespace tilewright {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormat = "tilewright-bench";
constexpr int kVersion = 1;

Json describe(const Timing& timing) {
  return {{"median", timing.median}, {"min", timing.least}, {"p10", timing.p10},
          {"p25", timing.p25},       {"p75", timing.p75},   {"p90", timing.p90},
          {"p99", timing.p99},       {"max", timing.most},  {"spread", timing.spread()},
          {"noise", timing.noise}};
}

Json describe(const Machine& machine) {
  return {
      {"processor", machine.processor}, {"cores", machine.cores},
      {"l1_bytes", machine.l1_bytes},   {"l2_bytes", machine.l2_bytes},
      {"l3_bytes", machine.l3_bytes},   {"memory_bytes", machine.memory_bytes},
      {"system", machine.system},       {"gpu", machine.gpu.empty() ? Json() : Json(machine.gpu)}};
}

Json describe(const Roofline& roofline) {
  const auto levels = map_each(roofline.levels, [](const Roofline::Level& level) {
    return Json{{"name", level.name},
                {"bytes", static_cast<int64_t>(level.bytes)},
                {"gb_per_s", level.bytes_per_second / 1e9}};
  });
  Json dots = Json::object();
  for (const auto& [dot, peak] : roofline.dot_operations_per_second)
    dots[std::string(to_string(dot))] = peak / 1e9;
  return {{"gflop_per_s", roofline.operations_per_second / 1e9},
          {"dot_gflop_per_s", dots},
          {"levels", levels}};
}

Json describe_kernel(const BenchResult& result, size_t position) {
  const KernelSummary& kernel = result.kernels[position];
  const KernelFigures& figures = result.figures[position];
  const double seconds = figures.timing.median;
  const auto nodes = map_each(
      kernel.nodes, [](const Node& node) { return Json{{"name", node.name}, {"op", node.op}}; });
  return {{"nodes", nodes},
          {"output", kernel.output_type},
          {"layout", kernel.output_layout},
          {"schedule",
           {{"origin", to_string(figures.origin)},
            {"tile", figures.tile},
            {"same_as", figures.same_as == position ? Json() : Json(figures.same_as)},
            {"steps", figures.steps}}},
          {"seconds", describe(figures.timing)},
          {"default_seconds", figures.default_seconds ? Json(*figures.default_seconds) : Json()},
          {"share", phrases::ratio(seconds, result.summed_seconds())},
          {"operations", kernel.operations},
          {"bytes", figures.bytes},
          {"gflop_per_s", phrases::ratio(kernel.operations, seconds) / 1e9},
          {"gb_per_s", phrases::ratio(figures.bytes, seconds) / 1e9},
          {"roofline_share", figures.roofline_share},
          {"operator", kernel.main_op},
          {"findings", map_each(figures.findings, [](const Finding& finding) {
             return Json{{"kind", to_string(finding.kind)},
                         {"place", finding.place},
                         {"text", finding.text}};
           })}};
}

Json describe_sample(const SampleFigures& sample) {
  Json sizes = Json::object();
  for (const NamedSize& size : sample.sizes) sizes[size.name] = size.value;
  return {{"sizes", sizes},
          {"seconds", describe(sample.timing)},
          {"operations", sample.operations},
          {"kernel_seconds", sample.kernel_seconds}};
}

const Json& field(const Json& object, const char* name, bool (Json::*is_right)() const noexcept) {
  if (object.is_object() && object.contains(name) && (object[name].*is_right)())
    return object[name];
  refuse("its field {} is missing or of the wrong type; write the file again with bench --json",
         quote(name));
}

std::string text_field(const Json& object, const char* name) {
  return field(object, name, &Json::is_string);
}

Baseline::Time read_time(const Json& owner) {
  const Json& seconds = field(owner, "seconds", &Json::is_object);
  const Baseline::Time time{field(seconds, "median", &Json::is_number),
                            field(seconds, "noise", &Json::is_number)};
  if (time.median >= 0 && time.noise >= 0) return time;
  refuse("it has a negative time; write the file again with bench --json");
}

Baseline::Kernel read_kernel(const Json& kernel) {
  const auto name = [](const Json& node) { return text_field(node, "name"); };
  return {map_each(field(kernel, "nodes", &Json::is_array), name), text_field(kernel, "output"),
          read_time(kernel)};
}

Baseline parse_baseline(const std::string& text) {
  constexpr int kDeepest = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest) refuse("it is nested too deeply to be a benchmark");
    return true;
  };
  Json json;
  try {
    json = Json::parse(text, is_shallow);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    refuse("it is not JSON ({}); give a file that bench --json wrote",
           phrases::printable(std::string(reason.substr(reason.find(' ') + 1, 200))));
  }
  if (!json.is_object() || json["format"] != kFormat) {
    refuse("it is JSON, but no benchmark; give a file that bench --json wrote");
  }
  if (const Json& found = field(json, "version", &Json::is_number); found != kVersion) {
    refuse("it has the format version {}, and this release reads {}; use a newer Tilewright",
           found.dump(), kVersion);
  }
  const Json& machine = field(json, "hardware", &Json::is_object);
  const bool has_gpu = machine.contains("gpu") && machine["gpu"].is_string();
  const auto type = [](const Json& input) { return text_field(input, "type"); };
  return {{{"model", text_field(json, "model")},
           {"inputs", join(map_each(field(json, "inputs", &Json::is_array), type))},
           {"processor", text_field(machine, has_gpu ? "gpu" : "processor")},
           {"target", text_field(json, "target")},
           {"thread count", field(json, "threads", &Json::is_number).dump()}},
          read_time(json),
          map_each(field(json, "kernels", &Json::is_array), read_kernel)};
}

}  // namespace

std::string to_json(const BenchResult& result) {
  const BuildSummary& build = result.build;
  const auto inputs = map_each(result.inputs, [](const DeclaredPort& port) {
    return Json{{"name", port.name}, {"type", port.type}};
  });
  Json json = {{"format", kFormat},
               {"version", kVersion},
               {"time", phrases::date_text(result.time)},
               {"versions", {{"tilewright", version()}, {"llvm", llvm_version()}}},
               {"hardware", describe(result.machine)},
               {"target", build.target.name},
               {"threads", build.target.threads},
               {"model", result.model},
               {"inputs", inputs},
               {"made_up_indices", result.made_up_indices},
               {"optimized", build.is_optimized},
               {"weight_bytes", build.weight_bytes},
               {"workspace_bytes", build.workspace_bytes},
               {"runs", result.runs},
               {"seconds", describe(result.timing)},
               {"untuned_seconds", result.untuned ? describe(*result.untuned) : Json()},
               {"operations", result.operations()},
               {"roofline", describe(result.roofline)},
               {"kernels", Json::array()}};
  for (size_t i = 0; i < result.kernels.size(); ++i) {
    json["kernels"].push_back(describe_kernel(result, i));
  }
  if (!result.samples.empty()) json["samples"] = map_each(result.samples, describe_sample);
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

Baseline read_baseline(const std::filesystem::path& file) {
  return in_context(file.string(), [&] {
    std::ifstream stream = open_input(file);
    return parse_baseline({std::istreambuf_iterator<char>(stream), {}});
  });
}

Baseline as_baseline(const BenchResult& result) { return parse_baseline(to_json(result)); }

}  // namespace tilewright
