#include "forepanel/models/neural/neural_panel.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/models/neural/backends.hpp"
#include "models/neural/examples.hpp"
#include "models/neural/fitted.hpp"
#include "models/neural/training.hpp"
#include "models/order.hpp"

namespace forepanel {
namespace {

void require_window(const Panel& panel, std::size_t horizon) {
  std::size_t longest = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) longest = std::max(longest, panel.length(i));
  if (longest > horizon) return;
  fail(ErrorCode::too_short, NeuralPanel::name, " needs a series of at least ", horizon + 1,
       " values to learn ", count_of(horizon, "step"), ", but the longest has ", longest,
       "; lower `n_forecasts` or choose a local model");
}

/// The components, unless there are none. With lags, the network follows the level itself.
std::optional<Components> fit_components(const NeuralPanel& config, const neural::Encoder& encoder,
                                         const Panel& panel) {
  using Trend = ComponentOptions::Trend;
  ComponentOptions options = config.components;
  if (!options.trend) {
    const bool is_shared = options.trend_mode == ComponentOptions::Sharing::global;
    options.trend = encoder.lags > 0 && is_shared ? Trend::off : Trend::piecewise_linear;
  }
  if (options.is_empty()) return std::nullopt;
  return Components::fit(options, panel, config.newer_sample_weight);
}

}  // namespace

void NeuralPanel::check() const { components.check(); }

std::string NeuralPanel::backend_name() const {
  return neural::backend_names.at(static_cast<std::size_t>(backend));
}

std::vector<double> NeuralPanel::levels() const {
  std::vector<double> all = quantiles;
  all.push_back(0.5);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

FittedPtr NeuralPanel::fit(const Panel& panel) const { return fit_with(panel, {}); }

std::shared_ptr<const FittedNeuralPanel> NeuralPanel::fit_with(
    const Panel& panel, const Array<double, 2>& statics) const {
  require_backend(backend_name());
  panel.require_length(1, name);
  panel.require_complete(name);
  require_window(panel, static_cast<std::size_t>(n_forecasts));
  const ThreadLimit limit(threads);
  const std::vector<std::size_t> order = order_by_key(panel);
  auto encoder = neural::Encoder::choose(*this, panel, order);
  const Array<double, 2> all_statics = neural::static_inputs(panel, static_covariates, statics);
  const auto side = neural::CovariateEncoder::choose(*this, encoder, all_statics, order);
  const neural::Architecture architecture = neural::architecture_of(*this, encoder, side);
  const neural::PanelCovariates covariates(side, panel, all_statics);

  const std::optional<Components> regression = fit_components(*this, encoder, panel);
  const Panel remainder = neural::remainder_of(panel, regression);
  std::optional<neural::Scaler> pooled_target;
  if (scaling == Scaling::global) {
    pooled_target = std::exchange(encoder.pooled, neural::Scaler::of(remainder, order));
  }
  neural::Network network = neural::train(
      *this, architecture, neural::Examples(*this, encoder, remainder, covariates, order));
  return neural::serve(std::make_shared<neural::Learned>(neural::Learned{
                           *this, encoder, side, regression, pooled_target, std::move(network)}),
                       panel, remainder, covariates);
}

FittedPtr NeuralPanel::load(Reader& global, Reader& series) const {
  return neural::load(*this, global, series);
}

}  // namespace forepanel
