#pragma once

// The bounds of a series that has only ever been zero. Its own rows tell neither when it will begin
// nor at what size, so the panel tells both: by what followed the forecasts of all such series.

#include <cstddef>
#include <vector>

namespace forepanel {

/// Fading sums over some outcomes of all-zero series: no demand, or one of lognormal size.
struct LaunchOutcomes {
  double n_outcomes = 0;
  double n_demands = 0;
  double logs = 0;  ///< Of the demands' sizes.
  double squared_logs = 0;
  double sizes = 0;
  double squared_sizes = 0;
  bool is_count = true;

  void add(double outcome, double weight);
  void add(const LaunchOutcomes& other);
  void fade(double decay);

  /// At a standard normal `score`; 0 where a demand is too unlikely.
  [[nodiscard]] double quantile(double score) const;

  static void fields(auto& self, auto&& visit) {
    visit("n_outcomes", self.n_outcomes);
    visit("n_demands", self.n_demands);
    visit("logs", self.logs);
    visit("squared_logs", self.squared_logs);
    visit("sizes", self.sizes);
    visit("squared_sizes", self.squared_sizes);
    visit("is_count", self.is_count);
  }
};

struct Launches {
  std::vector<LaunchOutcomes> by_octave;  ///< Of the steps 1, 2, 3 to 4, 5 to 8, and so on.
  LaunchOutcomes of_total;                ///< Of the sums over the first `total_steps`.

  /// `step` counts from 0.
  void add(std::size_t step, double outcome, double weight);
  void add(const Launches& other);
  void fade(double decay);

  /// A step beyond all outcomes is like the last that has some.
  [[nodiscard]] double quantile(std::size_t step, double score) const;

  static void fields(auto& self, auto&& visit) {
    visit("by_octave", self.by_octave);
    visit("of_total", self.of_total);
  }
};

}  // namespace forepanel
