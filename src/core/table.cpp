#include "forepanel/core/table.hpp"

#include <unordered_map>
#include <utility>

#include "forepanel/core/error.hpp"

namespace forepanel {

std::string_view Column::text(std::size_t row) const {
  const std::int64_t code = integers.at(row);
  return code < 0 ? std::string_view() : labels.at(static_cast<std::size_t>(code));
}

void Table::add_reals(std::string name, std::vector<double> values) {
  columns.push_back({.name = std::move(name), .reals = std::move(values)});
}

void Table::add_integers(std::string name, std::vector<std::int64_t> values, Column::Kind kind) {
  columns.push_back({.name = std::move(name), .kind = kind, .integers = std::move(values)});
}

void Table::add_texts(std::string name, const std::vector<std::string>& values) {
  std::unordered_map<std::string_view, std::int64_t> known{{"", -1}};
  std::vector<std::string> labels;
  std::vector<std::int64_t> codes;
  codes.reserve(values.size());
  for (const std::string& value : values) {
    const auto [entry, is_new] = known.try_emplace(value, std::ssize(labels));
    if (is_new) labels.push_back(value);
    codes.push_back(entry->second);
  }
  add_coded(std::move(name), std::move(codes), std::move(labels));
}

void Table::add_coded(std::string name, std::vector<std::int64_t> codes,
                      std::vector<std::string> labels, Column::Kind kind) {
  add_integers(std::move(name), std::move(codes), kind);
  columns.back().labels = std::move(labels);
}

const Column& Table::operator[](std::string_view name) const {
  for (const Column& column : columns) {
    if (column.name == name) return column;
  }
  fail(ErrorCode::invalid_argument, "the table has no column '", name, "'");
}

}  // namespace forepanel
