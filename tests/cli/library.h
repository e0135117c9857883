// One context of a compiled library, called through DLPack's own header.
#pragma once

#include <dlpack/dlpack.h>

#include <filesystem>
#include <string>
#include <vector>

#include "te/array.h"

namespace tilewright {

class Library {
 public:
  explicit Library(const std::filesystem::path& file, int threads = 0);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  [[nodiscard]] bool has_context() const { return context_ != nullptr; }
  [[nodiscard]] std::string error() const;
  [[nodiscard]] std::string signature() const;

  /// Returns the error's text, or nothing on success.
  std::string call(const std::vector<DLTensor>& inputs, std::vector<DLTensor>& outputs);

 private:
  template <typename Function>
  Function* entry(const std::string& suffix) const;

  std::string name_;
  void* handle_;
  void* context_;
};

/// Points into `array`, which must outlive it.
DLTensor tensor_of(const Array& array);
/// A copy of `tensor`. Its type must be `type`.
Array array_of(const DLTensor& tensor, DType type);

}  // namespace tilewright
