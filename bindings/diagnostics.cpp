// Coverage, widths and scores of intervals.

#include "forepanel/conformal/diagnostics.hpp"

#include "conformal_arrays.hpp"
#include "forepanel/conformal/coverage.hpp"

namespace forepanel::bindings {
namespace {

template <class T, std::size_t Rank>
using Writable = nb::ndarray<T, nb::ndim<Rank>, nb::c_contig, nb::device::cpu>;

/// Binds a function that fills a cube. NumPy allocates it, since its huge pages fill faster.
template <class Setting>
auto filling(void (*fill)(const Reals&, const Reals&, Setting, const CubeAllocator&)) {
  return [fill](nb::handle first, nb::handle second, Setting setting) {
    const Reals forecasts = to_reals(first);
    const Reals truths = to_reals(second);
    nb::object cube;
    const CubeAllocator allocate = [&cube](Shape<3> shape) {
      const InPython gil;
      cube =
          nb::module_::import_("numpy").attr("empty")(nb::make_tuple(shape[0], shape[1], shape[2]));
      return View<double, 3>(nb::cast<Writable<double, 3>>(cube, false).data(), shape);
    };
    work([&] { fill(forecasts, truths, setting, allocate); });
    return cube;
  };
}

Coverage measure(nb::handle bounds, nb::handle values, std::optional<double> alpha) {
  const Reals intervals = to_reals(bounds);
  const Reals truths = to_reals(values);
  return work([&] { return measure_coverage(intervals, truths, alpha); });
}

nb::dict report_fields(nb::handle intervals, nb::handle truths, std::optional<double> alpha) {
  Coverage coverage = measure(intervals, truths, alpha);
  nb::dict fields;
  fields["marginal_coverage"] = coverage.marginal;
  fields["mean_interval_width"] = coverage.mean_width;
  fields["mean_winkler_score"] = coverage.mean_winkler;
  fields["n_evaluated_cells"] = coverage.n_evaluated;
  fields["n_total_cells"] = coverage.n_total;
  fields["n_unbounded"] = coverage.n_unbounded;
  fields["coverage_by_series"] = to_numpy(std::move(coverage.by_series));
  fields["coverage_by_horizon"] = to_numpy(std::move(coverage.by_horizon));
  fields["coverage_per_cell"] = to_numpy(std::move(coverage.per_cell));
  return fields;
}

nb::tuple columns_of(GroupCoverage groups) {
  return nb::make_tuple(to_numpy(std::move(groups.coverage)),
                        to_numpy(std::move(groups.mean_width)), to_numpy(std::move(groups.count)),
                        to_numpy(std::move(groups.edges)));
}

}  // namespace

void bind_diagnostics(nb::module_& m) {
  m.def("measure_coverage", &report_fields, "intervals"_a, "truths"_a, "alpha"_a.none());
  m.def("winkler_scores", filling(&winkler_scores));
  m.def("pinball_losses", filling(&pinball_losses));
  m.def("rolling_coverage", filling(&rolling_coverage));
  m.def("mean_widths", [](nb::handle bounds) {
    const Reals intervals = to_reals(bounds);
    return to_numpy(work([&] { return mean_widths(intervals); }));
  });
  m.def("number_labels", [](const Input<std::uint8_t>& bytes, std::size_t width,
                            const Writable<std::uint32_t, 1>& groups) {
    const std::string_view labels(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    return to_numpy(
        work([&] { return number_labels(labels, width, {groups.data(), groups.size()}); }));
  });
  m.def("coverage_by_group", [](nb::handle bounds, nb::handle values,
                                const Input<std::uint32_t>& groups, std::size_t n_groups) {
    const Reals intervals = to_reals(bounds);
    const Reals truths = to_reals(values);
    return columns_of(
        work([&] { return coverage_by_group(intervals, truths, span_of(groups), n_groups); }));
  });
  m.def("coverage_by_magnitude", [](nb::handle bounds, nb::handle values, std::size_t n_bins,
                                    std::string_view by) {
    const Reals intervals = to_reals(bounds);
    const Reals truths = to_reals(values);
    return columns_of(work([&] { return coverage_by_magnitude(intervals, truths, n_bins, by); }));
  });
}

}  // namespace forepanel::bindings
