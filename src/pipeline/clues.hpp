#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pipeline/demands.hpp"

namespace forepanel {

/// Series of one kind share their weights and their calibration.
enum class SeriesKind : std::uint8_t {
  dense,
  sparse,  ///< Often zero, and at times that the season does not tell.
};

inline constexpr std::size_t n_series_kinds = 2;

/// What a series' own rows say about its next forecast. Sizes are in the target's units.
struct Clues {
  SeriesKind kind = SeriesKind::dense;
  bool was_negative = false;
  bool is_all_zero = false;
  std::optional<double> constant;  ///< Its value, if many rows never showed another.

  /// The mean error of seasonal naive, or of naive until a cycle has passed; 0 if there is none.
  double scale = 0;
  double calm_scale = 0;  ///< The same without a lone spike, or else `least_reach`.
  /// No side of an interval is given less reach than this. It is 0 only after many exact repeats.
  double least_reach = 0;
  double jitter = 0;           ///< The recent change from one seasonal difference to the next.
  double level = 0;            ///< The recent mean size.
  double usual_level = 0;      ///< The mean size over many cycles.
  Demands demands;             ///< Only of a sparse series.
  std::vector<double> phases;  ///< (step in the next cycle), its errors against the average step's

  /// The scale in typical demands; it grows with how often a sparse series has one.
  [[nodiscard]] double rate() const { return scale / demands.size; }

  /// `history` may hold NaN.
  [[nodiscard]] static Clues of(std::span<const double> history, int season_length);
};

}  // namespace forepanel
