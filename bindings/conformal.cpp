// One binding serves every conformal method.

#include "conformal_arrays.hpp"
#include "conformal_guarded.hpp"
#include "forepanel/conformal/calibrated.hpp"

namespace forepanel::bindings {
namespace {

/// A Python function of NumPy arrays, to be called and dropped without the GIL.
Callback::Function to_callback(nb::handle given) {
  return [function = share(nb::borrow(given))](const std::vector<Reals>& arguments) {
    const InPython gil;
    nb::list arrays;
    for (const Reals& argument : arguments) arrays.append(from_reals(argument));
    return to_reals((*function)(*arrays)).owned();
  };
}

/// Binds a member function that takes nothing.
template <auto Member>
auto get(Guarded& self) {
  return self.with([](Calibrated& calibrated) { return (calibrated.*Member)(); });
}

/// Binds a member function from predictions and features to intervals.
template <auto Member>
nb::object intervals(Guarded& self, nb::handle given, nb::handle extra) {
  const Reals predictions = to_reals(given);
  const Reals features = to_reals(extra);
  return from_reals(self.with([&](Calibrated& c) { return (c.*Member)(predictions, features); }));
}

Score score_of(const std::string& kind) { return from_options<Score>({{"kind", kind}}); }

void bind_windows(nb::module_& m) {
  nb::class_<Spacing>(m, "Spacing")
      .def_static("every", &Spacing::every, "step_size"_a.none())
      .def_static("infer",
                  [](const std::vector<std::int64_t>& widths, nb::handle truths) {
                    return Spacing::infer(widths, to_reals(truths));
                  })
      .def_rw("is_aligned", &Spacing::is_aligned);

  nb::class_<Windows>(m, "Windows")
      .def(
          "__init__",
          [](Windows* self, nb::handle predictions, nb::handle truths, nb::handle features,
             const Spacing& spacing) {
            new (self)
                Windows{to_reals(predictions), to_reals(truths), to_reals(features), spacing};
          },
          "predictions"_a, "truths"_a, "features"_a.none() = nb::none(), "spacing"_a = Spacing())
      .def_prop_ro("predictions",
                   [](const Windows& w) { return from_reals<nb::ro>(w.predictions); })
      .def_prop_ro("truths", [](const Windows& w) { return from_reals<nb::ro>(w.truths); })
      .def_prop_ro("features", [](const Windows& w) { return from_reals<nb::ro>(w.features); });

  m.def("conformal_scores", [](const std::string& kind, const Windows& windows) {
    return from_reals(work([&] { return score_of(kind).of(windows); }));
  });
  m.def("invert_scores", [](const std::string& kind, nb::handle given, nb::handle limits) {
    const Reals predictions = to_reals(given);
    const Reals thresholds = to_reals(limits);
    return from_reals(work([&] { return score_of(kind).invert(predictions, thresholds); }));
  });
}

void bind_method(nb::module_& m) {
  m.def("describe_method", [](std::string_view name) {
    const MethodEntry& entry = find_method(name);
    return nb::make_tuple(entry.traits.is_online, entry.traits.consumes_quantiles,
                          to_python(entry.describe()));
  });
  m.def("make_method", [](std::string_view name, const nb::dict& options) {
    return find_method(name).make(to_options(options));
  });

  nb::class_<Method>(m, "Method")
      .def_prop_ro("name", [](const Method& self) { return self.traits().name; })
      .def("options", [](const Method& self) { return to_python(Value(self.options())); })
      .def("score",
           [](const Method& self) { return to_python(Value(forepanel::to_options(self.score()))); })
      .def("quantile_levels", [](const Method& self) { return self.tails().quantile_levels(); })
      .def("with_callbacks",
           [](const Method& self, const nb::dict& functions) {
             Callbacks callbacks;
             for (const auto& [name, function] : functions) {
               callbacks.emplace(nb::cast<std::string>(name), to_callback(function));
             }
             return self.with_callbacks(callbacks);
           })
      .def("warnings", &Method::warnings);
}

Guarded calibrate(const MethodPtr& method, const Windows& windows, std::vector<std::string> ids,
                  const nb::callable& history) {
  const SeriesContext context{std::move(ids), [&history] {
                                const InPython gil;
                                return to_reals(history());
                              }};
  const ThreadLimit limit(threads_for(*method));
  return Guarded(work([&] { return Calibrated(method, windows, context); }));
}

}  // namespace

void bind_conformal(nb::module_& m) {
  bind_windows(m);
  bind_method(m);
  m.def("calibrate", &calibrate);

  nb::class_<Guarded>(m, "Calibrated")
      .def_static(
          "load",
          [](const Saved& saved, const MethodPtr& method) {
            return Guarded(Calibrated::load(saved, method));
          },
          "saved"_a, "method"_a.none() = nb::none(), nb::call_guard<Work>())
      .def("save", &get<&Calibrated::save>)
      .def("copy",
           [](Guarded& self) { return self.with([](Calibrated& c) { return Guarded(c); }); })
      .def("method", &get<&Calibrated::method>)
      .def("shape",
           [](Guarded& self) {
             const Layout layout = get<&Calibrated::layout>(self);
             return nb::make_tuple(layout.n_series, layout.n_windows, layout.horizon);
           })
      .def("windows", &get<&Calibrated::windows>)
      .def("warnings", &get<&Calibrated::warnings>)
      .def("n_observations", &get<&Calibrated::n_observations>)
      .def("n_pending", &get<&Calibrated::n_pending>)
      .def("n_samples", [](Guarded& self) { return to_numpy(get<&Calibrated::n_samples>(self)); })
      .def("pooled", [](Guarded& self) { return to_numpy(get<&Calibrated::pooled>(self)); })
      .def("thresholds",
           [](Guarded& self) { return from_reals(get<&Calibrated::thresholds>(self)); })
      .def("scores", [](Guarded& self) { return from_reals(get<&Calibrated::scores>(self)); })
      .def("diagnostics",
           [](Guarded& self) { return to_python(Value(get<&Calibrated::diagnostics>(self))); })
      .def("attribute",
           [](Guarded& self, std::string_view name) {
             return from_reals(self.with([&](Calibrated& c) { return c.state().attribute(name); }));
           })
      .def("interval", &intervals<&Calibrated::interval>, "predictions"_a, "features"_a.none())
      .def("issue", &intervals<&Calibrated::issue>, "predictions"_a, "features"_a.none())
      .def("calibration_intervals", &intervals<&Calibrated::calibration_intervals>, "predictions"_a,
           "features"_a.none())
      .def("observe",
           [](Guarded& self, nb::handle given) {
             const Reals values = to_reals(given);
             self.change([&](Calibrated& c) { c.observe(values); });
           })
      .def("update",
           [](Guarded& self, const Windows& window) {
             self.change([&](Calibrated& c) { c.update(window); });
           })
      .def("replay", [](Guarded& self, const Windows& windows) {
        return from_reals(self.change([&](Calibrated& c) { return c.replay(windows); }));
      });
}

}  // namespace forepanel::bindings
