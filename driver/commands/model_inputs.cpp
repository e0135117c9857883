#include "driver/commands/model_inputs.h"

#include <sstream>

#include "frontends/tensor_file.h"
#include "ir/error.h"
#include "ir/growth.h"
#include "ir/printer.h"
#include "te/interpreter.h"

namespace tilewright {
namespace {

/// Whether symbolic sizes agree with each other is left to the runtime.
bool can_feed(const Array& array, const Buffer& input) {
  return array.type() == input.type() &&
         std::ranges::equal(array.dims(), input.shape(), [](int64_t found, const Index& wanted) {
           return !wanted.is_constant() || wanted.value() == found;
         });
}

/// Exporters state that a size is a sum only in its name, such as "past_length + length".
std::optional<Index> named_sum(const Var& size, const std::vector<Var>& sizes) {
  Index sum;
  int terms = 0;
  std::istringstream words(size.name());
  for (std::string term; std::getline(words >> std::ws, term, '+'); ++terms) {
    term.erase(term.find_last_not_of(' ') + 1);
    const auto other = std::ranges::find(sizes, term, &Var::name);
    if (other == sizes.end()) return std::nullopt;
    sum += *other;
  }
  return terms > 1 ? std::optional(sum) : std::nullopt;
}

}  // namespace

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  return map_each(ports, [](const Port& port) { return port.name; });
}

std::vector<Array> read_inputs(const std::vector<Port>& ports,
                               const std::map<std::string, std::filesystem::path>& files,
                               MissingInput missing) {
  const std::vector<std::string> names = names_of(ports);
  for (const auto& [name, file] : files) {
    if (contains(names, name)) continue;
    refuse("there is no input {}; the model has {}{}", quote(name),
           names.empty() ? "none" : join(map_each(names, quote)), suggest(name, names));
  }
  std::map<std::string, Array> given;
  SizeValues sizes;
  for (const auto& [name, tensor] : ports) {
    const std::string wanted = describe_type(tensor.type(), tensor.shape());
    const auto file = files.find(name);
    if (file == files.end()) {
      if (missing == MissingInput::IsRandom) continue;
      refuse("input {} has no value; give a {} tensor with --input NAME=FILE", quote(name), wanted);
    }
    const Array& array = given.emplace(name, read_tensor(file->second)).first->second;
    if (!can_feed(array, tensor)) {
      refuse("input {} must be {}, but {} holds {}; convert the tensor", quote(name), wanted,
             quote(file->second.string()), describe_type(array.type(), array.shape()));
    }
    note_sizes(tensor, array, sizes);
  }
  Substitution known(sizes.begin(), sizes.end());
  std::vector<Var> all;
  for (const Port& port : ports) append(all, sizes_in(port.tensor.shape()));
  for (const Var& size : all) {
    if (const std::optional<Index> sum = named_sum(size, all))
      known.emplace(size, substituter(known)(*sum));
  }
  uint64_t seed = 0;
  return map_each(ports, [&](const Port& port) {
    if (given.contains(port.name)) return given.at(port.name);
    const Shape shape = substituter(known)(port.tensor.shape());
    return random_array(port.tensor.type(), map_each(shape, estimate), ++seed);
  });
}

}  // namespace tilewright
