#include "cli/flag_values.h"

#include <charconv>
#include <cmath>
#include <optional>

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

std::map<std::string, std::filesystem::path> parse_inputs(const std::vector<std::string>& texts) {
  return parse_pairs("--input", "NAME=FILE, such as image=cat.npy", texts, sign_before_file,
                     [](const std::string& file) {
                       return file.empty() ? std::nullopt
                                           : std::optional<std::filesystem::path>(file);
                     });
}

}  // namespace tilewright
