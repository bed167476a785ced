#pragma once

// Closer looks at intervals (series, window, step, 2) and their truths (series, window, step).
// As in `measure_coverage`, entries with a NaN are left out and a mean over nothing is NaN.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "forepanel/conformal/reals.hpp"

namespace forepanel {

/// Supplies the memory of a result as large as the input, once the input has been checked.
using CubeAllocator = std::function<View<double, 3>(Shape<3>)>;

/// (series, window, step)
void winkler_scores(const Reals& intervals, const Reals& truths, double alpha,
                    const CubeAllocator& allocate);

/// (series, window, step)
void pinball_losses(const Reals& predictions, const Reals& truths, double quantile,
                    const CubeAllocator& allocate);

/// (series, run, step): the coverage of each run of `window` successive windows.
void rolling_coverage(const Reals& intervals, const Reals& truths, std::size_t window,
                      const CubeAllocator& allocate);

/// (series, step): the mean over the windows that have both bounds.
[[nodiscard]] Array<double, 2> mean_widths(const Reals& intervals);

struct GroupCoverage {
  std::vector<double> coverage;
  std::vector<double> mean_width;
  std::vector<std::int64_t> count;
  std::vector<double> edges;  ///< Of magnitude bins: one more than the bins.
};

/// `groups` holds a number below `n_groups` for each truth.
[[nodiscard]] GroupCoverage coverage_by_group(const Reals& intervals, const Reals& truths,
                                              std::span<const std::uint32_t> groups,
                                              std::size_t n_groups);

/// Numbers labels of `width` bytes each into `groups`, in order of appearance.
/// Returns the position at which each one first appears.
[[nodiscard]] std::vector<std::int64_t> number_labels(std::string_view labels, std::size_t width,
                                                      std::span<std::uint32_t> groups);

/// Bins of equal count by the absolute `"truth"` or `"midpoint"`. A value on an edge goes to the
/// bin above, and the midpoint of an unbounded interval counts as infinite.
[[nodiscard]] GroupCoverage coverage_by_magnitude(const Reals& intervals, const Reals& truths,
                                                  std::size_t n_bins, std::string_view by);

}  // namespace forepanel
