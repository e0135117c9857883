#include "codegen/c/code.h"

#include <utility>

#include "ir/support.h"

namespace tilewright::c {

void Code::add(std::string line) {
  lines_.push_back(std::move(line));
  is_lone_if_ = false;
}

void Code::add(const Code& more) {
  for (const std::string& line : more.lines_) add(line);
}

void Code::add_block(const std::string& head, const Code& body) {
  add(head.empty() ? "{" : head + " {");
  add_indented(body);
  add("}");
}

void Code::add_if(const std::string& condition, const Code& then, const Code& otherwise) {
  const bool is_first = lines_.empty();
  add_block("if (" + condition + ")", then);
  if (otherwise.is_lone_if_) {
    lines_.back() += " else " + otherwise.lines_.front();
    lines_.insert(lines_.end(), otherwise.lines_.begin() + 1, otherwise.lines_.end());
  } else if (!otherwise.lines_.empty()) {
    lines_.pop_back();
    add_block("} else", otherwise);
  }
  is_lone_if_ = is_first;
}

std::string Code::text() const { return join(lines_, "\n") + "\n"; }

void Code::add_indented(const Code& body) {
  for (const std::string& line : body.lines_) add(line.starts_with('#') ? line : "  " + line);
}

Code with_list(const std::string& head, const std::vector<std::string>& items,
               const std::string& tail) {
  constexpr size_t kWidth = 96;
  Code code;
  std::string line = head + "(";
  for (size_t i = 0; i < items.size(); ++i) {
    if (line.size() + items[i].size() > kWidth) {
      code.add(std::exchange(line, "    "));
    } else if (i > 0) {
      line += ' ';
    }
    line += i + 1 < items.size() ? items[i] + "," : items[i];
  }
  code.add(line + ")" + tail);
  return code;
}

}  // namespace tilewright::c
