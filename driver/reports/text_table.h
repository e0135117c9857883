// Columns of text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tilewright {

class TextTable {
 public:
  enum class Align : uint8_t { Left, Right };

  struct Column {
    std::string heading;
    Align align = Align::Left;
  };

  explicit TextTable(std::vector<Column> columns);

  /// One cell per column.
  void add_row(std::vector<std::string> cells);

  /// Lines that are longer than `width` bytes are cut short.
  [[nodiscard]] std::string text(size_t width = std::string::npos) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tilewright
