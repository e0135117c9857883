#include "frontends/te/parser.h"

#include "frontends/te/limits.h"
#include "frontends/te/parse_expression.h"

namespace tilewright::te {
namespace {

using Kind = Token::Kind;

DType parse_type(TokenReader& tokens) {
  const syntax::Name name = tokens.name("a type, as in f32[16]");
  if (const std::optional<DType> type = parse_dtype(name.text)) return *type;
  std::vector<std::string> known;
  std::string hint;
  for (int code = 0; code <= static_cast<int>(DType::Bool); ++code) {
    const auto type = static_cast<DType>(code);
    known.emplace_back(to_string(type));
    if (numpy_name(type) == name.text) hint = suggest(known.back(), {known.back()});
  }
  tokens.source().refuse_at(name.at, "{} is no type (the types are {}){}", quote(name.text),
                            join(known), hint.empty() ? suggest(name.text, known) : hint);
}

syntax::Input parse_input(TokenReader& tokens) {
  syntax::Name name = tokens.name("the name of the input");
  tokens.expect(":", "':' and a type, as in input x: f32[16]");
  syntax::Input input{std::move(name), parse_type(tokens)};
  if (tokens.accept("[")) {
    input.shape = tokens.items_until("]", [&] { return parse_expression(tokens); });
  }
  return input;
}

syntax::Const parse_const(TokenReader& tokens) {
  syntax::Name name = tokens.name("the name of the constant");
  tokens.expect("=", "'=', as in const w = load(\"w.npy\")");
  return {std::move(name), parse_expression(tokens)};
}

syntax::Let parse_let(TokenReader& tokens, bool is_output) {
  std::vector<syntax::Name> names = {tokens.name("the name of the tensor")};
  std::optional<std::vector<syntax::Axis>> axes;
  if (tokens.accept("[")) axes = parse_axes(tokens);
  while (!axes && tokens.accept(",")) names.push_back(tokens.name("the name of the next result"));
  tokens.expect("=", fmt::format("'=' and the value of {}", quote(names.back().text)));
  return {std::move(names), std::move(axes), parse_expression(tokens), is_output};
}

syntax::Function parse_function(TokenReader& tokens) {
  syntax::Name name = tokens.name("the name of the function");
  tokens.expect("(", "'(' and the parameters, as in fn square(x) = x * x");
  auto parameters = tokens.items_until(")", [&] { return tokens.name("a parameter"); });
  tokens.expect("=", fmt::format("'=' and the value of {}", quote(name.text)));
  return {std::move(name), std::move(parameters), parse_expression(tokens)};
}

/// Calls `parse_line` at the start of each line between '{' and '}'.
void parse_block(TokenReader& tokens, std::string_view wanted, const auto& parse_line) {
  if (tokens.sees(Kind::LineEnd) && tokens.peek(1).text == "{") tokens.take();
  const Offset opening = tokens.peek().at;
  tokens.expect("{", wanted);
  while (!tokens.accept("}")) {
    if (tokens.sees(Kind::FileEnd))
      tokens.source().refuse_at(opening, "this '{{' is never closed; add its '}}'");
    if (tokens.sees(Kind::LineEnd)) {
      tokens.take();
    } else {
      parse_line();
    }
  }
}

syntax::Recurrence parse_recurrence(TokenReader& tokens) {
  syntax::Recurrence block;
  const Offset at = tokens.peek().at;
  parse_block(tokens, "'{' and the statements", [&] {
    const bool is_output = tokens.accept("output");
    if (!is_output) tokens.expect("let", "let, output or '}'");
    const syntax::Let& let = block.lets.emplace_back(parse_let(tokens, is_output));
    if (!let.axes) {
      tokens.source().refuse_at(let.names[0].at,
                                "a recurrence is defined by its elements; write {}[t: T] = ...",
                                let.names[0].text);
    }
    if (tokens.peek().text != "}") tokens.expect_line_end("the end of the statement");
  });
  if (block.lets.empty() || block.lets.size() > kMostEquations)
    tokens.source().refuse_at(at, "a recurrence has 1 to {} statements, not {}", kMostEquations,
                              block.lets.size());
  return block;
}

syntax::Statement as_statement(syntax::Let let) {
  bool reads_itself = false;
  syntax::for_each_part(let.value, [&](const syntax::Expression& part) {
    const auto* read = part.as<syntax::Read>();
    reads_itself |= read != nullptr && read->tensor.text == let.names[0].text;
  });
  if (!reads_itself || !let.axes) return let;
  syntax::Recurrence alone;
  alone.lets.push_back(std::move(let));
  return alone;
}

std::optional<Op> parse_assignment(TokenReader& tokens) {
  if (tokens.accept("+=")) return Op::Add;
  if (tokens.accept("-=")) return Op::Sub;
  if (tokens.accept("*=")) return Op::Mul;
  std::optional<Op> combine;
  if (tokens.accept("min")) {
    combine = Op::Min;
  } else if (tokens.accept("max")) {
    combine = Op::Max;
  }
  tokens.expect("=", "=, +=, -=, *=, min= or max=");
  return combine;
}

/// An update becomes part of the statement before it, so no other sees the tensor change.
void parse_update(TokenReader& tokens, std::vector<syntax::Statement>& statements) {
  std::vector<syntax::Axis> axes;
  if (tokens.accept("[")) axes = parse_axes(tokens);
  syntax::Expression target = parse_expression(tokens);
  const auto* element = target.as<syntax::Read>();
  if (element == nullptr)
    tokens.source().refuse_at(target.at,
                              "expected the element to update, as in update[i] counts[x[i]] += 1");
  auto* let = statements.empty() ? nullptr : std::get_if<syntax::Let>(&statements.back());
  if (let == nullptr || let->names.size() > 1 || let->names[0].text != element->tensor.text) {
    tokens.source().refuse_at(
        target.at,
        "an update must directly follow the let or output that gives {} its first values",
        quote(element->tensor.text));
  }
  const std::optional<Op> combine = parse_assignment(tokens);
  syntax::Update update{std::move(axes), std::move(target), combine, parse_expression(tokens), {}};
  if (tokens.accept("if")) update.condition = parse_expression(tokens);
  let->updates.push_back(std::move(update));
}

syntax::Statement parse_statement(TokenReader& tokens) {
  if (tokens.accept("input")) return parse_input(tokens);
  if (tokens.accept("const")) return parse_const(tokens);
  if (tokens.accept("fn")) return parse_function(tokens);
  if (tokens.accept("let")) return as_statement(parse_let(tokens, false));
  if (tokens.accept("output")) return as_statement(parse_let(tokens, true));
  if (tokens.accept("recur")) return parse_recurrence(tokens);
  const std::string_view found = tokens.peek().text;
  std::string remedy =
      suggest(found, {"input", "const", "fn", "let", "output", "update", "recur", "schedule"});
  if (tokens.sees(Kind::Sign)) remedy = "; a statement continues only inside brackets";
  if (found == "//") remedy = "; a comment starts with #";
  tokens.fail("input, const, fn, let, output, update, recur or schedule", remedy);
}

/// Steps have their own parser. It gets each token at its distance from the first, with spaces for
/// the comments between them, so that its positions are those of the file.
Step parse_one_step(TokenReader& tokens) {
  const Offset start = tokens.peek().at;
  std::string text;
  while (!tokens.sees(Kind::LineEnd) && tokens.peek().text != "}") {
    const Token& token = tokens.take();
    text.resize(token.at - start, ' ');
    text += token.text;
  }
  try {
    return parse_step(text);
  } catch (const StepSyntaxError& error) {
    tokens.source().refuse_at(start + error.position(), "{}", error.problem());
  }
}

syntax::Schedule parse_schedule(TokenReader& tokens) {
  const Source& source = tokens.source();
  const syntax::Name result = tokens.name("the name of the kernel's result");
  UserSchedule written{result.text, {}, source.place(result.at)};
  parse_block(tokens, "'{' and the steps", [&] {
    const Offset at = tokens.peek().at;
    if (written.steps.size() == kMostSteps)
      source.refuse_at(at, "a schedule has at most {} steps; split the kernel", kMostSteps);
    written.steps.push_back(parse_one_step(tokens));
    written.step_places.push_back(source.place(at));
  });
  return {result, std::move(written)};
}

}  // namespace

syntax::File parse(const Source& source) {
  TokenReader tokens(source);
  syntax::File file;
  while (!tokens.sees(Kind::FileEnd)) {
    if (tokens.accept("schedule")) {
      file.schedules.push_back(parse_schedule(tokens));
    } else if (tokens.accept("update")) {
      parse_update(tokens, file.statements);
    } else {
      file.statements.push_back(parse_statement(tokens));
    }
    tokens.expect_line_end("the end of the statement");
  }
  return file;
}

std::vector<UserSchedule> parse_schedules(std::string_view text) {
  const syntax::File file = parse(Source("", text));
  if (!file.statements.empty())
    refuse("expected only 'schedule NAME {{ ... }}' blocks, but found a statement");
  return map_each(file.schedules, [](const syntax::Schedule& block) { return block.written; });
}

}  // namespace tilewright::te
