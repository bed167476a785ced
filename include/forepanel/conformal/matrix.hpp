#pragma once

// The array interface to a panel: a matrix (series, time), padded on the left with NaN so that
// the last column holds every series' latest value.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/conformal/reals.hpp"
#include "forepanel/panel/rows.hpp"

namespace forepanel {

/// (series): the values in each row of a history matrix. `ids` may be empty.
/// @throws Error with code `invalid_data` for an empty row, or a NaN that is not padding.
std::vector<std::size_t> history_lengths(const Reals& history, std::span<const std::string> ids);

[[nodiscard]] Reals to_matrix(const Panel& panel, bool is_single = false);

struct MatrixOptions {
  enum class Align : std::uint8_t { calendar, end };

  std::optional<std::string> freq;
  Align align = Align::calendar;

  static void options(auto& self, auto&& visit) {
    visit("freq", self.freq, any_value(), "Spacing of the rows. Default: the times that occur.");
    visit("align", self.align, one_of({"calendar", "end"}),
          "Whether all series must end together, or each is aligned on its own end.");
  }
};

/// The panel of a long table that can become a matrix. Its one covariate holds `ranks`, each
/// row's position among the sorted distinct times, which `label` spells out for messages.
/// Without `freq` only the ranks count, and the times of `rows` are not read.
/// @throws Error with code `invalid_data` for duplicates, gaps and, unless aligned, early ends.
[[nodiscard]] Panel rows_for_matrix(Rows rows, std::span<const std::int64_t> ranks,
                                    const MatrixOptions& options,
                                    const std::function<std::string(std::int64_t)>& label);

/// The quantile levels that bound a central interval of `level` percent.
[[nodiscard]] std::vector<double> level_to_quantiles(double level);
[[nodiscard]] double quantiles_to_level(double low, double high);

}  // namespace forepanel
