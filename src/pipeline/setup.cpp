#include "pipeline/setup.hpp"

#include <algorithm>

#include "forepanel/models/registry.hpp"

namespace forepanel {
namespace {

/// The fewest from which a series' own errors can bound a 95% interval.
constexpr std::size_t usual_windows = 20;

std::vector<std::string> default_roster(const Calendar& calendar) {
  std::vector<std::string> names = {"theta", "seasonal_naive", "naive", "neural_panel"};
  if (calendar.season_length == 1) std::erase(names, "seasonal_naive");
  return names;
}

/// The model, with the job's value for each of these options that it has.
ModelPtr configure(const std::string& name, const RunOptions& options) {
  Value::Map shared = {{"seed", options.seed},
                       {"quantiles", Value::List{0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975}}};
  const Value own = make_model(name)->options();
  std::erase_if(shared, [&](const auto& option) { return own.find(option.first) == nullptr; });
  return make_model(name, shared);
}

}  // namespace

Setup Setup::choose(const Panel& panel, const RunOptions& options) {
  Setup setup;
  for (const auto& name :
       options.models.empty() ? default_roster(panel.calendar()) : options.models) {
    if (std::ranges::find(setup.roster, name, &Model::name) != setup.roster.end()) continue;
    setup.roster.push_back(configure(name, options));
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

std::size_t Setup::refit_every(const Model& model) const {
  const std::size_t n_fits = model.is_shared() ? 2 : 5;
  return (plan.n_windows() + n_fits - 1) / n_fits;
}

}  // namespace forepanel
