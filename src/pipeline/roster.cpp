#include "pipeline/roster.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/cleaning.hpp"

namespace forepanel {
namespace {

/// From this many series on, `fast` relies on their pooled errors from a few windows.
constexpr std::size_t many_series = 500;
constexpr std::size_t few_windows = 6;

/// With fewer values a network has too little to learn from.
constexpr std::size_t least_neural_values = 2000;

/// ARIMA adds most on few or short series, and that is also where its search is cheap.
constexpr std::size_t most_arima_values = 30'000;

using Preset = RunOptions::Preset;

/// Its share of zeros is two standard errors below the 30% of `is_sparse`, or it has none.
bool is_surely_dense(std::span<const double> values) {
  const auto zeros = static_cast<double>(std::ranges::count(values, 0.0));
  const auto n =
      static_cast<double>(std::ranges::count_if(values, [](double y) { return !std::isnan(y); }));
  return zeros <= std::max(0.3 * n - 2 * std::sqrt(0.3 * 0.7 * n), 0.0);
}

/// All that the choice depends on.
struct PanelShape {
  std::size_t n_series = 0;
  std::size_t n_values = 0;
  std::size_t length = 0;  ///< The median.
  std::size_t n_sparse = 0;
  std::size_t n_smooth = 0;  ///< Those that are dense beyond doubt.
  std::size_t n_positive = 0;
  std::size_t season = 1;
  std::size_t longer_season = 0;
  Value seasons = 1;             ///< As an option.
  bool has_side_inputs = false;  ///< Covariates of any role, or holidays.

  PanelShape(const Panel& panel, std::span<const int> lengths, bool has_holidays)
      : n_series(panel.n_series()),
        n_values(panel.n_values()),
        length(n_series > 0 ? panel.median_length() : 0),
        has_side_inputs(has_holidays || panel.n_covariates() > 0) {
    for (std::size_t i = 0; i < n_series; ++i) {
      const std::span<const double> values = panel.values(i);
      n_sparse += is_sparse(values) ? 1 : 0;
      n_smooth += is_surely_dense(values) ? 1 : 0;
      n_positive += std::ranges::none_of(values, [](double y) { return y <= 0; }) ? 1 : 0;
    }
    if (lengths.empty()) return;
    seasons = Value::list_of(lengths.first(std::min<std::size_t>(lengths.size(), 4)));
    season = static_cast<std::size_t>(lengths[0]);
    if (lengths.size() > 1) longer_season = static_cast<std::size_t>(lengths[1]);
  }

  [[nodiscard]] bool has_sparse() const { return 20 * n_sparse > n_series; }

  /// Among many sparse series, some look dense for a while by chance.
  [[nodiscard]] bool has_dense() const {
    return 2 * n_sparse <= n_series || 20 * n_smooth >= n_series;
  }
};

void add(Roster& roster, const char* model, std::size_t n_fits, Value::Map options = {}) {
  roster.candidates.push_back({model, model, std::move(options), n_fits});
}

void add_variant(Roster& roster, const char* label, const char* model, std::size_t n_fits,
                 Value::Map options) {
  roster.candidates.push_back({label, model, std::move(options), n_fits});
}

/// The cheap members, which every preset has.
void add_core(Roster& roster, const PanelShape& shape, std::size_t n_fits) {
  add(roster, "pooled_smoothing", std::min<std::size_t>(n_fits, 5),
      {{"season_length", shape.seasons}});
  add(roster, "optimized_theta", n_fits, {{"season_length", shape.season}});
  if (shape.has_dense()) {
    add(roster, "seasonal_ar", n_fits, {{"season_length", shape.seasons}});
    if (shape.n_positive > 0) {
      roster.reasons.emplace_back(
          "seasonal_ar models the square roots of positive series, whose swings usually grow with "
          "their level.");
    }
  }
  if (shape.has_sparse()) {
    add(roster, "tsb", 1);
    roster.reasons.push_back(concat(
        100 * shape.n_sparse / shape.n_series, "% of the series are often zero, so tsb joins",
        shape.has_dense() ? "." : " and the models for smooth series stay out."));
  }
}

void add_classical(Roster& roster, const PanelShape& shape, Preset preset, std::size_t n_fits) {
  const bool is_best = preset == Preset::best;
  // Long cycles are slow to fit, and come with long series, whose parameters hardly move.
  const std::size_t ets_fits = shape.season > 12 ? n_fits / 2 : n_fits;
  const Value::Map season = {{"season_length", shape.season}};
  add_variant(roster, "damped_ets", "ets", ets_fits, {season[0], {"damped", true}});
  if (is_best) add(roster, "ets", ets_fits, season);
  if (shape.season > 1) add(roster, "mstl", n_fits, {{"season_length", shape.seasons}});
  if (is_best && shape.season <= 12) add(roster, "kalman", 3, season);
  const bool is_small = shape.n_values <= most_arima_values;
  if (is_best || is_small) add(roster, "auto_arima", is_small ? 5 : 3, season);
  if (is_small && !is_best) {
    roster.reasons.emplace_back("The panel is small, so there is time for auto_arima.");
  }
}

/// Networks that read the past in different ways err differently, which a second seed does not.
void add_networks(Roster& roster, const PanelShape& shape, Preset preset, std::size_t horizon) {
  const bool is_best = preset == Preset::best;
  const auto add_network = [&](const char* label, std::size_t season, Value::Map options) {
    options.emplace_back("season_length", season);
    options.emplace_back("quantiles", Value::List{0.1, 0.5, 0.9});
    const std::size_t n_fits = preset == Preset::fast ? 1 : is_best ? 4 : 2;
    add_variant(roster, label, "neural_panel", n_fits, std::move(options));
  };
  const bool has_enough = shape.n_values >= least_neural_values && shape.length > horizon / 2;
  if (preset == Preset::fast || !has_enough) {
    if (shape.has_side_inputs) {
      add_network("linear_panel", shape.season,
                  {{"ar_layers", Value::List{}}, {"max_steps", 1000}});
      roster.reasons.emplace_back("linear_panel joins to read the covariates and holidays.");
    }
    if (preset != Preset::fast) {
      roster.reasons.emplace_back("There is too little history to train a neural network.");
    }
    return;
  }
  add_network("neural_panel", shape.season, {});
  if (!shape.has_dense()) return;
  const std::size_t longer = shape.longer_season;
  if (longer > 0 && longer % shape.season == 0 && longer <= (is_best ? 2100 : 400) &&
      shape.length >= 2 * longer) {
    add_network("neural_long_season", longer, {{"n_lags", 2 * longer}});
    roster.reasons.push_back(
        concat("A second network follows the longer season of ", longer, " steps."));
  }
  if (!is_best || shape.season == 1) return;
  const std::size_t lags = std::min(std::max(3 * shape.season, 2 * horizon), shape.length / 2);
  if (longer == 0 || longer > 400 || shape.length < 2 * longer) {
    add_network("neural_levels", 1, {{"n_lags", lags}});
  } else {
    add_network("neural_long_window", shape.season, {{"n_lags", 2 * longer + shape.season}});
  }
}

}  // namespace

Roster default_roster(const Panel& early, std::size_t horizon, std::span<const int> seasons,
                      Preset preset, bool has_holidays) {
  const PanelShape shape(early, seasons, has_holidays);
  const bool is_hurried = preset == Preset::fast && shape.n_series >= many_series;
  const std::size_t n_fits = is_hurried ? 1 : preset == Preset::best ? 10 : 5;
  Roster roster{.n_windows = is_hurried ? few_windows : most_windows};
  add_core(roster, shape, n_fits);
  if (preset != Preset::fast && shape.has_dense()) add_classical(roster, shape, preset, n_fits);
  add_networks(roster, shape, preset, horizon);
  if (shape.has_dense() && shape.season > 1) {
    add(roster, "seasonal_naive", 1, {{"season_length", shape.season}});
  }
  add(roster, "naive", 1);
  return roster;
}

}  // namespace forepanel
