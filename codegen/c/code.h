// Lines of C, and the blocks that nest them.
#pragma once

#include <string>
#include <vector>

namespace tilewright::c {

class Code {
 public:
  void add(std::string line);
  void add(const Code& more);
  /// `head { body }`
  void add_block(const std::string& head, const Code& body);
  /// A chain of these stays flat, as `else if`: compilers limit how deep blocks may nest.
  void add_if(const std::string& condition, const Code& then, const Code& otherwise);

  [[nodiscard]] std::string text() const;

 private:
  void add_indented(const Code& body);

  std::vector<std::string> lines_;
  bool is_lone_if_ = false;
};

/// `head(item, item, ...)` and then `tail`, broken into lines of a readable length.
Code with_list(const std::string& head, const std::vector<std::string>& items,
               const std::string& tail);

}  // namespace tilewright::c
