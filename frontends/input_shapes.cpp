#include "frontends/input_shapes.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "ir/error.h"
#include "ir/printer.h"

namespace tilewright {
namespace {

using Sizes = std::map<std::string, int64_t>;

/// Each adds a variant to every kernel that it concerns.
constexpr size_t kMostSampleSets = 32;

template <typename Value>
void check_names(const std::map<std::string, Value>& given, const std::vector<std::string>& known,
                 std::string_view flag, std::string_view kind) {
  for (const auto& [name, value] : given) {
    if (contains(known, name)) continue;
    refuse("{} names {}, but the model has no such {}: it has {}{}", flag, quote(name), kind,
           known.empty() ? "none" : join(map_each(known, quote)), suggest(name, known));
  }
}

/// Names the unnamed sizes, and returns all names.
std::vector<std::string> name_sizes(std::vector<DeclaredInput>& inputs) {
  std::set<std::string> taken;
  const auto for_each_name = [&](const auto& visit) {
    for (DeclaredInput& input : inputs) {
      for (size_t axis = 0; axis < input.shape->size(); ++axis) {
        if (auto* name = std::get_if<std::string>(&(*input.shape)[axis])) visit(*name, input, axis);
      }
    }
  };
  for_each_name([&](const std::string& name, const DeclaredInput&, size_t) {
    if (!name.empty()) taken.insert(name);
  });
  for_each_name([&](std::string& name, const DeclaredInput& input, size_t axis) {
    if (!name.empty()) return;
    name = fmt::format("{}_{}", input.name, axis);
    while (!taken.insert(name).second) name += "_";
  });
  return {taken.begin(), taken.end()};
}

/// Adds to `fixed` what --shape says about the symbols of `input`.
void apply_shape(const DeclaredInput& input, const std::vector<int64_t>& dims, Sizes& fixed) {
  const auto conflict = [&](std::string_view remedy) {
    refuse("--shape gives {} the shape {}, but the model declares {}; {}", quote(input.name),
           to_string(Shape(dims.begin(), dims.end())), to_string(input.shape), remedy);
  };
  if (dims.size() != input.shape->size()) conflict("give one size per axis");
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    match((*input.shape)[axis],
          [&](int64_t size) {
            if (size != dims[axis]) conflict("only symbolic sizes can be chosen");
          },
          [&](const std::string& name) {
            const int64_t size = fixed.emplace(name, dims[axis]).first->second;
            if (size == dims[axis]) return;
            conflict(fmt::format("{} is already {}, so give it that size here", quote(name), size));
          });
  }
}

bool mentions_batch(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return name.find("batch") != std::string::npos;
}

/// Whether the size `name` counts samples that are each large enough to keep the machine busy:
/// images, or by its name sequences. The rows of a matrix are not, as its kernels tile them.
bool is_batch_of(const std::string& name, const DeclaredInput& input) {
  const std::vector<DeclaredSize>& shape = *input.shape;
  if (shape.size() < 2 || shape.front() != DeclaredSize(name)) return false;
  const bool holds_sequences = shape.size() > 2 || std::holds_alternative<std::string>(shape[1]);
  return shape.size() >= 4 || (holds_sequences && mentions_batch(name));
}

int64_t typical_value(const std::string& name, const std::vector<DeclaredInput>& inputs,
                      const Sizes& samples) {
  if (samples.contains(name)) return samples.at(name);
  const auto is_batch = [&](const DeclaredInput& input) { return is_batch_of(name, input); };
  return std::ranges::any_of(inputs, is_batch) ? 1 : Var::kDefaultEstimate;
}

void check_least(const Sizes& sizes, int64_t least) {
  for (const auto& [name, size] : sizes) {
    if (size < least) refuse("the size {} cannot be {}; give {} or more", quote(name), size, least);
  }
}

}  // namespace

std::string to_string(const DeclaredShape& shape) {
  if (!shape) return "[...]";
  const auto spell = [](const DeclaredSize& size) {
    return match(
        size, [](int64_t number) { return std::to_string(number); },
        [](const std::string& name) { return name.empty() ? std::string("?") : name; });
  };
  return "[" + join(map_each(*shape, spell)) + "]";
}

std::vector<Sizes> sample_sets(const ImportOptions& options) {
  std::map<size_t, std::vector<std::string>> names_by_length;
  for (const auto& [name, values] : options.samples) {
    if (values.empty()) refuse("the size {} has no sample; give at least one value", quote(name));
    names_by_length[values.size()].push_back(name);
  }
  std::vector<Sizes> sets(1);
  for (const auto& [length, names] : names_by_length) {
    if (sets.size() * length > kMostSampleSets) {
      refuse(
          "--sample gives more than {} sets of sizes; give fewer values, or lists of one length, "
          "which go together value by value",
          kMostSampleSets);
    }
    for (Sizes& set : std::exchange(sets, {})) {
      for (size_t i = 0; i < length; ++i) {
        for (const std::string& name : names) set[name] = options.samples.at(name)[i];
        check_least(set, 1);
        add_once(sets, set);
      }
    }
  }
  std::ranges::sort(sets, std::greater(), [](const Sizes& set) {
    double product = 1;
    for (const auto& [name, size] : set) product *= static_cast<double>(size);
    return std::pair(product, set);
  });
  return sets;
}

std::vector<Shape> resolve_input_shapes(std::vector<DeclaredInput> inputs,
                                        const ImportOptions& options) {
  check_names(options.shapes, map_each(inputs, [](const DeclaredInput& in) { return in.name; }),
              "--shape", "input");
  for (DeclaredInput& input : inputs) {
    if (input.shape) continue;
    if (!options.shapes.contains(input.name)) {
      refuse("input {} has no declared shape; give one, as in --shape {}=1x3x224x224",
             quote(input.name), input.name);
    }
    input.shape.emplace(options.shapes.at(input.name).size(), std::string());
  }
  const std::vector<std::string> names = name_sizes(inputs);
  check_names(options.dims, names, "--dim", "symbolic size");
  check_names(options.samples, names, "--sample", "symbolic size");

  Sizes fixed = options.dims;
  for (const DeclaredInput& input : inputs) {
    const auto given = options.shapes.find(input.name);
    if (given != options.shapes.end()) apply_shape(input, given->second, fixed);
  }
  check_least(fixed, 0);
  const Sizes largest = sample_sets(options).front();

  std::map<std::string, Index> sizes(fixed.begin(), fixed.end());
  const auto symbol = [&](const std::string& name) {
    if (!sizes.contains(name)) {
      sizes[name] = Var::size(name, typical_value(name, inputs, largest));
    }
    return sizes.at(name);
  };
  return map_each(inputs, [&](const DeclaredInput& input) {
    return map_each(*input.shape, [&](const DeclaredSize& size) {
      return match(size, [](int64_t number) { return Index(number); }, symbol);
    });
  });
}

Sizes allowed_estimates(const Graph& graph) {
  Sizes values;
  for (const SizeCheck& check : graph.program.checks) {
    for (const Index& fact : implied_facts(check.condition, true)) {
      const Index term = fact.with_offset(0);
      const std::optional<Var> size = term.as_var() ? term.as_var() : (-term).as_var();
      const int64_t limit = std::abs(fact.offset());
      if (size && size->source() == nullptr && limit > 0 && estimate(fact) < 0)
        values[size->name()] = limit;
    }
  }
  return values;
}

}  // namespace tilewright
