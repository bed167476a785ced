#pragma once

#include <optional>
#include <string>
#include <vector>

#include "forepanel/models/configured.hpp"

namespace forepanel {

void visit_arima_regressors(auto& regressors, auto&& visit) {
  visit("extra_regressors", regressors, any_value(),
        "Known-future covariates to regress on; the errors then follow the ARIMA model.");
}

/// Seasonal ARIMA of given orders, fitted by exact maximum likelihood.
struct Arima {
  static constexpr std::string_view name = "arima";
  static constexpr std::string_view class_name = "ArimaForecaster";
  static constexpr std::string_view summary =
      "Seasonal ARIMA of given orders, fitted by exact maximum likelihood.";
  static constexpr bool is_shared = false;

  int p = 1;
  int d = 0;
  int q = 0;
  int seasonal_p = 0;
  int seasonal_d = 0;
  int seasonal_q = 0;
  std::optional<int> season_length;
  std::optional<bool> constant;
  std::vector<std::string> regressors;

  static void options(auto& self, auto&& visit) {
    visit("p", self.p, between(0, 50), "Autoregressive terms.");
    visit("d", self.d, between(0, 3), "Differences.");
    visit("q", self.q, between(0, 50), "Moving-average terms.");
    visit("P", self.seasonal_p, between(0, 5), "Seasonal autoregressive terms.");
    visit("D", self.seasonal_d, between(0, 2), "Seasonal differences.");
    visit("Q", self.seasonal_q, between(0, 5), "Seasonal moving-average terms.");
    visit_season_length(self.season_length, visit);
    visit("constant", self.constant, any_value(),
          "Fits a mean, or a drift if d + D is 1. Default: only the mean.");
    visit_arima_regressors(self.regressors, visit);
  }

  void check() const;
  [[nodiscard]] std::size_t min_length(const Calendar& calendar) const;
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// Seasonal ARIMA with orders from the stepwise search of Hyndman and Khandakar (2008).
struct AutoArima {
  static constexpr std::string_view name = "auto_arima";
  static constexpr std::string_view class_name = "AutoARIMAForecaster";
  static constexpr std::string_view summary =
      "Seasonal ARIMA whose orders are chosen for each series by a stepwise search.";
  static constexpr bool is_shared = false;

  int max_p = 5;
  int max_q = 5;
  int max_seasonal_p = 2;
  int max_seasonal_q = 2;
  int max_d = 2;
  int max_seasonal_d = 1;
  std::optional<int> season_length;
  std::vector<std::string> regressors;

  static void options(auto& self, auto&& visit) {
    visit("max_p", self.max_p, between(0, 50), "Most autoregressive terms.");
    visit("max_q", self.max_q, between(0, 50), "Most moving-average terms.");
    visit("max_P", self.max_seasonal_p, between(0, 5), "Most seasonal autoregressive terms.");
    visit("max_Q", self.max_seasonal_q, between(0, 5), "Most seasonal moving-average terms.");
    visit("max_d", self.max_d, between(0, 3), "Most differences.");
    visit("max_D", self.max_seasonal_d, between(0, 1), "Most seasonal differences.");
    visit_season_length(self.season_length, visit);
    visit_arima_regressors(self.regressors, visit);
  }

  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const {
    return 3 + regressors.size();
  }
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
