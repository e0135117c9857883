#include "tests/cli/caller.h"

#include <cstring>
#include <fstream>

#include "ir/error.h"
#include "ir/support.h"
#include "tests/cases.h"
#include "tests/cli/case_checks.h"
#include "tests/cli/library.h"

namespace tilewright {
namespace {

namespace fs = std::filesystem;

constexpr int kRefused = 3;

nlohmann::json spec_of(const fs::path& folder) {
  return nlohmann::json::parse(std::ifstream(folder / "case.json"));
}

std::string numbers(const std::vector<int64_t>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int64_t)};
}

std::string description(const Array& array) {
  const DLTensor tensor = tensor_of(array);
  return numbers({tensor.dtype.code, tensor.dtype.bits, tensor.ndim}) + numbers(array.dims());
}

std::string request_with(const std::vector<Array>& inputs, size_t output_count) {
  std::string request = numbers({std::ssize(inputs), static_cast<int64_t>(output_count)});
  for (const Array& input : inputs) {
    request += description(input);
    request.append(reinterpret_cast<const char*>(input.data()), input.bytes());
  }
  return request;
}

}  // namespace

Outcome Caller::build(const std::string& compiler, const std::string& library) const {
  // Most changes leave most of the generated C as it was, so each file goes through ccache.
  const bool is_source = library == "net.c";
  const auto compile = [&](const char* file) {
    return fmt::format("ccache {} -I. -c {} && ", compiler, file);
  };
  return shell(
      "cp $SOURCE/tests/cli/programs/call_exactly.c . && " + compile("call_exactly.c") +
      (is_source ? compile("net.c") : "") +
      fmt::format("{} call_exactly.o {} -lm -o call", compiler, is_source ? "net.o" : library));
}

Outcome Caller::build_for_aarch64(const std::string& flags) {
  emulator = "qemu-aarch64 -L /usr/aarch64-linux-gnu";
  return build(
      TILEWRIGHT_CLANG " --target=aarch64-linux-gnu -fuse-ld=lld -idirafter /usr/include " + flags,
      "net.a -l:libgomp.so.1");
}

std::vector<Array> Caller::call(const std::vector<Array>& inputs,
                                const std::vector<Array>& expected) const {
  Outcome ran =
      run(request_with(inputs, expected.size()) + join(map_each(expected, description), ""));
  EXPECT_EQ(ran.status, 0) << ran.err;
  return map_each(expected, [&](const Array& like) {
    Array result(like.type(), like.dims());
    std::memcpy(result.data(), ran.out.data(), std::min(result.bytes(), ran.out.size()));
    ran.out.erase(0, result.bytes());
    return result;
  });
}

std::string Caller::refusal(const std::vector<Array>& inputs, size_t output_count) const {
  std::string request = request_with(inputs, output_count);
  for (size_t i = 0; i < output_count; ++i) request += numbers({0, 0, -1});
  const Outcome ran = run(request);
  EXPECT_EQ(ran.status, kRefused) << ran.err;
  return ran.err;
}

Outcome Caller::compile_case(const fs::path& folder, const std::string& flags) const {
  const auto arguments = spec_of(folder).value("args", std::vector<std::string>());
  return shell(fmt::format("tilewright compile '{}' -o net --threads 2 {} {}",
                           model_in(folder).string(), flags, join(arguments, " ")));
}

void Caller::check_case(const fs::path& folder) const {
  const nlohmann::json spec = spec_of(folder);
  for (const fs::path& data_set : folders_in(folder)) {
    SCOPED_TRACE(data_set.filename().string());
    const std::vector<Array> inputs = read_tensors(data_set, "input");
    if (spec.contains("refuse")) {
      const auto signature = nlohmann::json::parse(shell(emulator + " ./call signature").out);
      expect_mentions(refusal(inputs, signature.at("outputs").size()), spec);
      continue;
    }
    const std::vector<Array> expected = read_tensors(data_set, "output");
    const std::vector<Array> found = call(inputs, expected);
    for (size_t i = 0; i < found.size(); ++i) {
      SCOPED_TRACE(fmt::format("output {}", i));
      expect_close(found[i], expected[i], spec);
    }
  }
}

Outcome Caller::run(const std::string& request) const {
  write("request", request);
  return shell("OMP_WAIT_POLICY=passive " + emulator + " ./call <request");
}

bool has_emulators() {
  return fs::exists("/usr/bin/qemu-aarch64") && fs::exists("/usr/aarch64-linux-gnu");
}

std::vector<fs::path> cases_that_compile() {
  std::vector<fs::path> cases = all_cases();
  std::erase_if(cases, [](const fs::path& folder) {
    return spec_of(folder).value("refuse", "") == "compile";
  });
  return cases;
}

}  // namespace tilewright
