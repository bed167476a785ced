#include "forepanel/models/components/components.hpp"

#include "forepanel/panel/forecast.hpp"
#include "forepanel/panel/model.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

std::vector<Holiday> look_up_holidays(const std::string& country,
                                      const std::optional<std::string>& subdivision,
                                      const std::vector<int>& years) {
  const InPython gil;
  const nb::object look_up = nb::module_::import_("forepanel._holidays").attr("country_table");
  return detail::Codec<std::vector<Holiday>>::read(to_value(look_up(country, subdivision, years)),
                                                   "holidays", any_value());
}

/// Those options of a model that describe components.
ComponentOptions components_of(const Model& model) {
  const Value known(forepanel::to_options(ComponentOptions()));
  Value::Map given = model.options();
  const Value own(given);
  if (const Value* names = own.find("extra_regressors")) {
    Value::Map regressors;
    for (const Value& name : *names->get_if<Value::List>()) {
      regressors.emplace_back(*name.get_if<std::string>(), "additive");
    }
    given.emplace_back("future_regressors", regressors);
  }
  std::erase_if(given, [&](const auto& option) {
    return known.find(option.first) == nullptr || option.second == Value("auto");
  });
  return from_options<ComponentOptions>(given);
}

}  // namespace

void bind_components(nb::module_& m) {
  set_country_holidays(look_up_holidays);
  m.def("future_table",
        [](const Model& model, const Panel& panel, std::int64_t periods, bool include_history) {
          return to_python(work([&] {
            return future_table(components_of(model), panel,
                                checked_horizon(periods, panel.n_series()), include_history);
          }));
        });
}

}  // namespace forepanel::bindings
