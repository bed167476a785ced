#include "forepanel/models/neural/neural_panel.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "models/neural/examples.hpp"
#include "models/neural/fitted.hpp"
#include "models/neural/training.hpp"

namespace forepanel {
namespace {

/// The series in an order that does not depend on their positions.
std::vector<std::size_t> order_by_key(const Panel& panel) {
  std::vector<std::uint64_t> keys(panel.n_series());
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = panel.key(i);
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return keys[i]; });
  return order;
}

void require_window(const Panel& panel, std::size_t horizon) {
  std::size_t longest = 0;
  for (std::size_t i = 0; i < panel.n_series(); ++i) longest = std::max(longest, panel.length(i));
  if (longest > horizon) return;
  fail(ErrorCode::too_short, NeuralPanel::name, " needs a series of at least ", horizon + 1,
       " values to learn ", count_of(horizon, "step"), ", but the longest has ", longest,
       "; lower `n_forecasts` or choose a local model");
}

}  // namespace

std::vector<double> NeuralPanel::levels() const {
  std::vector<double> all = quantiles;
  all.push_back(0.5);
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

FittedPtr NeuralPanel::fit(const Panel& panel) const {
  panel.require_complete(name);
  require_window(panel, static_cast<std::size_t>(n_forecasts));
  const ThreadLimit limit(threads);
  const std::vector<std::size_t> order = order_by_key(panel);
  const auto encoder = neural::Encoder::choose(*this, panel, order);
  const neural::Architecture architecture = neural::architecture_of(*this, encoder);
  neural::Network network =
      neural::train(*this, architecture, neural::Examples(*this, encoder, panel, order));
  return neural::serve(
      std::make_shared<neural::Learned>(neural::Learned{*this, encoder, std::move(network)}),
      panel);
}

FittedPtr NeuralPanel::load(Reader& global, Reader& series) const {
  return neural::load(*this, global, series);
}

}  // namespace forepanel
