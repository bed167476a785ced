#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/neural/neural_panel.hpp"

namespace forepanel {

/// `NeuralPanel` for origin-destination lanes. Its network also reads embeddings and graph
/// features, which come from the training rows.
struct LaneNeuralPanel {
  static constexpr std::string_view name = "lane_neural_panel";
  static constexpr std::string_view class_name = "LaneNeuralPanelForecaster";
  static constexpr std::string_view summary =
      "The neural panel model for origin-destination lanes, including those without history.";
  static constexpr bool is_shared = true;

  NeuralPanel neural;
  int embedding_dim = 8;

  static void options(auto& self, auto&& visit) {
    NeuralPanel::options(self.neural, visit);
    visit("embedding_dim", self.embedding_dim, between(1, 256),
          "Principal components that describe a lane, its origin and its destination.");
  }

  void check() const { neural.check(); }
  void set_horizon(std::size_t horizon) { neural.set_horizon(horizon); }
  [[nodiscard]] std::size_t min_length(const Calendar& calendar) const {
    return neural.min_length(calendar);
  }

  /// @throws Error with code `invalid_data` if an id is not a lane, or two name the same one.
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;
  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

/// A forecast in the long form of `Forecaster::predict`, and a note for each cold lane in it.
struct LanePrediction {
  Table table;
  Notes notes;
};

/// Forecasts the lanes `ids`, fitted or cold, with a fitted `LaneNeuralPanel`: see `LaneDonors`.
/// `future` covers the fitted lanes; only the wanted ones and the donors need values in it.
[[nodiscard]] LanePrediction predict_for_lanes(const Forecaster& forecaster, std::int64_t horizon,
                                               std::span<const std::string> ids,
                                               const Future& future = {},
                                               std::span<const double> levels = {});

/// The column `id`, then the embeddings and graph features of each lane of such a forecaster.
[[nodiscard]] Table lane_features(const Forecaster& forecaster);

}  // namespace forepanel
