// The native half of the Python package. python/tilewright/_core.pyi lists what it offers.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

namespace tilewright::python {

namespace nb = nanobind;

void bind_expressions(nb::module_& module);
void bind_schedules(nb::module_& module);
void bind_calls(nb::module_& module);
void bind_pipelines(nb::module_& module);
void bind_tuning(nb::module_& module);

/// A model's names may be any bytes, so those that are not UTF-8 are escaped.
inline nb::str as_text(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

template <typename Texts>
nb::list as_texts(const Texts& texts) {
  nb::list list;
  for (const auto& text : texts) list.append(as_text(text));
  return list;
}

/// Runs `work`, which must not touch Python's objects, while other threads run Python.
template <typename Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release release;
  return work();
}

}  // namespace tilewright::python
