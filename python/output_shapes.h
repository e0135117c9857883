// Shapes for a framework's tracer.
#pragma once

#include "api/pipeline.h"
#include "python/bindings.h"

namespace tilewright::python {

/// Works out the outputs' shapes from `input_shapes` with Python's operators, so a size may be a
/// symbol of the framework. `functions` has `min`, `max` and, for a size that data decides, `new`.
nb::list output_shapes(const Pipeline& pipeline, const nb::list& input_shapes,
                       const nb::dict& functions);

}  // namespace tilewright::python
