#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/forecast_panel.hpp"
#include "scoring/cell_union.hpp"
#include "scoring/refusal.hpp"

namespace forepanel {
namespace {

/// The forecasts of one model.
using Parts = std::span<const ScoredPtr>;

/// Refuses forecasts on which `label` differs.
template <class Label>
void require_same(const std::vector<ScoredPtr>& forecasts, Refusal refusal, const Label& label) {
  const std::string expected = label(*forecasts[0]);
  for (const ScoredPtr& forecast : forecasts) {
    if (label(*forecast) == expected) continue;
    refusal.add([&] {
      return concat(forecast->model(), " has '", label(*forecast), "' but ", forecasts[0]->model(),
                    " has '", expected, "'");
    });
  }
  refusal.raise();
}

void check_labels(const std::vector<ScoredPtr>& forecasts) {
  require_same(forecasts, {"mixed_task", "forecast", "align each task by itself"},
               [](const ScoredForecast& forecast) { return forecast.options().task; });
  require_same(forecasts, {"mixed_as_of", "forecast", "use one kind of time"},
               [](const ScoredForecast& forecast) {
                 const Calendar& calendar = forecast.cells()->calendar;
                 if (!calendar.is_dated()) return "integer time";
                 return calendar.is_utc ? "instants" : "wall-clock time";
               });
  require_same(forecasts,
               {"mixed_segment_schema", "forecast", "identify cohorts by the same columns"},
               [](const ScoredForecast& forecast) {
                 const HoldoutCells& cells = *forecast.cells();
                 std::string schema = cells.is_triangle ? "triangles by" : "series by";
                 for (const std::string& name : cells.segments)
                   schema.append(" `").append(name).append("`");
                 return schema;
               });
  const HoldoutCells& first = *forecasts[0]->cells();
  Refusal cutoffs("mixed_as_of", "forecast", "align each cutoff by itself");
  for (const ScoredPtr& forecast : forecasts) {
    const HoldoutCells& cells = *forecast->cells();
    if (!first.is_triangle || cells.cutoffs[0] == first.cutoffs[0]) continue;
    cutoffs.add([&] {
      return concat(forecast->model(), " has ", cells.as_of(), " but ", forecasts[0]->model(),
                    " has ", first.as_of());
    });
  }
  cutoffs.raise();
  require_same(forecasts, {"disagreeing_measure", "forecast", "convert them to one measure"},
               [](const ScoredForecast& forecast) { return forecast.cells()->measure; });
  require_same(
      forecasts, {"mixed_estimator", "forecast", "give every forecast the same `fair`"},
      [](const ScoredForecast& forecast) { return forecast.options().fair ? "fair" : "plain"; });
}

/// Where models have intervals at different levels, each set of levels is a score: "wis_80_95".
/// A set that no model offers gives way to the others.
void name_joined_levels(std::vector<ScorePanel>& panels) {
  const auto is_joined = [](const ScorePanel& panel) { return panel.score.kind->joins_levels; };
  const auto is_idle = [&](const ScorePanel& panel) {
    return is_joined(panel) && std::ranges::none_of(panel.entries, &ScorePanel::Entry::is_member);
  };
  while (std::ranges::count_if(panels, is_joined) > 1 && std::ranges::any_of(panels, is_idle)) {
    panels.erase(std::ranges::find_if(panels, is_idle));
  }
  if (std::ranges::count_if(panels, is_joined) < 2) return;
  for (ScorePanel& panel : panels) {
    if (!is_joined(panel)) continue;
    for (const double level : panel.score.levels) panel.score.name += concat("_", level);
  }
}

/// Every score that some forecast keeps, in the order of the table of scores.
std::vector<ScorePanel> empty_panels(const std::vector<ScoredPtr>& forecasts) {
  std::vector<ScorePanel> panels;
  Refusal mixed("mixed_levels", "score", "use the same `levels`, or set `each_level=True`");
  for (const ScoredPtr& forecast : forecasts) {
    for (const BoardScore& score : forecast->scores()) {
      const auto known = std::find_if(panels.begin(), panels.end(), [&](const ScorePanel& panel) {
        return panel.score.kind == score.kind && panel.score.name == score.name &&
               (!score.kind->joins_levels || panel.score.levels == score.levels);
      });
      if (known == panels.end()) {
        panels.push_back({score});
      } else if (known->score.levels != score.levels) {
        mixed.add([&] { return concat(score.name, " of ", forecast->model()); });
      }
    }
  }
  mixed.raise();
  std::sort(panels.begin(), panels.end(), [](const ScorePanel& a, const ScorePanel& b) {
    return std::tie(a.score.kind, a.score.levels) < std::tie(b.score.kind, b.score.levels);
  });
  return panels;
}

/// Moves the columns of one model's parts to the joined cells.
class Gatherer {
 public:
  Gatherer(Parts parts, const CellUnion& joined)
      : parts_(parts), n_cells_(joined.cells()->n_cells()) {
    if (parts.size() == 1 && joined.is_whole(*parts[0]->cells())) return;
    for (const ScoredPtr& part : parts) positions_.push_back(joined.positions_of(*part->cells()));
  }

  LossColumn operator()(const BoardScore& score) const {
    if (positions_.empty()) return parts_[0]->losses(score);
    std::shared_ptr<Array<double, 1>> column;
    Refusal duplicates = duplicate_cells();
    for (std::size_t k = 0; k < parts_.size(); ++k) {
      const ScoredForecast& part = *parts_[k];
      const LossColumn losses = part.losses(score);
      if (!losses) continue;
      if (!column) column = std::make_shared<Array<double, 1>>(Shape<1>{n_cells_}, not_a_number);
      for (std::size_t cell = 0; cell < positions_[k].size(); ++cell) {
        if (std::isnan((*losses)(cell))) continue;
        double& slot = (*column)(positions_[k][cell]);
        if (!std::isnan(slot)) {
          duplicates.add(
              [&] { return concat(part.model(), " on ", part.cells()->describe(cell)); });
        }
        slot = (*losses)(cell);
      }
    }
    duplicates.raise();
    return column;
  }

 private:
  Parts parts_;
  std::size_t n_cells_;
  std::vector<std::vector<std::size_t>> positions_;  ///< (part)(cell); empty if nothing moves.
};

void add_entries(ForecastPanel& panel, std::size_t model, Parts parts, const CellUnion& joined) {
  const Gatherer gather(parts, joined);
  for (const BoardScore& column : diagnostic_columns())
    panel.diagnostics[model].push_back(gather(column));
  const std::size_t n_cells = panel.cells->n_cells();
  for (auto score = panel.scores.begin(); score != panel.scores.end(); ++score) {
    ScorePanel::Entry& entry = score->entries[model];
    const auto twin = std::find_if(panel.scores.begin(), score, [&](const ScorePanel& other) {
      return other.score.has_loss_of(score->score);
    });
    if (twin != score) {
      entry = twin->entries[model];
      continue;
    }
    entry.losses = gather(score->score);
    const double* losses = entry.losses ? entry.losses->data() : nullptr;
    const auto is_offered = [&](std::size_t cell) { return !std::isnan(losses[cell]); };
    entry.offered = entry.losses ? CellSet::where(n_cells, is_offered) : CellSet(n_cells);
  }
}

/// A model's absences on the joined cohorts: model-scope ones once, the rest for each cohort.
std::vector<ScoredForecast::Declined> gather_absences(Parts parts, const CellUnion& joined) {
  std::set<Axis> never;
  for (const ScoredPtr& part : parts) {
    for (const auto& item : part->declined()) {
      if (item.absence.is_model_scope()) never.insert(item.axis);
    }
  }
  std::vector<ScoredForecast::Declined> all;
  for (const ScoredPtr& part : parts) {
    const HoldoutCells& cells = *part->cells();
    for (const auto& [axis, cohort, absence, is_inherited] : part->declined()) {
      if (is_inherited && never.contains(axis)) continue;
      if (absence.is_model_scope()) {
        all.push_back({axis, std::nullopt, absence});
        continue;
      }
      const std::size_t end = cohort ? *cohort + 1 : cells.n_cohorts();
      for (std::size_t c = cohort.value_or(0); c < end; ++c) {
        all.push_back({axis, joined.cohort_of(cells, c), absence});
      }
    }
  }
  const auto key = [](const ScoredForecast::Declined& item) {
    return std::tie(item.axis, item.cohort, item.absence.reason, item.absence.detail);
  };
  std::sort(all.begin(), all.end(), [&](const auto& a, const auto& b) { return key(a) < key(b); });
  const auto same = [&](const auto& a, const auto& b) { return key(a) == key(b); };
  all.erase(std::unique(all.begin(), all.end(), same), all.end());
  return all;
}

/// Gives each entry its model-scope reason, which must hold for all of the model's cohorts.
void apply_absences(ForecastPanel& panel) {
  Refusal inconsistent("inconsistent_absence", "model",
                       "where only some cohorts lack an axis, use fit_failed, scoring_refused or "
                       "not_offered");
  const auto& n_train = panel.cells->n_train;
  const bool has_history =
      std::any_of(n_train.begin(), n_train.end(), [](auto n) { return n >= 0; });
  for (std::size_t model = 0; model < panel.models.size(); ++model) {
    const auto& declined = panel.declined[model];
    std::string contradicted;
    bool has_intervals = false;
    for (ScorePanel& score : panel.scores) {
      ScorePanel::Entry& entry = score.entries[model];
      if (score.score.kind->is_scaled && !has_history) entry.reason = "no_history";
      const Axis axis = score.score.kind->axis;
      if (axis == Axis::intervals && entry.offered.count() > 0) {
        has_intervals = true;
      } else if (score.score.kind->joins_levels && has_intervals && entry.losses) {
        entry.reason = name_of(Reason::no_point);  // Intervals came, but no median.
      }
      // A model-scope reason sorts first on its axis.
      const auto first = std::find_if(declined.begin(), declined.end(),
                                      [&](const auto& item) { return item.axis == axis; });
      if (first == declined.end() || !first->absence.is_model_scope()) continue;
      entry.reason = name_of(first->absence.reason);
      const auto differs = [&](const auto& item) {
        return item.axis == axis && item.absence.reason != first->absence.reason;
      };
      if (entry.offered.count() > 0 || std::any_of(first, declined.end(), differs)) {
        contradicted = entry.reason;
      }
    }
    if (contradicted.empty()) continue;
    inconsistent.add([&] {
      return concat(panel.models[model], " declares ", contradicted, " for only some cohorts");
    });
  }
  inconsistent.raise();
}

void require_shared_cells(const ForecastPanel& panel) {
  Refusal empty("empty_intersection", "score", "remove the model that covers other cells");
  for (const ScorePanel& score : panel.scores) {
    std::optional<CellSet> shared;  // Unlike the score's cells, it ignores scales.
    std::vector<std::string> counts;
    for (std::size_t model = 0; model < panel.models.size(); ++model) {
      const ScorePanel::Entry& entry = score.entries[model];
      if (!entry.is_member) continue;
      if (!shared) shared = entry.offered;
      *shared &= entry.offered;
      counts.push_back(
          concat(panel.models[model], " has ", count_of(entry.offered.count(), "cell")));
    }
    if (!shared || shared->count() > 0) continue;
    empty.add(
        [&] { return concat(score.score.name, " (", list_items(counts, counts.size()), ")"); });
  }
  empty.raise();
}

}  // namespace

ForecastPanel align_panel(const std::vector<ScoredPtr>& forecasts, std::string units) {
  if (forecasts.empty()) {
    throw misaligned("no_forecasts", "no forecasts to align; pass at least one", 0, {});
  }
  for (const ScoredPtr& forecast : forecasts) require(forecast != nullptr, "a forecast is null");
  std::vector<ScoredPtr> sorted = forecasts;
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const ScoredPtr& a, const ScoredPtr& b) { return a->model() < b->model(); });
  check_labels(sorted);
  const CellUnion joined(sorted);

  ForecastPanel panel{.task = sorted[0]->options().task,
                      .units = std::move(units),
                      .fair = sorted[0]->options().fair,
                      .cells = joined.cells(),
                      .scores = empty_panels(sorted)};
  std::vector<Parts> parts;
  for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    while (end < sorted.size() && sorted[end]->model() == sorted[begin]->model()) ++end;
    panel.models.push_back(sorted[begin]->model());
    parts.emplace_back(sorted.data() + begin, end - begin);
  }
  panel.declined.resize(parts.size());
  panel.diagnostics.resize(parts.size());
  for (ScorePanel& score : panel.scores) score.entries.resize(parts.size());
  parallel_each(parts.size(), grain_for(panel.cells->n_cells()), [&](std::size_t model) {
    add_entries(panel, model, parts[model], joined);
    panel.declined[model] = gather_absences(parts[model], joined);
  });
  apply_absences(panel);
  panel.intersect();
  name_joined_levels(panel.scores);
  require_shared_cells(panel);
  return panel;
}

}  // namespace forepanel
