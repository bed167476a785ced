#include "forepanel/scoring/stacking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "forepanel/core/parallel.hpp"
#include "scoring/member_arrays.hpp"
#include "scoring/refusal.hpp"

namespace forepanel {
namespace {

std::string listed(const std::vector<std::string>& names) {
  return names.empty() ? "none" : list_items(names, names.size());
}

void refuse_unlike(std::string_view name, std::string_view what, const std::string& of_weights,
                   const std::string& of_evaluation) {
  if (of_weights == of_evaluation) return;
  const auto message = concat("the weights and the evaluation need the same ", what, "; they have ",
                              of_weights, " against ", of_evaluation);
  throw misaligned(name, message, 1, of_evaluation);
}

/// The members of a score, scaled or not; none if the panel lacks it.
std::vector<std::string> members_on(const ForecastPanel& panel, const BoardScore& score) {
  for (const ScorePanel& own : panel.scores) {
    if (own.score.has_loss_of(score)) return panel.members(own);
  }
  return {};
}

void check_sides(const ForecastPanel& earlier, const ScorePanel& score,
                 const ForecastPanel& later) {
  const HoldoutCells& past = *earlier.cells;
  const HoldoutCells& future = *later.cells;
  const auto schema = [](const HoldoutCells& cells) {
    return concat(cells.is_triangle ? "triangles" : "series", " by ", listed(cells.segments));
  };
  const auto clock = [](const Calendar& calendar) {
    if (!calendar.is_dated()) return "integers";
    return calendar.is_utc ? "instants" : "dates";
  };
  refuse_unlike("mixed_task", "task", earlier.task, later.task);
  refuse_unlike("mixed_segment_schema", "segments", schema(past), schema(future));
  refuse_unlike("disagreeing_measure", "measure", past.measure, future.measure);
  refuse_unlike("mixed_as_of", "kind of time", clock(past.calendar), clock(future.calendar));
  refuse_unlike("differing_members", concat("members of ", score.score.name),
                listed(earlier.members(score)), listed(members_on(later, score.score)));

  const Time first_cutoff = std::ranges::min(future.cutoffs);
  const auto way_out = concat("fit the weights on outcomes up to the first cutoff of ",
                              future.as_of(), ", or evaluate later");
  Refusal late("weights_after_cutoff", "cell", way_out);
  for (std::size_t cell = 0; cell < past.n_cells(); ++cell) {
    if (past.times[cell] > first_cutoff && score.cells.contains(cell)) {
      late.add([&] { return past.describe(cell); });
    }
  }
  late.raise();
}

/// Shares out `total` by largest remainder; the earlier member wins a tie.
std::vector<std::size_t> apportion(std::span<const double> weights, std::size_t total) {
  std::vector<std::size_t> counts;
  std::vector<double> remainders;
  for (const double weight : weights) {
    const double quota = weight * static_cast<double>(total);
    counts.push_back(static_cast<std::size_t>(quota));
    remainders.push_back(quota - std::floor(quota));
  }
  for (auto given = std::reduce(counts.begin(), counts.end()); given < total; ++given) {
    const auto largest = std::ranges::max_element(remainders);
    ++counts[static_cast<std::size_t>(largest - remainders.begin())];
    *largest = -1;
  }
  return counts;
}

/// Builds the arrays of the stack, a row for each cell. NaN marks a cell that some member lacks.
class Combination {
 public:
  Combination(std::span<const MemberArrays> members, std::span<const double> weights,
              std::size_t n_cells)
      : members_(members), weights_(weights), n_cells_(n_cells) {}

  /// The fewest and the most draws that a member has for a cell; the most is 0 if it has none.
  [[nodiscard]] std::pair<std::size_t, std::size_t> draw_counts(Axis axis, std::size_t m) const {
    std::size_t fewest = SIZE_MAX;
    std::size_t most = 0;
    for (std::size_t cell = 0; cell < n_cells_; ++cell) {
      const std::size_t count = members_[m].matrix(axis, cell).n_draws;
      if (count > 0) fewest = std::min(fewest, count);
      most = std::max(most, count);
    }
    return {fewest, most};
  }

  /// As many as the smallest member has. A point mass can be repeated, so it sets no limit.
  [[nodiscard]] Array<double, 2> draws() const {
    std::size_t total = SIZE_MAX;
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const std::size_t fewest = draw_counts(Axis::draws, m).first;
      if (fewest > 1) total = std::min(total, fewest);
    }
    if (total == SIZE_MAX) total = 1000;
    const std::vector<std::size_t> counts = apportion(weights_, total);
    return mix(Axis::draws, total, [&](const Draws& own, std::size_t m, double* out) {
      for (std::size_t k = 0; k < counts[m]; ++k) {
        *out++ = own(0, (2 * k + 1) * own.n_draws / (2 * counts[m]));
      }
      return out;
    });
  }

  /// All the members' draws, shifted so that their mean density is the mixture's.
  [[nodiscard]] Array<double, 2> log_densities() const {
    std::size_t total = 0;
    for (std::size_t m = 0; m < members_.size(); ++m) {
      if (weights_[m] > 0) total += draw_counts(Axis::density, m).second;
    }
    return mix(Axis::density, total, [&](const Draws& own, std::size_t m, double* out) {
      if (weights_[m] == 0) return out;
      const double shift =
          std::log(weights_[m] * static_cast<double>(total) / static_cast<double>(own.n_draws));
      for (std::size_t d = 0; d < own.n_draws; ++d) *out++ = own(0, d) + shift;
      return out;
    });
  }

  /// (level, cell)
  [[nodiscard]] Array<double, 2> quantiles(std::span<const double> levels) const {
    Array<double, 2> result({levels.size(), n_cells_}, 0);
    parallel_each(n_cells_, 256, [&](std::size_t cell) {
      for (std::size_t k = 0; k < levels.size(); ++k) {
        for (std::size_t m = 0; m < members_.size(); ++m) {
          result(k, cell) += weights_[m] * members_[m].quantile(cell, levels[k]);
        }
      }
    });
    return result;
  }

 private:
  template <class Append>
  [[nodiscard]] Array<double, 2> mix(Axis axis, std::size_t width, const Append& append) const {
    Array<double, 2> result({n_cells_, width}, -infinity);
    parallel_each(n_cells_, grain_for(width), [&](std::size_t cell) {
      double* out = result[cell].data();
      for (std::size_t m = 0; m < members_.size(); ++m) {
        const Draws own = members_[m].matrix(axis, cell);
        bool is_usable = own.n_draws > 0;
        for (std::size_t d = 0; d < own.n_draws; ++d) {
          is_usable &= std::isfinite(own(0, d)) || (axis == Axis::density && own(0, d) < 0);
        }
        if (!is_usable) return void(std::ranges::fill(result[cell], not_a_number));
        out = append(own, m, out);
      }
    });
    return result;
  }

  std::span<const MemberArrays> members_;
  std::span<const double> weights_;
  std::size_t n_cells_;
};

/// Those of the first member, at the quantile levels that all members have if `shares_levels`.
ScoreOptions options_of(std::span<const KeptForecast> evaluation,
                        const std::vector<std::string>& members, bool shares_levels) {
  const auto model_of = [](const KeptForecast& part) { return part.scored->model(); };
  ScoreOptions options = std::ranges::find(evaluation, members[0], model_of)->scored->options();
  if (!shares_levels) return options;
  options.coverages.clear();
  for (const KeptForecast& part : evaluation) {
    if (!part.arrays || part.arrays->quantiles.empty()) continue;
    if (std::ranges::count(members, part.scored->model()) == 0) continue;
    const std::vector<double>& own = part.scored->options().levels;
    std::erase_if(options.levels,
                  [&](double level) { return std::ranges::count(own, level) == 0; });
  }
  return options;
}

std::vector<MemberArrays> arrays_of(const std::vector<std::string>& members,
                                    std::span<const KeptForecast> forecasts,
                                    const HoldoutCells& cells) {
  std::vector<MemberArrays> arrays;
  arrays.reserve(members.size());
  for (const std::string& model : members) arrays.emplace_back(model, forecasts, cells);
  return arrays;
}

void add_combination(ScoredForecast& forecast, const ForecastPanel& later, const StackWeights& fit,
                     std::span<const MemberArrays> members, bool is_mixture) {
  const HoldoutCells& cells = *later.cells;
  const Combination combination(members, fit.weights, cells.n_cells());
  std::vector<std::int64_t> rows(cells.n_cells());
  std::iota(rows.begin(), rows.end(), 0);
  ForecastArrays arrays{.cells = rows,
                        .exact = true,
                        .strict = false,
                        .refusal_detail = "a member lacks this cohort"};

  const auto mix = [&](Axis axis, Array<double, 2>& values) -> std::optional<Draws> {
    for (std::size_t m = 0; m < members.size(); ++m) {
      if (is_mixture && combination.draw_counts(axis, m).second > 0) continue;
      const auto why = is_mixture ? fit.members[m] + " has none" : "it averages quantiles";
      forecast.decline(axis, {natural_reason(axis), why});
      return std::nullopt;
    }
    values = axis == Axis::draws ? combination.draws() : combination.log_densities();
    const std::size_t width = values.extent(1);
    return Draws{values.data(), cells.n_cells(), width, static_cast<std::ptrdiff_t>(width), 1};
  };
  Array<double, 2> draws;
  Array<double, 2> log_densities;
  Array<double, 2> quantiles;
  arrays.draws = mix(Axis::draws, draws);
  arrays.log_density = mix(Axis::density, log_densities);
  if (!is_mixture) {
    quantiles = combination.quantiles(forecast.options().levels);
    for (std::size_t k = 0; k < quantiles.extent(0); ++k) {
      arrays.quantiles.emplace_back(quantiles[k]);
    }
  }
  forecast.add(arrays);
}

}  // namespace

Stacked stack(const ForecastPanel& weights_panel, std::span<const KeptForecast> weights_forecasts,
              std::span<const KeptForecast> evaluation, const StackOptions& options) {
  const ScorePanel& score = weights_panel[options.score];
  const Axis axis = score.score.kind->axis;
  require(axis == Axis::density || axis == Axis::draws || axis == Axis::quantiles,
          "`score` must be elpd, a CRPS or a pinball loss; got ", options.score);
  const std::vector<std::string> members = weights_panel.members(score);
  if (members.size() < 2) {
    const auto message = concat("stacking needs two members of ", options.score, " and has ",
                                listed(members), "; add a model, or choose another `score`");
    throw misaligned("too_few_members", message, members.size(), listed(members));
  }
  require(score.cells.count() > 0, "the panel of ", options.score, " has no cells to fit on");

  std::vector<ScoredPtr> scored;
  for (const KeptForecast& part : evaluation) scored.push_back(part.scored);
  const ForecastPanel later = align_panel(scored);
  check_sides(weights_panel, score, later);
  const std::string name =
      options.model.value_or(axis == Axis::density ? "stacked_mle" : "stacked_" + options.score);
  require(std::ranges::count(later.models, name) == 0, "a model is already called ", name,
          "; name the stack with `model`");

  const auto arrays = arrays_of(members, evaluation, *later.cells);
  std::vector<MemberArrays> earlier;
  if (axis != Axis::density) earlier = arrays_of(members, weights_forecasts, *weights_panel.cells);
  Stacked result{.fit = fit_stack_weights(weights_panel, score, earlier)};
  const bool is_mixture = axis != Axis::quantiles;
  result.forecast = std::make_shared<ScoredForecast>(name, later.cells,
                                                     options_of(evaluation, members, !is_mixture));
  add_combination(*result.forecast, later, result.fit, arrays, is_mixture);
  return result;
}

}  // namespace forepanel
