#include "forepanel/pipeline/parts.hpp"
#include "progress.hpp"

namespace forepanel::bindings {
namespace {

template <class Job>
Run watched(const nb::dict& given, nb::handle progress, const Job& job) {
  const auto options = from_options<RunOptions>(to_options(given));
  const Monitor monitor({}, progress_to(progress));
  return work([&] { return job(options); });
}

template <auto Result, class... Arguments>
nb::object converted(const Run& run, Arguments... arguments) {
  return to_python(work([&] { return (run.*Result)(arguments...); }));
}

}  // namespace

void bind_pipeline(nb::module_& m) {
  m.def("run_options", [] { return to_python(describe_options<RunOptions>()); });

  nb::class_<Groups>(m, "Groups")
      .def(nb::init<std::vector<std::string>, std::vector<std::string>,
                    std::vector<std::vector<std::string>>>(),
           "columns"_a, "ids"_a, "values"_a);

  nb::enum_<ScoresBy>(m, "ScoresBy")
      .value("source", ScoresBy::source)
      .value("step", ScoresBy::step)
      .value("time", ScoresBy::time)
      .value("series", ScoresBy::series);

  nb::class_<Run>(m, "Run")
      .def_static("load", &Run::load, nb::call_guard<Work>())
      .def("save", &Run::save, nb::call_guard<Work>())
      .def("is_", &Run::is)
      .def(
          "update",
          [](const Run& self, const Rows* rows, const Rows* future, const Groups* groups,
             const Survey* whole, bool refit, nb::handle progress) {
            const Monitor monitor({}, progress_to(progress));
            const Rows none;
            return work([&] {
              return self.update(rows != nullptr ? *rows : none, {future, groups, whole}, refit);
            });
          },
          "rows"_a.none(), "future"_a.none(), "groups"_a.none(), "whole"_a.none(), "refit"_a,
          "progress"_a.none())
      .def("refitted", &Run::refitted, nb::call_guard<Work>())
      .def("with_parts", &Run::with_parts, "digest"_a.none(), nb::call_guard<Work>())
      .def_prop_ro("routing", [](const Run& self) { return self.routing(); })
      .def_prop_ro("has_backtests", &Run::has_kept_backtests)
      .def_prop_ro("history", &Run::history)
      .def("forecast", converted<&Run::forecast>)
      .def("leaderboard", converted<&Run::leaderboard>)
      .def("totals", converted<&Run::totals>)
      .def("weights", converted<&Run::weights>)
      .def("scores", converted<&Run::scores, ScoresBy, bool>, "rows"_a, "is_pooled"_a = false)
      .def("backtests", converted<&Run::backtests>)
      .def("notes", converted<&Run::notes>)
      .def("summary", converted<&Run::summary>);

  m.def(
      "run_forecast",
      [](const Rows& rows, const Rows* future, const Groups* groups, const Survey* whole,
         const nb::dict& given, nb::handle progress) {
        return watched(given, progress, [&](const auto& options) {
          return run_forecast(rows, options, {future, groups, whole});
        });
      },
      "rows"_a, "future"_a.none(), "groups"_a.none(), "whole"_a.none(), "options"_a,
      "progress"_a.none());
  m.def(
      "run_forecast_on",
      [](const Panel& panel, const Notes& notes, const Rows* future, const nb::dict& given,
         nb::handle progress) {
        return watched(given, progress, [&](const auto& options) {
          return run_forecast(panel, options, {future}, notes);
        });
      },
      "panel"_a, "notes"_a, "future"_a.none(), "options"_a, "progress"_a.none());
}

}  // namespace forepanel::bindings
