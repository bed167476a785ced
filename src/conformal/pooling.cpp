#include "conformal/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "forepanel/conformal/quantile.hpp"
#include "forepanel/conformal/scale.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// The absolute residuals of one window.
struct WindowErrors {
  double sum = 0;
  std::size_t count = 0;
  std::int64_t origin = 0;
};

Array<WindowErrors, 2> window_errors(const Windows& windows) {
  Array<WindowErrors, 2> errors({windows.n_series(), windows.n_windows()}, {});
  for_each_series(windows, [&](SeriesWindows& one) {
    const std::vector<std::int64_t> origins = one.origins();
    for (std::size_t w = 0; w < one.n_windows(); ++w) {
      WindowErrors& own = errors(one.series(), w);
      own.origin = origins[w];
      for (std::size_t h = 0; h < one.horizon(); ++h) {
        if (std::isnan(one.residual(w, h))) continue;
        own.sum += std::abs(one.residual(w, h));
        ++own.count;
      }
    }
  });
  return errors;
}

/// NaN without any residual.
double mean_error(std::span<const WindowErrors> errors) {
  double sum = 0;
  double count = 0;
  for (const WindowErrors& window : errors) {
    sum += window.sum;
    count += static_cast<double>(window.count);
  }
  return sum / count;
}

/// Fills `scales` (window) with the mean error of the latest `m` windows known at each origin.
void trailing_scales(std::span<const WindowErrors> errors, std::size_t m, std::size_t horizon,
                     std::span<double> scales) {
  std::vector<WindowErrors> known;
  std::size_t next = 0;
  for (std::size_t w = 0; w < errors.size(); ++w) {
    for (; errors[next].origin + static_cast<std::int64_t>(horizon) <= errors[w].origin; ++next) {
      if (errors[next].count > 0) known.push_back(errors[next]);
    }
    if (known.size() >= m) scales[w] = mean_error(std::span(known).last(m));
  }
}

/// (series): the `mad` scale of the first differences of the history, or else of the truths.
std::vector<double> difference_scales(const Windows& windows, const SeriesContext& context) {
  const Reals history = context.history ? context.history() : Reals();
  require(!history.is_given() || (history.rank() == 2 && history.extent(0) == windows.n_series()),
          "the history must have shape (", windows.n_series(), ", time), not ",
          shape_text(history.shape()));
  const Reals& source = history.is_given() ? history : windows.truths;
  // The last truth of one window and the first of the next need not be neighbours in time.
  const std::size_t run =
      history.is_given() || windows.horizon() == 1 ? source.row_size() : windows.horizon();
  std::vector<double> scales(windows.n_series());
  parallel_each(scales.size(), grain_for(source.row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    std::vector<double> differences;
    const auto values = source.row(series, buffer);
    for (std::size_t t = 1; t < values.size(); ++t) {
      const double difference = values[t] - values[t - 1];
      if (t % run != 0 && std::isfinite(difference)) differences.push_back(difference);
    }
    scales[series] = scale_of(differences, ScaleEstimator::mad);
  });
  return scales;
}

/// (step, 2): the quantiles of all scores that have a positive scale (series, window). NaN for a
/// step with fewer of them than the floor.
Array<double, 2> ratio_margins(const Windows& windows, const Tails& tails,
                               std::span<const double> scales) {
  const std::size_t horizon = windows.horizon();
  const std::size_t width = windows.predictions.rank() - 2;
  Array<double, 2> margins({horizon, 2}, not_a_number);
  parallel_each(horizon, grain_for(scales.size()), [&](std::size_t h) {
    std::vector<double> down;
    std::vector<double> up;
    for (std::size_t row = 0; row < scales.size(); ++row) {
      if (!(scales[row] > 0)) continue;
      const std::size_t at = row * horizon + h;
      const double below = windows.predictions[at * width] - windows.truths[at];
      const double above = windows.truths[at] - windows.predictions[(at + 1) * width - 1];
      if (std::isunordered(below, above)) continue;
      down.push_back((tails.is_symmetric ? std::max(below, above) : below) / scales[row]);
      if (!tails.is_symmetric) up.push_back(above / scales[row]);
    }
    if (down.size() < tails.floor().count) return;
    margins(h, 0) = conformal_quantile(down, tails.lower);
    margins(h, 1) = tails.is_symmetric ? margins(h, 0) : conformal_quantile(up, tails.upper);
  });
  return margins;
}

}  // namespace

std::optional<std::string> pool_margins(const Windows& windows, const Tails& tails,
                                        std::span<const std::size_t> borrowers,
                                        std::span<const std::int64_t> n_samples,
                                        const SeriesContext& context, View<double, 3> margins) {
  const std::size_t n_series = windows.n_series();
  if (borrowers.size() == n_series) return "no series has enough to lend";
  const Array<WindowErrors, 2> errors = window_errors(windows);

  // Borrowers with equally many windows share a pool. Group 0 has no scale from its errors.
  std::map<std::size_t, std::vector<std::size_t>> groups;
  std::vector<bool> is_donor(n_series, true);
  for (const std::size_t series : borrowers) {
    is_donor[series] = false;
    const bool has_scale = mean_error(errors[series]) > 0;
    groups[has_scale ? static_cast<std::size_t>(n_samples[series]) : 0].push_back(series);
  }
  const auto mad = groups.contains(0) ? difference_scales(windows, context) : std::vector<double>();

  for (const auto& group : groups) {
    const std::size_t m = group.first;
    Array<double, 2> scales(errors.shape(), not_a_number);
    parallel_each(n_series, grain_for(windows.n_windows() * m), [&](std::size_t series) {
      if (!is_donor[series]) return;
      if (m == 0) {
        std::ranges::fill(scales[series], mad[series]);
      } else {
        trailing_scales(errors[series], m, windows.horizon(), scales[series]);
      }
    });
    const Array<double, 2> ratios = ratio_margins(windows, tails, scales.flat());
    if (std::ranges::any_of(ratios.flat(), [](double ratio) { return std::isnan(ratio); })) {
      return concat("the other series lend fewer than ", tails.floor().count, " scaled errors");
    }
    for (const std::size_t series : group.second) {
      const double scale = m == 0 ? mad[series] : mean_error(errors[series]);
      if (!(scale > 0)) {
        return concat("series ", context.ids.empty() ? concat(series) : context.ids[series],
                      " has neither errors nor changes that give it a scale");
      }
      std::ranges::transform(ratios.flat(), margins[series].data(), [&](double ratio) {
        return rounded(scale * ratio, windows.is_single());
      });
    }
  }
  return std::nullopt;
}

}  // namespace forepanel
