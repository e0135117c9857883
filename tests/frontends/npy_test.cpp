#include "frontends/npy.h"

#include <gmock/gmock.h>

#include "ir/error.h"

namespace tilewright {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using testing::ThrowsMessage;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape,
                   const std::string& is_fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + is_fortran + ", 'shape': " + shape +
         ", }\n";
}

TEST(Npy, WritesWhatNumpyWrites) {
  const std::string bytes = encode_npy(Array::of_integers(DType::I16, {2}, {1, 258}));
  EXPECT_THAT(bytes, StartsWith("\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': False, "
                                "'shape': (2,), }   "s));
  EXPECT_EQ(bytes.substr(127), "\n\1\0\2\1"s);
}

TEST(Npy, ReadsBackEveryTypeAndRank) {
  for (uint8_t number = 0; number <= static_cast<uint8_t>(DType::Bool); ++number) {
    const auto type = static_cast<DType>(number);
    for (const std::vector<int64_t>& dims : {std::vector<int64_t>(), {0}, {5}, {2, 3, 4}}) {
      const Array written = random_array(type, dims, number, 100);
      const Array read = decode_npy(encode_npy(written));
      EXPECT_EQ(read.type(), type == DType::BF16 ? DType::F32 : type);
      EXPECT_EQ(read.dims(), dims);
      EXPECT_EQ(read.reals(), written.reals());
    }
  }
}

TEST(Npy, ReadsFortranOrderBigEndianAndLaterVersions) {
  EXPECT_THAT(decode_npy(npy(header("|u1", "(2, 3)", "True"), "\1\4\2\5\3\6", 2)).integers(),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(decode_npy(npy(header(">i2", "()"), "\1\2", 3)).integers(), ElementsAre(258));
}

TEST(Npy, RefusesDamagedFiles) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"PK\3\4", ".npz"},
      {npy(header("<f4", "(1,)"), "abcd", 4), "version is 4"},
      {npy(header("<f4", "(2,)"), "abcd"), "f32[2] takes 8 bytes, but the file holds 4"},
      {npy(header("<c8", "(1,)"), "abcdefgh"), "'<c8' is not supported"},
      {npy(header("<f4", "(-1,)"), ""), "expected a size"},
      {npy(header("<f4", "(4294967296, 4294967296)"), ""), "64 bits"},
      {npy("{'descr': '<f4'}", "abcd"), "fortran_order"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT([&] { decode_npy(test.first); }, ThrowsMessage<UserError>(HasSubstr(test.second)));
  }
  const std::string whole = npy(header("<f4", "(1,)"), "abcd");
  for (size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THROW(decode_npy(whole.substr(0, length)), UserError) << length;
  }
}

}  // namespace
}  // namespace tilewright
