// Telling a user who named the wrong thing what it is, and how to get a model from it.
#pragma once

#include <filesystem>
#include <string_view>

namespace tilewright {

/// Refuses what `open_input` refuses, and what is known to be no model that can be imported: a
/// SavedModel, a checkpoint, an archive, a web page and so on. It reads only the head of the file,
/// and goes by the name only where a format has no signature. The message leaves the path out.
void check_model_file(const std::filesystem::path& path);

/// The same for the first bytes of a file, or all of them.
void check_model_bytes(std::string_view bytes);

/// The part of that which goes by the content, and lets an empty text pass.
void check_is_not_foreign(std::string_view bytes);

}  // namespace tilewright
