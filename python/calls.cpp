// Calling compiled code on Python's arrays, where they lie.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "api/executable.h"
#include "codegen/library/loaded_library.h"
#include "ir/error.h"
#include "python/bindings.h"

namespace tilewright::python {
namespace {

/// Keeps the arrays of one call alive, and describes them as DLPack does.
template <typename... Traits>
struct Borrowed {
  std::vector<nb::ndarray<Traits...>> arrays;
  std::vector<tw_tensor> tensors;

  /// `objects` is by label. None leaves a tensor zero-filled.
  Borrowed(const nb::dict& objects, std::string_view wanted) {
    for (const auto [label, object] : objects) {
      tw_tensor& tensor = tensors.emplace_back();
      if (object.is_none()) continue;
      auto& array = arrays.emplace_back();
      if (!nb::try_cast(object, array, /*convert=*/false)) {
        refuse("{} is a {} that cannot be used in place; give {}", nb::str(label).c_str(),
               nb::inst_name(object).c_str(), wanted);
      }
      const nb::dlpack::dtype type = array.dtype();
      tensor = {.data = const_cast<void*>(static_cast<const void*>(array.data())),
                .device_type = array.device_type(),
                .device_id = array.device_id(),
                .ndim = static_cast<int32_t>(array.ndim()),
                .type_code = type.code,
                .type_bits = type.bits,
                .type_lanes = type.lanes,
                .shape = const_cast<int64_t*>(array.shape_ptr()),
                .strides = const_cast<int64_t*>(array.stride_ptr())};
    }
  }
};

/// The shape and the bytes of an output that the call described.
nb::tuple copy_of(const tw_tensor& output) {
  nb::list shape;
  size_t bytes = output.type_bits / 8;
  for (const int64_t extent : std::span(output.shape, output.ndim)) {
    shape.append(extent);
    bytes *= extent;
  }
  return nb::make_tuple(nb::tuple(shape), nb::bytearray(output.data, bytes));
}

/// Returns a copy of each output that was given as None.
template <typename Code>
nb::list call(Code& code, const nb::dict& inputs, const nb::dict& outputs) {
  const Borrowed<nb::ro> given(inputs,
                               "an array that supports DLPack, in the machine's byte order");
  Borrowed<> wanted(outputs, "a writable array that supports DLPack");
  nb::list copies;
  const auto copy_out = [&] {
    if (wanted.arrays.size() == wanted.tensors.size()) return;
    const nb::gil_scoped_acquire python;
    auto output = wanted.tensors.begin();
    for (const auto [label, object] : outputs) {
      if (object.is_none()) copies.append(copy_of(*output));
      ++output;
    }
  };
  without_gil([&] { code.call(given.tensors, wanted.tensors, copy_out); });
  return copies;
}

template <typename Code>
nb::class_<Code> bind_code(nb::module_& module, const char* name) {
  return nb::class_<Code>(module, name)
      .def("signature", [](const Code& self) { return as_text(self.signature()); })
      .def("call", call<Code>)
      .def("reset", [](Code& self) { without_gil([&] { self.reset(); }); })
      .def("seed", [](Code& self, uint64_t seed) { without_gil([&] { self.seed(seed); }); })
      .def("synchronize", [](Code& self) { without_gil([&] { self.synchronize(); }); });
}

}  // namespace

void bind_calls(nb::module_& module) {
  bind_code<Executable>(module, "Executable").def("warnings", [](const Executable& self) {
    return as_texts(self.summary().warnings);
  });
  bind_code<LoadedLibrary>(module, "Library")
      .def(nb::init<const std::filesystem::path&, const std::string&, int>());
}

}  // namespace tilewright::python
