#include "models/neural/examples.hpp"

#include <algorithm>

#include "forepanel/core/parallel.hpp"
#include "forepanel/models/components/components.hpp"

namespace forepanel::neural {
namespace {

constexpr float largest_mean_weight = 4;

/// The steps from each series' end to the panel's. On integer time all series end together.
std::vector<std::size_t> steps_behind(const Panel& panel) {
  std::vector<std::size_t> behind(panel.n_series());
  if (!panel.calendar().is_dated()) return behind;
  Time end = panel.last_time(0);
  for (std::size_t i = 0; i < behind.size(); ++i) end = std::max(end, panel.last_time(i));
  for (std::size_t i = 0; i < behind.size(); ++i) {
    behind[i] = static_cast<std::size_t>(panel.calendar().floor_steps(panel.last_time(i), end));
  }
  return behind;
}

}  // namespace

void WindowSet::add(Window first, std::size_t last_origin) {
  if (last_origin < first.origin) return;
  runs_.push_back({first, last_origin - first.origin + 1});
  size_ += runs_.back().count;
}

Window WindowSet::draw(Random& random) const {
  auto [window, count] = runs_[random.below(runs_.size())];
  window.origin += random.below(count);
  return window;
}

Examples::Examples(const NeuralPanel& config, const Encoder& encoder, const Panel& panel,
                   const PanelCovariates& covariates, std::span<const std::size_t> order)
    : encoder_(encoder),
      panel_(panel),
      covariates_(covariates),
      order_(order),
      horizon_(static_cast<std::size_t>(config.n_forecasts)),
      scalers_(panel.n_series()),
      offsets_(1) {
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    offsets_.push_back(offsets_.back() + panel.length(i));
  }
  changes_.resize(offsets_.back());
  parallel_each(order.size(), grain_for(changes_.size() / order.size()), [&](std::size_t i) {
    scalers_[i] = encoder.scaler_of(panel, i);
    const std::span<const double> values = panel.values(i);
    double sum = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      changes_[offsets_[i] + row] = sum += encoder.change(values, row);
    }
  });
  if (config.newer_sample_weight || !panel.weights(0).empty()) {
    weigh_rows(config.newer_sample_weight);
  }
}

void Examples::weigh_rows(bool ramp) {
  const std::vector<std::size_t> behind = steps_behind(panel_);
  const auto age = [&](std::size_t i, std::size_t row) {
    return static_cast<double>(behind[i] + panel_.length(i) - 1 - row);
  };
  double oldest = 1;
  double heaviest = 0;
  for (const std::size_t i : order_) {
    oldest = std::max(oldest, age(i, 0));
    for (const double weight : panel_.weights(i)) heaviest = std::max(heaviest, weight);
  }
  weights_.resize(offsets_.back());
  double sum = 0;
  for (const std::size_t i : order_) {
    const std::span<const double> given = panel_.weights(i);
    for (std::size_t row = 0; row < panel_.length(i); ++row) {
      double weight = given.empty() ? 1 : given[row] / heaviest;
      if (ramp) weight *= recency_weight(1 - age(i, row) / oldest);
      weights_[offsets_[i] + row] = static_cast<float>(weight);
      sum += weight;
    }
  }
  const auto factor = static_cast<float>(static_cast<double>(weights_.size()) / sum);
  for (float& weight : weights_) weight *= factor;
}

void Examples::add_windows(std::size_t series, std::size_t end, WindowSet& set) const {
  const bool repeats_itself = end > encoder_.season && changes_[offsets_[series] + end - 1] == 0;
  if (repeats_itself) return;
  // A short series starts on padded lags, which teaches the network to read them. It leaves room
  // for one whole horizon if it can.
  const std::size_t room = end > horizon_ ? end - horizon_ : end;
  const std::size_t first = std::min({static_cast<std::size_t>(encoder_.lags), end / 2, room});
  set.add({series, std::max<std::size_t>(first, 1), end}, end - 1);
}

WindowSet Examples::all() const {
  WindowSet set;
  for (const std::size_t i : order_) add_windows(i, panel_.length(i), set);
  return set;
}

Split Examples::split() const {
  Split split;
  for (const std::size_t i : order_) {
    const std::size_t length = panel_.length(i);
    const std::size_t held = std::max(horizon_, length / 10);
    if (length <= held + horizon_) {
      add_windows(i, length, split.training);
      continue;
    }
    add_windows(i, length - held, split.training);
    split.held_out.add({i, length - held, length}, length - horizon_);
    split.held_out_rows += held;
  }
  return split;
}

float Examples::fill(const Window& window, std::span<float> inputs, std::span<float> targets,
                     std::span<float> weights, std::span<double> baseline) const {
  const auto [series, origin, end] = window;
  const std::span<const double> values = panel_.values(series);
  const std::size_t row = offsets_[series] + origin;
  const Past past{.values = values.first(origin),
                  .usual_change = changes_[row - 1] / static_cast<double>(origin),
                  .scaler = scalers_[series]};
  const double unit = encoder_.encode(past, inputs.first(encoder_.n_inputs()), baseline);
  covariates_.encode(series, origin, inputs.subspan(encoder_.n_inputs()));

  const std::size_t count = unit > 0 ? std::min(horizon_, end - origin) : 0;
  const double factor = 1 / unit;
  for (std::size_t step = 0; step < count; ++step) {
    targets[step] = to_float((values[origin + step] - baseline[step]) * factor);
  }
  if (weights_.empty()) {
    std::ranges::fill(weights.first(count), 1);
  } else {
    std::copy_n(&weights_[row], count, weights.begin());
  }
  std::ranges::fill(targets.subspan(count), 0);
  std::ranges::fill(weights.subspan(count), 0);
  if (unit >= largest_mean_weight * past.usual_change) return largest_mean_weight;
  return static_cast<float>(unit / past.usual_change);
}

}  // namespace forepanel::neural
