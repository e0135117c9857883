#include "driver/reports/text_table.h"

#include "ir/error.h"
#include "ir/support.h"

namespace tilewright {

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)) {
  add_row(map_each(columns_, [](const Column& column) { return column.heading; }));
}

void TextTable::add_row(std::vector<std::string> cells) {
  ensure(cells.size() == columns_.size(), "one cell per column");
  rows_.push_back(std::move(cells));
}

std::string TextTable::text(size_t width) const {
  constexpr std::string_view kEllipsis = "...";
  std::vector<size_t> widths(columns_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows_) {
    const size_t start = text.size();
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += (columns_[i].align == Align::Left ? row[i] + padding : padding + row[i]) + "  ";
    }
    text.resize(text.find_last_not_of(' ') + 1);
    if (text.size() - start > width) {
      size_t end = start + width - kEllipsis.size();
      while ((static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80U)
        --end;  // Inside a character.
      text.replace(end, std::string::npos, kEllipsis);
    }
    text += '\n';
  }
  return text;
}

}  // namespace tilewright
