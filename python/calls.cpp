// Calling compiled code on Python's arrays, where they lie.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <sys/mman.h>

#include <span>

#include <bit>
#include "codegen/library/loaded_library.h"
#include "ir/error.h"
#include "python/bindings.h"

namespace tilewright::python {
namespace {

/// Keeps some arrays of one call alive, and describes them as DLPack does.
template <typename... Traits>
struct Borrowed {
  std::vector<nb::ndarray<Traits...>> arrays;
  std::vector<tw_tensor> tensors;

  explicit Borrowed(size_t count) {
    arrays.reserve(count);
    tensors.reserve(count);
  }

  /// Returns whether it is such an array.
  bool add(nb::handle object) {
    auto& array = arrays.emplace_back();
    if (object.is_none() || !nb::try_cast(object, array, /*convert=*/false)) return false;
    const nb::dlpack::dtype type = array.dtype();
    tensors.push_back({.data = const_cast<void*>(static_cast<const void*>(array.data())),
                       .device_type = array.device_type(),
                       .device_id = array.device_id(),
                       .ndim = static_cast<int32_t>(array.ndim()),
                       .type_code = type.code,
                       .type_bits = type.bits,
                       .type_lanes = type.lanes,
                       .shape = const_cast<int64_t*>(array.shape_ptr()),
                       .strides = const_cast<int64_t*>(array.stride_ptr())});
    return true;
  }
};

nb::tuple shape_of(const tw_tensor& tensor) {
  nb::list shape;
  for (const int64_t extent : std::span(tensor.shape, tensor.ndim)) shape.append(extent);
  return nb::tuple(shape);
}

/// The shape and the bytes of an output that the call described.
nb::tuple copy_of(const tw_tensor& output) {
  size_t bytes = output.type_bits / 8;
  for (const int64_t extent : std::span(output.shape, output.ndim)) bytes *= extent;
  return nb::make_tuple(shape_of(output), nb::bytearray(output.data, bytes));
}

/// A library with all that a call from Python needs, as that must take only a microsecond or two.
class Library : public LoadedLibrary {
 public:
  using LoadedLibrary::LoadedLibrary;

  /// How messages name each input, and then each output.
  nb::list labels;
  /// Takes an array's type. Returns None if such arrays are used as they are, or else a function
  /// from one and its label to what is used.
  nb::object find_lender;

  /// Writes to `outputs`.
  void call_in_place(const nb::tuple& inputs, const nb::list& outputs) {
    run(borrow_inputs(inputs), outputs);
  }

  /// Returns the outputs, with a tuple from `copy_of` for each whose shape was not known.
  /// `find_allocators` takes the inputs and their shapes, and returns a function for each output
  /// that makes it, or None. Its answer serves for as long as the inputs are alike.
  nb::list call_to_new(const nb::tuple& inputs, nb::handle find_allocators) {
    const Borrowed<nb::ro> given = borrow_inputs(inputs);
    std::vector<int64_t> key = key_of(inputs, given.tensors);
    nb::object found = allocators;  // Another thread may replace them whenever Python runs.
    if (!found.is_valid() || key != key_) {
      nb::list shapes;
      for (const tw_tensor& input : given.tensors) shapes.append(shape_of(input));
      found = find_allocators(inputs, shapes);
      key_ = std::move(key);
      allocators = found;
    }
    nb::list outputs;
    for (const nb::handle allocate : nb::borrow<nb::list>(found))
      outputs.append(allocate.is_none() ? nb::none() : allocate());
    run(given, outputs);
    return outputs;
  }

  nb::object allocators;

 private:
  static std::vector<int64_t> key_of(const nb::tuple& inputs,
                                     const std::vector<tw_tensor>& tensors) {
    std::vector<int64_t> key;
    key.reserve(8 * tensors.size());
    for (size_t i = 0; i < tensors.size(); ++i) {
      const tw_tensor& tensor = tensors[i];
      key.insert(key.end(), {std::bit_cast<int64_t>(inputs[i].type().ptr()), tensor.device_type,
                             tensor.device_id, tensor.ndim});
      key.insert(key.end(), tensor.shape, tensor.shape + tensor.ndim);
    }
    return key;
  }

  template <typename Arrays>
  void borrow(nb::handle array, size_t position, std::string_view wanted, Arrays& arrays) {
    nb::object lender = lender_;
    if (!array.type().is(lent_type_)) {
      lender = find_lender(array.type());
      lender_ = lender;
      lent_type_ = nb::borrow(array.type());
    }
    const nb::handle label = labels[position];
    if (arrays.add(lender.is_none() ? nb::borrow(array) : lender(array, label))) return;
    refuse("{} is a {} that cannot be used in place; give {}", nb::str(label).c_str(),
           nb::inst_name(array).c_str(), wanted);
  }

  Borrowed<nb::ro> borrow_inputs(const nb::tuple& inputs) {
    Borrowed<nb::ro> given(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      borrow(inputs[i], i, "an array that supports DLPack, in the machine's byte order", given);
    return given;
  }

  /// Replaces each None in `outputs`.
  void run(const Borrowed<nb::ro>& given, nb::list outputs) {
    const size_t count = outputs.size();
    Borrowed<> wanted(count);
    for (size_t i = 0; i < count; ++i) {
      if (outputs[i].is_none()) {
        wanted.tensors.emplace_back();
      } else {
        borrow(outputs[i], given.tensors.size() + i, "a writable array that supports DLPack",
               wanted);
      }
    }
    const auto copy_out = [&] {
      if (wanted.arrays.size() == count) return;
      const nb::gil_scoped_acquire python;
      for (size_t i = 0; i < count; ++i) {
        if (outputs[i].is_none()) outputs[i] = copy_of(wanted.tensors[i]);
      }
    };
    without_gil([&] { call(given.tensors, wanted.tensors, std::cref(copy_out)); });
  }

  std::vector<int64_t> key_;
  nb::object lent_type_;
  nb::object lender_;
};

}  // namespace

void bind_calls(nb::module_& module) {
  // Conda's Python lacks os.memfd_create.
  module.def("create_memory_file", [] {
    const int descriptor = memfd_create("tilewright", MFD_CLOEXEC);
    if (descriptor < 0)
      refuse("cannot make a file in memory: {}", std::generic_category().message(errno));
    return descriptor;
  });
  nb::class_<Library>(module, "Library")
      .def(nb::init<const std::filesystem::path&, const std::string&, int>())
      .def("signature", [](const Library& self) { return as_text(self.signature()); })
      .def("image",
           [](const Library& self) { return nb::bytes(self.image().data(), self.image().size()); })
      .def("has_state", &Library::has_state)
      .def("is_for_gpu", &Library::is_for_gpu)
      .def_rw("labels", &Library::labels)
      .def_rw("find_lender", &Library::find_lender)
      .def("forget_allocators", [](Library& self) { self.allocators.reset(); })
      .def("call_in_place", &Library::call_in_place)
      .def("call_to_new", &Library::call_to_new)
      .def("reset", [](Library& self) { without_gil([&] { self.reset(); }); })
      .def("seed", [](Library& self, uint64_t seed) { without_gil([&] { self.seed(seed); }); })
      .def("synchronize", [](Library& self) { without_gil([&] { self.synchronize(); }); });
}

}  // namespace tilewright::python
