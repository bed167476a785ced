#include "forepanel/scoring/significance.hpp"

#include "support.hpp"

namespace forepanel::bindings {
namespace {

template <class Options, Table (*Make)(const ForecastPanel&, std::string_view, const Options&)>
nb::list table_of(const ForecastPanel& panel, const std::string& score, const nb::dict& given) {
  const auto options = from_options<Options>(to_options(given));
  return to_python(work([&] { return Make(panel, score, options); }));
}

}  // namespace

void bind_significance(nb::module_& m) {
  m.def("paired_test_options", [] { return to_python(describe_options<PairedTestOptions>()); });
  m.def("diebold_mariano", &table_of<PairedTestOptions, diebold_mariano>);
  m.def("confidence_set_options",
        [] { return to_python(describe_options<ConfidenceSetOptions>()); });
  m.def("model_confidence_set", &table_of<ConfidenceSetOptions, model_confidence_set>);
}

}  // namespace forepanel::bindings
