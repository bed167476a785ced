#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/panel/panel.hpp"

namespace forepanel::lanes {

/// The principal components of lane profiles. A profile is the asinh of a lane's mean, then its
/// mean standard score at each phase of the season.
struct ProfileBasis {
  std::uint64_t season = 1;
  Time anchor = 0;             ///< A time at phase 0.
  std::vector<double> centre;  ///< (profile)
  Array<double, 2> axes;       ///< (component, profile), by falling variance; 0 beyond the rank

  /// `order` lists the series by key, so that sums do not depend on their positions.
  [[nodiscard]] static ProfileBasis fit(const Panel& panel, std::span<const std::size_t> order,
                                        std::size_t season, std::size_t n_components);

  [[nodiscard]] std::size_t n_components() const { return axes.extent(0); }

  /// Fills `scores` (component) for one series, which need not be among those fitted.
  void embed(const Panel& panel, std::size_t series, std::span<double> scores) const;

  /// Whether `fit` could have given this; a loader asks.
  [[nodiscard]] bool is_valid() const;

  static void fields(auto& self, auto&& visit) {
    visit("season", self.season);
    visit("anchor", self.anchor);
    visit("centre", self.centre);
    visit("axes", self.axes);
  }
};

}  // namespace forepanel::lanes
