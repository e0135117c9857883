// Telling what a .pb or .pbtxt file is when it is no frozen graph. Protobuf files have no
// signature, so this goes by their outermost fields.
#pragma once

#include <string_view>

namespace tilewright::tensorflow {

bool is_text(std::string_view bytes);

/// Refuses first bytes that can start neither text nor a protobuf message.
void check_start(std::string_view head);
/// Refuses the text of a SavedModel or a MetaGraph.
void check_is_graph_text(std::string_view text);
/// Says why bytes that did not give a graph do not.
[[noreturn]] void refuse_binary(std::string_view bytes);

}  // namespace tilewright::tensorflow
