// The text form of steps.
#include "schedules/step.h"

#include <cctype>
#include <charconv>
#include <map>

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {
namespace {

using namespace steps;

std::string spell(const LoopName& name) { return name.stage + "." + name.loop; }

class StepReader {
 public:
  explicit StepReader(std::string_view text) : text_(text) {}

  Step read() {
    const std::string verb = name();
    const auto found = verbs().find(verb);
    if (found == verbs().end()) {
      const auto known = map_each(verbs(), [](const auto& entry) { return entry.first; });
      const std::string problem = fmt::format("{} is no schedule step{} (the steps are {})",
                                              quote(verb), suggest(verb, known), join(known));
      throw StepSyntaxError(problem, problem, position_ - verb.size());
    }
    expect("(");
    Step step = found->second(*this);
    skip_spaces();
    if (position_ != text_.size()) fail("the end of the step");
    return step;
  }

 private:
  using Verbs = std::map<std::string, Step (*)(StepReader&)>;

  // The members of a braced list are evaluated in order, which these rely on.
  static const Verbs& verbs() {
    using R = StepReader;
    static const Verbs table = {
        {"split",
         [](R& r) -> Step {
           return Split{r.loop(), r.then(",").number(), r.result(), r.then(",").name()};
         }},
        {"fuse", [](R& r) -> Step { return Fuse{r.name(), r.more_names(), r.result()}; }},
        {"reorder", [](R& r) { return r.close(Reorder{r.name(), r.more_names()}); }},
        {"vectorize", [](R& r) { return r.close(Vectorize{r.loop()}); }},
        {"unroll", [](R& r) { return r.close(Unroll{r.loop()}); }},
        {"parallel", [](R& r) { return r.close(Parallel{r.loop()}); }},
        {"compute_at", [](R& r) { return r.close(ComputeAt{r.name(), r.then(",").loop()}); }},
        {"store_at", [](R& r) { return r.close(StoreAt{r.name(), r.then(",").loop_or_root()}); }},
        {"rfactor",
         [](R& r) -> Step { return RFactor{r.loop(), r.then(",").number(), r.result()}; }},
        {"inline", [](R& r) { return r.close(Inline{r.name()}); }},
        {"cache_read",
         [](R& r) -> Step { return CacheRead{r.name(), r.then(",").name(), r.result()}; }},
        {"cache_write", [](R& r) -> Step { return CacheWrite{r.name(), r.result()}; }},
        {"layout", [](R& r) { return r.close(SetLayout{r.name(), r.more_parts()}); }},
        {"prefetch", [](R& r) { return r.close(steps::Prefetch{r.name(), r.then(",").loop()}); }},
        {"bind", [](R& r) { return r.close(Bind{r.loop(), r.then(",").blocks_or_threads()}); }},
        {"as_matrix",
         [](R& r) -> Step {
           return AsMatrix{r.name(), r.then(",").number(), r.then(",").number(),
                           r.then(",").number(), r.result()};
         }},
        {"double_buffer", [](R& r) { return r.close(DoubleBuffer{r.name(), false}); }},
        {"copy_async",
         [](R& r) {
           return r.close(DoubleBuffer{r.name(), true, r.accept(",") ? r.number() : 2});
         }},
        {"swizzle", [](R& r) { return r.close(Swizzle{r.name()}); }},
        {"partition",
         [](R& r) -> Step { return Partition{r.name(), r.then(",").number(), r.result()}; }},
        {"tensorize",
         [](R& r) { return r.close(Tensorize{r.loop(), r.accept(",") ? r.name() : ""}); }},
    };
    return table;
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw StepSyntaxError(
        fmt::format("expected {} at character {} of {}", wanted, position_ + 1, quote(text_)),
        fmt::format("expected {} here; docs/schedules.md shows each step", wanted), position_);
  }

  void skip_spaces() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
  }

  bool accept(std::string_view sign) {
    skip_spaces();
    if (!text_.substr(position_).starts_with(sign)) return false;
    position_ += sign.size();
    return true;
  }

  void expect(std::string_view sign) {
    if (!accept(sign)) fail(quote(sign));
  }

  StepReader& then(std::string_view sign) {
    expect(sign);
    return *this;
  }

  Step close(Step step) {
    expect(")");
    return step;
  }

  std::string name() {
    skip_spaces();
    size_t end = position_;
    while (end < text_.size() &&
           (std::isalnum(static_cast<unsigned char>(text_[end])) != 0 || text_[end] == '_')) {
      ++end;
    }
    std::string word(text_.substr(position_, end - position_));
    if (!is_identifier(word)) fail("a name");
    position_ = end;
    return word;
  }

  int number() {
    skip_spaces();
    int value = 0;
    const char* start = std::to_address(text_.begin() + static_cast<ptrdiff_t>(position_));
    const auto [end, error] = std::from_chars(start, std::to_address(text_.end()), value);
    if (error != std::errc()) fail("a number below 2^31");
    position_ += end - start;
    return value;
  }

  std::string result() { return then(")").then("->").name(); }
  LoopName loop() { return {name(), then(".").name()}; }

  std::optional<LoopName> loop_or_root() {
    std::string stage = name();
    if (accept(".")) return LoopName{std::move(stage), name()};
    if (stage != "root") fail("STAGE.LOOP or 'root'");
    return std::nullopt;
  }

  Bind::To blocks_or_threads() {
    if (accept("blocks")) return Bind::To::Blocks;
    if (!accept("threads")) fail("'blocks' or 'threads'");
    return Bind::To::Threads;
  }

  std::vector<std::string> more_names() {
    std::vector<std::string> names;
    while (accept(",")) names.push_back(name());
    return names;
  }

  std::vector<Layout::Part> more_parts() {
    std::vector<Layout::Part> parts;
    while (accept(",")) {
      Layout::Part part{number()};
      if (accept("/")) {
        part = {part.axis, Layout::Role::Outer, number()};
      } else if (accept("%")) {
        part = {part.axis, Layout::Role::Inner, number()};
      }
      parts.push_back(part);
    }
    return parts;
  }

  std::string_view text_;
  size_t position_ = 0;
};

std::string list_after(const std::string& first, std::vector<std::string> rest) {
  rest.insert(rest.begin(), first);
  return join(rest);
}

}  // namespace

std::string to_string(const Step& step) {
  using fmt::format;
  return match(
      step,
      [](const Split& s) {
        return format("split({}, {}) -> {}, {}", spell(s.loop), s.factor, s.outer, s.inner);
      },
      [](const Fuse& s) { return format("fuse({}) -> {}", list_after(s.stage, s.loops), s.fused); },
      [](const Reorder& s) { return format("reorder({})", list_after(s.stage, s.loops)); },
      [](const Vectorize& s) { return format("vectorize({})", spell(s.loop)); },
      [](const Unroll& s) { return format("unroll({})", spell(s.loop)); },
      [](const Parallel& s) { return format("parallel({})", spell(s.loop)); },
      [](const ComputeAt& s) { return format("compute_at({}, {})", s.stage, spell(s.loop)); },
      [](const StoreAt& s) {
        return format("store_at({}, {})", s.stage, s.loop ? spell(*s.loop) : "root");
      },
      [](const RFactor& s) {
        return format("rfactor({}, {}) -> {}", spell(s.loop), s.factor, s.partial);
      },
      [](const Inline& s) { return format("inline({})", s.stage); },
      [](const CacheRead& s) {
        return format("cache_read({}, {}) -> {}", s.tensor, s.reader, s.copy);
      },
      [](const CacheWrite& s) { return format("cache_write({}) -> {}", s.stage, s.local); },
      [](const SetLayout& s) {
        const auto spell_part = [](const Layout::Part& part) { return to_string(part); };
        return format("layout({})", list_after(s.tensor, map_each(s.parts, spell_part)));
      },
      [](const steps::Prefetch& s) { return format("prefetch({}, {})", s.tensor, spell(s.loop)); },
      [](const Bind& s) {
        return format("bind({}, {})", spell(s.loop),
                      s.to == Bind::To::Blocks ? "blocks" : "threads");
      },
      [](const AsMatrix& s) {
        return format("as_matrix({}, {}, {}, {}) -> {}", s.stage, s.rows, s.columns, s.depth,
                      s.product);
      },
      [](const DoubleBuffer& s) {
        return format("{}({}{})", s.is_async ? "copy_async" : "double_buffer", s.stage,
                      s.buffers == 2 ? "" : format(", {}", s.buffers));
      },
      [](const Swizzle& s) { return format("swizzle({})", s.stage); },
      [](const Partition& s) {
        return format("partition({}, {}) -> {}", s.stage, s.parts, s.owner);
      },
      [](const Tensorize& s) {
        return format("tensorize({}{}{})", spell(s.loop), s.instruction.empty() ? "" : ", ",
                      s.instruction);
      });
}

Step parse_step(std::string_view text) { return StepReader(text).read(); }

Step rename(Step step, const std::function<std::string(const std::string&)>& stage_name,
            const std::function<std::string(const LoopName&)>& loop_name) {
  const auto stages = [&](auto&... names) { ((names = stage_name(names)), ...); };
  const auto loop = [&](LoopName& name) { name = {stage_name(name.stage), loop_name(name)}; };
  const auto loops = [&](const std::string& stage, std::vector<std::string>& names) {
    for (std::string& name : names) name = loop_name({stage, name});
  };
  match(
      step,
      [&](Split& s) {
        s.outer = loop_name({s.loop.stage, s.outer});
        s.inner = loop_name({s.loop.stage, s.inner});
        loop(s.loop);
      },
      [&](Fuse& s) {
        s.fused = loop_name({s.stage, s.fused});
        loops(s.stage, s.loops);
        stages(s.stage);
      },
      [&](Reorder& s) {
        loops(s.stage, s.loops);
        stages(s.stage);
      },
      [&](Vectorize& s) { loop(s.loop); }, [&](Unroll& s) { loop(s.loop); },
      [&](Parallel& s) { loop(s.loop); },
      [&](ComputeAt& s) {
        stages(s.stage);
        loop(s.loop);
      },
      [&](StoreAt& s) {
        stages(s.stage);
        if (s.loop) loop(*s.loop);
      },
      [&](RFactor& s) {
        loop(s.loop);
        stages(s.partial);
      },
      [&](Inline& s) { stages(s.stage); },
      [&](CacheRead& s) { stages(s.tensor, s.reader, s.copy); },
      [&](CacheWrite& s) { stages(s.stage, s.local); }, [&](SetLayout& s) { stages(s.tensor); },
      [&](steps::Prefetch& s) {
        stages(s.tensor);
        loop(s.loop);
      },
      [&](Bind& s) { loop(s.loop); }, [&](AsMatrix& s) { stages(s.stage, s.product); },
      [&](DoubleBuffer& s) { stages(s.stage); }, [&](Swizzle& s) { stages(s.stage); },
      [&](Partition& s) {
        s.owner = loop_name({s.stage, s.owner});
        stages(s.stage);
      },
      [&](Tensorize& s) { loop(s.loop); });
  return step;
}

}  // namespace tilewright
