#include "forepanel/models/boost/lag_boost.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "models/boost/fitted.hpp"
#include "models/boost/training.hpp"
#include "models/order.hpp"

namespace forepanel {
namespace {

using namespace boosting;

/// The trees that only supply held-out errors learn from at most this many rows.
constexpr std::size_t rows_for_errors = 16'000;

/// From this size on, one training makes good use of all threads. Smaller ones run side by side.
constexpr std::size_t rows_for_all_threads = 150'000;

constexpr int most_direct_steps = 1000;

using Trained = std::vector<std::optional<BoostedTrees>>;

/// Rows beyond a few dozen for each leaf cost time and teach the trees next to nothing.
std::size_t row_limit(const LagBoost& config) {
  if (config.max_rows) return static_cast<std::size_t>(*config.max_rows);
  const double leaves = std::ldexp(config.n_estimators, config.max_depth);
  return static_cast<std::size_t>(std::clamp(40 * leaves, 64'000.0, 1'000'000.0));
}

/// The trees of the leading steps that have some.
Predictor predictor_of(const Features& features, bool is_recursive,
                       std::span<std::optional<BoostedTrees>> trained) {
  Predictor predictor{features, is_recursive, {}};
  for (auto& trees : trained) {
    if (!trees) break;
    predictor.steps.push_back(std::move(*trees));
  }
  return predictor;
}

}  // namespace

std::size_t LagBoost::target_lag() const {
  if (target_mode == "level") return 0;
  if (target_mode == "delta_from_last") return 1;
  constexpr std::string_view prefix = "seasonal_delta_";
  const std::int64_t lag = target_mode.starts_with(prefix)
                               ? whole_number(target_mode.substr(prefix.size())).value_or(0)
                               : 0;
  require(lag >= 1 && lag <= max_lag,
          "`target_mode` must be level, delta_from_last, or seasonal_delta_ and a lag from 1 to ",
          max_lag, ", such as seasonal_delta_7; got '", target_mode, "'");
  return static_cast<std::size_t>(lag);
}

void LagBoost::check() const {
  static_cast<void>(target_lag());
  require(recursive || n_forecasts.value_or(1) <= most_direct_steps, "`n_forecasts` is at most ",
          most_direct_steps, " when each step has its own trees; fit with `recursive=True`");
}

FittedPtr LagBoost::fit(const Panel& panel) const {
  static_cast<void>(boost_trainer());  // Its absence matters more than any fault in the data.
  require(panel.n_series() > 0, name, " needs at least one series");
  const ThreadLimit limit(threads);
  const std::size_t horizon =
      n_forecasts ? static_cast<std::size_t>(*n_forecasts)
                  : std::clamp<std::size_t>(2 * panel.calendar().season_or(season_length), 14, 48);
  const Features features = Features::choose(*this, panel);
  const std::vector<std::size_t> order = order_by_key(panel);
  std::vector<SeriesState> states = states_of(features, panel);
  const HoldOut hold_out = HoldOut::of(panel, horizon);
  const std::vector<SeriesState> earlier_states = states_after(features, hold_out.earlier);

  const std::size_t most_rows = row_limit(*this);
  const TrainingSet whole{panel, states, order, most_rows};
  const TrainingSet earlier{hold_out.earlier, earlier_states, order,
                            std::min(most_rows, rows_for_errors)};
  const std::size_t n_final = recursive ? 1 : horizon;
  const std::size_t n_trial = recursive ? 1 : hold_out.reach;
  Trained trained(n_final + n_trial);
  const auto run = [&](std::size_t job) {
    trained[job] = job < n_final ? train(*this, features, whole, job)
                                 : train(*this, features, earlier, job - n_final);
  };
  if (std::min(panel.n_rows(), most_rows) < rows_for_all_threads) {
    parallel_for(trained.size(), run);
  } else {
    for (std::size_t job = 0; job < trained.size(); ++job) run(job);
  }

  Predictor predictor = predictor_of(features, recursive, std::span(trained).first(n_final));
  if (predictor.steps.size() < n_final) {
    fail(ErrorCode::too_short, name, " has no row from which to learn step ",
         predictor.steps.size() + 1, "; ",
         predictor.steps.empty() ? "give it longer series" : "lower `n_forecasts`",
         " or choose a local model");
  }
  const Predictor trial = predictor_of(features, recursive, std::span(trained).last(n_trial));
  ErrorPaths errors(trial.steps.size() == n_trial
                        ? hold_out.errors(trial, panel, order, static_cast<std::uint64_t>(seed))
                        : Array<double, 2>());
  return make_fitted(
      std::make_shared<Learned>(Learned{std::move(predictor), std::move(errors), horizon, threads}),
      std::move(states));
}

FittedPtr LagBoost::load(Reader& global, Reader& series) const {
  return boosting::load(*this, global, series);
}

}  // namespace forepanel
