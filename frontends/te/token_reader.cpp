#include "frontends/te/token_reader.h"

#include <algorithm>

#include "frontends/te/limits.h"

namespace tilewright::te {
namespace {

std::string describe(const Token& token) {
  switch (token.kind) {
    case Token::Kind::LineEnd: return "the end of the line";
    case Token::Kind::FileEnd: return "the end of the file";
    case Token::Kind::String: return "a string";
    default: return quote(token.text);
  }
}

}  // namespace

const Token& TokenReader::peek(size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool TokenReader::sees_label(std::string_view sign, size_t ahead) const {
  return peek(ahead).kind == Token::Kind::Name && peek(ahead + 1).text == sign;
}

const Token& TokenReader::take() {
  const Token& token = peek();
  ++next_;
  if (token.kind == Token::Kind::LineEnd) statement_start_ = next_;
  if (next_ - statement_start_ > kMostTokensInStatement) {
    source_.refuse_at(token.at, "this statement has more than {} tokens; split it into several",
                      kMostTokensInStatement);
  }
  return token;
}

bool TokenReader::accept(std::string_view text) {
  if (peek().text != text) return false;
  take();
  return true;
}

void TokenReader::expect(std::string_view text, std::string_view wanted) {
  if (!accept(text)) fail(wanted);
}

void TokenReader::expect_line_end(std::string_view wanted) {
  if (!sees(Token::Kind::LineEnd)) fail(wanted);
  take();
}

syntax::Name TokenReader::name(std::string_view wanted) {
  if (!sees(Token::Kind::Name)) fail(wanted);
  const Token& token = take();
  return {std::string(token.text), token.at};
}

void TokenReader::fail(std::string_view wanted, std::string_view remedy) const {
  source_.refuse_at(peek().at, "expected {}, but found {}{}", wanted, describe(peek()), remedy);
}

}  // namespace tilewright::te
