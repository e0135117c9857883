#include "tests/simulator/ptx.h"

#include <algorithm>
#include <cctype>

#include "tests/simulator/fault.h"

namespace simulator {
namespace {

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
         std::string_view("_$%.").find(c) != std::string_view::npos;
}

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = std::min(text.find('\n'), text.size());
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      const bool is_word = is_in_word(text[0]) || text[0] == '-';
      while (is_word && length < text.size() &&
             (is_in_word(text[length]) || text.substr(length).starts_with("::"))) {
        length += text[length] == ':' ? 2 : 1;
      }
      if (text[0] == '"') length = std::min(text.find('"', 1), text.size() - 1) + 1;
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  ModuleText run() {
    ModuleText module;
    std::vector<Variable> globals;
    while (position_ < tokens_.size()) {
      if (accept(".version") || accept(".address_size")) {
        next();
      } else if (accept(".target")) {
        module.target = static_cast<int>(number(next().substr(3)));
      } else if (accept(".extern") || peek() == ".shared") {
        globals.push_back(variable());
        expect(";");
      } else if (!accept(".visible")) {
        expect(".entry");
        module.entries.push_back(entry(globals));
      }
    }
    return module;
  }

 private:
  [[nodiscard]] std::string_view peek(size_t ahead = 0) const {
    if (position_ + ahead >= tokens_.size()) throw Fault(kInvalidPtx, "the PTX ends too soon");
    return tokens_[position_ + ahead];
  }
  std::string next() {
    const std::string_view token = peek();
    ++position_;
    return std::string(token);
  }
  bool accept(std::string_view token) {
    const bool is_there = peek() == token;
    position_ += is_there ? 1 : 0;
    return is_there;
  }
  void expect(std::string_view token) {
    if (!accept(token))
      throw Fault(kInvalidPtx,
                  "expected " + std::string(token) + " in the PTX, but found " + next());
  }
  static int64_t number(const std::string& word) {
    if (word.find_first_of("-0123456789") != 0) throw Fault(kInvalidPtx, word + " is no number");
    return std::strtoll(word.c_str(), nullptr, 0);
  }

  /// .shared .align 4 .b8 name[16]
  Variable variable() {
    Variable result{next().substr(1)};
    bool is_pointer = false;  // Its alignment is then that of what it points to.
    while (peek().starts_with('.')) {
      const std::string word = next();
      is_pointer |= word == ".ptr";
      if (word == ".align") {
        const auto alignment = static_cast<size_t>(number(next()));
        if (!is_pointer) result.alignment = alignment;
      } else if (!is_pointer) {
        result.bytes = number(word.substr(2)) / 8;
      }
    }
    result.alignment = std::max(result.alignment, result.bytes);
    result.name = next();
    while (accept("[")) {
      result.bytes *= peek() == "]" ? 0 : number(next());
      expect("]");
    }
    return result;
  }

  unsigned thread_count() {
    int64_t count = 1;
    do count *= number(next());
    while (accept(","));
    return static_cast<unsigned>(count);
  }

  Entry entry(const std::vector<Variable>& globals) {
    Entry result{next()};
    expect("(");
    while (!accept(")")) {
      result.variables.push_back(variable());
      accept(",");
    }
    result.variables.insert(result.variables.end(), globals.begin(), globals.end());
    while (!accept("{")) {
      if (accept(".reqntid")) {
        result.required_threads = thread_count();
      } else if (accept(".maxntid")) {
        result.most_threads = thread_count();
      } else {
        expect(".minnctapersm");
        next();
      }
    }
    for (int depth = 1; depth > 0;) {
      if (peek() == "{" || peek() == "}") {
        depth += next() == "{" ? 1 : -1;
      } else if (peek(1) == ":") {
        result.labels[next()] = result.statements.size();
        next();
      } else {
        line(result);
        expect(";");
      }
    }
    return result;
  }

  void line(Entry& entry) {
    if (accept(".pragma")) {
      next();
    } else if (peek() == ".shared" || peek() == ".local") {
      entry.variables.push_back(variable());
    } else if (accept(".reg")) {
      next();
      do {
        int& count = entry.registers[next()];
        if (!accept("<")) continue;
        count = static_cast<int>(number(next()));
        expect(">");
      } while (accept(","));
    } else {
      entry.statements.push_back(statement());
    }
  }

  Statement statement() {
    const char* const start = peek().data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
    Statement result;
    if (accept("@")) result.guard = operand();
    const std::string name = next();
    result.opcode = name.substr(0, name.find('.'));
    for (size_t dot = name.find('.'); dot != std::string::npos;) {
      const size_t begin = dot + 1;
      dot = name.find('.', begin);
      result.modifiers.push_back(name.substr(begin, dot - begin));
    }
    while (peek() != ";") {
      if (!result.operands.empty()) expect(",");
      result.operands.push_back(operand());
    }
    result.text.assign(start, peek().begin());
    std::ranges::replace(result.text, '\t', ' ');
    return result;
  }

  Operand operand() {
    Operand result;
    if (accept("{")) {
      do result.words.push_back(next());
      while (accept(","));
      expect("}");
    } else if (accept("[")) {
      result = {{next()}, true};
      if (accept("+")) result.offset = number(next());
      expect("]");
    } else {
      result.is_negated = accept("!");
      do result.words.push_back(next());
      while (accept("|"));
    }
    return result;
  }

  std::vector<std::string_view> tokens_;
  size_t position_ = 0;
};

}  // namespace

ModuleText parse_ptx(std::string_view text) { return Parser(text).run(); }

}  // namespace simulator
