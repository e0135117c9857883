#include "tests/cli/library.h"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstring>

#include "ir/error.h"

namespace tilewright {
namespace {

DLDataType dlpack_type(DType type) {
  constexpr uint8_t kBool = 6;  // DLPack 0.6 has no name for it.
  uint8_t code = is_signed(type) ? kDLInt : kDLUInt;
  if (is_float(type)) code = type == DType::BF16 ? kDLBfloat : kDLFloat;
  return {type == DType::Bool ? kBool : code, static_cast<uint8_t>(byte_size(type) * 8), 1};
}

}  // namespace

template <typename Function>
Function* Library::entry(const std::string& suffix) const {
  void* address = dlsym(handle_, (name_ + "_" + suffix).c_str());
  ensure(address != nullptr, "the library exports " + suffix);
  return reinterpret_cast<Function*>(address);
}

Library::Library(const std::filesystem::path& file, int threads)
    : name_(file.stem()), handle_(dlopen(file.c_str(), RTLD_NOW)) {
  if (handle_ == nullptr) internal_error(dlerror());
  context_ = entry<void*(int)>("create")(threads);
}

Library::~Library() {
  using Destroy = void(void*);
  reinterpret_cast<Destroy*>(dlsym(handle_, (name_ + "_destroy").c_str()))(context_);
  dlclose(handle_);
}

std::string Library::error() const { return entry<const char*(const void*)>("error")(context_); }

std::string Library::signature() const { return entry<const char*()>("signature")(); }

std::string Library::call(const std::vector<DLTensor>& inputs, std::vector<DLTensor>& outputs) {
  const int status = entry<int(void*, const DLTensor*, int, DLTensor*, int)>("call")(
      context_, inputs.data(), static_cast<int>(inputs.size()), outputs.data(),
      static_cast<int>(outputs.size()));
  if (status == 0) return "";
  EXPECT_NE(error(), "");
  return error();
}

DLTensor tensor_of(const Array& array) {
  return {.data = const_cast<std::byte*>(array.data()),
          .device = {kDLCPU, 0},
          .ndim = static_cast<int>(array.dims().size()),
          .dtype = dlpack_type(array.type()),
          .shape = const_cast<int64_t*>(array.dims().data())};
}

Array array_of(const DLTensor& tensor, DType type) {
  EXPECT_EQ(tensor.dtype.code, dlpack_type(type).code);
  ensure(tensor.dtype.bits == dlpack_type(type).bits, "an output of the expected width");
  Array array(type, {tensor.shape, tensor.shape + tensor.ndim});
  std::memcpy(array.data(), static_cast<char*>(tensor.data) + tensor.byte_offset, array.bytes());
  return array;
}

}  // namespace tilewright
