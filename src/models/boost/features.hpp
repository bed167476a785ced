#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "forepanel/models/boost/lag_boost.hpp"

namespace forepanel::boosting {

/// A covariate that the trees read.
struct Input {
  std::string name;
  Role role = Role::known_future;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("role", self.role);
  }
};

/// What the trees read, in this order: the past, the calendar and the covariates.
struct Features {
  Calendar calendar;
  std::vector<std::uint32_t> lags;
  std::vector<std::uint32_t> windows;
  std::vector<std::uint32_t> differences;
  std::uint32_t n_calendar = 0;  ///< The first few of month, day, weekday and time of day.
  std::uint32_t target_lag = 0;
  std::vector<Input> inputs;

  /// @throws Error with code `invalid_argument` for a covariate that cannot be read.
  [[nodiscard]] static Features choose(const LagBoost& config, const Panel& panel);

  [[nodiscard]] std::size_t n_past() const;
  [[nodiscard]] std::size_t size() const { return n_past() + n_calendar + inputs.size(); }
  [[nodiscard]] bool is_valid() const;

  /// The most values that a row reads.
  [[nodiscard]] std::size_t memory() const;

  /// Fills the start of `row` from the values before the origin, in units of `scale`.
  void fill_past(std::span<const double> past, double scale, std::span<float> row) const;

  /// Fills the calendar's part of `row`, for the time `steps` rows after `from`.
  void fill_calendar(Time from, std::size_t steps, std::span<float> row) const;

  void fill_input(std::size_t input, double value, std::span<float> row) const;

  /// What the trees' prediction for `step` (from 0) is added to; NaN if `past` lacks it.
  [[nodiscard]] double baseline(std::span<const double> past, std::size_t step) const;

  static void fields(auto& self, auto&& visit) {
    visit("calendar", self.calendar);
    visit("lags", self.lags);
    visit("windows", self.windows);
    visit("differences", self.differences);
    visit("n_calendar", self.n_calendar);
    visit("target_lag", self.target_lag);
    visit("inputs", self.inputs);
  }
};

}  // namespace forepanel::boosting
