#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/core/memory.hpp"
#include "forepanel/panel/rows.hpp"
#include "panel/faults.hpp"
#include "panel/grid.hpp"
#include "panel/row_order.hpp"

namespace forepanel {

/// Borrowed rows by series, then time, and the checks that need no grid. `at` is a position in
/// that order. The checks throw `invalid_data`, and show times as `calendar` does.
class SortedRows {
 public:
  /// The target may be absent, as it is from future rows.
  explicit SortedRows(const Rows& rows);
  SortedRows(const SortedRows&) = delete;
  SortedRows& operator=(const SortedRows&) = delete;
  ~SortedRows() = default;

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] const SortedTimes& times() const { return times_; }
  [[nodiscard]] std::size_t n_series() const { return rows_.ids.size(); }
  [[nodiscard]] std::size_t begin(std::size_t series) const { return order_.ranges[series].begin; }
  [[nodiscard]] std::size_t end(std::size_t series) const { return order_.ranges[series].end; }

  [[nodiscard]] double cell(std::span<const double> column, std::size_t at) const {
    return column[order_.rows.empty() ? at : order_.rows[at]];
  }
  /// Adds the cells at the positions `range` to the end of `cells`.
  void append(std::span<const double> column, RowRange range, std::vector<double>& cells) const;
  [[nodiscard]] double value(std::size_t at) const { return cell(rows_.values, at); }
  [[nodiscard]] Time time(const Calendar& calendar, std::size_t at) const {
    return calendar.is_utc ? times_.utc[at] : times_.wall[at];
  }

  /// Calls `visit(series, at)` for each row.
  template <class Visit>
  void each_row(const Visit& visit) const {
    for (std::size_t i = 0; i < n_series(); ++i) {
      for (std::size_t at = begin(i); at < end(i); ++at) visit(i, at);
    }
  }

  void check_numbers(const Calendar& calendar) const;
  void reject_duplicates(const Calendar& calendar) const;

  /// Refuses a lone time far before or after all others: most likely a mistyped year.
  void reject_stray_times(const Calendar& calendar) const;

  /// Throws if there are `gaps`, with the likely way out.
  void reject_gaps(const Faults& gaps) const;

 private:
  void reject_stray_end(const Calendar& calendar, Time end, Time other_end) const;

  const Rows& rows_;
  RowOrder order_;
  std::vector<Time> wall_;  ///< Of rows with instants that were not in order.
  SortedTimes times_;
};

/// The `rows` of a column; an absent column stays empty.
template <class T>
[[nodiscard]] std::vector<T> gather_rows(std::span<const T> column,
                                         const std::vector<std::size_t>& rows) {
  auto gathered = large_vector<T>(column.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < gathered.size(); ++i) gathered[i] = column[rows[i]];
  return gathered;
}

}  // namespace forepanel
