// The quantile forest on its own.

#include "forepanel/conformal/forest.hpp"

#include "support.hpp"

namespace forepanel::bindings {

void bind_forest(nb::module_& m) {
  using Options = QuantileForestOptions;
  nb::class_<QuantileForest>(m, "QuantileForest")
      .def_static("describe", [] { return to_python(describe_options<Options>()); })
      .def_static("checked",
                  [](const nb::dict& given) {
                    const auto options = from_options<Options>(to_options(given));
                    return to_python(Value(forepanel::to_options(options)));
                  })
      .def_static("fit",
                  [](const nb::dict& given, const Input<double, 2>& x, const Input<double>& y) {
                    const auto options = from_options<Options>(to_options(given));
                    return work([&] { return QuantileForest(options, view_of(x), span_of(y)); });
                  })
      .def("quantiles",
           [](const QuantileForest& self, const Input<double, 2>& x, const Input<double>& levels) {
             return to_numpy(work([&] { return self.quantiles(view_of(x), span_of(levels)); }));
           });
}

}  // namespace forepanel::bindings
