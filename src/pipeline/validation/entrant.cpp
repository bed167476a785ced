#include "pipeline/validation/entrant.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <utility>

#include "forepanel/models/lanes/donors.hpp"
#include "forepanel/models/neural/backends.hpp"
#include "forepanel/models/registry.hpp"

namespace forepanel::validation {
namespace {

using Clock = std::chrono::steady_clock;
using Positions = std::vector<std::size_t>;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Adds the test rows of `lanes`, whose forecasts are the series of `forecast` in that order.
void add_rows(const Fold& fold, const Positions& lanes, const Forecast& forecast,
              std::span<Tally> steps) {
  const bool has_interval = !forecast.why_not(Offer::quantiles);
  const auto quantiles =
      has_interval
          ? forecast.quantiles(scored_levels)
          : Array<double, 3>({lanes.size(), fold.horizon, scored_levels.size()}, not_a_number);
  Positions missing;
  for (std::size_t k = 0; k < lanes.size(); ++k) {
    const std::size_t i = lanes[k];
    const auto observed = fold.test.values(i);
    for (std::size_t row = 0; row < observed.size(); ++row) {
      if (std::isnan(observed[row])) continue;
      const std::size_t h = fold.first_step[i] + row;
      const Guess guess{.mean = forecast.mean()(k, h),
                        .low = quantiles(k, h, 0),
                        .median = forecast.median()(k, h),
                        .high = quantiles(k, h, 2)};
      if (!std::isfinite(guess.mean) || !std::isfinite(guess.median)) {
        missing.push_back(i);
        break;
      }
      steps[h].add(observed[row], guess, fold.scales[i]);
    }
  }
  if (missing.empty()) return;
  fold.test.reject(ErrorCode::fit_failed, std::move(missing),
                   "a test row has no finite forecast; leave the model out with `models`");
}

}  // namespace

Entrant Entrant::make(const std::string& name, const LaneValidationOptions& options) {
  const Value defaults = make_model(name)->options();
  const bool is_random = defaults.find("seed") != nullptr;
  std::map<std::string, Value> settings;
  if (options.model_options.contains(name)) settings = options.model_options.at(name);
  require(!settings.contains("seed"), "`model_options` sets the seed of ", name,
          "; use `seed` and `n_seeds`");
  if (defaults.find("quantiles") != nullptr) {
    settings.emplace("quantiles", Value::list_of(scored_levels));
  }
  Entrant entrant{.name = name};
  for (int k = 0; k < (is_random ? options.n_seeds : 1); ++k) {
    if (is_random) settings["seed"] = options.seed + k;
    entrant.by_seed.push_back(make_model(name, {settings.begin(), settings.end()})
                                  ->for_horizon(static_cast<std::size_t>(options.horizon)));
  }
  return entrant;
}

Value::Map Entrant::describe() const {
  Value::List seeds;
  for (const ModelPtr& model : by_seed) {
    const Value own = model->options();
    if (const Value* seed = own.find("seed")) seeds.push_back(*seed);
  }
  const Value settings = by_seed[0]->options();
  const Value* backend = settings.find("backend");
  const auto entry = std::ranges::find(registered_models(), name, &ModelEntry::name);
  return {{"class", std::string(entry->class_name)},
          {"seeds", std::move(seeds)},
          {"backend", backend != nullptr ? *backend : Value("cpu")},
          {"backends_available", Value::list_of(available_backends())}};
}

Outing score_fold(const Model& model, const Fold& fold, std::span<Tally> steps) {
  const Panel& train = fold.train;
  const std::size_t needed = model.min_length(train.calendar());
  Positions fitted_lanes;
  Positions current;
  for (std::size_t i = 0; i < train.n_series(); ++i) {
    if (train.length(i) < needed) continue;
    fitted_lanes.push_back(i);
    if (!fold.is_retired[i]) current.push_back(i);
  }
  if (current.empty()) {
    fail(ErrorCode::too_short, "no lane has the ", count_of(needed, "row"),
         " that it needs up to the cutoff; lower `horizon` or `folds`, or change `models`");
  }

  // Positions in `fold.test`, but for `short_history`, which are in `train`.
  Positions served;
  Positions too_short;
  Positions short_history;
  const auto in_train = Origins::of(train).find(Origins::of(fold.test).ids);
  for (std::size_t i = 0; i < in_train.size(); ++i) {
    if (const auto own = in_train[i]; own && train.length(*own) < needed) {
      too_short.push_back(i);
      short_history.push_back(*own);
    } else {
      served.push_back(i);
    }
  }

  Outing outing;
  auto start = Clock::now();
  FittedPtr fitted = model.fit(train.select(fitted_lanes));
  outing.fit_seconds = seconds_since(start);

  start = Clock::now();
  std::map<std::string, std::size_t> sources;
  if (!served.empty()) {
    // A retired lane teaches the model, but lends nothing: its forecast is of other dates.
    const Panel history = train.select(current);
    if (current != fitted_lanes) fitted = fitted->serve(history);
    const Future future = Future::of(fold.ahead.select(current), fold.horizon);
    const LaneDonors donors(Origins::of(history), Origins::of(fold.test.select(served)).ids);
    add_rows(fold, served, donors.lend(fitted->forecast(fold.horizon, future)), steps);
    for (std::size_t k = 0; k < served.size(); ++k) ++sources[std::string(name_of(donors.tier(k)))];
  }
  if (!too_short.empty()) {
    const FittedPtr naive = make_model("naive")->fit(train.select(short_history));
    add_rows(fold, too_short, naive->forecast(fold.horizon, {}), steps);
    sources["naive"] = too_short.size();
  }
  outing.predict_seconds = seconds_since(start);
  outing.fallback = {sources.begin(), sources.end()};
  return outing;
}

}  // namespace forepanel::validation
