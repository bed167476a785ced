#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/models/neural/neural_panel.hpp"
#include "models/neural/windows.hpp"

namespace forepanel::neural {

/// The static inputs of a panel (series, input): the covariates in `names`, then `extra`.
/// @throws Error with code `invalid_data` if one is absent, missing or changes within a series.
[[nodiscard]] Array<double, 2> static_inputs(const Panel& panel, std::span<const std::string> names,
                                             const Array<double, 2>& extra);

/// A regressor of Covar-Net.
struct LaggedRegressor {
  std::string name;
  std::uint64_t lags = 0;
  std::uint64_t memory = 0;  ///< Its last values that are read; at least `lags`.

  /// Fills `inputs` (lag) from the values up to an origin. `spread` is that of their series.
  ///
  /// Like the target, they are scaled by their window, so neither their level, a trend nor their
  /// size in this series matters.
  void encode(std::span<const double> past, double spread, std::span<float> inputs) const;

  static void fields(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("lags", self.lags);
    visit("memory", self.memory);
  }
};

/// The network's inputs that follow the target's: static ones, then lagged regressors by name.
struct CovariateEncoder {
  std::vector<Scaler> statics;  ///< Over the training series.
  std::vector<LaggedRegressor> lagged;

  /// `statics` is (series, input), and `order` lists the series by key.
  [[nodiscard]] static CovariateEncoder choose(const NeuralPanel& config, const Encoder& encoder,
                                               const Array<double, 2>& statics,
                                               std::span<const std::size_t> order);

  [[nodiscard]] std::size_t n_lagged_inputs() const;

  /// The positions of the lagged regressors among the covariates of `panel`.
  /// @throws Error with code `invalid_data` if one is absent or has a missing value.
  [[nodiscard]] std::vector<std::size_t> columns_in(const Panel& panel) const;

  /// Whether `choose` could have given this; a loader asks.
  [[nodiscard]] bool is_valid() const;

  /// Fills `inputs` from one series' static values and `past_of(k)`, which gives the values up to
  /// the origin and the spread of lagged regressor k.
  template <class PastOf>
  void encode(std::span<const double> values, PastOf past_of, std::span<float> inputs) const {
    encode_statics(values, inputs);
    inputs = inputs.subspan(statics.size());
    for (std::size_t k = 0; k < lagged.size(); ++k) {
      const auto [past, spread] = past_of(k);
      lagged[k].encode(past, spread, inputs.first(lagged[k].lags));
      inputs = inputs.subspan(lagged[k].lags);
    }
  }

  static void fields(auto& self, auto&& visit) {
    visit("statics", self.statics);
    visit("lagged", self.lagged);
  }

 private:
  void encode_statics(std::span<const double> values, std::span<float> inputs) const;
};

/// The covariates of a panel, ready to be cut into windows. It borrows its arguments.
class PanelCovariates {
 public:
  /// @throws Error as `CovariateEncoder::columns_in`, or if `statics` has the wrong shape.
  PanelCovariates(const CovariateEncoder& encoder, const Panel& panel,
                  const Array<double, 2>& statics);

  [[nodiscard]] std::span<const double> statics(std::size_t series) const {
    return statics_[series];
  }
  [[nodiscard]] std::span<const double> lagged(std::size_t k, std::size_t series) const {
    return panel_.covariate(columns_[k], series);
  }
  [[nodiscard]] double spread(std::size_t k, std::size_t series) const {
    return spreads_(series, k);
  }

  /// Fills the inputs of a window whose first target is row `origin`.
  void encode(std::size_t series, std::size_t origin, std::span<float> inputs) const;

 private:
  const CovariateEncoder& encoder_;
  const Panel& panel_;
  const Array<double, 2>& statics_;
  std::vector<std::size_t> columns_;
  Array<double, 2> spreads_;  ///< (series, lagged regressor)
};

}  // namespace forepanel::neural
