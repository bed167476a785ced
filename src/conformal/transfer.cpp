#include <algorithm>
#include <atomic>
#include <cmath>

#include "conformal/global_pool.hpp"
#include "forepanel/conformal/matrix.hpp"
#include "forepanel/conformal/quantile.hpp"
#include "forepanel/conformal/weighted_split.hpp"
#include "forepanel/conformal/weights.hpp"
#include "forepanel/core/parallel.hpp"

namespace forepanel {
namespace {

WeightedSplit config_of(const Calibrated& source) {
  require(source.method()->traits().name == WeightedSplit::traits.name,
          "only a calibration of WeightedSplit can be adapted");
  return from_options<WeightedSplit>(source.method()->options());
}

/// The least, median and largest weight of the scores that exist.
std::vector<double> summarize(const Windows& windows, const Reals& weights) {
  const std::size_t size = windows.n_series() * weights.row_size();
  std::vector<double> used;
  used.reserve(size);
  double least = infinity;
  double most = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (std::isunordered(windows.predictions[i], windows.truths[i])) continue;
    used.push_back(weights[i]);
    least = std::min(least, used.back());
    most = std::max(most, used.back());
  }
  if (used.empty()) return {not_a_number, not_a_number, not_a_number};
  return {least, interpolated_quantile(used, 0.5), most};
}

double weight_of(std::span<const WeightedScore> scores) {
  double total = 0;
  for (const WeightedScore& one : scores) total += one.weight;
  return total;
}

/// Moves the largest scores to the end, ascending, until those before them weigh less than
/// `target`, and returns them. `scratch` only lends its memory.
std::span<WeightedScore> sort_upper(std::span<WeightedScore> scores, double target, double alpha,
                                    std::vector<double>& scratch) {
  scratch.resize(scores.size());
  std::ranges::transform(scores, scratch.begin(), &WeightedScore::score);
  // Under even weights a share `alpha` is needed, so a little more than that is tried first.
  for (int doublings = 0; std::ldexp(1.5 * alpha, doublings) < 1; ++doublings) {
    const double share = std::ldexp(1.5 * alpha, doublings);
    const double position = (1 - share) * static_cast<double>(scores.size() - 1);
    const double cut = order_statistic(scratch, static_cast<std::size_t>(position));
    std::size_t n_lower = 0;
    for (WeightedScore& slot : scores) {
      const bool is_lower = slot.score < cut;
      std::swap(slot, scores[n_lower]);
      n_lower += is_lower ? 1 : 0;
    }
    if (weight_of(scores.first(n_lower)) >= target) continue;
    scores = scores.subspan(n_lower);
    break;
  }
  std::ranges::sort(scores, {}, &WeightedScore::score);
  return scores;
}

}  // namespace

double Transfer::UpperScores::quantile(std::size_t step, double test_weight, double alpha) const {
  const double* first = cumulative.data() + (step == 0 ? 0 : ends[step - 1]);
  const double* last = cumulative.data() + ends[step];
  const double* found =
      std::lower_bound(first, last, weighted_target(totals[step], test_weight, alpha));
  return found == last ? infinity : scores[static_cast<std::size_t>(found - cumulative.data())];
}

Reals Transfer::scales_of(const Calibrated& source, const Reals& history,
                          std::span<const std::string> ids) {
  const WeightedSplit config = config_of(source);
  if (!config.scale_estimator) {
    fail(ErrorCode::invalid_argument,
         "`target_series` would go unused; give the method a `scale_estimator`");
  }
  const std::size_t n_series = source.layout().n_series;
  require(history.rank() == 2 && history.extent(0) > 0,
          "`target_series` must have shape (series, time), not ", shape_text(history.shape()));
  require(config.is_global() || history.extent(0) == n_series, "`target_series` has ",
          history.extent(0), " series, but the calibration has ", n_series,
          "; only `pooling=global` serves other series");
  if (config.is_global()) ids = {};
  history_lengths(history, ids);
  const auto scales = series_scales(history, *config.scale_estimator, "`target_series`", ids);
  return Array<double, 1>(View<const double, 1>(scales.data(), {scales.size()}));
}

Transfer::Transfer(const Calibrated& source, const TransferTarget& target,
                   std::span<const std::string> ids) {
  const WeightedSplit config = config_of(source);
  const Layout& layout = source.layout();
  const Reals own_scales = source.state().attribute("scales");
  state_.alpha = config.alpha;
  state_.is_single = layout.is_single;

  const Reals& scales =
      target.scales.is_given() || !config.is_global() ? target.scales : own_scales;
  if (scales.is_given()) {
    require(own_scales.is_given() && scales.rank() == 1 && scales.extent(0) > 0 &&
                (config.is_global() || scales.extent(0) == layout.n_series),
            "the target's scales do not fit the calibration");
    for (std::size_t series = 0; series < scales.extent(0); ++series) {
      require(scales[series] > 0, "the target's scales must be positive");
      state_.ratios.push_back(scales[series] / (config.is_global() ? 1 : own_scales[series]));
      if (target.scales.is_given()) state_.target_scales.push_back(scales[series]);
    }
  }

  const Reals unweighted =
      config.is_global() ? source.state().attribute("global_quantile") : source.thresholds();
  state_.base = Array<double, 2>::uninitialized({unweighted.extent(0), layout.horizon});
  for (std::size_t i = 0; i < state_.base.size(); ++i) state_.base.flat()[i] = unweighted[i];
  state_.weight_summary = {1, 1, 1};
  if (!target.weights.is_given()) return;

  const Windows& windows = source.windows();
  check_weights(target.weights);
  require(target.weights.shape() == windows.truths.shape(), "the weights must have shape ",
          shape_text(windows.truths.shape()), " like the calibration's truths, not ",
          shape_text(target.weights.shape()));
  require(target.test_weight >= 0, "a test weight must not be negative");
  state_.weight_summary = summarize(windows, target.weights);
  if (config.is_global()) {
    state_.base = global_quantiles(config, windows, own_scales, target);
  } else {
    weigh_series(source, target, ids);
  }
}

void Transfer::weigh_series(const Calibrated& source, const TransferTarget& target,
                            std::span<const std::string> ids) {
  const Floor floor = source.method()->floor(1);
  const double alpha = state_.alpha;
  const std::size_t horizon = source.layout().horizon;
  std::vector<std::size_t> sizes(source.layout().n_series, source.layout().n_windows);
  state_.upper.resize(sizes.size());
  const auto weigh = [&](SeriesWindows& one) {
    const std::size_t series = one.series();
    if (source.pooled()[series] != 0) return;  // Its margins are not from its own scores.
    std::vector<double> buffer;
    std::vector<double> scratch;
    std::vector<WeightedScore> cell;
    const auto weights = target.weights.row(series, buffer);
    UpperScores& upper = state_.upper[series];
    for (std::size_t h = 0; h < horizon; ++h) {
      cell.clear();
      for (std::size_t w = 0; w < one.n_windows(); ++w) {
        const double score = rounded(std::abs(one.truth(w, h) - one.low(w, h)), state_.is_single);
        if (!std::isnan(score)) cell.push_back({score, weights[w * horizon + h]});
      }
      const auto size = static_cast<std::size_t>(effective_sample_size(cell) + 1e-9);
      sizes[series] = std::min(sizes[series], size);
      const double total = weight_of(cell);
      if (size >= floor.count) {
        const double least = weighted_target(total, 0, alpha);
        const auto sorted = sort_upper(cell, least, alpha, scratch);
        double sum = weight_of(std::span(cell).first(cell.size() - sorted.size()));
        for (const auto& [score, weight] : sorted) {
          sum += weight;
          if (sum < least) continue;
          upper.scores.push_back(score);
          upper.cumulative.push_back(sum);
        }
      }
      upper.totals.push_back(total);
      upper.ends.push_back(upper.scores.size());
      state_.base(series, h) = upper.quantile(h, target.test_weight, alpha);
    }
  };
  for_each_series(source.windows(), weigh, 4);
  if (source.method()->common().on_insufficient == MethodOptions::OnInsufficient::inf) return;

  std::vector<std::size_t> offenders;
  Value::List available;
  std::vector<std::string> counts;
  bool is_light = false;
  for (std::size_t series = 0; series < sizes.size(); ++series) {
    if (std::ranges::max(state_.base[series]) < infinity) continue;
    offenders.push_back(series);
    available.emplace_back(sizes[series]);
    counts.push_back(concat(sizes[series]));
    is_light = is_light || sizes[series] >= floor.count;
  }
  if (offenders.empty()) return;
  reject_series(
      ErrorCode::insufficient_samples, offenders, ids,
      concat(floor.cause, " needs ", floor.count,
             " calibration windows, and under these weights they count as ", list_items(counts),
             is_light ? concat(", but weigh too little beside the forecast's own weight of ",
                               target.test_weight)
                      : "",
             "; use more windows, other weights, `pooling=global` or `on_insufficient=inf`"),
      {{"required", floor.count}, {"available", available}});
}

std::size_t Transfer::n_series() const {
  return state_.ratios.empty() ? state_.base.extent(0) : state_.ratios.size();
}

double Transfer::scaled(std::size_t series, double threshold) const {
  return rounded(state_.ratios.empty() ? threshold : threshold * state_.ratios[series],
                 state_.is_single);
}

Reals Transfer::thresholds() const {
  Reals thresholds = Reals::uninitialized({n_series(), state_.base.extent(1)}, state_.is_single);
  std::vector<double> row(state_.base.extent(1));
  for (std::size_t series = 0; series < n_series(); ++series) {
    std::ranges::transform(state_.base[series % state_.base.extent(0)], row.begin(),
                           [&](double threshold) { return scaled(series, threshold); });
    thresholds.set_row(series, row);
  }
  return thresholds;
}

Transfer::Bounds Transfer::interval(const Reals& predictions, const Reals& test_weights) const {
  const Windows windows{.predictions = predictions};
  windows.check_shapes(false);
  const std::size_t horizon = state_.base.extent(1);
  require(windows.n_series() == n_series() && windows.horizon() == horizon,
          "the adapted calibration has ", n_series(), " series and horizon ", horizon,
          ", but the predictions have shape ", shape_text(predictions.shape()));
  require(!test_weights.is_given() || test_weights.shape() == predictions.shape(),
          "`X` must give a weight for each of the predictions ", shape_text(predictions.shape()),
          ", not ", shape_text(test_weights.shape()));

  Reals intervals = Reals::uninitialized({n_series(), windows.n_windows(), horizon, 2},
                                         state_.is_single && predictions.is_single());
  std::atomic<std::size_t> n_too_heavy = 0;
  for_each_series(windows, [&](SeriesWindows& one) {
    const std::size_t series = one.series();
    const auto base = state_.base[series % state_.base.extent(0)];
    const bool is_weighted =
        test_weights.is_given() && !state_.upper.empty() && !state_.upper[series].ends.empty();
    std::vector<double> bounds(intervals.row_size());
    for (std::size_t i = 0; i < predictions.row_size(); ++i) {
      const double point = one.low(i / horizon, i % horizon);
      double threshold = base[i % horizon];
      if (is_weighted && !std::isnan(point)) {
        const double weight = test_weights[series * predictions.row_size() + i];
        require(weight >= 0, "a forecast of the series at row ", series,
                " has no valid weight; `X` must be known wherever there is a forecast");
        const double own = state_.upper[series].quantile(i % horizon, weight, state_.alpha);
        if (std::isinf(own) && !std::isinf(threshold)) ++n_too_heavy;
        threshold = own;
      }
      bounds[2 * i] = point - scaled(series, threshold);
      bounds[2 * i + 1] = point + scaled(series, threshold);
    }
    intervals.set_row(series, bounds);
  });
  return {intervals, n_too_heavy};
}

void Transfer::save_to(Saved& saved) const {
  Writer writer;
  writer.write(state_);
  saved.expect("conformal");
  saved.series.insert(saved.series.begin() + 1, writer.bytes());
}

Transfer Transfer::load_from(const Saved& saved) {
  require_intact(saved.series.size() > 1);
  Transfer loaded;
  Reader(saved.series[1]).read(loaded.state_);
  const State& state = loaded.state_;
  require_intact(!state.base.empty() && state.weight_summary.size() == 3 &&
                 (state.upper.empty() || state.upper.size() == loaded.n_series()));
  for (const UpperScores& upper : state.upper) {
    if (upper.ends.empty()) continue;
    require_intact(upper.ends.size() == state.base.extent(1) &&
                   upper.totals.size() == upper.ends.size() && std::ranges::is_sorted(upper.ends) &&
                   upper.ends.back() == upper.scores.size() &&
                   upper.cumulative.size() == upper.scores.size());
  }
  return loaded;
}

}  // namespace forepanel
