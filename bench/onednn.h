// What the races against oneDNN share.
#pragma once

#include <dnnl.hpp>
#include <string>
#include <unordered_map>

#include "bench/race.h"
#include "ir/error.h"

namespace tilewright {

inline std::string onednn_name() {
  return fmt::format("oneDNN {}.{}", dnnl::version()->major, dnnl::version()->minor);
}

/// A processor and a stream, and the moves between arrays and oneDNN's own layouts.
struct OneDnn {
  using Tag = dnnl::memory::format_tag;

  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};

  /// By default it leaves the layout to oneDNN.
  static dnnl::memory::desc describe(const Array& array, Tag tag = Tag::any) {
    return {array.dims(), dnnl::memory::data_type::f32, tag};
  }

  [[nodiscard]] dnnl::memory view(Array array) const {
    return {describe(array, array.dims().size() == 1 ? Tag::a : Tag::abcd), engine, array.data()};
  }

  [[nodiscard]] dnnl::memory rearranged(const Array& array, const dnnl::memory::desc& wanted) {
    dnnl::memory from = view(array);
    dnnl::memory to(wanted, engine);
    dnnl::reorder(from, to).execute(stream, from, to);
    stream.wait();
    return to;
  }

  /// Times just the primitive. Its argument `result` is rearranged into `output` on request.
  [[nodiscard]] Runner runner(const dnnl::primitive& primitive,
                              const std::unordered_map<int, dnnl::memory>& arguments, int result,
                              const Array& output) {
    return {"oneDNN",
            [=, *this]() mutable {
              primitive.execute(stream, arguments);
              stream.wait();
            },
            [=, *this]() mutable {
              dnnl::memory from = arguments.at(result);
              dnnl::memory to = view(output);
              dnnl::reorder(from, to).execute(stream, from, to);
              stream.wait();
              return output;
            }};
  }
};

}  // namespace tilewright
