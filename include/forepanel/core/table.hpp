#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace forepanel {

/// One column of a result. Which vector holds it follows from `kind`.
struct Column {
  enum class Kind : std::uint8_t {
    real,     ///< In `reals`; NaN is null.
    integer,  ///< In `integers`, as are the next three.
    flag,
    series,  ///< Like text, but front ends give the ids back their own type.
    time,    ///< Times on the panel's calendar.
    text,    ///< `integers` holds positions in `labels`.
  };

  std::string name;
  Kind kind = Kind::real;
  std::vector<double> reals;
  std::vector<std::int64_t> integers;  ///< In a series or text column, -1 is null.
  std::vector<std::string> labels;

  [[nodiscard]] std::size_t size() const { return reals.size() + integers.size(); }

  /// The text of a row; empty for null.
  [[nodiscard]] std::string_view text(std::size_t row) const;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("kind", self.kind);
    visit("reals", self.reals);
    visit("integers", self.integers);
    visit("labels", self.labels);
  }
};

/// A result with named columns: what a front end turns into a data frame or a file.
struct Table {
  std::vector<Column> columns;

  void add_reals(std::string name, std::vector<double> values);
  void add_integers(std::string name, std::vector<std::int64_t> values,
                    Column::Kind kind = Column::Kind::integer);
  /// An empty string is null.
  void add_texts(std::string name, const std::vector<std::string>& values);
  /// Text that is already coded as positions in `labels`.
  void add_coded(std::string name, std::vector<std::int64_t> codes, std::vector<std::string> labels,
                 Column::Kind kind = Column::Kind::text);

  [[nodiscard]] std::size_t n_rows() const { return columns.empty() ? 0 : columns[0].size(); }

  /// @throws Error with code `invalid_argument` if there is no such column.
  [[nodiscard]] const Column& operator[](std::string_view name) const;

  static void fields(auto& self, auto&& visit) { visit("columns", self.columns); }
};

}  // namespace forepanel
