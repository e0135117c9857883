// A kernel file as a model. docs/language.md describes the language.
#pragma once

#include "frontends/model.h"
#include "frontends/te/source.h"

namespace tilewright::te {

/// Every refusal starts with the path, and with a line and column if the text is at fault.
Model import_model(const Source& source, const ImportOptions& options = {});

/// Only importing the file tells the types of its outputs, so this refuses what that refuses.
ModelSummary summarize(const Source& source, const ImportOptions& options = {});

}  // namespace tilewright::te
