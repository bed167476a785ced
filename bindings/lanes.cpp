#include "forepanel/models/lanes/lane_neural_panel.hpp"
#include "support.hpp"

namespace forepanel::bindings {

void bind_lanes(nb::module_& m) {
  m.def("predict_for_lanes",
        [](const Forecaster& forecaster, std::int64_t horizon, const std::vector<std::string>& ids,
           const Future& future, const std::vector<double>& levels) {
          LanePrediction result =
              work([&] { return predict_for_lanes(forecaster, horizon, ids, future, levels); });
          return nb::make_tuple(to_python(std::move(result.table)), to_python(result.notes));
        });
  m.def("lane_features", [](const Forecaster& forecaster) {
    return to_python(work([&] { return lane_features(forecaster); }));
  });
}

}  // namespace forepanel::bindings
