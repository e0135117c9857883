// The parser's place among the tokens, and its refusals.
#pragma once

#include <string_view>
#include <vector>

#include "frontends/te/lexer.h"
#include "frontends/te/syntax.h"

namespace tilewright::te {

class TokenReader {
 public:
  explicit TokenReader(const Source& source) : source_(source), tokens_(tokenize(source)) {}

  [[nodiscard]] const Source& source() const { return source_; }

  /// Past the end there is always the FileEnd.
  [[nodiscard]] const Token& peek(size_t ahead = 0) const;
  [[nodiscard]] bool sees(Token::Kind kind) const { return peek().kind == kind; }
  /// Whether a name and then `sign` come `ahead` tokens from here, as in "axis=" or "k:".
  [[nodiscard]] bool sees_label(std::string_view sign, size_t ahead = 0) const;

  const Token& take();
  /// Takes the next token if it is this sign or word.
  bool accept(std::string_view text);
  /// `wanted` completes "expected ...".
  void expect(std::string_view text, std::string_view wanted);
  void expect_line_end(std::string_view wanted);
  syntax::Name name(std::string_view wanted);
  [[noreturn]] void fail(std::string_view wanted, std::string_view remedy = "") const;

  /// What `read` makes of each item up to `closer`. The last item may have a comma too.
  template <typename Read>
  auto items_until(std::string_view closer, const Read& read) {
    std::vector<decltype(read())> items;
    while (!accept(closer)) {
      items.push_back(read());
      if (peek().text != closer) expect(",", fmt::format("',' or '{}'", closer));
    }
    return items;
  }

 private:
  const Source& source_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t statement_start_ = 0;
};

}  // namespace tilewright::te
