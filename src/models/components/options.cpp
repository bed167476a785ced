#include "forepanel/models/components/options.hpp"

#include <algorithm>
#include <set>

namespace forepanel {

Value detail::Codec<FourierSeason>::write(const FourierSeason& field, const Rule& /*rule*/) {
  Value::List parts{field.name, field.period, field.fourier_order};
  if (field.condition_name) parts.emplace_back(*field.condition_name);
  return parts;
}

FourierSeason detail::Codec<FourierSeason>::read(const Value& value, std::string_view name,
                                                 const Rule& rule) {
  const auto* parts = value.get_if<Value::List>();
  if (parts == nullptr || parts->size() < 3 || parts->size() > 4) {
    reject_option(name, "a list of (name, period, fourier_order[, condition_name])", value);
  }
  FourierSeason field{
      .name = read_text((*parts)[0], name, rule),
      .period = read_real((*parts)[1], "period", between(1e-9, 1e9)),
      .fourier_order = Codec<int>::read((*parts)[2], "fourier_order",
                                        between(1, ComponentOptions::max_fourier_order))};
  if (parts->size() == 4 && !parts->back().is_null()) {
    field.condition_name = read_text(parts->back(), "condition_name", rule);
  }
  return field;
}

void ComponentOptions::check() const {
  std::set<std::string> names;
  for (const FourierSeason& seasonality : seasonalities()) {
    require(!seasonality.name.empty(), "a seasonality needs a name");
    require(names.insert(seasonality.name).second, "two seasonalities are named '",
            seasonality.name, "'; rename one");
  }
  for (const auto& [name, offsets] : events) {
    require(!offsets.empty(), "event '", name, "' has no offset; [0] is the day itself");
  }
  for (const std::string& name : columns()) require(!name.empty(), "a column needs a name");
  require(holidays_mode != Mode::additive || event_mode == Mode::additive,
          "`holidays_mode` is another name for `event_mode`, and they differ; give one");
  require(country_holidays || !(country_holiday_years || country_holiday_subdivision),
          "`country_holiday_years` and `country_holiday_subdivision` need `country_holidays`");
  require(!country_holiday_years || !country_holiday_years->empty(),
          "`country_holiday_years` is empty; name some years or leave it out");
}

std::vector<FourierSeason> ComponentOptions::seasonalities() const {
  std::vector<FourierSeason> all;
  if (daily_fourier_order > 0) all.push_back({"daily", 1, daily_fourier_order});
  if (weekly_fourier_order > 0) all.push_back({"weekly", 7, weekly_fourier_order});
  if (yearly_fourier_order > 0) all.push_back({"yearly", 365.25, yearly_fourier_order});
  all.insert(all.end(), custom_seasonalities.begin(), custom_seasonalities.end());
  return all;
}

std::vector<std::string> ComponentOptions::columns() const {
  std::set<std::string> names;
  for (const FourierSeason& seasonality : custom_seasonalities) {
    if (seasonality.condition_name) names.insert(*seasonality.condition_name);
  }
  for (const auto& event : events) names.insert(event.first);
  for (const auto& regressor : future_regressors) names.insert(regressor.first);
  return {names.begin(), names.end()};
}

}  // namespace forepanel
