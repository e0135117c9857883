#include "autotune/database/record.h"

#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "autotune/space/features.h"
#include "ir/support.h"
#include "runtime/platform.h"

namespace tilewright::tuning {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::array<std::string_view, 5> kStatusNames = {"timed", "unbuilt", "crashed", "overdue",
                                                          "wrong"};

/// Digits beyond the noise would only fill the file.
double rounded(double value, double scale) { return std::round(value * scale) / scale; }

void write(const ScheduleRecord& schedule, Json& json) {
  json["computes"] = schedule.computes;
  json["seconds"] = rounded(schedule.seconds, 1e10);
  if (schedule.relative) json["relative"] = rounded(*schedule.relative, 1e4);
  json["steps"] = map_each(schedule.steps, [](const Step& step) { return to_string(step); });
}

void write(const TrialRecord& trial, Json& json) {
  json["code"] = fmt::format("{:016x}", trial.code);
  json["verdict"] = kStatusNames.at(static_cast<size_t>(trial.status));
  json["relative"] = rounded(trial.relative, 1e4);
  json["answers"] = trial.config;
  json["feature_set"] = kFeatureSet;
  json["features"] = map_each(trial.features, [](float value) { return rounded(value, 1e2); });
}

void write(const PlanRecord& plan, Json& json) {
  json["relative"] = rounded(plan.relative, 1e4);
  json["picks"] = plan.config;
  Json& attempts = json["attempts"] = Json::object();
  for (const auto& [move, attempt] : plan.attempts) {
    attempts[move] = Json::array({rounded(attempt.ratio, 1e4), attempt.was_tuned});
  }
}

double read_number(const Json& json, std::string_view name, double least, double most) {
  const auto value = json.get<double>();
  if (value < least || value > most) refuse("its {} cannot be {}", name, json.dump());
  return value;
}

double read_ratio(const Json& json) { return std::max(read_number(json, "ratio", 0, 1e9), 1e-4); }

ScheduleRecord read_schedule(const Json& json) {
  // Only the steps decide what is compiled, so the rest may be missing or malformed.
  const auto figure = [&](const char* name) -> std::optional<double> {
    const auto found = json.find(name);
    if (found == json.end() || !found->is_number() || *found <= 0) return std::nullopt;
    return found->get<double>();
  };
  const auto computes = json.find("computes");
  return {computes != json.end() && computes->is_string() ? computes->get<std::string>() : "",
          figure("seconds").value_or(0), figure("relative"),
          map_each(json.at("steps").get<std::vector<std::string>>(), parse_step)};
}

TrialRecord read_trial(const Json& json) {
  TrialRecord trial;
  const auto code = json.at("code").get<std::string>();
  const auto [end, error] = std::from_chars(code.data(), code.data() + code.size(), trial.code, 16);
  if (error != std::errc() || *end != '\0') refuse("its code {} is no hash", quote(code));
  const auto name = json.at("verdict").get<std::string>();
  const auto* status = std::ranges::find(kStatusNames, name);
  if (status == kStatusNames.end()) refuse("its verdict {} is not known", quote(name));
  trial.status = static_cast<TrialStatus>(status - kStatusNames.begin());
  trial.relative = read_ratio(json.at("relative"));
  for (const auto& [knob, option] : json.at("answers").get_ref<const Json::object_t&>()) {
    trial.config[knob] = static_cast<int>(read_number(option, "answer", 0, 1e6));
  }
  const Json& features = json.at("features");
  if (json.at("feature_set") == kFeatureSet && features.size() == kFeatureCount) {
    trial.features = map_each(features, [](const Json& value) {
      return static_cast<float>(read_number(value, "feature", -1e6, 1e6));
    });
  }
  return trial;
}

PlanRecord read_plan(const Json& json) {
  PlanRecord plan{json.at("picks").get<PlanConfig>(), read_ratio(json.at("relative"))};
  for (const auto& [key, option] : plan.config) plan.topics.insert(topic_of(key));
  // Format 2 left out each knob that had its first option, so it knew more topics than it shows.
  if (json.at("version") == 2)
    plan.topics.insert({"algorithm", "block", "fusion", "groups", "siblings"});
  for (const auto& [move, attempt] : json.at("attempts").get_ref<const Json::object_t&>()) {
    plan.attempts[move] = {read_ratio(attempt.at(0)), attempt.at(1).get<bool>()};
  }
  return plan;
}

Record read_record(const Json& json) {
  const Json& version = json.at("version");
  if (!version.is_number_integer() || version < 1 || version > kFormatVersion) {
    if (!version.is_number()) refuse("its format version is not a number");
    refuse("it has format version {}, and this release reads versions 1 to {}", version.dump(),
           kFormatVersion);
  }
  // Format 1 had only schedules.
  const auto kind = version == 1 ? "schedule" : json.at("kind").get<std::string>();
  if (kind != "schedule" && kind != "trial" && kind != "plan") {
    refuse("its kind {} is not known", quote(kind));
  }
  Record record;
  record.record_key = {
      json.at(kind == "plan" ? "model" : "kernel").get<std::string>(),
      json.at("target").get<std::string>(),
      static_cast<int>(read_number(json.at("threads"), "thread count", 1, TW_MAX_THREADS))};
  if (kind == "schedule") record.body = read_schedule(json);
  if (kind == "trial") record.body = read_trial(json);
  if (kind == "plan") record.body = read_plan(json);
  if (const auto time = json.find("time"); time != json.end() && time->is_number_integer()) {
    record.time = time->get<int64_t>();
  }
  return record;
}

}  // namespace

std::string digest(std::string_view text) {
  using Wide = __uint128_t;
  constexpr Wide kPrime = (Wide{1} << 88U) | 0x13bU;
  Wide hash = (Wide{0x6c62272e07bb0142U} << 64U) | 0x62b821756295c58dU;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * kPrime;
  return fmt::format("{:032x}", hash);
}

std::string to_line(const Record& record) {
  const std::string_view kind = match(
      record.body, [](const ScheduleRecord&) { return "schedule"; },
      [](const TrialRecord&) { return "trial"; }, [](const PlanRecord&) { return "plan"; });
  Json json = {{"version", kFormatVersion},
               {"kind", kind},
               {kind == "plan" ? "model" : "kernel", record.record_key.digest},
               {"target", record.record_key.target},
               {"threads", record.record_key.threads},
               {"time", record.time}};
  std::visit([&](const auto& body) { write(body, json); }, record.body);
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Record parse_record(std::string_view line) {
  // An ordered object copies its members as it grows, and a copy recurses.
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 16) refuse("it is nested too deeply for a tuning record");
    return true;
  };
  try {
    return read_record(Json::parse(line, limit_depth));
  } catch (const Json::exception&) {
    refuse("it is not a whole tuning record");
  }
}

}  // namespace tilewright::tuning
