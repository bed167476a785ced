#include "support.hpp"

#ifdef _WIN32
#include <windows.h>
#endif

namespace forepanel::bindings {

void bind_core(nb::module_& m);
void bind_panel(nb::module_& m);
void bind_models(nb::module_& m);
void bind_boost(nb::module_& m);
void bind_components(nb::module_& m);
void bind_lanes(nb::module_& m);
void bind_neural(nb::module_& m);
void bind_backends(nb::module_& m);
void bind_rules(nb::module_& m);
void bind_scoring(nb::module_& m);
void bind_significance(nb::module_& m);
void bind_stacking(nb::module_& m);
void bind_pipeline(nb::module_& m);
void bind_parts(nb::module_& m);
void bind_ranked_board(nb::module_& m);
void bind_validation(nb::module_& m);
void bind_conformal(nb::module_& m);
void bind_conformal_transfer(nb::module_& m);
void bind_conformal_panels(nb::module_& m);
void bind_forest(nb::module_& m);
void bind_diagnostics(nb::module_& m);
void bind_triangle(nb::module_& m);
void bind_holdout(nb::module_& m);
void bind_reserve_fits(nb::module_& m);

namespace {

bool suits_processor() {
#if !defined(FOREPANEL_NEEDS_V3) || !defined(__x86_64__)
  return true;
#elif defined(_WIN32)
  return IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE) != 0;
#else
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
#endif
}

void require_processor() {
  if (!suits_processor()) {
    throw nb::import_error(
        "this build of forepanel needs a processor with AVX2 and FMA; for an older one, install "
        "from source with: pip install . -C cmake.define.FOREPANEL_X86_ARCH=x86-64");
  }
}

}  // namespace
}  // namespace forepanel::bindings

NB_MODULE(_core, m) {  // NOLINT(performance-unnecessary-value-param)
  using namespace forepanel::bindings;
  require_processor();
  nb::set_leak_warnings(false);  // A daemon thread rightly holds its objects at exit.
  m.attr("__version__") = FOREPANEL_VERSION;
  bind_core(m);
  bind_panel(m);
  bind_models(m);
  bind_boost(m);
  bind_components(m);
  bind_lanes(m);
  bind_neural(m);
  bind_backends(m);
  bind_rules(m);
  bind_scoring(m);
  bind_significance(m);
  bind_stacking(m);
  bind_pipeline(m);
  bind_parts(m);
  bind_ranked_board(m);
  bind_validation(m);
  bind_conformal(m);
  bind_conformal_transfer(m);
  bind_conformal_panels(m);
  bind_forest(m);
  bind_diagnostics(m);
  bind_triangle(m);
  bind_holdout(m);
  bind_reserve_fits(m);
}
