#include "models/neural/prediction.hpp"

#include <vector>

#include "forepanel/core/parallel.hpp"
#include "models/neural/outputs.hpp"

namespace forepanel::neural {
namespace {

constexpr std::size_t rows_per_task = 48;

/// Quantiles are learned from errors on the training rows, which understate those to come. Left
/// so, 80% bands covered 72% to 79% of later rows on every panel that was tried.
constexpr double widening = 1.07;

void predict_block(const Learned& learned, const Outputs& outputs, const EncodeWindow& encode,
                   std::size_t first, std::size_t count, Prediction& out) {
  const std::size_t horizon = out.mean.extent(1);
  Pass pass(learned.network, count);
  auto baselines = Array<double, 2>::uninitialized({count, horizon});
  std::vector<double> units(count);
  for (std::size_t row = 0; row < count; ++row) {
    units[row] = encode(first + row, pass.inputs(row), baselines[row]);
  }
  pass.forward({0, count});
  const Matrix& last_branch = pass.output_of(learned.network.layers.size() - 1);
  for (std::size_t row = 0; row < count; ++row) {
    for (std::size_t step = 0; step < horizon; ++step) {
      const double baseline = baselines(row, step);
      out.mean(first + row, step) = baseline + units[row] * outputs.mean(pass.outputs(row), step);
      const std::span<double> values = out.quantiles[first + row][step];
      outputs.quantiles(pass.outputs(row), step, values);
      const double median = values[outputs.median()];
      for (double& value : values) {
        value = baseline + units[row] * (median + widening * (value - median));
      }
      if (!out.lagged.empty()) out.lagged(first + row, step) = units[row] * last_branch[row][step];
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
  Prediction prediction{
      Array<double, 2>::uninitialized({count, horizon}),
      Array<double, 3>::uninitialized({count, horizon, outputs.levels().size()}),
      Array<double, 2>::uninitialized({learned.covariates.lagged.empty() ? 0 : count, horizon})};
  parallel_blocks(count, rows_per_task, [&](std::size_t begin, std::size_t end) {
    predict_block(learned, outputs, encode, begin, end - begin, prediction);
  });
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
