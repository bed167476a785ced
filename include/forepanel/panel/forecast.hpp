#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/random.hpp"
#include "forepanel/core/table.hpp"

namespace forepanel {

/// No forecast looks further ahead than this.
inline constexpr int max_horizon = 100'000;

/// No result holds more numbers than this in one array.
inline constexpr double max_cells = 1e9;

/// @throws Error with code `invalid_argument` unless 1 <= horizon <= `max_horizon`, and the
///   forecast of `n_series` stays within `max_cells`.
[[nodiscard]] std::size_t checked_horizon(std::int64_t horizon, std::size_t n_series = 1);

/// What a forecast may offer beyond its mean and median.
enum class Offer : std::uint8_t { quantiles, joint_draws, density };

/// The uncertainty of a forecast. Each call covers one series; `Forecast` owns the loop.
class Distribution {
 public:
  virtual ~Distribution() = default;

  /// Why it lacks `offer`; empty if it has it.
  [[nodiscard]] virtual std::optional<std::string> why_not(Offer offer) const = 0;

  /// The levels that the model learned, if it learned some.
  [[nodiscard]] virtual std::span<const double> own_levels() const { return {}; }

  /// Fills `out` (step, level). `scores` are the standard normal quantiles of `levels`.
  virtual void quantiles(std::size_t series, std::span<const double> levels,
                         std::span<const double> scores, View<double, 2> out) const = 0;

  /// Fills `paths` (step, draw). By default a path keeps one quantile level over all steps.
  virtual void draw(std::size_t series, Random& random, View<double, 2> paths) const;

  /// Fills `out` (step) with the log density of each outcome.
  virtual void log_density(std::size_t series, std::span<const double> outcomes,
                           std::span<double> out) const;
};

/// The one forecast type: a mean, a median and, where the model has one, a distribution.
class Forecast {
 public:
  /// `keys` are the series' `Panel::key`; `mean` and `median` are (series, step).
  Forecast(std::vector<std::uint64_t> keys, Array<double, 2> mean, Array<double, 2> median,
           std::shared_ptr<const Distribution> distribution = nullptr);

  [[nodiscard]] std::size_t n_series() const { return mean_.extent(0); }
  [[nodiscard]] std::size_t horizon() const { return mean_.extent(1); }
  [[nodiscard]] const Array<double, 2>& mean() const { return mean_; }
  [[nodiscard]] const Array<double, 2>& median() const { return median_; }

  /// Why the forecast lacks `offer`; empty if it has it. The calls below throw `unsupported` then.
  [[nodiscard]] std::optional<std::string> why_not(Offer offer) const;

  /// The levels that the model learned, if it learned some.
  [[nodiscard]] std::span<const double> own_levels() const;

  /// (series, step, level), for levels in (0, 1).
  [[nodiscard]] Array<double, 3> quantiles(std::span<const double> levels) const;

  /// (series, step, draw). Without joint draws they come from the quantiles, and only each
  /// step's own distribution is right.
  [[nodiscard]] Array<double, 3> draws(std::size_t count, std::uint64_t seed = 0) const;

  /// (series, step), like `outcomes`.
  [[nodiscard]] Array<double, 2> log_density(View<const double, 2> outcomes) const;

  /// For loops that visit one series at a time and keep nothing.
  [[nodiscard]] const Distribution& distribution_for(Offer offer) const;

 private:
  std::vector<std::uint64_t> keys_;
  Array<double, 2> mean_;
  Array<double, 2> median_;
  std::shared_ptr<const Distribution> distribution_;
};

/// The column of a quantile in the Nixtla convention: "forecast-lo-80" for 0.1.
[[nodiscard]] std::string quantile_column(double level);

/// The lower and upper quantile level of each central interval, given in percent; ascending.
/// @throws Error with code `invalid_argument` for a coverage outside [1, 100).
[[nodiscard]] std::vector<double> interval_quantiles(std::span<const double> coverages);

/// Adds the columns `forecast`, `forecast-median` and one for each level of `quantiles`.
void add_forecast_columns(Table& table, View<const double, 2> mean, View<const double, 2> median,
                          View<const double, 3> quantiles, std::span<const double> levels);

}  // namespace forepanel
