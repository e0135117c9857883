// Tells text from binary graphs, and says why a file that should be one is not.
#pragma once

#include <string_view>

namespace tilewright::tensorflow {

bool is_text(std::string_view bytes);

/// Refuses first bytes that can start neither text nor a protobuf message.
void check_start(std::string_view head);
/// Refuses bytes that could not be parsed as a graph, with the likeliest cause.
[[noreturn]] void refuse_binary(std::string_view bytes);

}  // namespace tilewright::tensorflow
