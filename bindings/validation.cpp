#include "forepanel/pipeline/validation.hpp"

#include "forepanel/panel/rows.hpp"
#include "progress.hpp"
#include "support.hpp"

namespace forepanel::bindings {

void bind_validation(nb::module_& m) {
  m.def("lane_validation_options",
        [] { return to_python(describe_options<LaneValidationOptions>()); });
  m.def("generated_lanes_options", [] { return to_python(describe_options<GeneratedLanes>()); });

  m.def(
      "validate_lanes",
      [](const Panel& panel, const Notes& notes, const nb::dict& given, nb::handle progress) {
        const auto options = from_options<LaneValidationOptions>(to_options(given));
        const Monitor monitor({}, progress_to(progress));
        return to_python(work([&] { return validate_lanes(panel, options, notes); }));
      },
      "panel"_a, "notes"_a, "options"_a, "progress"_a.none());
  m.def(
      "generate_lanes",
      [](const nb::dict& given) {
        const auto options = from_options<GeneratedLanes>(to_options(given));
        return to_python(work([&] { return to_table(generate_lanes(options)); }));
      },
      "options"_a);
}

}  // namespace forepanel::bindings
