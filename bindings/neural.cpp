#include "forepanel/models/forecaster.hpp"
#include "forepanel/models/neural/breakdown.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

const Explainable& explainable(const Forecaster& forecaster) {
  const auto* model = dynamic_cast<const Explainable*>(forecaster.fitted().get());
  if (model == nullptr) {
    fail(ErrorCode::unsupported, forecaster.model()->name(), " has no components");
  }
  return *model;
}

/// The table, each term's name and whether it is multiplicative, and the quantile levels.
nb::tuple to_tuple(Breakdown breakdown) {
  nb::list terms;
  for (const ComponentTerm& term : breakdown.terms) {
    terms.append(nb::make_tuple(term.name, term.is_multiplicative));
  }
  return nb::make_tuple(to_python(std::move(breakdown.table)), terms, breakdown.levels);
}

}  // namespace

void bind_neural(nb::module_& m) {
  m.def("explain", [](const Forecaster& self, std::int64_t horizon, const Future& future) {
    return to_tuple(work([&] {
      const Origins& origins = self.origins();
      return explainable(self).explain(origins, checked_horizon(horizon, origins.n_series()),
                                       future);
    }));
  });
  m.def("explain_history", [](const Forecaster& self, const Panel& history) {
    return to_tuple(work([&] { return explainable(self).explain_history(history); }));
  });
}

}  // namespace forepanel::bindings
