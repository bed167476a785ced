#include "pipeline/outlook.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace forepanel {
namespace {

Future match_known(const Panel& history, const Rows* rows, std::size_t horizon) {
  if (rows == nullptr || rows->covariates.empty()) return {};
  Rows known = *rows;
  std::erase_if(known.covariates,
                [](const Rows::Extra& extra) { return extra.role != Role::known_future; });
  return Future::match(Origins::of(history), known, horizon);
}

}  // namespace

Future outlook_of(const Panel& panel, const Rows* rows, const Job& job) {
  const std::size_t horizon = job.horizon();
  Future future = match_known(panel, rows, horizon);
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    if (panel.covariate_role(c) != Role::known_future) continue;
    const std::string& name = panel.covariate_name(c);
    std::vector<std::size_t> offenders;
    std::string first_date;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto past = panel.covariate(c, i);
      if (std::ranges::adjacent_find(past, std::not_equal_to()) == past.end()) continue;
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
                        " in `future`, or declare it `historical`"));
  }
  return future;
}

}  // namespace forepanel
