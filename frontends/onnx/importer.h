// From an ONNX file to a graph. Shapes are inferred by the operators; of those that the file
// declares, only the inputs' are believed.
#pragma once

#include "frontends/model.h"
#include "frontends/onnx/limits.h"
#include "frontends/onnx/model_file.h"

namespace tilewright::onnx {

/// Takes the file by value to free each stored weight as soon as it is decoded.
Model import_model(ModelFile file, const ImportOptions& options);

/// Imports the model only if that has to tell whether an unsupported node is ever reached.
ModelSummary summarize(ModelFile file, const ImportOptions& options);

}  // namespace tilewright::onnx
