#include <filesystem>

#include "driver/reports/version.h"
#include "ir/error.h"
#include "python/bindings.h"

namespace tilewright::python {
namespace {

/// Raises a new class of the module for each C++ exception of the type `Thrown`.
template <typename Thrown>
void translate(nb::handle type) {
  const auto raise = [](const std::exception_ptr& thrown, void* raised) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Thrown& error) {
      PyErr_SetObject(static_cast<PyObject*>(raised), as_text(error.what()).ptr());
    }
  };
  nb::register_exception_translator(raise, type.ptr());
}

nb::object add_exception(nb::module_& module, const std::string& name, PyObject* base,
                         const char* about) {
  const std::string public_name = "tilewright." + name;
  nb::object type = nb::steal(PyErr_NewExceptionWithDoc(public_name.c_str(), about, base, nullptr));
  module.attr(name.c_str()) = type;
  return type;
}

void bind_errors(nb::module_& module) {
  const nb::object error = add_exception(module, "Error", PyExc_ValueError,
                                         "The input is refused, for the reason given.");
  translate<UserError>(error);
  translate<ScheduleError>(error);
  translate<std::filesystem::filesystem_error>(error);
  translate<InternalError>(
      add_exception(module, "InternalError", PyExc_RuntimeError, "A bug in Tilewright."));
}

}  // namespace
}  // namespace tilewright::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace tilewright::python;
  // A program's own globals may hold tensors until after the check.
  nb::set_leak_warnings(false);
  module.attr("version") = as_text(tilewright::version());
  bind_errors(module);
  bind_expressions(module);
  bind_schedules(module);
  bind_calls(module);
  bind_pipelines(module);
  bind_tuning(module);
}
