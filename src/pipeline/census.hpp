#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "pipeline/tally.hpp"

namespace forepanel {

/// The latest forecasts of a group's series, added up for each step after the panel's last date.
struct GroupOutlook {
  std::vector<GroupStep> steps;
  bool has_floor = true;
  /// The highest upper bounds of a member that is all zeros, whose launch no error foretells:
  /// (step, level) and then the levels of the lead time. Empty without such a member.
  std::vector<double> launch_bounds;

  void raise_launch_bound(std::size_t position, double bound);

  static void fields(auto& self, auto&& visit) {
    visit("steps", self.steps);
    visit("has_floor", self.has_floor);
    visit("launch_bounds", self.launch_bounds);
  }
};

/// What is known of a set of series as it stands. Those of disjoint sets add up.
struct Census {
  std::int64_t n_series = 0;
  std::int64_t n_values = 0;
  std::int64_t n_sparse = 0;
  std::int64_t n_short = 0;         ///< Grouped series whose forecasts end before their groups' do.
  std::vector<PreciseSum> weights;  ///< (model), over the series
  std::map<std::string, GroupOutlook> groups;

  void add(const Census& other);

  static void fields(auto& self, auto&& visit) {
    visit("n_series", self.n_series);
    visit("n_values", self.n_values);
    visit("n_sparse", self.n_sparse);
    visit("n_short", self.n_short);
    visit("weights", self.weights);
    visit("groups", self.groups);
  }
};

}  // namespace forepanel
