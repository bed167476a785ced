#include "models/neural/explain.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "forepanel/core/parallel.hpp"
#include "models/neural/outputs.hpp"
#include "models/neural/prediction.hpp"

namespace forepanel::neural {
namespace {

constexpr std::array sum_names = {"trend",
                                  "additive_total",
                                  "multiplicative_total",
                                  "ar_component",
                                  "lagged_regressor_component",
                                  "prediction",
                                  "median_scaled"};

/// The columns that both breakdowns have. Threads may fill different rows at once.
class Parts {
 public:
  Parts(const Learned& learned, std::size_t rows) : outputs_(learned.config) {
    if (learned.components) terms_ = learned.components->terms();
    const std::size_t count = sum_names.size() + terms_.size() + outputs_.levels().size();
    require(static_cast<double>(count) * static_cast<double>(rows) <= max_cells,
            "the breakdown would hold more than a billion numbers; ask for fewer rows");
    columns_.assign(count, std::vector<double>(rows));
  }

  /// Fills `row` from row `t` of `components` and one cell of `prediction`, and returns its
  /// median. An idle row is the components' alone.
  double set(std::size_t row, const ComponentBreakdown& components, std::size_t t,
             const Prediction& prediction, std::array<std::size_t, 2> cell, Scaler target,
             bool is_idle) {
    const auto [window, step] = cell;
    double additive = 0;
    double multiplicative = 0;
    auto column = columns_.begin() + sum_names.size();
    for (std::size_t j = 0; j < terms_.size(); ++j) {
      (terms_[j].is_multiplicative ? multiplicative : additive) += components.terms(t, j);
      (*column++)[row] = components.terms(t, j);
    }
    const double trend = components.trend[t];
    const double total = trend + additive + multiplicative;
    const auto quantiles = prediction.quantiles[window][step];
    for (const double value : quantiles) (*column++)[row] = is_idle ? total : value;
    const double median = is_idle ? total : quantiles[outputs_.median()];
    const double lagged = prediction.lagged.empty() ? 0 : prediction.lagged(window, step);
    const std::array sums = {trend,
                             additive,
                             multiplicative,
                             median - total - lagged,
                             lagged,
                             median,
                             (median - target.centre) / target.unit};
    for (std::size_t k = 0; k < sums.size(); ++k) columns_[k][row] = sums[k];
    return median;
  }

  /// Adds the columns to those that place the rows.
  [[nodiscard]] Breakdown finish(Table table) && {
    auto column = std::make_move_iterator(columns_.begin());
    for (const char* name : sum_names) table.add_reals(name, *column++);
    for (const auto& [name, is_multiplicative] : terms_) {
      table.add_reals(concat(is_multiplicative ? "multiplicative:" : "additive:", name), *column++);
    }
    for (const double level : outputs_.levels()) {
      table.add_reals(level == 0.5 ? "forecast-median" : quantile_column(level), *column++);
    }
    return {std::move(table), std::move(terms_), outputs_.levels()};
  }

 private:
  Outputs outputs_;
  std::vector<ComponentTerm> terms_;
  std::vector<std::vector<double>> columns_;
};

/// Without components, the trend is the series' mean.
ComponentBreakdown level_only(const SeriesState& state, std::size_t rows) {
  return {std::vector<double>(rows, state.target.centre), {}};
}

/// One-step predictions of every row of a series. Those before `first` have no unit.
Prediction predict_rows(const Learned& learned, const SeriesState& state, const Panel& history,
                        const Panel& remainder, std::span<const std::size_t> columns, std::size_t i,
                        std::size_t first) {
  const Encoder& encoder = learned.encoder;
  const std::span<const double> values = remainder.values(i);
  std::vector<double> changes(values.size() + 1);
  for (std::size_t t = 0; t < values.size(); ++t) {
    changes[t + 1] = changes[t] + encoder.change(values, t);
  }
  const auto encode = [&](std::size_t t, std::span<float> inputs, std::span<double> baseline) {
    baseline[0] = 0;
    if (t < first) {
      std::ranges::fill(inputs, 0);
      return 0.0;
    }
    const auto past_of = [&](std::size_t k) {
      return std::pair(history.covariate(columns[k], i).first(t), state.lagged[k].spread);
    };
    learned.covariates.encode(state.statics, past_of, inputs.subspan(encoder.n_inputs()));
    const Past past{values.first(t), changes[t] / static_cast<double>(t), state.scaler};
    const double unit = encoder.encode(past, inputs.first(encoder.n_inputs()), baseline);
    baseline[0] += history.values(i)[t] - values[t];
    return unit;
  };
  return predict(learned, values.size(), 1, encode);
}

void require_same_series(std::span<const SeriesState> series, const Panel& history) {
  bool is_same = history.n_series() == series.size();
  for (std::size_t i = 0; is_same && i < series.size(); ++i) {
    is_same = history.key(i) == series[i].key;
  }
  if (!is_same) fail(ErrorCode::invalid_data, "the history must hold exactly the fitted series");
  history.require_complete(NeuralPanel::name);
}

}  // namespace

Breakdown explain(const Learned& learned, std::span<const SeriesState> series,
                  const Origins& origins, std::size_t horizon, const Future& future) {
  const Prediction prediction = predict(learned, series, horizon, future);
  Parts parts(learned, series.size() * horizon);
  std::vector<std::int64_t> steps(series.size() * horizon);
  parallel_each(series.size(), grain_for(horizon), [&](std::size_t i) {
    const SeriesState& state = series[i];
    const ComponentBreakdown components =
        learned.components && state.components
            ? learned.components->breakdown(*state.components, future, i, horizon)
            : level_only(state, horizon);
    for (std::size_t h = 0; h < horizon; ++h) {
      parts.set(i * horizon + h, components, h, prediction, {i, h}, state.target, false);
      steps[i * horizon + h] = static_cast<std::int64_t>(h) + 1;
    }
  });
  Table table = origins.future_rows(horizon);
  table.add_integers("horizon", std::move(steps));
  return std::move(parts).finish(std::move(table));
}

Breakdown explain_history(const Learned& learned, std::span<const SeriesState> series,
                          const Panel& history) {
  require_same_series(series, history);
  const std::vector<std::size_t> columns = learned.covariates.columns_in(history);
  const Panel remainder = remainder_of(history, learned.components);
  const std::size_t first = learned.encoder.memory();
  Parts parts(learned, history.n_rows());
  std::vector<std::int64_t> owners;
  std::vector<std::int64_t> times;
  std::vector<std::int64_t> indices;
  std::vector<double> actual;
  std::vector<double> fitted;
  std::vector<double> residual;
  for (std::size_t i = 0; i < series.size(); ++i) {
    const std::span<const double> values = history.values(i);
    const Prediction prediction =
        predict_rows(learned, series[i], history, remainder, columns, i, first);
    const ComponentBreakdown components = learned.components
                                              ? learned.components->history_breakdown(history, i)
                                              : level_only(series[i], values.size());
    for (std::size_t t = 0; t < values.size(); ++t) {
      fitted.push_back(
          parts.set(actual.size(), components, t, prediction, {t, 0}, series[i].target, t < first));
      actual.push_back(values[t]);
      residual.push_back(actual.back() - fitted.back());
      owners.push_back(static_cast<std::int64_t>(i));
      indices.push_back(static_cast<std::int64_t>(t));
      times.push_back(history.time(i, indices.back()));
    }
  }
  Table table;
  table.add_coded("id", std::move(owners), Origins::of(history).ids, Column::Kind::series);
  table.add_integers("time", std::move(times), Column::Kind::time);
  table.add_integers("index", std::move(indices));
  table.add_reals("actual", std::move(actual));
  table.add_reals("fitted", std::move(fitted));
  table.add_reals("residual", std::move(residual));
  return std::move(parts).finish(std::move(table));
}

}  // namespace forepanel::neural
