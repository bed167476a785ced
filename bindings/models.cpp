#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/inspection.hpp"
#include "forepanel/models/neural/backends.hpp"
#include "forepanel/models/registry.hpp"
#include "support.hpp"

namespace forepanel::bindings {

void bind_models(nb::module_& m) {
  m.def("registered_models", [] {
    nb::list entries;
    for (const ModelEntry& entry : registered_models()) {
      entries.append(
          nb::make_tuple(entry.name, entry.class_name, entry.summary, to_python(entry.describe())));
    }
    return entries;
  });
  m.def("make_model", [](std::string_view name, const nb::dict& options) {
    ModelPtr model = make_model(name, to_options(options));
    // Only a saved model may name a missing back end.
    const Value settings = model->options();
    if (const Value* backend = settings.find("backend")) {
      work([&] { require_backend(*backend->get_if<std::string>()); });
    }
    return model;
  });

  nb::class_<Model>(m, "Model")
      .def_prop_ro("name", &Model::name)
      .def_prop_ro("is_shared", &Model::is_shared)
      .def("options", [](const Model& self) { return to_python(Value(self.options())); });

  nb::class_<Forecaster>(m, "Forecaster")
      .def(nb::init<ModelPtr, const Panel&>(), nb::call_guard<Work>())
      .def_static("load", &Forecaster::load, nb::call_guard<Work>())
      .def("save", &Forecaster::save, nb::call_guard<Work>())
      .def_prop_ro("model", &Forecaster::model)
      .def_prop_ro("origins", &Forecaster::origins)
      .def("notes", [](const Forecaster& self) { return to_python(self.fitted()->notes()); })
      .def("summary",
           [](const Forecaster& self) {
             return to_python(
                 work([&] { return summary_table(*self.fitted(), self.origins().ids); }));
           })
      .def("fitted_values",
           [](const Forecaster& self, const Panel& history) {
             return to_python(
                 work([&] { return fitted_table(*self.model(), *self.fitted(), history); }));
           })
      .def("advance", &Forecaster::advance, nb::call_guard<Work>())
      .def("forecast", &Forecaster::forecast, nb::call_guard<Work>())
      .def("predict", [](const Forecaster& self, std::int64_t horizon, const Future& future,
                         const std::vector<double>& levels) {
        return to_python(work([&] { return self.predict(horizon, future, levels); }));
      });
}

}  // namespace forepanel::bindings
