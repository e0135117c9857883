// The steps of a schedule, as methods that chain.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "api/schedule_writer.h"
#include "ir/error.h"
#include "python/bindings.h"

namespace tilewright::python {
namespace {

using Writer = ScheduleWriter;
using Names = std::vector<std::string>;

Writer& bind_loop(Writer& self, const std::string& loop, const std::string& to) {
  if (to != "blocks" && to != "threads") refuse("{} is neither 'blocks' nor 'threads'", quote(to));
  return self.bind(loop, to == "blocks" ? steps::Bind::To::Blocks : steps::Bind::To::Threads);
}

}  // namespace

void bind_schedules(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Writer> type(module, "Schedule", "Adds steps to the schedule of one kernel.");
  const auto step = [&](const char* name, const auto& method, const auto&... arguments) {
    type.def(name, method, arguments..., nb::rv_policy::none);
  };
  step("stage", &Writer::stage, "stage"_a);
  step("split", &Writer::split, "loop"_a, "factor"_a, "outer"_a, "inner"_a);
  step(
      "fuse",
      [](Writer& self, const Names& loops, const std::string& fused) -> Writer& {
        return self.add(steps::Fuse{self.current_stage(), loops, fused});
      },
      "loops"_a, "fused"_a);
  step(
      "reorder",
      [](Writer& self, const Names& loops) -> Writer& {
        return self.add(steps::Reorder{self.current_stage(), loops});
      },
      "loops"_a);
  step("vectorize", &Writer::vectorize, "loop"_a);
  step("unroll", &Writer::unroll, "loop"_a);
  step("parallel", &Writer::parallel, "loop"_a);
  step("compute_at", &Writer::compute_at, "host"_a, "loop"_a);
  step("store_at", &Writer::store_at, "host"_a, "loop"_a);
  step("store_at_root", &Writer::store_at_root);
  step("rfactor", &Writer::rfactor, "loop"_a, "factor"_a, "partial"_a);
  step("compute_inline", &Writer::compute_inline);
  step("cache_read", &Writer::cache_read, "tensor"_a, "copy"_a);
  step("cache_write", &Writer::cache_write, "local"_a);
  step("layout", &Writer::layout, "parts"_a);
  step("prefetch", &Writer::prefetch, "tensor"_a, "loop"_a);
  step("bind", &bind_loop, "loop"_a, "to"_a);
  step("as_matrix", &Writer::as_matrix, "rows"_a, "columns"_a, "depth"_a, "product"_a);
  step("double_buffer", &Writer::double_buffer);
  step("copy_async", &Writer::copy_async, "buffers"_a = 2);
  step("swizzle", &Writer::swizzle);
  step("partition", &Writer::partition, "parts"_a, "owner"_a);
  step("tensorize", &Writer::tensorize, "loop"_a);
  step("add", nb::overload_cast<std::string_view>(&Writer::add), "text"_a);
}

}  // namespace tilewright::python
