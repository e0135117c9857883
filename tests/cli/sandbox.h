// A fixture that runs commands in an empty folder of its own.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

namespace tilewright {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

MATCHER(succeeds, "") { return arg.status == 0; }

MATCHER_P2(fails, status, message, "") {
  return arg.status == status && arg.err.find(message) != std::string::npos;
}

class Sandbox : public testing::Test {
 protected:
  Sandbox();
  ~Sandbox() override;

  /// Runs bash in the folder. `tilewright` is on the path, and $SOURCE is the checkout.
  [[nodiscard]] Outcome shell(const std::string& script) const;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::string read(const std::string& name) const;
  void write(const std::string& name, const std::string& bytes) const;

  /// Writes an ONNX file. `graph` is the inside of a GraphProto in protobuf's text format.
  void write_model(const std::string& name, const std::string& graph) const;
  /// y = x * `factor`, for x of the shape [`rows`, 3].
  void write_scaling_model(const std::string& name, const std::string& rows, float factor) const;

 private:
  std::filesystem::path folder_;
};

/// The text that declares an f32 "input" or "output". A size is a number or a symbol.
std::string port(const std::string& role, const std::string& name,
                 const std::vector<std::string>& shape);

}  // namespace tilewright
