#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "models/boost/features.hpp"

namespace forepanel::boosting {

/// What a forecast needs of one series.
struct SeriesState {
  std::string id;
  std::uint64_t key = 0;
  Time time = 0;  ///< Of the last row.
  std::uint64_t n_values = 0;
  double total_size = 0;
  double total_change = 0;
  double last = 0;              ///< The latest value that is not missing.
  std::vector<double> recent;   ///< At most `Features::memory` rows.
  std::vector<double> carried;  ///< (input) What stands for its future values; NaN if nothing.

  /// Moves on over series `i` of `rows`.
  void absorb(const Features& features, const Panel& rows, std::size_t i);

  /// The unit of features and targets: the mean absolute value.
  [[nodiscard]] double scale() const;

  /// The unit of errors: the mean absolute change, or the size of a single value.
  [[nodiscard]] double error_unit() const;

  /// Such a series is forecast as its value, which shrunken trees would only approach.
  [[nodiscard]] bool is_constant() const { return total_change == 0; }

  static void fields(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("key", self.key);
    visit("time", self.time);
    visit("n_values", self.n_values);
    visit("total_size", self.total_size);
    visit("total_change", self.total_change);
    visit("last", self.last);
    visit("recent", self.recent);
    visit("carried", self.carried);
  }
};

/// `before`, which is empty for new series, moved on over `rows`.
/// @throws Error with code `invalid_data` for values whose sum overflows.
[[nodiscard]] std::vector<SeriesState> states_after(const Features& features, const Panel& rows,
                                                    std::vector<SeriesState> before = {});

}  // namespace forepanel::boosting
