#include "tests/cli/c_target.h"

#include <cstring>

#include "ir/support.h"
#include "tests/cli/library.h"

namespace tilewright {
namespace {

constexpr int kRefused = 3;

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

Outcome CTarget::build(const std::string& compiler) const {
  return shell(compiler + " -I. $SOURCE/tests/cli/programs/call_exactly.c net.c -lm -o call");
}

std::vector<Array> CTarget::call(const std::vector<Array>& inputs,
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

std::string CTarget::refusal(const std::vector<Array>& inputs, size_t output_count) const {
  std::string request = request_with(inputs, output_count);
  for (size_t i = 0; i < output_count; ++i) request += numbers({0, 0, -1});
  const Outcome ran = run(request);
  EXPECT_EQ(ran.status, kRefused) << ran.err;
  return ran.err;
}

Outcome CTarget::run(const std::string& request) const {
  write("request", request);
  return shell("OMP_WAIT_POLICY=passive ./call <request");
}

}  // namespace tilewright
