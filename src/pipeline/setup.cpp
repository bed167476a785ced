#include "pipeline/setup.hpp"

#include <algorithm>
#include <utility>

#include "forepanel/backtest/eras.hpp"
#include "forepanel/core/archive.hpp"
#include "forepanel/models/components/seasons.hpp"
#include "forepanel/models/registry.hpp"
#include "pipeline/covariate_gaps.hpp"
#include "pipeline/cutoffs.hpp"
#include "pipeline/roster.hpp"

namespace forepanel {
namespace {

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
  Value::Map settings = {{"quantiles", Value::List{0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975}},
                         {"static_covariates", fixed},
                         {"future_regressors", known},
                         {"extra_regressors", regressors},
                         {"lagged_regressors", lagged},
                         {"covariate_features", features}};
  // A recursive model would need the historical columns past the origin.
  if (!lagged.empty()) settings.emplace_back("recursive", false);
  if (options.country) {
    const std::size_t dash = options.country->find('-');
    settings.emplace_back("country_holidays", options.country->substr(0, dash));
    if (dash != std::string::npos) {
      settings.emplace_back("country_holiday_subdivision", options.country->substr(dash + 1));
    }
  }
  return settings;
}

/// The candidate's model, with those of the job's `settings` that it has and leaves open.
ModelPtr configure(const Candidate& candidate, const Value::Map& settings, std::int64_t seed) {
  const Value known = make_model(candidate.model)->options();
  const Value own = candidate.options;
  Value::Map options = candidate.options;
  for (const auto& setting : settings) {
    if (known.find(setting.first) && !own.find(setting.first)) options.push_back(setting);
  }
  if (known.find("seed") != nullptr) {
    // Candidates that differ in their seeds go on to differ under any seed of the job.
    const Value* given = own.find("seed");
    std::erase_if(options, [](const auto& option) { return option.first == "seed"; });
    options.emplace_back("seed", seed ^ (given != nullptr ? *given->get_if<std::int64_t>() : 0));
  }
  return make_model(candidate.model, options);
}

/// Models of the registry, or the variants that `preset` lists under names of their own.
std::vector<Candidate> named_candidates(const std::vector<std::string>& names,
                                        const Roster& preset) {
  std::vector<Candidate> candidates;
  for (const std::string& name : names) {
    if (std::ranges::find(candidates, name, &Candidate::label) != candidates.end()) continue;
    const auto listed = std::ranges::find(preset.candidates, name, &Candidate::label);
    if (listed != preset.candidates.end() && listed->model != name) {
      candidates.push_back(*listed);
    } else {
      candidates.push_back({name, name, {}, make_model(name)->is_shared() ? 2U : 5U});
    }
  }
  return candidates;
}

/// How much of a typical series the backtests may take. It keeps a third of its rows for the first
/// fit, and a window takes at most another third.
struct Room {
  std::size_t length;
  std::size_t third = std::max<std::size_t>(length / 3, 1);
  std::size_t horizon;

  Room(const Panel& sample, std::size_t wanted)
      : length(sample.median_length()), horizon(std::min(wanted, third)) {}

  /// No plan holds out more rows than this.
  [[nodiscard]] std::size_t most_held_out() const {
    return std::max(horizon, std::min(length - std::min(length, third),
                                      std::max(length / 2, horizon + most_windows - 1)));
  }

  /// At most `n_windows`, none of which holds out more than `limit` rows.
  [[nodiscard]] Plan plan(std::size_t n_windows, std::size_t limit, std::size_t season,
                          std::size_t& step) const {
    step = auto_step(std::min(length, 2 * limit), horizon, n_windows);
    // Cutoffs at the forecast's own point of the season err as it will, and are worth a few
    // windows.
    if (3 * step >= 2 * season && season <= horizon) step = std::max(step - step % season, season);
    return Plan::rolling(horizon, std::min(n_windows, 1 + (limit - horizon) / step), step);
  }
};

/// The rows known `held_out` steps before the end of the oldest era that then has enough of them.
Panel rows_before(const Panel& sample, const Room& room, std::size_t held_out) {
  const std::vector<Era> eras = find_eras(sample, room.horizon);
  const auto steps = static_cast<Time>(held_out);
  for (const Era& era : eras) {
    const Calendar& calendar = sample.calendar();
    const Panel rows = known_at(
        sample, calendar.is_dated() ? calendar.shift(era.moment, -steps) : era.moment - steps);
    if (&era == &eras.back() || rows.select(era.series).median_length() >= room.third) return rows;
  }
  return sample;
}

Panel rows_before(const Panel& sample, const Plan& fixed) {
  std::vector<Slice> slices(sample.n_series());
  for (std::size_t i = 0; i < slices.size(); ++i) {
    slices[i] = {i, 0, sample.rows_until(i, fixed.fixed[0])};
  }
  return sample.slice(slices);
}

std::string season_choice(const std::vector<int>& seasons, bool was_searched) {
  if (seasons.empty()) return was_searched ? "No season was found in the values." : "";
  if (seasons.size() == 2) {
    return concat("The values repeat every ", seasons[0], " steps, and every ", seasons[1], ".");
  }
  return was_searched ? concat("The values repeat every ", seasons[0], " steps.") : "";
}

/// A member as it is saved.
struct MemberRecord {
  std::string label;
  std::string model;
  Value options;
  std::size_t refit_every = 1;

  static void fields(auto& self, auto&& visit) {
    visit("label", self.label);
    visit("model", self.model);
    visit("options", self.options);
    visit("refit_every", self.refit_every);
  }
};

struct SetupRecord {
  std::vector<MemberRecord> members;
  Setup rest;

  static void fields(auto& self, auto&& visit) {
    visit("members", self.members);
    visit("horizon", self.rest.plan.horizon);
    visit("held_out", self.rest.plan.held_out);
    visit("fixed", self.rest.plan.fixed);
    visit("step", self.rest.step);
    visit("n_warm_up", self.rest.n_warm_up);
    visit("seasons", self.rest.seasons);
    visit("was_searched", self.rest.was_searched);
    visit("choices", self.rest.choices);
    visit("flags", self.rest.flags);
  }
};

}  // namespace

bool Member::reads_covariates() const {
  const Value options = model->options();
  return options.find("future_regressors") || options.find("extra_regressors") ||
         options.find("covariate_features");
}

Setup Setup::choose(const Panel& sample, const RunOptions& options) {
  require(!options.country || sample.calendar().is_dated(), "`country` needs dates, not integers");
  const auto horizon = static_cast<std::size_t>(options.horizon);
  const bool is_fixed = !options.cutoffs.empty();
  Setup setup{.flags = flag_columns(sample)};
  if (is_fixed) {
    setup.plan = fixed_plan(sample, options.cutoffs, horizon);
    setup.step = least_step(setup.plan, sample.calendar());
  }

  const Room room(sample, horizon);
  std::size_t held_out = room.most_held_out();
  Panel early = is_fixed ? rows_before(sample, setup.plan) : rows_before(sample, room, held_out);
  const bool is_searched = !options.panel.season_length && !sample.calendar().is_dated() &&
                           sample.calendar().season_length == 1;
  setup.was_searched = is_searched;
  if (is_searched || sample.calendar().season_length > 1) setup.seasons = find_seasons(early);
  // A season that shows only later costs the windows before it, which must not know of it.
  for (const std::size_t fewer : {(held_out + room.horizon) / 2, room.horizon}) {
    if (!is_searched || is_fixed || !setup.seasons.empty()) break;
    Panel later = rows_before(sample, room, fewer);
    setup.seasons = find_seasons(later);
    if (setup.seasons.empty()) continue;
    early = std::move(later);
    held_out = fewer;
  }

  Roster roster = default_roster(early.with_season(setup.season_length()), horizon, setup.seasons,
                                 options.preset, options.country.has_value());
  if (!options.models.empty()) {
    roster = {named_candidates(options.models, roster), roster.n_windows, {}};
  }
  if (!is_fixed)
    setup.plan = room.plan(roster.n_windows, held_out,
                           static_cast<std::size_t>(setup.season_length()), setup.step);
  if (!is_fixed && roster.candidates.size() > 1 && setup.plan.n_windows() > 2) setup.n_warm_up = 1;
  setup.choices = {season_choice(setup.seasons, is_searched)};
  std::ranges::move(roster.reasons, std::back_inserter(setup.choices));
  std::erase(setup.choices, "");
  const Value::Map settings = model_options(sample, options);
  for (const Candidate& candidate : roster.candidates) {
    setup.members.push_back({candidate.label, configure(candidate, settings, options.seed),
                             (setup.plan.n_windows() + candidate.n_fits - 1) / candidate.n_fits});
  }
  return setup;
}

void Setup::save(Writer& writer) const {
  SetupRecord record{.rest = *this};
  for (const Member& member : members) {
    record.members.push_back({member.label, std::string(member.model->name()),
                              member.model->options(), member.refit_every});
  }
  writer.write(record);
}

Setup Setup::load(Reader& reader) {
  auto [members, setup] = reader.read<SetupRecord>();
  require_intact(!members.empty() && setup.plan.horizon >= 1 && setup.plan.n_windows() >= 1 &&
                 setup.season_length() >= 1);
  for (const MemberRecord& member : members) {
    const auto* options = member.options.get_if<Value::Map>();
    require_intact(options != nullptr);
    setup.members.push_back({member.label, make_model(member.model, *options), member.refit_every});
  }
  return std::move(setup);
}

}  // namespace forepanel
