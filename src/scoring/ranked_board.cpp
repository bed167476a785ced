#include "forepanel/scoring/ranked_board.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/rules.hpp"
#include "point_errors.hpp"

namespace forepanel {
namespace {

/// The root is taken over all the cells of a series: that of one short window would be an absolute
/// error again.
constexpr const char* pooled_rmsse = "pooled_rmsse";

/// The rows of the board. A model that the panel lacks has no position in it.
struct Places {
  std::vector<std::string> names;
  std::vector<std::optional<std::size_t>> models;

  template <class T, class ValueOf>
  [[nodiscard]] std::vector<T> column(const T& otherwise, const ValueOf& value_of) const {
    std::vector<T> values;
    values.reserve(models.size());
    for (const auto& model : models) values.push_back(model ? T(value_of(*model)) : otherwise);
    return values;
  }

  template <class ValueOf>
  [[nodiscard]] std::vector<double> reals(const ValueOf& value_of) const {
    return column(not_a_number, value_of);
  }
};

/// The positions of `scores`, least first and NaN last. Ties keep their order.
std::vector<std::size_t> best_first(std::span<const double> scores) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    return scores[a] < scores[b] || (std::isnan(scores[b]) && !std::isnan(scores[a]));
  });
  return order;
}

Places places_of(const ForecastPanel& panel, std::vector<std::string> names,
                 const std::vector<double>& scores) {
  Places given{std::move(names), {}};
  for (const std::string& name : given.names) {
    const auto found = std::ranges::find(panel.models, name);
    given.models.emplace_back();
    if (found != panel.models.end()) given.models.back() = found - panel.models.begin();
  }
  Places sorted;
  for (const std::size_t k : best_first(given.reals([&](std::size_t m) { return scores[m]; }))) {
    sorted.names.push_back(given.names[k]);
    sorted.models.push_back(given.models[k]);
  }
  return sorted;
}

std::vector<std::int64_t> ranks_of(const std::vector<double>& sorted) {
  std::vector<std::int64_t> ranks;
  for (std::size_t k = 0; k < sorted.size(); ++k) {
    const bool is_tied = k > 0 && (sorted[k] == sorted[k - 1] || std::isnan(sorted[k - 1]));
    ranks.push_back(is_tied ? ranks.back() : static_cast<std::int64_t>(k + 1));
  }
  return ranks;
}

/// Reads the totals of a panel's models.
struct Means {
  const ForecastPanel& panel;
  const BoardTotals& all;

  [[nodiscard]] BoardTotals::Total total(std::size_t model, const std::string& score) const {
    const auto found = all.totals.find({panel.models[model], score});
    return found != all.totals.end() ? found->second : BoardTotals::Total();
  }

  [[nodiscard]] double operator()(std::size_t model, const std::string& score) const {
    const BoardTotals::Total sum = total(model, score);
    return ScoreSum{sum.sum.value(), static_cast<std::size_t>(sum.n_cells)}.per_cell();
  }

  [[nodiscard]] PointErrors errors(std::size_t model, bool is_scaled) const {
    if (is_scaled) return {(*this)(model, "mase"), (*this)(model, pooled_rmsse)};
    return {(*this)(model, "absolute_error"), std::sqrt((*this)(model, "squared_error"))};
  }
};

void add_scores(Table& table, const Means& means, const Places& places) {
  const auto add = [&](const std::string& name, const auto& value_of) {
    table.add_reals(name, places.reals(value_of));
  };
  add("mase", [&](std::size_t m) { return means.errors(m, true).of_median; });
  add(pooled_rmsse, [&](std::size_t m) { return means.errors(m, true).of_mean; });
  add("mae", [&](std::size_t m) { return means.errors(m, false).of_median; });
  add("rmse", [&](std::size_t m) { return means.errors(m, false).of_mean; });
  for (const ScorePanel& score : means.panel.scores) {
    if (score.score.kind->axis == Axis::point || means.panel.members(score).empty()) continue;
    add(score.score.name, [&](std::size_t m) { return means(m, score.score.name); });
  }
}

BoardTotals totals_of(const ForecastPanel& panel, std::size_t model) {
  BoardTotals board;
  const std::string& name = panel.models[model];
  for (const ScorePanel& score : panel.scores) {
    BoardTotals::Total& total = board.totals[{name, score.score.name}];
    total.n_offered = static_cast<std::int64_t>(score.entries[model].offered.count());
    if (!score.entries[model].is_member) continue;
    for (std::size_t cohort = 0; cohort < panel.cells->n_cohorts(); ++cohort) {
      const ScoreSum own = panel.of_cohort(score, model, cohort);
      total.sum += own.sum;
      total.n_cells += static_cast<std::int64_t>(own.n_cells);
    }
  }
  if (const std::int64_t n = board.totals[{name, "mase"}].n_cells; n > 0) {
    board.totals[{name, pooled_rmsse}] = {pooled_roots(panel, model), n};
  }
  return board;
}

}  // namespace

BoardTotals BoardTotals::of(const ForecastPanel& panel) {
  std::vector<BoardTotals> own(panel.models.size());
  parallel_each(own.size(), grain_for(panel.cells->n_cells()),
                [&](std::size_t model) { own[model] = totals_of(panel, model); });
  BoardTotals board;
  for (BoardTotals& one : own) board.totals.merge(one.totals);
  return board;
}

void BoardTotals::add(const BoardTotals& other) {
  for (const auto& [key, total] : other.totals) {
    Total& own = totals[key];
    own.sum += total.sum;
    own.n_cells += total.n_cells;
    own.n_offered += total.n_offered;
  }
}

Table ranked_board(const ForecastPanel& panel, std::vector<std::string> models) {
  return ranked_board(panel, std::move(models), BoardTotals::of(panel));
}

Table ranked_board(const ForecastPanel& sample, std::vector<std::string> models,
                   const BoardTotals& totals) {
  const Means means{sample, totals};
  const bool is_scaled = sample["mase"].cells.count() > 0;
  std::vector<double> scores(sample.models.size());
  for (std::size_t m = 0; m < scores.size(); ++m) scores[m] = means.errors(m, is_scaled).score();
  if (models.empty()) models = sample.models;
  const Places places = places_of(sample, std::move(models), scores);
  const std::vector<double> sorted = places.reals([&](std::size_t m) { return scores[m]; });
  const auto best = places.models.front();
  const std::vector<Gap> gaps = best && !std::isnan(sorted[0])
                                    ? point_gaps(sample, is_scaled, *best)
                                    : std::vector<Gap>(scores.size());

  Table table;
  table.add_integers("rank", ranks_of(sorted));
  table.add_texts("model", places.names);
  table.add_reals("score", sorted);
  table.add_reals("behind", places.reals([&](std::size_t m) { return scores[m] - sorted[0]; }));
  table.add_reals("se", places.reals([&](std::size_t m) { return gaps[m].se; }));
  table.add_reals("p_value", places.reals([&](std::size_t m) { return gaps[m].p_value; }));
  table.add_texts("verdict",
                  places.column(Gap().verdict, [&](std::size_t m) { return gaps[m].verdict; }));
  add_scores(table, means, places);
  const auto cells = [&](std::size_t m) {
    return means.total(m, ranked_panel(sample, is_scaled).score.name);
  };
  table.add_integers(
      "n_cells", places.column(std::int64_t{0}, [&](std::size_t m) { return cells(m).n_cells; }));
  table.add_integers("n_cells_dropped", places.column(std::int64_t{0}, [&](std::size_t m) {
    return cells(m).n_offered - cells(m).n_cells;
  }));
  const bool has_history =
      std::ranges::any_of(sample.cells->n_train, [](auto n) { return n >= 0; });
  const char* lack = has_history ? "na: no_scale" : "na: no_history";
  table.add_texts("scaled_status",
                  std::vector<std::string>(sorted.size(), is_scaled ? "scored" : lack));
  table.add_texts("detail",
                  places.column(Gap().detail, [&](std::size_t m) { return gaps[m].detail; }));
  return table;
}

void scale_young_windows(HoldoutCells& cells, const Panel& history) {
  std::unordered_map<std::string_view, std::size_t> series;
  for (std::size_t i = 0; i < history.n_series(); ++i) series.emplace(history.id(i), i);
  for (std::size_t cohort = 0; cohort < cells.n_cohorts(); ++cohort) {
    for (std::size_t w = cells.first_window[cohort]; w < cells.first_window[cohort + 1]; ++w) {
      if (!std::isnan(cells.scales[w]) || cells.n_train[w] < 0) continue;
      const auto rows = static_cast<std::size_t>(cells.n_train[w]);
      const auto values = history.values(series.at(cells.ids[cohort])).first(rows);
      cells.scales[w] = mase_scale(values, 1);
      cells.rms_scales[w] = rmsse_scales(values, 1, {&rows, 1})[0];
    }
  }
}

}  // namespace forepanel
