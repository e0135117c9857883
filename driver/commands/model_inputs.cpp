#include "driver/commands/model_inputs.h"

#include "frontends/tensor_file.h"
#include "ir/error.h"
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

}  // namespace

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  return map_each(ports, [](const Port& port) { return port.name; });
}

std::vector<Array> read_inputs(const std::vector<Port>& ports,
                               const std::map<std::string, std::filesystem::path>& files,
                               MissingInput missing, SizeValues sizes) {
  const std::vector<std::string> names = names_of(ports);
  for (const auto& [name, file] : files) {
    if (contains(names, name)) continue;
    refuse("there is no input {}; the model has {}{}", quote(name),
           names.empty() ? "none" : join(map_each(names, quote)), suggest(name, names));
  }
  std::map<std::string, Array> given;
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
  const Substitution known(sizes.begin(), sizes.end());
  uint64_t seed = 0;
  return map_each(ports, [&](const Port& port) {
    if (given.contains(port.name)) return given.at(port.name);
    const Shape shape = substituter(known)(port.tensor.shape());
    return random_array(port.tensor.type(), map_each(shape, estimate), ++seed);
  });
}

}  // namespace tilewright
