// Adapting a calibration to a target, and the arithmetic around a density-ratio classifier.

#include "conformal_arrays.hpp"
#include "conformal_guarded.hpp"
#include "forepanel/conformal/weighted_split.hpp"
#include "forepanel/conformal/weights.hpp"

namespace forepanel::bindings {
namespace {

using Ids = std::vector<std::string>;

nb::object unless_empty(const std::vector<double>& values) {
  return values.empty() ? nb::none() : nb::cast(to_numpy(values));
}

DensityRatioOptions ratio_options(const nb::dict& options) {
  return from_options<DensityRatioOptions>(to_options(options));
}

void bind_weights(nb::module_& m) {
  m.def("check_weights", [](nb::handle given) {
    const Reals weights = to_reals(given);
    work([&] { check_weights(weights); });
  });
  m.def("describe_density_ratio",
        [] { return to_python(describe_options<DensityRatioOptions>()); });
  m.def("density_ratio_options", [](const nb::dict& options) {
    return to_python(Value(forepanel::to_options(ratio_options(options))));
  });
  m.def("classifier_rows", [](const nb::dict& options, nb::handle source, nb::handle target) {
    auto rows = classifier_rows(ratio_options(options), to_reals(source), to_reals(target));
    return nb::make_tuple(to_numpy(std::move(rows.features)), to_numpy(std::move(rows.folds)),
                          to_numpy(std::move(rows.means)), to_numpy(std::move(rows.scales)),
                          rows.prior_odds);
  });
  m.def("standardized",
        [](nb::handle rows, const Input<double>& means, const Input<double>& scales) {
          return to_numpy(standardized(to_reals(rows), span_of(means), span_of(scales)));
        });
  m.def("capped_odds", [](const Input<double>& probabilities, double cap) {
    return to_numpy(capped_odds(span_of(probabilities), cap));
  });
  m.def("odds_cap", [](const nb::dict& options, const Input<double>& probabilities) {
    return odds_cap(ratio_options(options), span_of(probabilities));
  });
}

}  // namespace

void bind_conformal_transfer(nb::module_& m) {
  bind_weights(m);
  nb::class_<Transfer>(m, "Transfer")
      .def_static(
          "make",
          [](Guarded& source, nb::handle weights, double test_weight, nb::handle scales,
             const Ids& ids) {
            const TransferTarget target{to_reals(weights), test_weight, to_reals(scales)};
            return source.with([&](Calibrated& c) { return Transfer(c, target, ids); });
          },
          "source"_a, "weights"_a.none(), "test_weight"_a, "scales"_a.none(), "ids"_a)
      .def_static("scales_of",
                  [](Guarded& source, nb::handle given, const Ids& ids) {
                    const Reals history = to_reals(given);
                    return from_reals(source.with(
                        [&](Calibrated& c) { return Transfer::scales_of(c, history, ids); }));
                  })
      .def_static("load_from", &Transfer::load_from)
      .def("save_to", &Transfer::save_to)
      .def("thresholds", [](const Transfer& self) { return from_reals(self.thresholds()); })
      .def("base", [](const Transfer& self) { return from_reals(self.base()); })
      .def("ratios", [](const Transfer& self) { return unless_empty(self.ratios()); })
      .def("target_scales", [](const Transfer& self) { return unless_empty(self.target_scales()); })
      .def("weight_summary", &Transfer::weight_summary)
      .def(
          "interval",
          [](const Transfer& self, nb::handle given, nb::handle extra) {
            const Reals predictions = to_reals(given);
            const Reals weights = to_reals(extra);
            const auto bounds = work([&] { return self.interval(predictions, weights); });
            return nb::make_tuple(from_reals(bounds.intervals), bounds.n_too_heavy);
          },
          "predictions"_a, "test_weights"_a.none());
}

}  // namespace forepanel::bindings
