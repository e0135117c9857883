#include "codegen/c/data.h"

#include <array>
#include <bit>

#include "codegen/c/spelling.h"
#include "codegen/library/interface.h"
#include "codegen/library/tables.h"
#include "ir/error.h"

namespace tilewright::c {
namespace {

/// C99 promises string literals of 4,095 bytes, and lines of as many characters. So bytes are an
/// array of rows, which have no room for a terminator, and a row is joined from several lines.
constexpr size_t kRowBytes = 4032;
constexpr size_t kWeightLineBytes = 252;
constexpr size_t kTextLineBytes = 84;

size_t row_count(size_t bytes) { return bytes / kRowBytes + 1; }

/// The last row is never full, so a zero follows the bytes.
std::string rows_declaration(std::string_view name, size_t bytes) {
  return fmt::format("char {}[{}][{}]", name, row_count(bytes), std::min(bytes + 1, kRowBytes));
}

void write_rows(std::ostream& out, std::string_view bytes, size_t line_bytes) {
  for (size_t i = 0; i < row_count(bytes.size()); ++i) {
    const std::string_view row = bytes.substr(i * kRowBytes, kRowBytes);
    std::string text;
    for (size_t start = 0; start == 0 || start < row.size(); start += line_bytes) {
      text += "\n  ";
      append_string_literal(text, row.substr(start, line_bytes));
    }
    out << text << ',';
  }
  out << '\n';
}

void write_text(std::ostream& out, std::string_view name, std::string_view bytes) {
  out << "static const " << rows_declaration(name, bytes.size()) << " = {";
  write_rows(out, bytes, kTextLineBytes);
  out << "};\n";
}

std::string initializer(int64_t number) { return literal(number).text; }

/// A row of a table holds only int64_t.
template <typename Row>
std::string initializer(const Row& row) {
  const auto members = std::bit_cast<std::array<int64_t, sizeof(Row) / sizeof(int64_t)>>(row);
  return "{" + join(map_each(members, [](int64_t each) { return initializer(each); })) + "}";
}

/// C has no empty arrays, so `nothing` stands in for no elements.
void write_array(std::ostream& out, std::string_view declaration, std::vector<std::string> elements,
                 const std::string& nothing) {
  constexpr size_t kWidth = 96;
  if (elements.empty()) elements.push_back(nothing);
  out << "static " << declaration << "[] = {";
  size_t column = kWidth;
  for (const std::string& element : elements) {
    if (column + element.size() > kWidth) {
      out << "\n ";
      column = 1;
    }
    out << ' ' << element << ',';
    column += element.size() + 2;
  }
  out << "\n};\n";
}

template <typename Row>
void write_table(std::ostream& out, std::string_view declaration, const std::vector<Row>& rows) {
  write_array(out, declaration, map_each(rows, [](const Row& row) { return initializer(row); }),
              initializer(Row{}));
}

void declare_weights(std::ostream& out, size_t bytes) {
  out << "\n/* The weights end the file. The other members align them, and are the types that "
         "kernels read. */\n"
      << "union tw_weight_bytes {\n  " << rows_declaration("rows", bytes) << ";\n";
  using enum DType;
  for (const DType type : {F32, F64, U16, U32, U64}) {
    out << fmt::format("  {} {}[{}];\n", memory_type(type), to_string(type),
                       bytes / byte_size(type) + 1);
  }
  out << "};\nstatic const union tw_weight_bytes tw_weights TW_ALIGNED;\n";
}

constexpr std::string_view kModel = R"(
static const tw_model tw_this_model = {
  .totals = tw_totals_row,
  .ports = tw_port_rows,
  .symbols = tw_symbol_rows,
  .formulas = tw_formula_rows,
  .steps = tw_step_rows,
  .phases = tw_phase_rows,
  .lists = tw_lists,
  .text = (const char *)&tw_text_bytes,
  .kernels = tw_kernels,
  .weights = (const char *)&tw_weights,
  .engine = tw_host_engine,
};
)";

constexpr std::string_view kByteOrderCheck =
    R"(#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the weights are stored for a little-endian processor"
#endif
)";

}  // namespace

void write_tables(std::ostream& out, const CompiledModel& model) {
  const ModelTables tables = make_tables(model);
  write_table(out, "const tw_totals tw_totals_row", std::vector{tables.totals});
  write_table(out, "const tw_port tw_port_rows", tables.ports);
  write_table(out, "const tw_symbol tw_symbol_rows", tables.symbols);
  write_table(out, "const tw_formula tw_formula_rows", tables.formulas);
  write_table(out, "const tw_step tw_step_rows", tables.steps);
  write_table(out, "const tw_phase tw_phase_rows", tables.phases);
  write_table(out, "const int64_t tw_lists", tables.lists);
  write_array(out, "tw_kernel *const tw_kernels",
              map_each(model.kernels, [](const KernelObject& kernel) { return kernel.symbol; }),
              "NULL");
  write_text(out, "tw_text_bytes", tables.text);
  write_text(out, "tw_signature_bytes", signature_text(model));
  declare_weights(out, model.weights.bytes());
  out << kModel;
}

void write_weights(std::ostream& out, const CompiledModel& model) {
  const Array weights = model.weights.packed();
  if (weights.size() > 0) out << kByteOrderCheck;
  out << "static const union tw_weight_bytes tw_weights TW_ALIGNED = {{";
  write_rows(out, {reinterpret_cast<const char*>(weights.data()), weights.bytes()},
             kWeightLineBytes);
  out << "}};\n";
}

}  // namespace tilewright::c
