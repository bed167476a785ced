#pragma once

// How the combination's forecasts fared. Tallies of disjoint sets of series add up.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "forepanel/core/precise_sum.hpp"
#include "forepanel/core/table.hpp"
#include "forepanel/panel/calendar.hpp"

namespace forepanel {

/// Whether a forecast was made in a backtest, issued to the user, or only teaches the weights.
enum class Source : std::uint8_t { backtest, issued, warm_up };

/// Saves a sum as two numbers. As a record it would name its members again for every series.
void visit_sum(const char* high, const char* low, auto& sum, auto&& visit) {
  visit(high, sum.high);
  visit(low, sum.low);
}

/// The sums over some outcomes.
struct Marks {
  std::int64_t n_cells = 0;
  std::int64_t n_scaled = 0;
  PreciseSum scaled_error;
  PreciseSum excess;                  ///< The mean minus the outcome.
  PreciseSum volume;                  ///< The size of the outcome.
  std::vector<std::int64_t> covered;  ///< (interval), widest first; empty without cells

  /// `told` holds the mean, the median and the ascending bounds.
  void add(double outcome, std::span<const double> told, double scale);
  void add(const Marks& other);

  [[nodiscard]] double bias() const { return excess.value() / volume.value(); }
  [[nodiscard]] double coverage(std::size_t interval) const;

  static void fields(auto& self, auto&& visit) {
    visit("n_cells", self.n_cells);
    visit("n_scaled", self.n_scaled);
    visit_sum("scaled_error", "scaled_error_low", self.scaled_error, visit);
    visit_sum("excess", "excess_low", self.excess, visit);
    visit_sum("volume", "volume_low", self.volume, visit);
    visit("covered", self.covered);
  }
};

/// Adds `n_cells`, `mase`, `bias`, `volume` and a column such as `coverage_80` for each of the
/// `coverages`, in percent.
void add_marks(Table& table, std::span<const Marks* const> rows, std::span<const double> coverages);

/// The sums over the series of a group, at one step of their forecasts.
struct GroupStep {
  PreciseSum value;  ///< Of the means, or of the outcomes' excess over them.
  PreciseSum reach;
  PreciseSum squared_reach;
  std::int64_t n_series = 0;

  void add(double term, double own_reach);
  void add(const GroupStep& other);

  static void fields(auto& self, auto&& visit) {
    visit_sum("value", "value_low", self.value, visit);
    visit_sum("reach", "reach_low", self.reach, visit);
    visit_sum("squared_reach", "squared_reach_low", self.squared_reach, visit);
    visit("n_series", self.n_series);
  }
};

/// Adds step by step; `sums` grows as needed.
void add_steps(std::vector<GroupStep>& sums, std::span<const GroupStep> terms);

struct Tally {
  using Key = std::pair<Source, std::int64_t>;

  std::map<Key, Marks> by_step;  ///< From 1.
  std::map<Key, Marks> by_time;  ///< Of the outcome; on integer time, the job's clock.
  /// By group and the job's clock at the origin: the joint errors of each step.
  std::map<std::pair<std::string, Time>, std::vector<GroupStep>> group_errors;

  void add(const Tally& other);

  /// Bounds what a long life of updates leaves behind.
  void forget_oldest();

  static void fields(auto& self, auto&& visit) {
    visit("by_step", self.by_step);
    visit("by_time", self.by_time);
    visit("group_errors", self.group_errors);
  }
};

}  // namespace forepanel
