#include <algorithm>
#include <utility>

#include "forepanel/models/components/components.hpp"
#include "models/components/features.hpp"

namespace forepanel {

Table future_table(const ComponentOptions& options, const Panel& panel, std::size_t periods,
                   bool include_history) {
  const auto shown = [&](std::span<const double> history) {
    return include_history ? history : history.first(0);
  };
  std::vector<std::string> ids;
  std::vector<std::int64_t> series;
  std::vector<Time> times;
  std::vector<double> targets;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    ids.push_back(panel.id(i));
    const auto past = shown(panel.values(i));
    targets.insert(targets.end(), past.begin(), past.end());
    targets.resize(targets.size() + periods, not_a_number);
    for (std::size_t t = panel.length(i) - past.size(); t < panel.length(i) + periods; ++t) {
      series.push_back(static_cast<std::int64_t>(i));
      times.push_back(panel.time(i, static_cast<std::int64_t>(t)));
    }
  }
  Table table;
  table.add_coded("id", std::move(series), std::move(ids), Column::Kind::series);
  table.add_integers("time", times, Column::Kind::time);
  table.add_reals("target", std::move(targets));

  const auto read = options.columns();
  for (std::size_t c = 0; c < panel.n_covariates(); ++c) {
    const std::string& name = panel.covariate_name(c);
    const bool carries_on =
        panel.covariate_role(c) == Role::fixed ||
        (std::ranges::binary_search(read, name) && !options.events.contains(name));
    std::vector<double> values;
    for (std::size_t i = 0; i < panel.n_series(); ++i) {
      const auto history = panel.covariate(c, i);
      values.insert(values.end(), shown(history).begin(), shown(history).end());
      values.resize(values.size() + periods, carries_on ? constant_of(history) : not_a_number);
    }
    table.add_reals(name, std::move(values));
  }

  const HolidayTable holidays(options, panel);
  std::vector<double> flags(holidays.names().size());
  std::vector<std::vector<double>> columns(flags.size());
  for (const Time time : times) {
    holidays.mark(panel.calendar(), time, flags);
    for (std::size_t k = 0; k < flags.size(); ++k) columns[k].push_back(flags[k]);
  }
  for (std::size_t k = 0; k < flags.size(); ++k) {
    table.add_reals(holidays.names()[k], std::move(columns[k]));
  }
  return table;
}

}  // namespace forepanel
