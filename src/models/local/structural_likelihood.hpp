#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "models/local/structural_filter.hpp"

namespace forepanel {

/// The exact diffuse likelihood of a series, for several sets of variances at once.
///
/// Differencing a series without gaps leaves a moving average, whose banded Toeplitz covariance
/// Schur's algorithm factors in time linear in the period. A series with gaps takes the filter.
class StructuralLikelihood {
 public:
  static constexpr std::size_t n_lanes = 8;
  template <class T>
  using Lanes = std::array<T, n_lanes>;

  /// Borrows `values`, which neither start nor end with a missing one.
  StructuralLikelihood(StructuralForm form, std::span<const double> values);

  /// Only the first `count` lanes are needed.
  [[nodiscard]] Lanes<InnovationSums> operator()(const Lanes<StructuralVariances>& variances,
                                                 std::size_t count) const;

  [[nodiscard]] bool has_gaps() const { return differences_.empty(); }

 private:
  [[nodiscard]] Lanes<InnovationSums> banded(const Lanes<StructuralVariances>& variances) const;

  StructuralForm form_;
  std::span<const double> values_;
  std::vector<double> differences_;
  /// (lag), what a unit of each variance adds to the autocovariance of the differences
  std::vector<StructuralVariances> shares_;
};

}  // namespace forepanel
