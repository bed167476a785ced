#include "forepanel/conformal/windows.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

/// Whether each window of `truths` repeats the one before it, moved on by `shift` steps.
bool overlaps_by(const Reals& truths, std::size_t shift) {
  const std::size_t n_windows = truths.extent(1);
  const std::size_t horizon = truths.extent(2);
  bool compared = false;
  for (std::size_t row = 0; row < truths.extent(0) * n_windows; ++row) {
    if (row % n_windows == 0) continue;
    for (std::size_t step = 0; step + shift < horizon; ++step) {
      const double now = truths[row * horizon + step];
      const double before = truths[(row - 1) * horizon + step + shift];
      if (std::isunordered(now, before)) continue;
      if (now != before) return false;
      compared = true;
    }
  }
  return compared;
}

/// (series): the windows in which no cube has a NaN.
std::vector<std::vector<std::size_t>> valid_windows(const std::vector<Reals>& cubes) {
  const std::size_t n_windows = cubes[0].extent(1);
  const std::size_t horizon = cubes[0].extent(2);
  std::vector<std::vector<std::size_t>> valid(cubes[0].extent(0));
  parallel_each(valid.size(), grain_for(cubes[0].row_size()), [&](std::size_t series) {
    std::vector<double> buffer;
    std::vector<bool> has_nan(n_windows);
    for (const Reals& cube : cubes) {
      const auto values = cube.row(series, buffer);
      require_no_infinity(values, "cubes", series);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isnan(values[i])) has_nan[i / horizon] = true;
      }
    }
    for (std::size_t window = 0; window < n_windows; ++window) {
      if (!has_nan[window]) valid[series].push_back(window);
    }
  });
  return valid;
}

}  // namespace

Spacing Spacing::every(std::optional<std::int64_t> step_size) {
  if (!step_size) return {};
  require(*step_size >= 1 && *step_size <= 1'000'000'000,
          "`step_size` must be between 1 and 1000000000, not ", *step_size);
  return {.step_size = static_cast<std::size_t>(*step_size)};
}

Spacing Spacing::infer(std::span<const std::int64_t> widths, const Reals& truths) {
  require(truths.rank() == 3 && truths.extent(1) == widths.size(),
          "the truths must have shape (series, ", widths.size(),
          ", horizon), one window for each history, not ", shape_text(truths.shape()));
  if (widths.size() < 2) return {};
  std::vector<std::int64_t> gaps;
  for (std::size_t i = 1; i < widths.size(); ++i) gaps.push_back(widths[i] - widths[i - 1]);
  const auto [least, most] = std::ranges::minmax(gaps);
  if (least > 0) {
    Spacing spacing = every(least);
    if (least < most) spacing.origins.assign(widths.begin(), widths.end());
    return spacing;
  }
  // Sliding histories keep their width, yet feedback must still wait for overlapping windows.
  for (std::size_t shift = 1; shift < truths.extent(2); ++shift) {
    if (overlaps_by(truths, shift)) return {.step_size = shift};
  }
  return {};
}

void Windows::check_shapes(bool has_pairs) const {
  require(
      has_pairs ? predictions.rank() == 4 && predictions.extent(3) == 2 : predictions.rank() == 3,
      "the predictions must have shape (series, windows, horizon", has_pairs ? ", 2" : "",
      "), not ", shape_text(predictions.shape()));
  const std::span<const std::size_t> cube = std::span(predictions.shape()).first(3);
  require(n_series() > 0 && horizon() > 0,
          "the predictions need at least one series and one step, but have shape ",
          shape_text(predictions.shape()));
  require(!truths.is_given() || std::ranges::equal(truths.shape(), cube),
          "the truths must have shape ", shape_text(cube), " like the predictions, not ",
          shape_text(truths.shape()));
  require(!features.is_given() || (features.rank() == 4 &&
                                   std::ranges::equal(std::span(features.shape()).first(3), cube)),
          "`X` must have shape (", n_series(), ", ", n_windows(), ", ", horizon(),
          ", features), not ", shape_text(features.shape()));
  require(spacing.step_size != 0U, "`step_size` must be at least 1");
  require(spacing.origins.empty() ||
              (spacing.origins.size() == n_windows() && std::ranges::is_sorted(spacing.origins)),
          "the origins must ascend, one for each window");
}

SeriesWindows::SeriesWindows(const Windows& windows)
    : windows_(&windows),
      n_windows_(windows.n_windows()),
      horizon_(windows.horizon()),
      width_(windows.predictions.rank() - 2) {}

void SeriesWindows::read(std::size_t series) {
  series_ = series;
  scored_side_.reset();
  counts_.assign(horizon_, std::nullopt);
  predictions_ = windows_->predictions.row(series, prediction_buffer_);
  truths_ = windows_->truths.row(series, truth_buffer_);
  features_ = windows_->features.row(series, feature_buffer_);
  require_no_infinity(predictions_, "predictions", series);
  require_no_infinity(truths_, "truths", series);
  require_no_infinity(features_, "X", series);
}

std::size_t SeriesWindows::count(std::size_t step) {
  if (counts_[step]) return *counts_[step];
  return scores(step, scored_side_.value_or(Side::either)).size();
}

void SeriesWindows::score_all(Side side) {
  // A young series starts with absent windows, which need not be looked at again.
  const auto first_known = std::ranges::find_if(truths_, [](double y) { return !std::isnan(y); });
  const auto first = static_cast<std::size_t>(first_known - truths_.begin()) / horizon_ * horizon_;
  const double* forecasts = predictions_.data() + first * width_;
  const double* truths = truths_.data() + first;
  const std::size_t size = truths_.size() - first;
  all_scores_.resize(size);
  double* scores = all_scores_.data();
  if (width_ == 1 && side == Side::either) {
    for (std::size_t i = 0; i < size; ++i) scores[i] = std::abs(truths[i] - forecasts[i]);
  } else if (width_ == 1) {
    for (std::size_t i = 0; i < size; ++i) scores[i] = truths[i] - forecasts[i];
  } else {
    for (std::size_t i = 0; i < size; ++i) {
      const double below = forecasts[2 * i] - truths[i];
      const double above = truths[i] - forecasts[2 * i + 1];
      const double score =
          side == Side::below || (side == Side::either && below > above) ? below : above;
      scores[i] = std::isunordered(below, above) ? not_a_number : score;
    }
  }
  if (width_ == 1 && side == Side::below) {
    for (double& score : all_scores_) score = -score;
  }
  if (windows_->is_single()) {
    for (double& score : all_scores_) score = rounded(score, true);
  }
  scored_side_ = side;
}

std::span<double> SeriesWindows::scores(std::size_t step, Side side) {
  if (scored_side_ != side) score_all(side);
  scores_.resize(n_windows_);
  std::size_t count = 0;
  for (std::size_t i = step; i < all_scores_.size(); i += horizon_) {
    const double score = all_scores_[i];
    scores_[count] = score;
    count += std::isnan(score) ? 0 : 1;
  }
  counts_[step] = count;
  return std::span(scores_).first(count);
}

std::vector<std::int64_t> SeriesWindows::origins() const {
  const Spacing& spacing = windows_->spacing;
  if (!spacing.origins.empty()) return spacing.origins;
  std::vector<std::int64_t> origins(n_windows_);
  std::int64_t time = 0;
  for (std::size_t window = 0; window < n_windows_; ++window) {
    bool counts = !spacing.is_aligned;
    for (std::size_t h = 0; h < horizon_ && !counts; ++h) counts = !std::isnan(low(window, h));
    if (counts) time += static_cast<std::int64_t>(spacing.step_size.value_or(horizon_));
    origins[window] = time;
  }
  return origins;
}

void for_each_series(const Windows& windows, const std::function<void(SeriesWindows&)>& task,
                     std::size_t cost) {
  const std::size_t grain = grain_for(windows.predictions.row_size() * cost);
  parallel_blocks(windows.n_series(), grain, [&](std::size_t begin, std::size_t end) {
    SeriesWindows one(windows);
    for (std::size_t series = begin; series < end; ++series) {
      one.read(series);
      task(one);
    }
  });
}

void require_no_infinity(std::span<const double> values, std::string_view name,
                         std::size_t series) {
  std::size_t count = 0;
  for (const double value : values) count += std::abs(value) == infinity ? 1 : 0;
  if (count == 0) return;
  throw Error(ErrorCode::invalid_argument,
              concat("`", name, "` holds an infinite value in the series at row ", series,
                     "; mark absent values with NaN"),
              {series});
}

void reject_series(ErrorCode code, std::vector<std::size_t> offenders,
                   std::span<const std::string> ids, std::string_view problem, Value::Map details) {
  std::vector<std::string> names;
  names.reserve(offenders.size());
  for (const std::size_t i : offenders) names.push_back(ids.empty() ? concat(i) : ids[i]);
  Error error(code, concat("series ", list_items(names), ": ", problem), std::move(offenders));
  if (!ids.empty()) error.ids = std::move(names);
  error.details = std::move(details);
  throw Error(error);
}

std::vector<Reals> pack_windows(const std::vector<Reals>& cubes, bool aligned, bool truncate) {
  require(!cubes.empty(), "`cubes` must hold at least one array");
  for (const Reals& cube : cubes) {
    require(cube.rank() == 3 && cube.shape() == cubes[0].shape(),
            "the cubes must share one shape (series, windows, horizon), not ",
            shape_text(cubes[0].shape()), " and ", shape_text(cube.shape()));
  }
  const auto valid = valid_windows(cubes);
  if (aligned || valid.empty()) return cubes;

  std::vector<std::size_t> offenders;
  std::size_t kept = valid[0].size();
  for (std::size_t series = 0; series < valid.size(); ++series) {
    const std::size_t count = valid[series].size();
    if (count == 0) offenders.push_back(series);
    kept = truncate ? std::min(kept, count) : std::max(kept, count);
  }
  if (!offenders.empty()) {
    reject_series(ErrorCode::invalid_data, std::move(offenders), {},
                  "every window holds a NaN; drop these series or keep the windows aligned");
  }

  const std::size_t horizon = cubes[0].extent(2);
  const std::vector<double> absent(horizon, not_a_number);
  std::vector<double> buffer;
  std::vector<Reals> packed;
  for (const Reals& cube : cubes) {
    Reals out = Reals::uninitialized({valid.size(), kept, horizon}, cube.is_single());
    for (std::size_t series = 0; series < valid.size(); ++series) {
      const auto values = cube.row(series, buffer);
      const std::vector<std::size_t>& own = valid[series];
      for (std::size_t age = 1; age <= kept; ++age) {
        out.set_row(series,
                    age <= own.size() ? values.subspan(own[own.size() - age] * horizon, horizon)
                                      : std::span(absent),
                    (kept - age) * horizon);
      }
    }
    packed.push_back(std::move(out));
  }
  return packed;
}

}  // namespace forepanel
