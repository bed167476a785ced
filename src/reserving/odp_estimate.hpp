#pragma once

// The Poisson fit of one effect for each origin and each step. On a full run-off triangle it is the
// chain ladder (Renshaw and Verrall 1998); unlike the chain ladder it also takes holes.

#include <cstddef>
#include <vector>

#include "forepanel/reserving/cohort.hpp"

namespace forepanel {

/// The likelihood reads only these totals. Effects are numbered origins first, then steps.
struct OdpMargins {
  explicit OdpMargins(const LossCohort& cohort);

  std::size_t n_origins;
  std::vector<double> totals;                     ///< (effect), of its known increments
  std::vector<std::vector<std::size_t>> crosses;  ///< (effect), those it shares such a cell with
  double total = 0;

  [[nodiscard]] std::size_t size() const { return totals.size(); }

  /// The sum of `effects` over the crosses of effect `k`.
  [[nodiscard]] double exposure(std::size_t k, const std::vector<double>& effects) const {
    double sum = 0;
    for (const std::size_t other : crosses[k]) sum += effects[other];
    return sum;
  }
};

struct OdpEstimate {
  std::vector<double> effects;  ///< A cell's mean is the product of its two; 0 where no loss is.
  double phi = 0;
  double reserve = 0;
  double se = 0;  ///< The analytic prediction error of `reserve` (England and Verrall 1999).
};

/// @throws Error with code `invalid_data` if the losses leave an effect open, and `too_short` if
///   they leave the dispersion open.
[[nodiscard]] OdpEstimate estimate_odp(const LossCohort& cohort, const OdpMargins& margins);

}  // namespace forepanel
