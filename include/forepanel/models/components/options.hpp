#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/options.hpp"
#include "forepanel/models/components/holidays.hpp"
#include "forepanel/panel/future.hpp"

namespace forepanel {

/// A cycle of Fourier terms. As an option it reads (name, period, order[, condition_name]).
struct FourierSeason {
  std::string name;
  double period = 1;  ///< In days; on integer time, in its units.
  int fourier_order = 1;
  std::optional<std::string> condition_name;  ///< A 0/1 column that switches it on.
};

template <>
struct detail::Codec<FourierSeason> {
  static Value write(const FourierSeason& field, const Rule& rule);
  static FourierSeason read(const Value& value, std::string_view name, const Rule& rule);
  static std::string type(const Rule& /*rule*/) { return "Sequence[Any]"; }
};

/// The regression components of a model: trend, seasonalities, events, holidays and regressors.
///
/// A model flattens them into its own options with `ComponentOptions::options(self.part, visit)`,
/// and calls `check` from its own.
struct ComponentOptions : HolidayOptions {
  enum class Trend : std::uint8_t { off, flat, linear, piecewise_linear };
  enum class Mode : std::uint8_t { additive, multiplicative };
  enum class Sharing : std::uint8_t { global, local, glocal };

  static constexpr int max_fourier_order = 200;

  Auto<Trend> trend;  ///< The model resolves "auto"; left open, it is piecewise.
  int n_changepoints = 10;
  double changepoints_range = 0.8;
  double changepoint_l2 = 0.01;
  int daily_fourier_order = 0;
  int weekly_fourier_order = 0;
  int yearly_fourier_order = 0;
  std::vector<FourierSeason> custom_seasonalities;
  Mode seasonality_mode = Mode::additive;
  std::map<std::string, std::vector<int>> events;
  Mode event_mode = Mode::additive;
  std::optional<Mode> holidays_mode;
  std::map<std::string, Mode> future_regressors;
  Sharing trend_mode = Sharing::global;
  Sharing seasonality_global_local = Sharing::global;
  Sharing event_global_local = Sharing::global;
  Sharing regressor_global_local = Sharing::global;
  double local_l2 = 1;

  static void visit_custom_seasonalities(auto& field, auto&& visit) {
    visit("custom_seasonalities", field, any_value(),
          "Other cycles, each as (name, period in days, order[, condition column]).");
  }

  static void visit_events(auto& field, auto&& visit) {
    visit("events", field, between(-Future::max_lead, Future::max_lead),
          "For each 0/1 column, the steps after it that get an effect; negative is before.");
  }

  static void options(auto& self, auto&& visit) {
    const Rule mode = one_of({"additive", "multiplicative"});
    const Rule sharing = one_of({"global", "local", "glocal"});
    const Rule order = between(0, max_fourier_order);
    visit("trend", self.trend, one_of({"off", "flat", "linear", "piecewise_linear"}),
          "Shape of the trend. Auto is off if there are lags and trend_mode is global.");
    visit("n_changepoints", self.n_changepoints, between(0, 200), "Bends of a piecewise trend.");
    visit("changepoints_range", self.changepoints_range, above_and_at_most(0, 1),
          "Share of the training period in which the trend may bend.");
    visit("changepoint_l2", self.changepoint_l2, at_least(0),
          "Penalty on a bend, for each row after it. Less lets the trend bend more.");
    visit("daily_fourier_order", self.daily_fourier_order, order, "Harmonics of the day.");
    visit("weekly_fourier_order", self.weekly_fourier_order, order, "Harmonics of the week.");
    visit("yearly_fourier_order", self.yearly_fourier_order, order, "Harmonics of the year.");
    visit_custom_seasonalities(self.custom_seasonalities, visit);
    visit("seasonality_mode", self.seasonality_mode, mode,
          "Whether seasons add to the trend or are a fraction of it.");
    visit_events(self.events, visit);
    visit("event_mode", self.event_mode, mode,
          "Whether events and holidays add to the trend or are a fraction of it.");
    HolidayOptions::options(self, visit);
    visit("holidays_mode", self.holidays_mode, mode, "Another name for event_mode.");
    visit("future_regressors", self.future_regressors, mode,
          "Columns that are known in advance, each with its mode.");
    visit("trend_mode", self.trend_mode, sharing,
          "Whether series share the trend, have their own, or depart from a shared one.");
    visit("seasonality_global_local", self.seasonality_global_local, sharing,
          "The same choice for seasonalities.");
    visit("event_global_local", self.event_global_local, sharing,
          "The same choice for events and holidays.");
    visit("regressor_global_local", self.regressor_global_local, sharing,
          "The same choice for future regressors.");
    visit("local_l2", self.local_l2, at_least(0), "Penalty on each series' own coefficients.");
  }

  void check() const;

  /// The built-in seasonalities that have an order, then the custom ones.
  [[nodiscard]] std::vector<FourierSeason> seasonalities() const;

  /// The covariates that are read, sorted: conditions, events and future regressors.
  [[nodiscard]] std::vector<std::string> columns() const;

  /// Whether the trend is off and there is nothing else, so that a model can skip the components.
  [[nodiscard]] bool is_empty() const {
    return trend == Trend::off && seasonalities().empty() && events.empty() &&
           future_regressors.empty() && !has_holidays();
  }
};

}  // namespace forepanel
