#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forepanel/models/components/options.hpp"
#include "forepanel/models/configured.hpp"

namespace forepanel {

/// A ridge regression of each series on a bending trend, seasons, events and regressors, in the
/// manner of Taylor and Letham (2018).
struct PiecewiseLinearSeasonal : HolidayOptions {
  static constexpr std::string_view name = "piecewise_linear";
  static constexpr std::string_view class_name = "PiecewiseLinearSeasonalForecaster";
  static constexpr std::string_view summary =
      "A regression of each series on a bending trend, seasons, events and regressors.";
  static constexpr bool is_shared = false;

  enum class Growth : std::uint8_t { linear, flat, logistic };
  enum class Loss : std::uint8_t { squared, huber };

  Growth growth = Growth::linear;
  ComponentOptions::Mode component_mode = ComponentOptions::Mode::additive;
  int changepoints = 12;
  double changepoint_range = 0.8;
  std::optional<double> cap;
  std::optional<double> floor;
  std::optional<int> season_length;
  Auto<int> daily_fourier_order;
  Auto<int> weekly_fourier_order;
  Auto<int> yearly_fourier_order;
  std::vector<FourierSeason> custom_seasonalities;
  std::map<std::string, std::vector<int>> events;
  std::vector<std::string> extra_regressors;
  double changepoint_l2_regularization = 0.05;
  double seasonality_l2_regularization = 0.01;
  double event_l2_regularization = 0.01;
  double regressor_l2_regularization = 0.01;
  Loss fit_loss = Loss::squared;
  double huber_delta = 1.345;

  static void options(auto& self, auto&& visit) {
    const Rule order = between(0, ComponentOptions::max_fourier_order);
    const Rule penalty = between(0, 1e12);
    visit("growth", self.growth, one_of({"linear", "flat", "logistic"}), "Shape of the trend.");
    visit("component_mode", self.component_mode, one_of({"additive", "multiplicative"}),
          "Whether seasons, events and regressors add to the trend or are a fraction of it.");
    visit("changepoints", self.changepoints, between(0, 200),
          "Bends of the trend; at most one for every four values.");
    visit("changepoint_range", self.changepoint_range, above_and_at_most(0, 1),
          "Share of the series in which the trend may bend.");
    visit("cap", self.cap, any_value(), "Upper limit of a logistic trend.");
    visit("floor", self.floor, any_value(), "Lower limit of a logistic trend. Default: 0.");
    visit("season_length", self.season_length, between(1, 1'000'000),
          "Steps in one cycle, in place of the automatic seasons of the calendar.");
    visit("daily_fourier_order", self.daily_fourier_order, order,
          "Harmonics of the day. Auto is 4, given two days of data.");
    visit("weekly_fourier_order", self.weekly_fourier_order, order,
          "Harmonics of the week. Auto is 3, given two weeks of data.");
    visit("yearly_fourier_order", self.yearly_fourier_order, order,
          "Harmonics of the year. Auto is 10, given two years of data.");
    ComponentOptions::visit_custom_seasonalities(self.custom_seasonalities, visit);
    ComponentOptions::visit_events(self.events, visit);
    HolidayOptions::options(self, visit);
    visit("extra_regressors", self.extra_regressors, any_value(),
          "Columns that are known in advance.");
    visit("changepoint_l2_regularization", self.changepoint_l2_regularization, penalty,
          "Penalty on a bend. Less lets the trend bend more.");
    visit("seasonality_l2_regularization", self.seasonality_l2_regularization, penalty,
          "Penalty on a harmonic.");
    visit("event_l2_regularization", self.event_l2_regularization, penalty,
          "Penalty on the effect of an event or a holiday.");
    visit("regressor_l2_regularization", self.regressor_l2_regularization, penalty,
          "Penalty on the effect of a regressor.");
    visit("fit_loss", self.fit_loss, one_of({"squared", "huber"}), "Huber's resists outliers.");
    visit("huber_delta", self.huber_delta, above(0),
          "Robust standard deviations beyond which Huber's loss weighs a row down.");
  }
  void check() const;

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 3; }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
