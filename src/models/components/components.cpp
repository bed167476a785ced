#include "forepanel/models/components/components.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "forepanel/core/archive.hpp"
#include "models/components/fit.hpp"
#include "models/components/recent.hpp"

namespace forepanel {
namespace {

/// One series' coefficients on one run of rows.
class Evaluator {
 public:
  /// Over the rows of a history.
  Evaluator(const Components::Fit& fit, const ComponentState& state, FeatureInputs inputs)
      : fit_(fit),
        coefficients_(fit.coefficients(state.mean, state.scale, state.local)),
        x_(coefficients_.size()),
        inputs_(std::move(inputs)) {
    inputs_.trend_end = state.trend_end;
  }

  /// Over the state's recent rows and then `horizon` steps.
  Evaluator(const Components::Fit& fit, const ComponentState& state, const Future& future,
            std::size_t i, std::size_t horizon)
      : Evaluator(fit, state, {}) {
    inputs_ = future_inputs(state, fit.features, future, i, horizon, joined_);
  }

  [[nodiscard]] ComponentSums sums(std::size_t row) {
    fit_.features.row(inputs_, row, x_);
    return fit_.sums(coefficients_, x_);
  }

  void total(std::size_t first_row, std::span<double> out) {
    for (std::size_t t = 0; t < out.size(); ++t) out[t] = sums(first_row + t).total();
  }

  [[nodiscard]] ComponentBreakdown breakdown(std::size_t first_row, std::size_t count) {
    const Features& features = fit_.features;
    ComponentBreakdown result{std::vector<double>(count), {{count, features.terms().size()}, 0.0}};
    for (std::size_t t = 0; t < count; ++t) {
      result.trend[t] = sums(first_row + t).trend;
      for (std::size_t j = features.n_trend(); j < x_.size(); ++j) {
        const double base = features.is_multiplicative(j) ? result.trend[t] : 1;
        result.terms(t, j - features.n_trend()) = base * coefficients_[j] * x_[j];
      }
    }
    return result;
  }

 private:
  const Components::Fit& fit_;
  std::vector<double> coefficients_;
  std::vector<double> x_;
  std::vector<double> joined_;  ///< (column, recent rows and steps)
  FeatureInputs inputs_;
};

/// The coefficients of series `i`, with no recent rows yet.
ComponentState place(const Components::Fit& fit, const Panel& history, std::size_t i,
                     const FeatureInputs& inputs) {
  const ComponentWeights& weights = fit.weights;
  ComponentState state{.id = history.id(i), .last_time = history.last_time(i)};
  const auto found = std::ranges::lower_bound(weights.ids, state.id);
  if (found != weights.ids.end() && *found == state.id) {
    const auto k = static_cast<std::size_t>(found - weights.ids.begin());
    state.trend_end = weights.trend_ends[k];
    state.mean = weights.means[k];
    state.scale = weights.scales[k];
    state.local.assign(weights.local[k].begin(), weights.local[k].end());
    return state;
  }

  const auto values = history.values(i);
  const MeanAndScale own = mean_and_scale(values);
  state.trend_end = inputs.trend_end;
  state.mean = own.mean;
  state.scale = own.scale;
  state.local.resize(fit.n_local);
  // The level that best explains the history, given the shared effects.
  Evaluator evaluator(fit, state, inputs);
  double pull = 0;
  double squares = 0;
  for (std::size_t t = 0; t < values.size(); ++t) {
    if (std::isnan(values[t])) continue;
    const ComponentSums sums = evaluator.sums(t);
    pull += (values[t] - sums.total()) * (1 + sums.fraction);
    squares += (1 + sums.fraction) * (1 + sums.fraction);
  }
  if (squares > 0) state.mean += pull / squares;
  return state;
}

Evaluator over_history(const Components::Fit& fit, const Panel& history, std::size_t i) {
  const FeatureInputs inputs = fit.features.inputs(history, i);
  return {fit, place(fit, history, i, inputs), inputs};
}

}  // namespace

Components::Components(std::shared_ptr<const Fit> fit) : fit_(std::move(fit)) {}

Components Components::fit(const ComponentOptions& options, const Panel& panel, bool favor_recent) {
  require(panel.n_series() > 0, "there is no series to fit");
  auto fit = std::make_shared<Fit>(Features::Basis::of(checked(options), panel));
  fit->learn(panel, favor_recent);
  return Components(std::move(fit));
}

Components Components::load(Reader& reader) {
  auto fit = std::make_shared<Fit>(reader.read<Features::Basis>());
  reader.read(fit->weights);
  const ComponentWeights& weights = fit->weights;
  const std::size_t n = weights.ids.size();
  require_intact(weights.shared.size() == fit->features.size() &&
                 weights.in_units.size() == weights.shared.size() &&
                 weights.trend_ends.size() == n && weights.means.size() == n &&
                 weights.scales.size() == n && weights.local.shape() == Shape<2>{n, fit->n_local});
  return Components(std::move(fit));
}

void Components::save(Writer& writer) const {
  writer.write(fit_->features.basis());
  writer.write(fit_->weights);
}

void Components::check_intact(const ComponentState& state) const {
  require_intact(state.local.size() == fit_->n_local && is_recent_intact(state, fit_->features));
}

const std::vector<ComponentTerm>& Components::terms() const { return fit_->features.terms(); }

ComponentState Components::start(const Panel& history, std::size_t i, std::size_t memory) const {
  const Features& features = fit_->features;
  const FeatureInputs inputs = features.inputs(history, i);
  ComponentState state = place(*fit_, history, i, inputs);
  start_recent(state, features, history, i, memory);
  return state;
}

void Components::advance(ComponentState& state, const Panel& new_rows, std::size_t i) const {
  advance_recent(state, fit_->features, new_rows, i);
}

void Components::history_total(const Panel& history, std::size_t i, std::span<double> out) const {
  over_history(*fit_, history, i).total(0, out);
}

ComponentBreakdown Components::history_breakdown(const Panel& history, std::size_t i) const {
  return over_history(*fit_, history, i).breakdown(0, history.length(i));
}

void Components::total(const ComponentState& state, const Future& future, std::size_t i,
                       std::size_t n_past, std::span<double> out) const {
  require(n_past <= out.size() && n_past + fit_->features.lag() <= state.n_recent,
          "the components do not remember ", n_past, " rows");
  Evaluator(*fit_, state, future, i, out.size() - n_past).total(state.n_recent - n_past, out);
}

ComponentBreakdown Components::breakdown(const ComponentState& state, const Future& future,
                                         std::size_t i, std::size_t horizon) const {
  return Evaluator(*fit_, state, future, i, horizon).breakdown(state.n_recent, horizon);
}

}  // namespace forepanel
