#include "pipeline/outlook.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "panel/aggregation.hpp"

namespace forepanel {
namespace {

Future match_known(const Panel& history, const Rows* rows, const Rows* past, const Job& job) {
  if (rows == nullptr) return {};
  Rows known = *rows;
  std::erase_if(known.covariates,
                [](const Rows::Extra& extra) { return extra.role != Role::known_future; });
  if (known.covariates.empty()) return {};
  const auto means =
      average_into_periods(known, past != nullptr ? *past : *rows, job.calendar.shift(job.last, 1),
                           job.options.panel, job.options.future_fill);
  return Future::match(Origins::of(history), means ? means->view() : known, job.horizon());
}

void check_fills(const Panel& panel, const RunOptions& options) {
  for (const auto& [name, value] : options.future_fill) {
    const auto c = panel.find_covariate(name);
    require(c && panel.covariate_role(*c) == Role::known_future, "`future_fill` names '", name,
            "', which is not a known-future column; list it in `known_future`");
  }
}

Future with_fills(const Future& given, const Panel& panel, const Job& job, Notes& notes) {
  const Origins origins = Origins::of(panel);
  std::size_t width = job.horizon();
  PanelData ahead{.calendar = origins.calendar, .ids = origins.ids, .starts = origins.times};
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    if (panel.covariate_role(c) != Role::known_future) continue;
    ahead.covariates.push_back({.name = panel.covariate_name(c)});
    width = std::max(width, given.values(panel.covariate_name(c), 0).size());
  }
  for (std::size_t i = 0; i <= panel.n_series(); ++i) {
    ahead.offsets.push_back(static_cast<std::int64_t>(i * width));
  }
  ahead.values.assign(panel.n_series() * width, not_a_number);
  for (auto& [name, role, column] : ahead.covariates) {
    column = ahead.values;
    const auto fill = job.options.future_fill.find(name);
    std::size_t n_filled = 0;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto steps = std::span(column).subspan(i * width, width);
      std::ranges::copy(given.values(name, i), steps.begin());
      if (fill == job.options.future_fill.end()) continue;
      for (double& value : steps.first(job.horizon())) {
        if (!std::isnan(value)) continue;
        value = fill->second;
        ++n_filled;
      }
    }
    const bool is_averaged = job.options.panel.aggregate && fill != job.options.future_fill.end();
    if (n_filled == 0 && !is_averaged) continue;
    notes.push_back({"", "future_filled",
                     concat("Took '", name, "' as ", fill->second,
                            is_averaged ? "" : concat(" for ", count_of(n_filled, "row")),
                            " where the future does not list it.")});
  }
  return Future::of(Panel(std::move(ahead)), job.horizon());
}

}  // namespace

Future outlook_of(const Panel& panel, const Rows* rows, const Job& job, Notes& notes,
                  const Rows* past) {
  const std::size_t horizon = job.horizon();
  check_fills(panel, job.options);
  // Dates that run out are refused now, not after the work.
  static_cast<void>(Origins{job.calendar, {""}, {job.last}}.future_rows(horizon));
  std::erase_if(notes, [](const Note& note) { return note.code == "future_filled"; });
  Future future = match_known(panel, rows, past, job);
  if (!job.options.future_fill.empty()) future = with_fills(future, panel, job, notes);
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    if (panel.covariate_role(c) != Role::known_future) continue;
    const std::string& name = panel.covariate_name(c);
    std::vector<std::size_t> offenders;
    std::string first_date;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto seen = panel.covariate(c, i);
      if (std::ranges::adjacent_find(seen, std::not_equal_to()) == seen.end()) continue;
      std::size_t step = 0;
      while (step < horizon && !std::isnan(future.value(name, i, step))) ++step;
      if (step == horizon || (step == 0 && job.lag(panel, i) > 0)) continue;
      if (offenders.empty()) {
        const auto row = static_cast<std::int64_t>(panel.length(i) + step);
        first_date = panel.calendar().format(panel.time(i, row));
      }
      offenders.push_back(i);
    }
    if (offenders.empty()) continue;
    panel.reject(ErrorCode::invalid_data, offenders,
                 concat("the known-future column '", name, "' has no value for ", first_date,
                        offenders.size() > 1 ? concat(" in ", panel.id(offenders[0])) : "",
                        "; give its next ", count_of(horizon, "step"),
                        " in `future`, cover the rest with `future_fill`, or declare it "
                        "`historical`"));
  }
  return future;
}

}  // namespace forepanel
