#include "forepanel/pipeline/run.hpp"
#include "progress.hpp"

namespace forepanel::bindings {
namespace {

template <class Job>
Run watched(const nb::dict& given, nb::handle progress, const Job& job) {
  const auto options = from_options<RunOptions>(to_options(given));
  const Monitor monitor({}, progress_to(progress));
  return work([&] { return job(options); });
}

}  // namespace

void bind_pipeline(nb::module_& m) {
  m.def("run_options", [] { return to_python(describe_options<RunOptions>()); });

  nb::class_<Run>(m, "Run")
      .def_static("load", &Run::load, nb::call_guard<Work>())
      .def("save", &Run::save, nb::call_guard<Work>())
      .def_ro("history", &Run::history)
      .def("forecast", [](const Run& self) { return to_python(self.forecast); })
      .def("leaderboard", [](const Run& self) { return to_python(self.leaderboard); })
      .def("backtests",
           [](const Run& self) { return to_python(work([&] { return self.backtests(); })); })
      .def("notes", [](const Run& self) { return to_python(self.notes); })
      .def("summary", [](const Run& self) { return to_python(self.summary); });

  m.def(
      "run_forecast",
      [](const Rows& rows, const Rows* future, const nb::dict& given, nb::handle progress) {
        return watched(given, progress,
                       [&](const auto& options) { return run_forecast(rows, options, future); });
      },
      "rows"_a, "future"_a.none(), "options"_a, "progress"_a.none());
  m.def(
      "run_forecast_on",
      [](const Panel& panel, const Notes& notes, const Rows* future, const nb::dict& given,
         nb::handle progress) {
        return watched(given, progress, [&](const auto& options) {
          return run_forecast(panel, options, future, notes);
        });
      },
      "panel"_a, "notes"_a, "future"_a.none(), "options"_a, "progress"_a.none());
}

}  // namespace forepanel::bindings
