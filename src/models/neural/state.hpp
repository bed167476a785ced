#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "forepanel/models/components/components.hpp"
#include "forepanel/models/neural/neural_panel.hpp"
#include "models/neural/backends/backend.hpp"
#include "models/neural/covariates.hpp"
#include "models/neural/network.hpp"
#include "models/neural/windows.hpp"

namespace forepanel::neural {

/// What a fit learned across series. The networks forecast what the components leave.
struct Learned {
  NeuralPanel config;
  Encoder encoder;
  CovariateEncoder covariates;
  std::optional<Components> components;
  std::optional<Scaler> pooled_target;  ///< Under global scaling.
  Network network;
  Resident resident;  ///< `network` on its back end.
};

/// `panel` less its components, without its covariates.
[[nodiscard]] Panel remainder_of(const Panel& panel, const std::optional<Components>& components);

/// The last values of a lagged regressor in one series.
struct LaggedState {
  std::vector<double> recent;
  double spread = 0;

  void absorb(const LaggedRegressor& regressor, std::span<const double> values);

  static void fields(auto& self, auto&& visit) {
    visit("recent", self.recent);
    visit("spread", self.spread);
  }
};

/// What a forecast needs of one series.
struct SeriesState {
  std::uint64_t key = 0;
  std::uint64_t length = 0;
  double total_change = 0;     ///< Of the remainder,
  Scaler scaler;               ///< as is this.
  Scaler target;               ///< Of the target itself, for the breakdown.
  std::vector<double> recent;  ///< At most `Encoder::memory` values of the target.
  std::vector<double> statics;
  std::vector<LaggedState> lagged;
  std::optional<ComponentState> components;

  /// At the end of series `i` of `history`.
  [[nodiscard]] static SeriesState of(const Learned& learned, const Panel& history,
                                      const Panel& remainder, const PanelCovariates& covariates,
                                      std::size_t i);

  /// Moves on over series `i` of `new_rows`, where the lagged regressors are at `columns`.
  void advance(const Learned& learned, const Panel& new_rows, std::span<const std::size_t> columns,
               std::size_t i);

  /// As `Encoder::encode`, for all of the network's inputs and with the components in `baseline`.
  /// `i` is the series' position in `future`.
  double encode(const Learned& learned, const Future& future, std::size_t i,
                std::span<float> inputs, std::span<double> baseline) const;

  /// @throws Error with code `corrupt_file` unless a loaded state suits `learned`.
  void check_intact(const Learned& learned) const;

  static void fields(auto& self, auto&& visit) {
    visit("key", self.key);
    visit("length", self.length);
    visit("total_change", self.total_change);
    visit("scaler", self.scaler);
    visit("target", self.target);
    visit("recent", self.recent);
    visit("statics", self.statics);
    visit("lagged", self.lagged);
    visit("components", self.components);
  }

 private:
  /// Moves on over `values`; the components have done so already.
  void absorb(const Learned& learned, std::span<const double> values);
};

}  // namespace forepanel::neural
