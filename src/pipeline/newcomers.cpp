// A series without history is taken as one more draw from the panel. So each of its bounds is a
// conformal order statistic over other series: of how they began, or else of their own bounds.

#include "pipeline/newcomers.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numeric>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "forepanel/conformal/quantile.hpp"
#include "pipeline/state.hpp"

namespace forepanel {
namespace {

constexpr std::size_t least_launches = 20;
/// The latest launches are the most like the next.
constexpr std::size_t most_launches = 200;
/// A first row within this share of the panel's span, or within a season, may only be the first
/// sale that the extract holds.
constexpr double opening_share = 0.2;

/// The value that one more draw stays below with probability `level`. Where `values` are too few
/// for that rank, a Pareto tail of index 2 continues them.
double predictive_bound(std::span<double> values, double level) {
  const std::size_t n = values.size();
  const bool is_upper = level > 0.5;
  const double miss = is_upper ? 1 - level : level;
  const std::size_t rank = std::min(conformal_rank(n, miss), n);
  const double bound = order_statistic(values, is_upper ? rank - 1 : n - rank);
  const double stretch = std::sqrt(std::max(1 / (static_cast<double>(n + 1) * miss), 1.0));
  return is_upper == (bound > 0) ? bound * stretch : bound / stretch;
}

/// Fills `out` with the mean, the median if there is room for it, and the bounds at `levels`.
/// `cell(donor, k)` is what one series offers for `out[k]`.
template <class Cell>
void pool(std::size_t n_donors, std::span<const double> levels, std::span<double> out,
          const Cell& cell) {
  const std::size_t first_bound = out.size() - levels.size();
  std::vector<double> values(n_donors);
  for (std::size_t k = 0; k < out.size(); ++k) {
    for (std::size_t donor = 0; donor < n_donors; ++donor) values[donor] = cell(donor, k);
    if (k >= first_bound) {
      out[k] = predictive_bound(values, levels[k - first_bound]);
    } else if (k == mean_point) {
      out[k] = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(n_donors);
    } else {
      const double low = order_statistic(values, (n_donors - 1) / 2);
      out[k] = std::midpoint(low, order_statistic(values, n_donors / 2));
    }
  }
}

/// The first steps of the series that began well after the panel, latest first.
std::vector<std::span<const double>> launches_of(const Panel& sample, const Job& job) {
  Time first = job.last;
  for (std::size_t i = 0; i < sample.n_series(); ++i) first = std::min(first, sample.time(i, 0));
  const auto steps_to = [&](Time time) {
    return static_cast<double>(job.calendar.floor_steps(first, time));
  };
  const double opening =
      std::max<double>(opening_share * steps_to(job.last), job.calendar.season_length);
  std::vector<std::size_t> launched;
  for (std::size_t i = 0; i < sample.n_series(); ++i) {
    if (steps_to(sample.time(i, 0)) <= opening || sample.length(i) < job.horizon()) continue;
    const auto steps = sample.values(i).first(job.horizon());
    if (std::ranges::none_of(steps, [](double y) { return std::isnan(y); })) launched.push_back(i);
  }
  std::ranges::stable_sort(launched, std::greater(),
                           [&](std::size_t i) { return sample.time(i, 0); });
  std::vector<std::span<const double>> launches(std::min(launched.size(), most_launches));
  for (std::size_t k = 0; k < launches.size(); ++k) {
    launches[k] = sample.values(launched[k]).first(job.horizon());
  }
  return launches;
}

/// The forecasts of the sample's series that are not stale, or else of all.
std::vector<const OpenForecast*> current_forecasts(const RunState& run) {
  const Block& sample = run.blocks[0];
  std::vector<const OpenForecast*> all;
  std::vector<const OpenForecast*> current;
  for (std::size_t k = 0; k < sample.tracks.size(); ++k) {
    all.push_back(&sample.tracks[k].open.back());
    if (run.job.lag(run.history, sample.positions[k]) == 0) current.push_back(all.back());
  }
  return current.empty() ? all : current;
}

std::vector<std::string> listed_ids(const Rows& future, const Job& job) {
  if (future.values.empty()) return future.ids;
  const auto times = job.calendar.is_utc ? future.instants : future.times;
  std::vector<char> is_ahead(future.ids.size());
  for (std::size_t row = 0; row < times.size(); ++row) {
    if (times[row] > job.last) is_ahead.at(static_cast<std::size_t>(future.series[row])) = 1;
  }
  std::vector<std::string> ids;
  for (std::size_t i = 0; i < is_ahead.size(); ++i) {
    if (is_ahead[i] != 0) ids.push_back(future.ids[i]);
  }
  return ids;
}

}  // namespace

void Newcomers::add_notes(Notes& notes) const {
  for (const std::string& id : ids) {
    notes.push_back(
        {id, "no_history", concat("It has no history, so it is forecast from ", basis, ".")});
  }
}

bool Newcomers::is_intact(const Terms& terms) const {
  return ids.empty() || (told.shape() == Shape<2>{terms.horizon, n_points + terms.scores.size()} &&
                         total.size() == (terms.total_steps > 0 ? 1 + terms.scores.size() : 0));
}

Newcomers pooled_forecast(const RunState& run) {
  const Terms terms = run.job.terms();
  const std::vector<double> levels = interval_quantiles(run.job.options.level);
  Newcomers pooled;
  pooled.told = {{terms.horizon, n_points + levels.size()}, 0};
  pooled.total.resize(terms.total_steps > 0 ? 1 + levels.size() : 0);
  // `step(donor, h, k)` and `total(donor, k)` are the cells of one series.
  const auto pool_all = [&](std::size_t n_donors, const auto& step, const auto& total) {
    for (std::size_t h = 0; h < terms.horizon; ++h) {
      pool(n_donors, levels, pooled.told[h],
           [&](std::size_t donor, std::size_t k) { return step(donor, h, k); });
    }
    if (!pooled.total.empty()) pool(n_donors, levels, pooled.total, total);
  };
  const auto launches = launches_of(run.history.select(run.blocks[0].positions), run.job);
  if (launches.size() >= least_launches) {
    pool_all(
        launches.size(),
        [&](std::size_t donor, std::size_t h, std::size_t /*k*/) { return launches[donor][h]; },
        [&](std::size_t donor, std::size_t /*k*/) {
          const auto steps = launches[donor].first(terms.total_steps);
          return std::accumulate(steps.begin(), steps.end(), 0.0);
        });
    pooled.basis = concat("the first steps of ", launches.size(), " series that began late");
    return pooled;
  }
  const std::vector<const OpenForecast*> donors = current_forecasts(run);
  pool_all(
      donors.size(),
      [&](std::size_t donor, std::size_t h, std::size_t k) { return donors[donor]->told(h, k); },
      [&](std::size_t donor, std::size_t k) { return donors[donor]->total[k]; });
  pooled.basis = concat("the forecasts of ", donors.size(), " other series");
  return pooled;
}

void pool_newcomers(RunState& run, const Rows* future) {
  std::vector<std::string> ids = std::exchange(run.newcomers.ids, {});
  if (!run.is_part()) run.newcomers = {};  // A part has the forecast from its brief.
  // Most often `future` lists the same ids as the history.
  const auto is_known = [&](std::size_t i) { return future->ids[i] == run.history.id(i); };
  if (future != nullptr &&
      (future->ids.size() != run.history.n_series() ||
       !std::ranges::all_of(std::views::iota(std::size_t{0}, future->ids.size()), is_known))) {
    std::ranges::move(listed_ids(*future, run.job), std::back_inserter(ids));
  }
  if (ids.empty()) return;
  const auto positions = Origins::of(run.history).find(ids);
  std::unordered_set<std::string_view> unseen;
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (!positions[k] && unseen.insert(ids[k]).second) run.newcomers.ids.push_back(ids[k]);
  }
  if (unseen.empty()) return;
  require_room(run.job.options, run.history.n_series() + unseen.size());
  std::ranges::sort(run.newcomers.ids);
  std::erase_if(run.notes, [&](const Note& note) {
    return note.code == "no_values" && unseen.contains(note.id);
  });
  if (run.is_part()) return;
  Newcomers pooled = pooled_forecast(run);
  pooled.ids = std::move(run.newcomers.ids);
  run.newcomers = std::move(pooled);
}

Origins origins_with_newcomers(const RunState& run) {
  Origins origins = Origins::of(run.history);
  origins.ids.insert(origins.ids.end(), run.newcomers.ids.begin(), run.newcomers.ids.end());
  origins.times.resize(origins.ids.size(), run.job.last);
  return origins;
}

}  // namespace forepanel
