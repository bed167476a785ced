#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "forepanel/core/array.hpp"
#include "forepanel/core/options.hpp"
#include "forepanel/core/parallel.hpp"
#include "forepanel/models/components/options.hpp"
#include "forepanel/models/neural/breakdown.hpp"
#include "forepanel/panel/model.hpp"

namespace forepanel {

/// A fitted `NeuralPanel`. `advance` and `serve` return this type too.
class FittedNeuralPanel : public FittedModel, public Explainable {
 public:
  /// Like `serve`, for a model that `NeuralPanel::fit_with` gave static inputs.
  [[nodiscard]] virtual std::shared_ptr<const FittedNeuralPanel> serve_with(
      const Panel& history, const Array<double, 2>& statics) const = 0;
};

/// One small network, shared by all series, that maps recent values to quantiles of all steps.
struct NeuralPanel {
  enum class Scaling : std::uint8_t { window, series, global };
  enum class Loss : std::uint8_t { smooth_l1, mse, mae, pinball };
  enum class Backend : std::uint8_t { cpu, cuda, rocm, metal };

  static constexpr std::string_view name = "neural_panel";
  static constexpr std::string_view class_name = "NeuralPanelForecaster";
  static constexpr std::string_view summary =
      "One small network, trained on all series, that forecasts every step at once.";
  static constexpr bool is_shared = true;
  static constexpr int max_lags = 100'000;

  Auto<int> n_lags;
  int n_forecasts = 1;
  std::vector<double> quantiles = {0.5};
  std::optional<int> season_length;
  ComponentOptions components = [] {
    ComponentOptions options;
    // A regressor's size and effect usually differ from series to series.
    options.regressor_global_local = ComponentOptions::Sharing::glocal;
    return options;
  }();
  std::vector<int> ar_layers = {128, 128};
  std::vector<std::string> static_covariates;
  std::map<std::string, int> lagged_regressors;
  std::vector<int> lagged_reg_layers;
  Scaling scaling = Scaling::window;
  Loss loss = Loss::smooth_l1;
  std::optional<int> epochs;
  int max_steps = 2000;
  int batch_size = 256;
  double learning_rate = 0.005;
  double weight_decay = 0.5;
  bool early_stopping = true;
  bool newer_sample_weight = false;
  Backend backend = Backend::cpu;
  std::int64_t seed = 0;
  std::optional<int> threads;

  static void options(auto& self, auto&& visit) {
    visit("n_lags", self.n_lags, between(0, max_lags),
          "Past values that the network reads. Auto follows the season and the horizon.");
    visit("n_forecasts", self.n_forecasts, between(1, max_horizon),
          "Steps that the network forecasts.");
    visit("quantiles", self.quantiles, strictly_between(0, 1),
          "Levels to learn. The median is always among them.");
    visit_season_length(self.season_length, visit);
    ComponentOptions::options(self.components, visit);
    visit("ar_layers", self.ar_layers, between(1, 4096),
          "Widths of the hidden layers. Without any, the network is linear.");
    visit("static_covariates", self.static_covariates, any_value(),
          "Columns with one value for each series, which the network reads beside the lags.");
    visit("lagged_regressors", self.lagged_regressors, between(1, max_lags),
          "Columns that are known only up to the origin, each with the number of lags to read.");
    visit("lagged_reg_layers", self.lagged_reg_layers, between(1, 4096),
          "Hidden widths of the network on lagged regressors. Without any, it is linear.");
    visit("scaling", self.scaling, one_of({"window", "series", "global"}),
          "Whether values are scaled by their window, their series or the whole panel.");
    visit("loss", self.loss, one_of({"smooth_l1", "mse", "mae", "pinball"}),
          "Loss of the median. Other levels always use the pinball loss.");
    visit("epochs", self.epochs, between(1, 1'000'000),
          "Passes over the windows. If given, it replaces max_steps and early stopping.");
    visit("max_steps", self.max_steps, at_least(1), "Most batches in one training.");
    visit("batch_size", self.batch_size, between(1, 65'536), "Windows in one batch.");
    visit("learning_rate", self.learning_rate, above_and_at_most(0, 1), "Peak rate of AdamW.");
    visit("weight_decay", self.weight_decay, between(0, 100), "Decoupled decay of the weights.");
    visit("early_stopping", self.early_stopping, any_value(),
          "On a small panel, choose the number of batches on held-out rows.");
    visit("newer_sample_weight", self.newer_sample_weight, any_value(),
          "Weigh rows from 0.5 for the oldest up to 1 for the newest.");
    visit("backend", self.backend, one_of({"cpu", "cuda", "rocm", "metal"}),
          "Where the networks run at prediction. Training is always on the CPU.");
    visit("seed", self.seed, at_least(0), "Seed of the first weights and of the batches.");
    visit("threads", self.threads, between(1, max_threads),
          "Threads to use; results do not depend on it. Default: all.");
  }

  /// @throws Error as `ComponentOptions::check`. The back end may be missing here, so that any
  ///   saved model loads; fitting and forecasting require it.
  void check() const;

  [[nodiscard]] std::string backend_name() const;

  /// The levels that are learned: sorted, distinct and with 0.5.
  [[nodiscard]] std::vector<double> levels() const;

  void set_horizon(std::size_t horizon) { n_forecasts = static_cast<int>(horizon); }
  [[nodiscard]] std::size_t min_length(const Calendar& /*calendar*/) const { return 1; }

  /// @throws Error with code `too_short` if no series has more than `n_forecasts` values.
  [[nodiscard]] FittedPtr fit(const Panel& panel) const;

  /// Like `fit`, with more static inputs (series, input) than the panel holds. They may have any
  /// scale, and cost no memory for each row.
  [[nodiscard]] std::shared_ptr<const FittedNeuralPanel> fit_with(
      const Panel& panel, const Array<double, 2>& statics) const;

  [[nodiscard]] FittedPtr load(Reader& global, Reader& series) const;
};

}  // namespace forepanel
