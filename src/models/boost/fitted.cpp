#include "models/boost/fitted.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forepanel/core/archive.hpp"

namespace forepanel::boosting {
namespace {

class FittedLagBoost final : public FittedModel {
 public:
  FittedLagBoost(std::shared_ptr<const Learned> learned, std::vector<SeriesState> series)
      : learned_(std::move(learned)), series_(std::move(series)) {}

  [[nodiscard]] Forecast forecast(std::size_t horizon, const Future& future) const override {
    const Predictor& predictor = learned_->predictor;
    require(predictor.is_recursive || horizon <= predictor.steps.size(), LagBoost::name,
            " was fitted to forecast ", count_of(predictor.steps.size(), "step"), ", not ", horizon,
            "; fit it with `n_forecasts=", horizon, "`");
    require_future(horizon, future);
    const ThreadLimit limit(learned_->threads);
    const Array<double, 2> points = predictor.predict(series_, horizon, future);
    std::vector<std::uint64_t> keys(series_.size());
    std::ranges::transform(series_, keys.begin(), &SeriesState::key);
    std::vector<double> units(series_.size());
    std::ranges::transform(series_, units.begin(), &SeriesState::error_unit);
    return {std::move(keys), points, points,
            distribution_around(points, std::move(units), {learned_, &learned_->errors})};
  }

  [[nodiscard]] FittedPtr advance(const Panel& new_rows) const override {
    require(new_rows.n_series() == series_.size(), "the new rows have ", new_rows.n_series(),
            " series, but the model has ", series_.size());
    const ThreadLimit limit(learned_->threads);
    return make_fitted(learned_, states_after(features(), new_rows, series_));
  }

  [[nodiscard]] FittedPtr serve(const Panel& history) const override {
    const ThreadLimit limit(learned_->threads);
    return make_fitted(learned_, states_of(features(), history));
  }

  [[nodiscard]] Notes notes() const override {
    const Array<double, 2>& paths = learned_->errors.paths;
    if (!paths.empty() && paths.extent(1) >= learned_->horizon) return {};
    const std::string message =
        concat(LagBoost::name, " could hold out errors for ", paths.extent(1), " of ",
               count_of(learned_->horizon, "step"), "; later bounds widen like a random walk's");
    Notes notes;
    for (const SeriesState& state : series_) notes.push_back({state.id, "few_errors", message});
    return notes;
  }

  void save(Writer& global, Writer& series) const override {
    global.write(features());
    global.write(learned_->horizon);
    for (const BoostedTrees& step : learned_->predictor.steps) global.write(step.trees());
    global.write(learned_->errors.paths);
    series.write(series_);
  }

 private:
  [[nodiscard]] const Features& features() const { return learned_->predictor.features; }

  /// The first future value that series `i` lacks, in words.
  [[nodiscard]] std::optional<std::string> first_lacking(std::size_t i, std::size_t horizon,
                                                         const Future& future) const {
    for (std::size_t input = 0; input < features().inputs.size(); ++input) {
      if (features().inputs[input].role != Role::known_future) continue;
      for (std::size_t step = 0; step < horizon; ++step) {
        if (!std::isnan(learned_->predictor.input_at(series_[i], future, input, i, step))) continue;
        const Calendar& calendar = features().calendar;
        const Time time = calendar.shift(series_[i].time, static_cast<std::int64_t>(step) + 1);
        return concat("'", features().inputs[input].name, "' of series ", series_[i].id, " at ",
                      calendar.format(time));
      }
    }
    return std::nullopt;
  }

  void require_future(std::size_t horizon, const Future& future) const {
    std::string first;
    std::vector<std::size_t> offenders;
    for (std::size_t i = 0; i < series_.size(); ++i) {
      const auto lacking = first_lacking(i, horizon, future);
      if (!lacking) continue;
      if (offenders.empty()) first = *lacking;
      offenders.push_back(i);
    }
    if (offenders.empty()) return;
    Error error(ErrorCode::invalid_data,
                concat(LagBoost::name, " needs the future value of ", first,
                       "; supply it with the known-future rows"),
                offenders);
    for (const std::size_t i : offenders) error.ids.push_back(series_[i].id);
    throw std::move(error);
  }

  std::shared_ptr<const Learned> learned_;
  std::vector<SeriesState> series_;
};

BoostedTrees read_trees(Reader& global, std::size_t n_features) {
  auto trees = global.read<std::vector<BoostTree>>();
  try {
    return {std::move(trees), n_features};
  } catch (const Error&) {
    require_intact(false);
    throw;
  }
}

}  // namespace

std::vector<SeriesState> states_of(const Features& features, const Panel& history) {
  for (const Input& input : features.inputs) {
    require(history.find_covariate(input.name).has_value(), LagBoost::name,
            " was fitted with the covariate '", input.name, "', which these rows lack");
  }
  std::vector<SeriesState> states = states_after(features, history);
  std::vector<std::size_t> offenders;
  for (std::size_t i = 0; i < states.size(); ++i) {
    if (states[i].n_values == 0) offenders.push_back(i);
  }
  if (!offenders.empty()) {
    history.reject(ErrorCode::too_short, std::move(offenders),
                   concat(LagBoost::name, " needs at least one value that is not missing"));
  }
  return states;
}

FittedPtr make_fitted(std::shared_ptr<const Learned> learned, std::vector<SeriesState> series) {
  return std::make_shared<FittedLagBoost>(std::move(learned), std::move(series));
}

FittedPtr load(const LagBoost& config, Reader& global, Reader& series) {
  Predictor predictor{global.read<Features>(), config.recursive, {}};
  const auto horizon = global.read<std::uint64_t>();
  require_intact(predictor.features.is_valid() && horizon >= 1);
  for (std::size_t step = 0; step < (config.recursive ? 1 : horizon); ++step) {
    predictor.steps.push_back(read_trees(global, predictor.features.size()));
  }
  auto paths = global.read<Array<double, 2>>();
  require_intact(std::ranges::all_of(paths.flat(), [](double x) { return std::isfinite(x); }));

  auto states = series.read<std::vector<SeriesState>>();
  for (const SeriesState& state : states) {
    require_intact(!state.recent.empty() &&
                   state.carried.size() == predictor.features.inputs.size());
  }
  return make_fitted(
      std::make_shared<Learned>(
          Learned{std::move(predictor), ErrorPaths(std::move(paths)), horizon, config.threads}),
      std::move(states));
}

}  // namespace forepanel::boosting
