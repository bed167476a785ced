#include "forepanel/scoring/ranked_board.hpp"

#include "support.hpp"

namespace forepanel::bindings {

void bind_ranked_board(nb::module_& m) {
  m.def("ranked_board", [](const ForecastPanel& panel) {
    return to_python(work([&] { return ranked_board(panel); }));
  });
  m.def("scale_young_windows", &scale_young_windows, nb::call_guard<Work>());
}

}  // namespace forepanel::bindings
