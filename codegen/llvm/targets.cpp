#include "codegen/llvm/targets.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <array>
#include <map>
#include <memory>
#include <set>

#include "codegen/gpu/device.h"
#include "codegen/llvm/cuda_target.h"
#include "codegen/llvm/machine.h"
#include "ir/error.h"
#include "ir/support.h"
#include "runtime/cpu.h"
#include "runtime/team.h"

namespace tilewright {
namespace {

constexpr std::string_view kX86 = "x86_64-unknown-linux-gnu";
constexpr std::string_view kAarch64 = "aarch64-unknown-linux-gnu";
constexpr std::string_view kSpellings =
    "host, x86-64-v3, x86-64-v4, aarch64, one of those with an extension as in x86-64-v4+vnni, c, "
    "cuda:sm_80 or 'llvm -mcpu=CPU [-mattr=+A,-B] "
    "[-mtriple=TRIPLE]'";

/// A processor that has a short name.
struct Level {
  std::string_view name;
  std::string_view triple;
  std::string_view cpu;
  /// What it has beyond `cpu`, sorted.
  std::string_view features = {};
};

/// A library that serves several takes the first that the processor can run.
constexpr auto kLevels = std::to_array<Level>({
    {"x86-64-v4+amx", kX86, "x86-64-v4",
     "+amx-bf16,+amx-int8,+amx-tile,+avx512bf16,+avx512vbmi,+avx512vnni"},
    {"x86-64-v4+bf16", kX86, "x86-64-v4", "+avx512bf16,+avx512vnni"},
    {"x86-64-v4+vnni", kX86, "x86-64-v4", "+avx512vnni"},
    {"x86-64-v4", kX86, "x86-64-v4"},
    {"x86-64-v3+vnni", kX86, "x86-64-v3", "+avxvnni"},
    {"x86-64-v3", kX86, "x86-64-v3"},
    {"x86-64-v2", kX86, "x86-64-v2"},
    {"aarch64+bf16", kAarch64, "generic", "+bf16,+dotprod,+i8mm"},
    {"aarch64+i8mm", kAarch64, "generic", "+dotprod,+i8mm"},
    {"aarch64+dotprod", kAarch64, "generic", "+dotprod"},
    {"aarch64", kAarch64, "generic"},
});

std::vector<std::string> level_names() {
  return map_each(kLevels, [](const Level& level) { return std::string(level.name); });
}

/// A processor as LLVM is told about it.
struct Processor {
  std::string triple;
  std::string cpu;
  /// What differs from `cpu`. Sorted, so that a processor has one spelling.
  std::map<std::string, bool> changes;

  [[nodiscard]] std::string features() const {
    return join(
        map_each(changes,
                 [](const auto& change) { return (change.second ? "+" : "-") + change.first; }),
        ",");
  }
};

std::vector<std::string> split(llvm::StringRef text, char separator) {
  llvm::SmallVector<llvm::StringRef> parts;
  text.split(parts, separator, /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  return map_each(parts, [](llvm::StringRef part) { return part.str(); });
}

std::unique_ptr<llvm::MCSubtargetInfo> subtarget(const std::string& triple,
                                                 const std::string& cpu = "",
                                                 const std::string& features = "") {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      find_back_end(triple).createMCSubtargetInfo(llvm::Triple(triple), cpu, features));
}

std::set<std::string> enabled_features(const std::string& triple, const std::string& cpu,
                                       const std::string& features) {
  std::set<std::string> names;
  for (const auto& feature : subtarget(triple, cpu, features)->getEnabledProcessorFeatures()) {
    names.insert(feature.Key);
  }
  return names;
}

std::string name_of(const tw_cpu_feature& feature) {
  return llvm::StringRef(feature.word).trim().str();
}

std::string supported_triple(const std::string& spelling) {
  const llvm::Triple triple(llvm::Triple::normalize(spelling));
  const bool is_linux =
      (triple.isOSLinux() && !triple.isAndroid() && !triple.isMusl() && !triple.isX32()) ||
      triple.getArchName() == spelling;
  if (is_linux && triple.getArch() == llvm::Triple::x86_64) return std::string(kX86);
  if (is_linux && triple.getArch() == llvm::Triple::aarch64) return std::string(kAarch64);
  refuse("cannot compile for {}; -mtriple must be x86_64-linux-gnu or aarch64-linux-gnu",
         quote(spelling));
}

std::string host_triple() { return supported_triple(llvm::sys::getProcessTriple()); }

/// A virtual machine may hide features of the processor that it names, and a processor newer than
/// LLVM has more than its name says.
Processor host_processor() {
  Processor host{host_triple(), llvm::sys::getHostCPUName().str()};
  const std::set<std::string> implied = enabled_features(host.triple, host.cpu, "");
  for (const tw_cpu_feature* feature = tw_cpu_features; feature->word != nullptr; ++feature) {
    const bool is_present = tw_missing_feature(feature->word) == nullptr;
    const std::string name = name_of(*feature);
    if (is_present != implied.contains(name)) host.changes[name] = is_present;
  }
  return host;
}

void check_known_to_llvm(const Processor& processor) {
  const auto info = subtarget(processor.triple);
  const auto keys = [](const auto& table) {
    return map_each(table, [](const auto& entry) { return std::string(entry.Key); });
  };
  if (const auto cpus = keys(info->getAllProcessorDescriptions()); !contains(cpus, processor.cpu)) {
    const std::string hint = suggest(processor.cpu, cpus);
    refuse("-mcpu={} is not a processor of {}{}", quote(processor.cpu), processor.triple,
           hint.empty() ? "; use one of LLVM's names, or set -mtriple" : hint);
  }
  const std::vector<std::string> features = keys(info->getAllProcessorFeatures());
  for (const auto& [name, is_on] : processor.changes) {
    if (contains(features, name)) continue;
    refuse("-mattr names {}, which is not a feature of {}{}", quote(name), processor.triple,
           suggest(name, features));
  }
}

Processor parse_llvm_options(const std::vector<std::string>& options) {
  Processor processor{host_triple()};
  std::map<std::string, bool> changes;
  for (const std::string& option : options) {
    const auto [key, value] = llvm::StringRef(option).ltrim('-').split('=');
    if (key == "mcpu" && !value.empty()) {
      processor.cpu = value;
    } else if (key == "mtriple") {
      processor.triple = supported_triple(value.str());
    } else if (key == "mattr") {
      for (const std::string& change : split(value, ',')) {
        changes[llvm::StringRef(change).ltrim("+-").str()] = !change.starts_with('-');
      }
    } else {
      refuse("the target option {} is not known; use -mcpu=CPU, -mattr=+A,-B or -mtriple=TRIPLE",
             quote(option));
    }
  }
  if (processor.cpu == "native" && processor.triple == host_triple()) processor = host_processor();
  if (processor.cpu.empty()) processor.cpu = processor.triple == kX86 ? "x86-64" : "generic";
  for (const auto& [name, is_on] : changes) processor.changes[name] = is_on;
  check_known_to_llvm(processor);
  return processor;
}

Processor parse_processor(const std::string& spelling) {
  if (const auto* level = std::ranges::find(kLevels, spelling, &Level::name);
      level != kLevels.end()) {
    Processor processor{std::string(level->triple), std::string(level->cpu)};
    for (const std::string& change : split(level->features, ','))
      processor.changes[change.substr(1)] = true;
    return processor;
  }
  if (spelling.starts_with("llvm ")) return parse_llvm_options(split(spelling.substr(5), ' '));
  std::vector<std::string> known = {"host", "c", "cuda:sm_80"};
  append(known, level_names());
  refuse("the target {} is not known; use {}{}", quote(spelling), kSpellings,
         suggest(spelling, known));
}

std::string canonical_name(const Processor& processor) {
  const bool is_x86 = processor.triple == kX86;
  for (const Level& level : kLevels) {
    // Tuning records hold x86-64-v2 in LLVM's spelling.
    if (level.triple == processor.triple && level.cpu == processor.cpu &&
        level.features == processor.features() && level.name != "x86-64-v2")
      return std::string(level.name);
  }
  return fmt::format("llvm {}-mcpu={}{}{}", is_x86 ? "" : "-mtriple=aarch64-linux-gnu ",
                     processor.cpu,
                     processor.changes.empty() ? "" : " -mattr=", processor.features());
}

Target describe_processor(const Processor& processor) {
  Target target{Target::Kind::Cpu, canonical_name(processor), processor.triple, processor.cpu,
                processor.features()};
  const std::set<std::string> has = enabled_features(target.triple, target.cpu, target.features);
  const bool is_usable = is_aarch64(target)
                             ? has.contains("neon")
                             : has.contains("64bit") && has.contains("sse2") &&
                                   !has.contains("soft-float") && has.contains("64bit-mode") &&
                                   !has.contains("32bit-mode") && !has.contains("16bit-mode");
  if (!is_usable) {
    refuse("the target {} is not a 64-bit processor with SSE2 or NEON; use {}", quote(target.name),
           kSpellings);
  }
  if (is_aarch64(target)) {
    target.core.vector_bytes = 16;
    target.core.vector_registers = 32;
    target.core.l1_bytes = int64_t{64} << 10;
  } else if (has.contains("avx512f")) {
    target.core.vector_bytes = 64;
    target.core.vector_registers = 32;
    target.core.l2_bytes = int64_t{1} << 20;
  } else if (!has.contains("avx")) {
    target.core.vector_bytes = 16;
  }
  // The processors that have tiles for bf16 are slow at it in vectors.
  target.core.follows_streams = processor.cpu.starts_with("znver");
  if (has.contains("amx-bf16")) target.core.bf16_dot_operations = 4;

  target.extensions.assign(has.begin(), has.end());
  for (const DotInstruction& row : dot_table()) {
    if (target.has(row.extension) && row.vector_bytes == target.core.vector_bytes)
      target.dots.push_back(&row);
  }
  for (const TileInstruction& row : tile_table()) {
    if (target.has(row.extension) && row.shape.lanes == target.lanes(DType::I32))
      target.tiles.push_back(&row);
  }
  return target;
}

/// Only the host's caches are looked up, so a named target gives the same code on every machine.
Target describe_host() {
  Target target = describe_processor(host_processor());
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0)
    target.core.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.core.l2_bytes = bytes;
  return target;
}

/// C is scheduled for the vectors that every 64-bit processor has, and that a C compiler uses when
/// it is given no flags.
Target describe_c() {
  return {
      .kind = Target::Kind::C, .name = "c", .triple = "", .cpu = "", .core = {.vector_bytes = 16}};
}

Target describe(const std::string& spelling) {
  if (spelling.starts_with("cuda")) {
    Target target = describe_cuda(spelling);
    // The host is of this machine's architecture, at its oldest level.
    target.triple = host_triple();
    target.cpu = host_triple() == kX86 ? "x86-64" : "generic";
    return target;
  }
  if (spelling == "host" || spelling == "llvm") return describe_host();
  return spelling == "c" ? describe_c() : describe_processor(parse_processor(spelling));
}

std::vector<Target> describe_all(const std::string& spelling) {
  // TVM's spelling has commas of its own.
  if (spelling.starts_with("llvm ") || !contains(spelling, ',')) return {describe(spelling)};
  std::vector<std::string> others = split(spelling, ',');
  std::vector<Target> targets;
  for (const Level& level : kLevels) {
    if (!targets.empty() && targets.front().triple != level.triple) break;
    if (std::erase(others, level.name) > 0) targets.push_back(describe(std::string(level.name)));
  }
  if (others.empty() && !targets.empty()) return targets;
  refuse(
      "one library can serve several levels of one architecture, but not {}; compile another for "
      "that (the levels are {})",
      quote(others.empty() ? spelling : others.front()), join(level_names()));
}

/// Why this machine cannot run the target's code, or nothing.
std::string obstacle_here(const Target& target) {
  if (target.triple != host_triple()) return "is " + host_triple();
  const tw_cpu_feature* missing = tw_missing_feature(required_features(target).c_str());
  return missing == nullptr ? "" : "lacks " + name_of(*missing);
}

}  // namespace

std::vector<Target> resolve_targets(const std::string& spelling, int threads) {
  if (threads < 0 || threads > TW_MAX_THREADS) {
    refuse("cannot use {} threads; give 1 to {}, or 0 for all available cores", threads,
           int{TW_MAX_THREADS});
  }
  std::vector<Target> targets = describe_all(spelling);
  for (Target& target : targets) {
    if (!target.is_gpu()) target.threads = threads == 0 ? tw_available_cores() : threads;
  }
  return targets;
}

Target resolve_target(const std::string& spelling, int threads) {
  const std::vector<Target> targets = resolve_targets(spelling, threads);
  return *std::find_if(targets.begin(), targets.end() - 1, runs_here);
}

bool runs_here(const Target& target) { return !target.is_gpu() && obstacle_here(target).empty(); }

Target target_to_run(const std::string& spelling, int threads) {
  Target target = resolve_target(spelling, threads);
  check_runs_here(target);
  if (target.is_gpu() &&
      llvm::StringRef(gpu::Device(target.sm).name()).contains_insensitive("simulator"))
    target.name += " on a simulator";
  return target;
}

void check_runs_here(const Target& target) {
  if (target.is_c()) {
    refuse(
        "the target 'c' gives source code, which needs a C compiler before it can run; write it "
        "with `compile` and build it yourself, or use --target host");
  }
  if (const std::string obstacle = obstacle_here(target); !obstacle.empty()) {
    refuse("code for the target {} cannot run on this machine, which {}; use --target host",
           quote(target.name), obstacle);
  }
}

std::string llvm_version() { return LLVM_VERSION_STRING; }

bool is_aarch64(const Target& target) { return target.triple == kAarch64; }

std::string required_features(const Target& target, bool uses_tiles) {
  std::vector<std::string> names = target.extensions;
  if (!uses_tiles) std::erase_if(names, [](const auto& name) { return name.starts_with("amx-"); });
  return names.empty() ? "" : " " + join(names, " ") + " ";
}

}  // namespace tilewright
