#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "panel/sorted_rows.hpp"

namespace forepanel {

/// A weighted mean that skips empty cells.
struct CellMean {
  double sum = 0;
  double weight = 0;

  void add(double number, double share) {
    if (std::isnan(number)) return;
    sum += share * number;
    weight += share;
  }
  [[nodiscard]] double value() const { return weight > 0 ? sum / weight : not_a_number; }
};

/// A row for each series and period that has any, in that order.
struct PeriodRows {
  Calendar calendar;
  Time last = 0;  ///< The last whole period of a history.
  std::vector<std::string> ids;
  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<double> values;
  std::vector<double> weights;
  std::vector<Covariate> covariates;

  /// It borrows the columns.
  [[nodiscard]] Rows view() const;
};

/// Sums the target over each whole period of `options.aggregate`, and averages the covariates.
/// Nothing without that option, or if the rows are such periods already.
/// @throws Error with code `invalid_data` if the rows are coarser, fill no period, or break the
///   policies for gaps and duplicates.
[[nodiscard]] std::optional<PeriodRows> sum_into_periods(const SortedRows& rows,
                                                         const PanelOptions& options, Notes& notes);

/// Averages the covariates of `future` over each period of `options.aggregate`. `past` holds the
/// rows of the history; those from the period `first` on count too. A covariate in `fills` has that
/// value at the times that neither lists. Nothing if the rows are such periods already.
[[nodiscard]] std::optional<PeriodRows> average_into_periods(
    const Rows& future, const Rows& past, Time first, const PanelOptions& options,
    const std::map<std::string, double>& fills);

}  // namespace forepanel
