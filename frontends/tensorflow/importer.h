// A TensorFlow frozen graph as a model. docs/tensorflow.md says what is supported.
#pragma once

#include "frontends/model.h"
#include "frontends/tensorflow/graph_file.h"

namespace tilewright::tensorflow {

/// Names in `options` may end in ":0"; those in the model never do. Its inputs are the placeholders
/// that the outputs need. A refusal starts with the place of its node, if that has one.
/// Without the ":0" that a tensor's name may end in.
ImportOptions with_plain_names(const ImportOptions& given);

Model import_model(GraphFile file, const ImportOptions& options = {});
ModelSummary summarize(GraphFile file, const ImportOptions& options = {});

}  // namespace tilewright::tensorflow
