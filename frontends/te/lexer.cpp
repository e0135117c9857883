#include "frontends/te/lexer.h"

#include <array>
#include <map>

#include "frontends/te/characters.h"
#include "frontends/te/limits.h"

namespace tilewright::te {
namespace {

using Kind = Token::Kind;

/// A sign comes before those that it starts with.
constexpr auto kSigns =
    std::to_array<std::string_view>({"//", "==", "!=", "<=", ">=", "&&", "||", "->", "..",
                                     "<<", ">>", "+=", "-=", "*=", "+",  "-",  "*",  "/",
                                     "%",  "<",  ">",  "!",  "=",  "(",  ")",  "[",  "]",
                                     "{",  "}",  ",",  ":",  ".",  "&",  "|",  "^",  "~"});

/// What other languages and word processors put in a file, and what to write for it.
const std::map<std::string_view, std::string_view> remedies = {
    {"**", "write pow(a, b)"},
    {"@", "write matmul(a, b)"},
    {"?", "write select(condition, a, b)"},
    {";", "a statement ends with its line"},
    {"\\", "a statement continues only inside brackets"},
    {"/*", "a comment starts with #"},
    {"\u00a0", "write a plain space"},
    {"\u2212", "write -"},
    {"\u2013", "write -"},
    {"\u201c", "write \""},
    {"\u201d", "write \""},
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source), text_(source.text()) {}

  std::vector<Token> run() && {
    while (at_ < text_.size()) step();
    if (!open_.empty()) {
      source_.refuse_at(open_.back(), "this '{}' is never closed; add its '{}'",
                        text_[open_.back()], closer());
    }
    tokens_.push_back({Kind::FileEnd, "", text_.size() - 1});
    return std::move(tokens_);
  }

 private:
  // The text ends with '\n', so looking one past anything else stays inside it.
  void step() {
    const char letter = text_[at_];
    if (letter == ' ' || letter == '\t' || letter == '\f') {
      ++at_;
    } else if (letter == '#') {
      at_ = text_.find('\n', at_);
    } else if (letter == '\n') {
      end_line();
    } else if (is_digit(letter) || (letter == '.' && is_digit(text_[at_ + 1]))) {
      take(Kind::Number, end_of_number());
    } else if (is_letter(letter)) {
      take(Kind::Name, end_of_name());
    } else if (letter == '"' || letter == '\'') {
      take(Kind::String, end_of_string());
    } else {
      match_bracket(letter);
      take(Kind::Sign, end_of_sign());
    }
  }

  void take(Kind kind, Offset end) {
    tokens_.push_back({kind, text_.substr(at_, end - at_), at_});
    at_ = end;
  }

  void end_line() {
    if (open_.empty() && !tokens_.empty() && tokens_.back().kind != Kind::LineEnd) {
      const Token last = tokens_.back();  // What is missing belongs before a comment.
      tokens_.push_back({Kind::LineEnd, "", last.at + last.text.size()});
    }
    ++at_;
  }

  /// Takes in the letters that touch the number, so that the parser can refuse "3x" as a whole.
  [[nodiscard]] Offset end_of_number() const {
    Offset end = at_ + 1;
    const auto continues = [&](char letter, char before) {
      const bool signs_exponent = !is_hexadecimal(text_.substr(at_)) &&
                                  (letter == '+' || letter == '-') &&
                                  (before == 'e' || before == 'E');
      return is_digit(letter) || is_letter(letter) || letter == '.' || signs_exponent;
    };
    while (continues(text_[end], text_[end - 1]) && !text_.substr(end).starts_with("..")) ++end;
    return within_limit(end, "number");
  }

  [[nodiscard]] Offset end_of_name() const {
    Offset end = at_;
    while (is_letter(text_[end]) || is_digit(text_[end])) ++end;
    return within_limit(end, "name");
  }

  [[nodiscard]] Offset within_limit(Offset end, std::string_view what) const {
    if (end - at_ <= kLongestName) return end;
    source_.refuse_at(at_, "this {} has more than {} characters; shorten it", what, kLongestName);
  }

  [[nodiscard]] Offset end_of_string() const {
    const Offset end = text_.find_first_of(std::string{text_[at_], '\n'}, at_ + 1);
    if (text_[end] != '\n') return end + 1;
    source_.refuse_at(at_, "this string does not end on its line; add the closing {}", text_[at_]);
  }

  [[nodiscard]] Offset end_of_sign() const {
    const std::string_view rest = text_.substr(at_);
    for (const std::string_view sign : kSigns) {
      if (rest.starts_with(sign) && !remedies.contains(rest.substr(0, 2))) return at_ + sign.size();
    }
    const auto [code, bytes] = first_character(rest);
    const std::string_view found = rest.substr(0, remedies.contains(rest.substr(0, 2)) ? 2 : bytes);
    const bool is_plain = code > ' ' && code < 0x7f;
    source_.refuse_at(at_, "{} has no meaning here; {}",
                      is_plain ? quote(found)
                               : fmt::format("the character U+{:04X}", static_cast<uint32_t>(code)),
                      remedies.contains(found) ? remedies.at(found)
                                               : "names are made of ASCII letters, digits and _");
  }

  [[nodiscard]] char closer() const { return text_[open_.back()] == '(' ? ')' : ']'; }

  void match_bracket(char letter) {
    if (letter == '(' || letter == '[') open_.push_back(at_);
    if (letter != ')' && letter != ']') return;
    if (open_.empty()) source_.refuse_at(at_, "this '{}' closes nothing; remove it", letter);
    if (letter != closer()) {
      source_.refuse_at(at_, "expected '{}' to close the '{}' on line {}, but found '{}'", closer(),
                        text_[open_.back()], source_.line(open_.back()), letter);
    }
    open_.pop_back();
  }

  const Source& source_;
  std::string_view text_;
  Offset at_ = 0;
  std::vector<Offset> open_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) { return Lexer(source).run(); }

}  // namespace tilewright::te
