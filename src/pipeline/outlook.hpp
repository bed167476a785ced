#pragma once

#include <cstddef>
#include <vector>

#include "forepanel/panel/future.hpp"

namespace forepanel {

/// The known-future covariates that the user gave for the steps to be forecast.
class Outlook {
 public:
  /// Borrows `rows`, which may be null.
  Outlook(const Rows* rows, std::size_t horizon) : rows_(rows), horizon_(horizon) {}

  /// The values that follow the series of `history`.
  [[nodiscard]] Future after(const Panel& history) const;

  /// Fails before the long work if a value is missing. A covariate that never changed stays as it
  /// is, and a stale series for which nothing was given falls back to a model without covariates.
  /// @throws Error with code `invalid_data` that names the column, the series and the date.
  void require_complete(const Panel& panel, const std::vector<bool>& is_stale) const;

 private:
  const Rows* rows_;
  std::size_t horizon_;
};

}  // namespace forepanel
