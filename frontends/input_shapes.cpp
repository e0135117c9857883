#include "frontends/input_shapes.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <functional>
#include <sstream>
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

/// Adds to `fixed` what `flag` says about the symbols of `input`.
void apply_shape(const DeclaredInput& input, const std::vector<int64_t>& dims,
                 std::string_view flag, Sizes& fixed) {
  const auto conflict = [&](std::string_view remedy) {
    refuse("{} gives {} the shape {}, but the model declares {}; {}", flag, quote(input.name),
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

/// The shape in which a vector lists the elements of `input`. Its last open size takes the rest.
std::vector<int64_t> shape_for_list(const DeclaredInput& input, int64_t count, const Sizes& fixed) {
  std::vector<int64_t> dims;
  std::optional<size_t> open;
  for (const DeclaredSize& size : *input.shape) {
    const auto* name = std::get_if<std::string>(&size);
    if (name == nullptr || fixed.contains(*name)) {
      dims.push_back(name == nullptr ? std::get<int64_t>(size) : fixed.at(*name));
    } else {
      open = dims.size();
      dims.push_back(1);
    }
  }
  const auto total = [&] { return element_count({dims.begin(), dims.end()}).value(); };
  if (open) dims[*open] = floor_div(count, total());
  if (total() == count) return dims;
  refuse("--set gives {} a list of {} values, but its shape is {}; give one for each element",
         quote(input.name), count, to_string(input.shape));
}

/// A scalar fills an input of any shape, but sizes that only such inputs have are 1.
void apply_constants(const std::vector<DeclaredInput>& inputs, const ImportOptions& options,
                     Sizes& fixed) {
  std::vector<DeclaredSize> given;
  std::vector<DeclaredSize> filled;
  for (const DeclaredInput& input : inputs) {
    const auto value = options.constants.find(input.name);
    const bool is_set = value != options.constants.end();
    if (!is_set || value->second.dims().empty()) {
      append(is_set ? filled : given, *input.shape);
      continue;
    }
    const Array& array = value->second;
    const bool is_list = array.dims().size() == 1;
    apply_shape(input, is_list ? shape_for_list(input, array.size(), fixed) : array.dims(), "--set",
                fixed);
  }
  for (const DeclaredSize& size : filled) {
    const auto* name = std::get_if<std::string>(&size);
    if (name != nullptr && !contains(given, size) && name->find('+') == std::string::npos)
      fixed.emplace(*name, 1);
  }
}

/// Exporters state that a size is a sum only in its name, such as "past_length + length". Returns
/// the parts, if they are all among `names`.
std::vector<std::string> parts_of_sum(const std::string& name,
                                      const std::vector<std::string>& names) {
  std::vector<std::string> parts;
  std::istringstream words(name);
  for (std::string part; std::getline(words >> std::ws, part, '+');) {
    part.erase(part.find_last_not_of(' ') + 1);
    if (!contains(names, part)) return {};
    parts.push_back(part);
  }
  return parts.size() > 1 ? parts : std::vector<std::string>();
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
  const auto input_names = map_each(inputs, std::mem_fn(&DeclaredInput::name));
  check_names(options.shapes, input_names, "--shape", "input");
  check_names(options.constants, input_names, "--set", "input");
  for (DeclaredInput& input : inputs) {
    if (input.shape) continue;
    if (options.constants.contains(input.name) && !options.shapes.contains(input.name)) {
      input.shape.emplace(options.constants.at(input.name).dims().size(), std::string());
      continue;
    }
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
    if (given != options.shapes.end()) apply_shape(input, given->second, "--shape", fixed);
  }
  apply_constants(inputs, options, fixed);
  check_least(fixed, 0);
  const Sizes largest = sample_sets(options).front();

  std::map<std::string, Index> sizes(fixed.begin(), fixed.end());
  const std::function<Index(const std::string&)> symbol = [&](const std::string& name) {
    if (sizes.contains(name)) return sizes.at(name);
    const std::vector<std::string> parts = options.same_sizes.contains(name)
                                               ? std::vector{options.same_sizes.at(name)}
                                               : parts_of_sum(name, names);
    Index size = parts.empty() ? Index(Var::size(name, typical_value(name, inputs, largest))) : 0;
    for (const std::string& part : parts) size += symbol(part);
    return sizes[name] = size;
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
