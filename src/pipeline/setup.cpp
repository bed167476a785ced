#include "pipeline/setup.hpp"

#include <algorithm>

#include "forepanel/models/registry.hpp"
#include "pipeline/cutoffs.hpp"

namespace forepanel {
namespace {

/// The fewest from which a series' own errors can bound a 95% interval.
constexpr std::size_t usual_windows = 20;

std::vector<std::string> default_roster(const Calendar& calendar) {
  std::vector<std::string> names = {"theta",          "mstl",  "tsb",
                                    "seasonal_naive", "naive", "neural_panel"};
  if (calendar.season_length > 1) return names;
  std::erase(names, "mstl");
  std::erase(names, "seasonal_naive");
  return names;
}

/// The job's settings, under the names that models give them.
Value::Map model_options(const Panel& panel, const RunOptions& options) {
  Value::List fixed;
  Value::List features;
  Value::List regressors;
  Value::Map known;
  Value::Map lagged;
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    const std::string& name = panel.covariate_name(c);
    features.emplace_back(name);
    switch (panel.covariate_role(c)) {
      case Role::fixed:
        fixed.emplace_back(name);
        break;
      case Role::known_future:
        regressors.emplace_back(name);
        known.emplace_back(name, "additive");
        break;
      case Role::historical:
        lagged.emplace_back(name, std::clamp(panel.calendar().season_length, 4, 24));
    }
  }
  Value::Map settings = {{"seed", options.seed},
                         {"quantiles", Value::List{0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975}},
                         {"static_covariates", fixed},
                         {"future_regressors", known},
                         {"extra_regressors", regressors},
                         {"lagged_regressors", lagged},
                         {"covariate_features", features}};
  if (options.country) {
    const std::size_t dash = options.country->find('-');
    settings.emplace_back("country_holidays", options.country->substr(0, dash));
    if (dash != std::string::npos) {
      settings.emplace_back("country_holiday_subdivision", options.country->substr(dash + 1));
    }
  }
  return settings;
}

/// The model, with those of `settings` that it has.
ModelPtr configure(const std::string& name, Value::Map settings) {
  const Value own = make_model(name)->options();
  std::erase_if(settings, [&](const auto& option) { return own.find(option.first) == nullptr; });
  return make_model(name, settings);
}

}  // namespace

Setup Setup::choose(const Panel& panel, const RunOptions& options) {
  require(!options.country || panel.calendar().is_dated(), "`country` needs dates, not integers");
  Setup setup{.has_covariates = panel.n_covariates() > 0 || options.country};
  const Value::Map settings = model_options(panel, options);
  for (const auto& name :
       options.models.empty() ? default_roster(panel.calendar()) : options.models) {
    if (std::ranges::find(setup.roster, name, &Model::name) != setup.roster.end()) continue;
    setup.roster.push_back(configure(name, settings));
  }
  if (options.save_backtests) setup.kept_levels = interval_quantiles(options.level);
  if (!options.cutoffs.empty()) {
    setup.plan = fixed_plan(panel, options.cutoffs, static_cast<std::size_t>(options.horizon));
    setup.step = least_step(setup.plan, panel.calendar());
    return setup;
  }
  // A typical series keeps a third of its rows for the first fit, and a window takes at most
  // another third.
  const std::size_t length = panel.median_length();
  const std::size_t third = std::max<std::size_t>(length / 3, 1);
  const std::size_t horizon = std::min(static_cast<std::size_t>(options.horizon), third);
  setup.step = auto_step(length, horizon, usual_windows);
  const std::size_t room = length - std::min(length, third + horizon);
  setup.plan = Plan::rolling(horizon, std::min(usual_windows, 1 + room / setup.step), setup.step);
  return setup;
}

bool reads_covariates(std::string_view model) {
  const Value options = make_model(model)->options();
  return options.find("future_regressors") || options.find("extra_regressors") ||
         options.find("covariate_features");
}

std::size_t Setup::refit_every(const Model& model) const {
  const std::size_t n_fits = model.is_shared() ? 2 : 5;
  return (plan.n_windows() + n_fits - 1) / n_fits;
}

}  // namespace forepanel
