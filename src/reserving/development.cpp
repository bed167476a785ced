#include "reserving/development.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "periods.hpp"

namespace forepanel {
namespace {

/// The step that starts at the age in `text`, written as "12" or "12-24".
std::size_t step_named(const LossCohort& cohort, const std::string& text, std::string_view option) {
  const auto lag = whole_number(text.substr(0, text.find('-')));
  require(lag.has_value(), "`", option, "` has '", text, "', which is not an age in months");
  for (std::size_t step = 0; step + 1 < cohort.n_steps(); ++step) {
    if (cohort.lag(step) == lag) return step;
  }
  fail(ErrorCode::invalid_data, "`", option, "` names a step from ", *lag,
       " months, but the ages run from ", cohort.lag(0), " to ", cohort.lag(cohort.n_steps() - 1),
       " months, ", cohort.step_months, " apart");
}

/// The origin and the step of "1982:12", "1982Q2:3" or "1982-04:3".
std::pair<std::size_t, std::size_t> link_named(const LossCohort& cohort, const std::string& text) {
  const std::size_t colon = text.find(':');
  require(colon != std::string::npos && colon >= 4, "`exclude` has '", text,
          "'; write the origin and the age in months, such as 1982:12");
  std::vector<std::size_t> matches;
  for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
    const std::string_view named = std::string_view(text).substr(0, colon);
    if (cohort.origin_label(origin) == named ||
        format_day(cohort.origins[origin]).starts_with(named)) {
      matches.push_back(origin);
    }
  }
  if (matches.size() != 1) {
    fail(ErrorCode::invalid_data, "`exclude` has '", text, "', which fits ",
         count_of(matches.size(), "origin"), "; write one as 1982, 1982Q2 or 1982-04");
  }
  return {matches[0], step_named(cohort, text.substr(colon + 1), "exclude")};
}

Value::Map overrides_of(const DevelopmentOptions& options) {
  const Value defaults = to_options(DevelopmentOptions{});
  Value::Map changed = to_options(options);
  std::erase_if(changed,
                [&](const auto& entry) { return *defaults.find(entry.first) == entry.second; });
  return changed;
}

}  // namespace

Development Development::of(const LossCohort& cohort, const DevelopmentOptions& options) {
  if (cohort.losses.empty()) fail(ErrorCode::too_short, "the triangle has no cells");
  std::set<std::pair<std::size_t, std::size_t>> excluded;
  for (const std::string& link : options.exclude) excluded.insert(link_named(cohort, link));
  std::vector<double> selected(cohort.n_steps() - 1, not_a_number);
  for (const auto& [age, factor] : options.factors)
    selected[step_named(cohort, age, "factors")] = factor;

  Development development{.tail = options.tail, .overrides = overrides_of(options)};
  for (std::size_t step = 0; step < selected.size(); ++step) {
    std::vector<std::size_t> pairs;
    for (std::size_t origin = 0; origin < cohort.n_origins(); ++origin) {
      if (!std::isnan(cohort.increment(origin, step + 1))) pairs.push_back(origin);
    }
    if (options.n_periods && std::cmp_greater(pairs.size(), *options.n_periods)) {
      pairs.erase(pairs.begin(), pairs.end() - *options.n_periods);
    }
    std::erase_if(pairs, [&](std::size_t origin) { return excluded.contains({origin, step}); });
    double before = 0;
    double after = 0;
    for (const std::size_t origin : pairs) {
      before += cohort.losses(origin, step);
      after += cohort.losses(origin, step + 1);
    }
    if (before == 0 && std::isnan(selected[step])) {
      fail(ErrorCode::invalid_data, "the step from ", cohort.lag(step), " to ",
           cohort.lag(step + 1),
           " months has no losses at its start, so it has no factor; select one with `factors`");
    }
    development.pairs.push_back(std::move(pairs));
    development.volumes.push_back(before);
    development.averages.push_back(before == 0 ? not_a_number : after / before);
    development.factors.push_back(std::isnan(selected[step]) ? after / before : selected[step]);
  }
  return development;
}

double Development::to_ultimate(std::size_t column) const {
  double product = tail;
  for (std::size_t step = column; step < factors.size(); ++step) product *= factors[step];
  return product;
}

Reserves Development::project(const LossCohort& cohort) const {
  const std::size_t n = cohort.n_origins();
  Reserves reserves{std::vector(n + 1, 0.0), std::vector(n + 1, 0.0),
                    std::vector(n + 1, not_a_number), cohort.losses};
  for (std::size_t origin = 0; origin < n; ++origin) {
    const std::span<double> row = reserves.projected[origin];
    const std::size_t latest = required_latest_step(cohort, origin);
    for (std::size_t step = latest; step < factors.size(); ++step) {
      row[step + 1] = row[step] * factors[step];
    }
    reserves.latest[n] += reserves.latest[origin] = row[latest];
    reserves.ultimate[n] += reserves.ultimate[origin] = row.back() * tail;
  }
  return reserves;
}

Table Development::table(const LossCohort& cohort) const {
  Table table;
  for (std::size_t step = 0; step < factors.size(); ++step) {
    table.add_reals(concat("factor_", cohort.lag(step)), {factors[step]});
  }
  table.add_reals("tail", {tail});
  return table;
}

std::size_t required_latest_step(const LossCohort& cohort, std::size_t origin) {
  const auto step = cohort.latest_step(origin);
  if (!step) {
    fail(ErrorCode::invalid_data, cohort.describe(origin, 0), " is unknown, as is all after it");
  }
  return *step;
}

}  // namespace forepanel
