#include "tests/cli/sandbox.h"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "ir/error.h"

namespace tilewright {

namespace fs = std::filesystem;

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit status " << outcome.status << "\n" << outcome.out << outcome.err;
}

Sandbox::Sandbox() {
  std::string pattern = fs::temp_directory_path() / "tilewright-test-XXXXXX";
  ensure(mkdtemp(pattern.data()) != nullptr, "a temporary folder");
  folder_ = pattern;
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Outcome Sandbox::shell(const std::string& script) const {
  write(".script", fmt::format("set -o pipefail\nPATH='{}':$PATH\nSOURCE='{}'\n{}\n",
                               fs::path(TILEWRIGHT_PROGRAM).parent_path().string(),
                               TILEWRIGHT_SOURCE_DIR, script));
  const std::string command = fmt::format("cd '{}' && bash .script >.out 2>.err", folder_.string());
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
}

std::string Sandbox::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

void Sandbox::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
}

void Sandbox::write_model(const std::string& name, const std::string& graph) const {
  const std::string text = "ir_version: 8 opset_import { version: 17 } graph { " + graph + " }";
  onnx::ModelProto model;
  ensure(google::protobuf::TextFormat::ParseFromString(text, &model), "a well-formed test model");
  write(name, model.SerializeAsString());
}

void Sandbox::write_scaling_model(const std::string& name, const std::string& rows,
                                  float factor) const {
  write_model(name, port("input", "x", {rows, "3"}) + port("output", "y", {rows, "3"}) +
                        fmt::format("initializer {{ name: 'k' data_type: 1 dims: 3 "
                                    "float_data: [{0}, {0}, {0}] }} ",
                                    factor) +
                        "node { name: 'scale' op_type: 'Mul' input: ['x', 'k'] output: 'y' }");
}

std::string port(const std::string& role, const std::string& name,
                 const std::vector<std::string>& shape) {
  std::string dims;
  for (const std::string& size : shape) {
    const bool is_number = size.find_first_not_of("0123456789") == std::string::npos;
    dims += is_number ? "dim { dim_value: " + size + " } " : "dim { dim_param: '" + size + "' } ";
  }
  return fmt::format(
      "{} {{ name: '{}' type {{ tensor_type {{ elem_type: 1 shape {{ {} }} }} }} }} ", role, name,
      dims);
}

}  // namespace tilewright
