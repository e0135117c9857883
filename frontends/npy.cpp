#include "frontends/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "frontends/input_file.h"
#include "ir/printer.h"
#include "te/tensor.h"

namespace tilewright {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

/// NumPy's code for a type, without the byte order: "f4".
std::string type_code(DType type) {
  return fmt::format("{}{}", numpy_name(type).front(), byte_size(type));
}

struct Header {
  DType type = DType::F32;
  bool is_big_endian = false;
  bool is_column_major = false;
  std::vector<int64_t> dims;
};

/// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    std::vector<std::string_view> keys;
    expect("{");
    while (!accept("}")) {
      const std::string_view key = text();
      add_once(keys, key);
      expect(":");
      parse_value(key);
      accept(",");
    }
    if (keys.size() != 3) fail("the keys descr, fortran_order and shape");
    return header_;
  }

 private:
  void parse_value(std::string_view key) {
    if (key == "descr") {
      parse_type();
    } else if (key == "fortran_order") {
      header_.is_column_major = accept("True");
      if (!header_.is_column_major) expect("False");
    } else if (key == "shape") {
      parse_shape();
    } else {
      fail("only the keys descr, fortran_order and shape");
    }
  }

  void parse_type() {
    const std::string_view name = accept("[") ? "record" : text();
    header_.is_big_endian = name.starts_with('>');
    const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
    for (uint8_t number = 0; number <= static_cast<uint8_t>(DType::Bool); ++number) {
      header_.type = static_cast<DType>(number);
      if (header_.type != DType::BF16 && type_code(header_.type) == code) return;
    }
    refuse("the element type {} is not supported; save floats, integers or booleans", quote(name));
  }

  void parse_shape() {
    header_.dims.clear();
    expect("(");
    while (!accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) fail("a size");
      if (header_.dims.size() == kMaxRank) refuse("the rank is above the limit of {}", kMaxRank);
      header_.dims.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // As Python 2 wrote its long integers.
      accept(",");
    }
  }

  std::string_view text() {
    const char mark = accept("\"") ? '"' : '\'';
    if (mark == '\'') expect("'");
    const size_t end = rest_.find(mark);
    if (end == std::string_view::npos) fail("a closing quote");
    const std::string_view result = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return result;
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    refuse("the header is damaged at {}: expected {}; save the array again with numpy.save",
           quote(rest_.substr(0, 20)), wanted);
  }

  std::string_view rest_;
  Header header_;
};

/// Removes the header from the front of `bytes` and returns its text.
std::string_view take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kMagic)) {
    refuse("this is not a .npy file{}; save one array with numpy.save",
           bytes.starts_with("PK") ? " but an archive, such as .npz" : "");
  }
  const auto take = [&](size_t count) {
    if (count > bytes.size()) refuse("the file ends inside its header; save the array again");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  const int version = static_cast<unsigned char>(take(kMagic.size() + 2)[kMagic.size()]);
  if (version < 1 || version > 3) {
    refuse("the format version is {}, not 1 to 3; save the array again with numpy.save", version);
  }
  uint32_t length = 0;
  std::ranges::copy(take(version == 1 ? 2 : 4), reinterpret_cast<char*>(&length));
  return take(length);
}

void copy_from_column_major(std::string_view bytes, Array& array) {
  const std::vector<int64_t>& dims = array.dims();
  const int width = byte_size(array.type());
  for (int64_t stored = 0; stored < array.size(); ++stored) {
    int64_t position = 0;
    int64_t rest = stored;
    for (const int64_t size : dims) {
      position = (position * size) + (rest % size);
      rest /= size;
    }
    std::memcpy(array.data() + (position * width), &bytes[stored * width], width);
  }
}

}  // namespace

Array read_npy(const std::filesystem::path& path) {
  return in_context(path.string(), [&] {
    std::ifstream file = open_input(path);
    std::string bytes(file_size(path), '\0');
    file.read(bytes.data(), std::ssize(bytes));
    return decode_npy(std::string_view(bytes).substr(0, file.gcount()));
  });
}

Array decode_npy(std::string_view bytes) {
  const Header header = HeaderParser(take_header(bytes)).parse();
  const Shape shape(header.dims.begin(), header.dims.end());
  const int width = byte_size(header.type);
  if (const Index needed = element_count(shape) * width; needed != bytes.size()) {
    refuse("{} takes {} bytes, but the file holds {} after its header; save the array again",
           describe_type(header.type, shape), needed.value(), bytes.size());
  }
  Array array(header.type, header.dims);
  if (header.is_column_major) {
    copy_from_column_major(bytes, array);
  } else {
    std::ranges::copy(bytes, reinterpret_cast<char*>(array.data()));
  }
  for (int64_t i = 0; header.is_big_endian && i < array.size(); ++i) {
    std::reverse(array.data() + (i * width), array.data() + ((i + 1) * width));
  }
  // Any byte but 0 is true to NumPy, while kernels count on 1.
  for (int64_t i = 0; header.type == DType::Bool && i < array.size(); ++i)
    array.set(i, array.at(i));
  return array;
}

std::string encode_npy(const Array& array) {
  if (array.type() == DType::BF16) {
    return encode_npy(Array::of_reals(DType::F32, array.dims(), array.reals()));
  }
  const auto sizes = map_each(array.dims(), [](int64_t size) { return std::to_string(size); });
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  byte_size(array.type()) == 1 ? '|' : '<', type_code(array.type()), join(sizes),
                  sizes.size() == 1 ? "," : "");
  constexpr int64_t kPrefix = kMagic.size() + 4;
  constexpr int64_t kAlignment = 64;
  header.resize(round_up(kPrefix + std::ssize(header) + 1, kAlignment) - kPrefix, ' ');
  header.back() = '\n';

  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  bytes += header;
  bytes.append(reinterpret_cast<const char*>(array.data()), array.bytes());
  return bytes;
}

}  // namespace tilewright
