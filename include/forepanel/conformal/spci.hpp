#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "forepanel/conformal/forest.hpp"
#include "forepanel/conformal/method.hpp"

namespace forepanel {

/// The options of a forest, or the user's own quantile regressor as a callback.
///
/// The callback takes training features (row, feature), their targets (row), a query (1, feature),
/// levels (level) and the cell's series and step (2). It returns the query's quantiles (level).
struct SpciRegressor : Callback {
  std::optional<QuantileForestOptions> forest;
};

template <>
struct detail::Codec<SpciRegressor> {
  using Forest = Codec<std::optional<QuantileForestOptions>>;

  static Value write(const SpciRegressor& field, const Rule& rule) {
    return field ? Value(Callback::mark) : Forest::write(field.forest, rule);
  }
  static SpciRegressor read(const Value& value, std::string_view name, const Rule& rule) {
    if (value == Value(Callback::mark)) return {Callback(nullptr), std::nullopt};
    return {Callback(), Forest::read(value, name, rule)};
  }
  static std::string type(const Rule& /*rule*/) { return "Any"; }
};

/// Sequential predictive conformal inference (Xu and Xie 2023): the quantiles of a residual are
/// predicted from the residuals that were known at its origin.
struct SequentialPredictiveConformalInference : MethodOptions {
  static constexpr MethodTraits traits{.name = "SequentialPredictiveConformalInference",
                                       .is_online = true,
                                       .uses_features = true,
                                       .remembers_bounds = true};

  int window_size = 100;
  SpciRegressor regressor;
  int beta_grid_size = 21;
  int refit_every = 1;
  double widening = 4;

  static void options(auto& self, auto&& visit) {
    MethodOptions::options(self, visit);
    visit("window_size", self.window_size, at_least(1),
          "The latest known residuals from which the next is predicted.");
    visit("regressor", self.regressor, any_value(),
          "An object with fit(X, y) and predict_quantile(X, q), copied for each series and step. "
          "Default: QRFQuantileRegressor(random_state=seed).");
    visit("beta_grid_size", self.beta_grid_size, between(2, 10'000),
          "Ways to share alpha between the tails; the narrowest interval is issued.");
    visit("refit_every", self.refit_every, at_least(1),
          "New residuals of a series and step after which its regressor is trained again.");
    visit(
        "widening", self.widening, at_least(0),
        "A forest's levels move outwards by the factor 1 + widening / n, for n effective rows, "
        "since the narrowest interval of few rows covers too little. Other regressors ignore it.");
  }

  [[nodiscard]] Tails tails() const;
  [[nodiscard]] Floor floor(std::size_t delay) const;
  [[nodiscard]] std::unique_ptr<MethodState> start(const Layout& layout) const;
};

}  // namespace forepanel
