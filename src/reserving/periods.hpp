#pragma once

// Triangles count time in months from January of the year 0.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "forepanel/reserving/triangle.hpp"

namespace forepanel {

/// A year, half, quarter, month or day, as it was written.
struct LossPeriod {
  int month = 0;   ///< Its first one.
  int length = 0;  ///< In months; 0 for a day.
  int day = 1;

  [[nodiscard]] static std::optional<LossPeriod> parse(std::string_view text);

  [[nodiscard]] int last_month() const { return length == 0 ? month : month + length - 1; }
  [[nodiscard]] Time last_day() const;
};

[[nodiscard]] Time start_of_month(int month);
[[nodiscard]] Time end_of_month(int month);
[[nodiscard]] std::string format_day(Time date);

/// The months in "Y", "S", "Q" or "M". `option` is named if it is none of them.
[[nodiscard]] int grain_months(std::string_view grain, std::string_view option);

/// The month in which a cell is valued.
[[nodiscard]] inline int valuation_month(const LossRow& row) { return row.origin + row.lag - 1; }

/// The age at step 0 on the grid that holds `lag`.
[[nodiscard]] inline int first_lag_of(int lag, int step) {
  return ((lag - 1) % step + step) % step + 1;
}

/// "paid_loss of origin 1982 at 84 months".
[[nodiscard]] std::string describe_row(const Triangle& triangle, const LossRow& row);

/// Calls `visit` with each run of rows that agree in `key`, a member function of a row.
void for_each_run(std::span<const LossRow> rows, auto key, const auto& visit) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (end < rows.size() && (rows[end].*key)() == (rows[begin].*key)()) ++end;
    visit(rows.subspan(begin, end - begin));
  }
}

/// Restores the order of `Triangle::rows`.
void sort_rows(std::span<LossRow> rows);

}  // namespace forepanel
