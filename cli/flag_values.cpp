#include "cli/flag_values.h"

#include <charconv>
#include <cmath>
#include <optional>

#include <sstream>
#include "frontends/tensor_file.h"
#include "ir/error.h"

namespace tilewright {
namespace {

[[noreturn]] void reject(std::string_view flag, std::string_view text, std::string_view form) {
  throw UsageError(fmt::format("{} takes {}, but got {}", flag, form, quote(text)));
}

template <typename Number>
std::optional<Number> parse_non_negative(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc() && end == text.end() && value >= 0) return value;
  return std::nullopt;
}

std::optional<std::vector<int64_t>> parse_list(std::string_view text, char separator) {
  std::vector<int64_t> dims;
  for (size_t begin = 0; !text.empty() && begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    const auto extent = parse_non_negative<int64_t>(text.substr(begin, end - begin));
    if (!extent) return std::nullopt;
    dims.push_back(*extent);
    begin = end + 1;
  }
  return dims;
}

template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// A scalar, or with commas a vector. Integers stay exact.
std::optional<Array> parse_values(const std::string& text) {
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::istringstream items(text + ',');
  for (std::string item; std::getline(items >> std::ws, item, ',');) {
    const std::optional<double> real = parse_number<double>(item);
    if (!real) return std::nullopt;
    reals.push_back(*real);
    if (const auto integer = parse_number<int64_t>(item)) integers.push_back(*integer);
  }
  const std::vector<int64_t> dims(reals.size() > 1 ? 1 : 0, std::ssize(reals));
  return integers.size() == reals.size() ? Array::of_integers(DType::I64, dims, integers)
                                         : Array::of_reals(DType::F64, dims, reals);
}

/// A name may hold '=', and a number cannot.
size_t sign_before_number(const std::string& text) { return text.rfind('='); }

/// Both a name and a path may hold '=', so prefer the split that leaves a file that exists.
size_t sign_before_file(const std::string& text) {
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    if (std::error_code ignored; std::filesystem::exists(text.substr(at + 1), ignored)) return at;
  }
  return text.find('=');
}

/// NAME=VALUE. `parse_value` returns an optional.
template <typename Parse>
auto parse_pairs(std::string_view flag, std::string_view form,
                 const std::vector<std::string>& texts, size_t (*find_sign)(const std::string&),
                 const Parse& parse_value) {
  std::map<std::string, typename std::invoke_result_t<Parse, std::string>::value_type> pairs;
  for (const std::string& text : texts) {
    const size_t sign = find_sign(text);
    if (sign == std::string::npos || sign == 0) reject(flag, text, form);
    const auto value = parse_value(text.substr(sign + 1));
    if (!value) reject(flag, text, form);
    if (const std::string name = text.substr(0, sign); !pairs.emplace(name, *value).second) {
      throw UsageError(fmt::format("{} gives {} twice; keep one", flag, quote(name)));
    }
  }
  return pairs;
}

}  // namespace

double parse_duration(const std::string& text) {
  const std::map<char, double> units = {{'s', 1}, {'m', 60}, {'h', 3600}};
  if (!text.empty() && units.contains(text.back())) {
    const auto count = parse_non_negative<double>(text.substr(0, text.size() - 1));
    const double seconds = count.value_or(0) * units.at(text.back());
    if (seconds > 0 && std::isfinite(seconds)) return seconds;
  }
  reject("--time", text, "a positive number with the unit s, m or h, such as 120s");
}

double parse_percentage(const std::string& flag, std::string_view text) {
  const auto value =
      parse_non_negative<double>(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0)));
  if (!value || !std::isfinite(*value)) reject(flag, text, "a percentage, such as 5%");
  return *value / 100;
}

std::map<std::string, int64_t> parse_sizes(const std::string& flag,
                                           const std::vector<std::string>& texts) {
  return parse_pairs(flag, "NAME=N, such as batch=8", texts, sign_before_number,
                     parse_non_negative<int64_t>);
}

std::map<std::string, std::vector<int64_t>> parse_shapes(const std::vector<std::string>& texts) {
  return parse_pairs("--shape", "INPUT=SHAPE, such as image=1x3x224x224", texts, sign_before_number,
                     [](const std::string& text) { return parse_list(text, 'x'); });
}

std::map<std::string, std::vector<int64_t>> parse_samples(const std::vector<std::string>& texts) {
  return parse_pairs(
      "--sample", "NAME=N or NAME=N,N,..., such as length=1,64,512", texts, sign_before_number,
      [](const std::string& text) { return text.empty() ? std::nullopt : parse_list(text, ','); });
}

std::map<std::string, std::string> parse_states(const std::vector<std::string>& texts) {
  return parse_pairs(
      "--state", "OUTPUT=INPUT, such as 'present.*=past.*'", texts, sign_before_number,
      [](const std::string& input) { return input.empty() ? std::nullopt : std::optional(input); });
}

std::map<std::string, Array> parse_constants(const std::vector<std::string>& texts,
                                             std::vector<std::filesystem::path>& files) {
  return parse_pairs("--set", "INPUT=VALUE, with a number, true, false, a list or a .npy file",
                     texts, sign_before_file, [&](const std::string& text) {
                       if (!text.ends_with(".npy") && !text.ends_with(".pb"))
                         return parse_values(text);
                       return std::optional(read_tensor(files.emplace_back(text)));
                     });
}

std::map<std::string, std::filesystem::path> parse_inputs(const std::vector<std::string>& texts) {
  return parse_pairs("--input", "NAME=FILE, such as image=cat.npy", texts, sign_before_file,
                     [](const std::string& file) {
                       return file.empty() ? std::nullopt
                                           : std::optional<std::filesystem::path>(file);
                     });
}

}  // namespace tilewright
