#include "models/neural/prediction.hpp"

#include <vector>

#include "models/neural/outputs.hpp"

namespace forepanel::neural {
namespace {

/// Quantiles are learned from errors on the training rows, which understate those to come. Left
/// so, 80% bands covered 72% to 79% of later rows on every panel that was tried.
constexpr double widening = 1.07;

/// Puts one window's outputs into target units. Its means hold its baseline so far.
void decode(const Outputs& outputs, std::span<const float> raw, double unit,
            std::span<double> means, View<double, 2> quantiles) {
  for (std::size_t step = 0; step < means.size(); ++step) {
    const double baseline = means[step];
    means[step] = baseline + unit * outputs.mean(raw, step);
    const std::span<double> values = quantiles[step];
    outputs.quantiles(raw, step, values);
    const double median = values[outputs.median()];
    for (double& value : values) {
      value = baseline + unit * (median + widening * (value - median));
    }
  }
}

}  // namespace

Prediction predict(const Learned& learned, std::size_t count, std::size_t horizon,
                   const EncodeWindow& encode) {
  const Outputs outputs(learned.config);
  require(horizon <= outputs.horizon(), NeuralPanel::name, " was fitted to forecast ",
          count_of(outputs.horizon(), "step"), ", not ", horizon,
          "; fit it with `n_forecasts=", horizon, "`");
  const bool has_lagged = !learned.covariates.lagged.empty();
  const DenseLayers& layers = learned.resident.get(
      learned.network, has_lagged ? outputs.horizon() : 0, learned.config.backend_name());
  Prediction prediction{Array<double, 2>::uninitialized({count, horizon}),
                        Array<double, 3>::uninitialized({count, horizon, outputs.levels().size()}),
                        Array<double, 2>::uninitialized({has_lagged ? count : 0, horizon})};
  std::vector<double> units(count);
  const auto fill = [&](std::size_t i, std::span<float> inputs) {
    units[i] = encode(i, inputs, prediction.mean[i]);
  };
  const auto read = [&](std::size_t i, std::span<const float> raw, std::span<const float> lagged) {
    decode(outputs, raw, units[i], prediction.mean[i], prediction.quantiles[i]);
    for (std::size_t step = 0; has_lagged && step < horizon; ++step) {
      prediction.lagged(i, step) = units[i] * lagged[step];
    }
  };
  forward(layers, count, fill, read);
  return prediction;
}

Prediction predict(const Learned& learned, std::span<const SeriesState> series, std::size_t horizon,
                   const Future& future) {
  return predict(learned, series.size(), horizon,
                 [&](std::size_t i, std::span<float> inputs, std::span<double> baseline) {
                   return series[i].encode(learned, future, i, inputs, baseline);
                 });
}

}  // namespace forepanel::neural
