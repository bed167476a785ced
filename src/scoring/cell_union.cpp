#include "scoring/cell_union.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "scoring/refusal.hpp"

namespace forepanel {
namespace {

/// One cohort of one forecast's cells.
struct Part {
  const HoldoutCells* cells;
  std::size_t cohort;
  const std::string* model;

  [[nodiscard]] const std::string& id() const { return cells->ids[cohort]; }
  [[nodiscard]] std::size_t window(std::size_t k) const { return cells->first_window[cohort] + k; }
  [[nodiscard]] std::span<const Time> cutoffs() const {
    return {cells->cutoffs.data() + window(0), cells->first_window[cohort + 1] - window(0)};
  }
};

/// Appends cohorts to a union, and counts what their parts disagree about.
class Joiner {
 public:
  explicit Joiner(HoldoutCells& joined) : joined_(joined) {}

  /// `parts` share one id.
  void add_cohort(std::span<const Part> parts) {
    const Part& lead = parts.front();
    const auto count_if_any = [&](Refusal& refusal, const auto& differs) {
      const auto other = std::find_if(parts.begin(), parts.end(), differs);
      if (other == parts.end()) return false;
      refusal.add([&] {
        return concat("series ", lead.id(), " of ", *lead.model, " and ", *other->model);
      });
      return true;
    };
    const auto cutoffs = lead.cutoffs();
    if (count_if_any(plans_, [&](const Part& part) {
          const auto own = part.cutoffs();
          return !std::equal(own.begin(), own.end(), cutoffs.begin(), cutoffs.end());
        })) {
      return;
    }
    const std::int64_t n_missing = lead.cells->n_missing[lead.cohort];
    count_if_any(exclusions_,
                 [&](const Part& part) { return part.cells->n_missing[part.cohort] != n_missing; });

    joined_.ids.push_back(lead.id());
    joined_.n_missing.push_back(n_missing);
    for (std::size_t k = 0; k < cutoffs.size(); ++k) {
      joined_.cutoffs.push_back(cutoffs[k]);
      add_training(parts, k);
      add_cells(parts, k);
    }
    joined_.first_window.push_back(joined_.n_windows());
  }

  void raise() const {
    for (const Refusal* refusal : {&plans_, &values_, &training_, &scales_, &exclusions_}) {
      refusal->raise();
    }
  }

 private:
  /// Parts that came without a history have no say.
  void add_training(std::span<const Part> parts, std::size_t k) {
    const Part* known = nullptr;
    std::int64_t n_train = -1;
    double scale = not_a_number;
    for (const Part& part : parts) {
      const std::int64_t own_rows = part.cells->n_train[part.window(k)];
      const double own_scale = part.cells->scales[part.window(k)];
      if (own_rows < 0) continue;
      if (known == nullptr) {
        known = &part;
        n_train = own_rows;
        scale = own_scale;
      }
      const bool same_scale = own_scale == scale || (std::isnan(own_scale) && std::isnan(scale));
      if (own_rows == n_train && same_scale) continue;
      (own_rows == n_train ? scales_ : training_).add([&] {
        return concat("series ", part.id(), ", cutoff ",
                      joined_.calendar.format(joined_.cutoffs.back()), " of ", *known->model,
                      " and ", *part.model);
      });
      break;
    }
    joined_.n_train.push_back(n_train);
    joined_.scales.push_back(scale);
  }

  /// Merges window `k` of the parts, each of which is ordered by time.
  void add_cells(std::span<const Part> parts, std::size_t k) {
    heads_.clear();
    for (const Part& part : parts) {
      const auto& first_cell = part.cells->first_cell;
      heads_.push_back({&part, first_cell[part.window(k)], first_cell[part.window(k) + 1]});
    }
    while (const Head* earliest = earliest_head()) {
      const Head lead = *earliest;
      bool agree = true;
      for (Head& head : heads_) {
        if (head.cell == head.end || head.time() != lead.time()) continue;
        if (agree && head.value() != lead.value()) {
          agree = false;
          values_.add([&] {
            return concat(lead.part->cells->describe(lead.cell), " (", *lead.part->model, " has ",
                          lead.value(), ", ", *head.part->model, " has ", head.value(), ")");
          });
        }
        ++head.cell;
      }
      joined_.times.push_back(lead.time());
      joined_.values.push_back(lead.value());
    }
    joined_.first_cell.push_back(joined_.n_cells());
  }

  /// The cells of a part's window that are still to be merged.
  struct Head {
    const Part* part;
    std::size_t cell;
    std::size_t end;

    [[nodiscard]] Time time() const { return part->cells->times[cell]; }
    [[nodiscard]] double value() const { return part->cells->values[cell]; }
  };

  [[nodiscard]] const Head* earliest_head() const {
    const Head* earliest = nullptr;
    for (const Head& head : heads_) {
      if (head.cell == head.end) continue;
      if (earliest == nullptr || head.time() < earliest->time()) earliest = &head;
    }
    return earliest;
  }

  HoldoutCells& joined_;
  std::vector<Head> heads_;
  Refusal plans_{"mixed_as_of", "cohort",
                 "give every forecast the same cutoffs, and leave out with `where` the rows that "
                 "a model lacks"};
  Refusal values_{"disagreeing_observed_value", "cell",
                  "score every model on the same outcomes, in the same units"};
  Refusal training_{"disagreeing_train_origins", "window", "train every model on the same rows"};
  Refusal scales_{"disagreeing_scale", "window", "use one `history` and one `season_length`"};
  Refusal exclusions_{"disagreeing_exclusion_counts", "cohort",
                      "give every model the same missing outcomes"};
};

}  // namespace

CellUnion::CellUnion(const std::vector<ScoredPtr>& forecasts) : cells_(forecasts[0]->cells()) {
  const auto is_shared = [&](const ScoredPtr& forecast) { return forecast->cells() == cells_; };
  if (std::all_of(forecasts.begin(), forecasts.end(), is_shared)) return;

  std::vector<Part> parts;
  for (const ScoredPtr& forecast : forecasts) {
    const HoldoutCells* cells = forecast->cells().get();
    if (!cohorts_.try_emplace(cells, cells->n_cohorts()).second) continue;
    for (std::size_t cohort = 0; cohort < cells->n_cohorts(); ++cohort) {
      parts.push_back({cells, cohort, &forecast->model()});
    }
  }
  std::stable_sort(parts.begin(), parts.end(),
                   [](const Part& a, const Part& b) { return a.id() < b.id(); });

  auto joined = std::make_shared<HoldoutCells>();
  joined->calendar = cells_->calendar;
  joined->segments = cells_->segments;
  joined->measure = cells_->measure;
  Joiner joiner(*joined);
  for (std::size_t begin = 0, end = 0; begin < parts.size(); begin = end) {
    for (; end < parts.size() && parts[end].id() == parts[begin].id(); ++end) {
      cohorts_[parts[end].cells][parts[end].cohort] = joined->n_cohorts();
    }
    joiner.add_cohort(std::span(parts).subspan(begin, end - begin));
  }
  joiner.raise();
  cells_ = std::move(joined);
}

std::size_t CellUnion::cohort_of(const HoldoutCells& part, std::size_t cohort) const {
  return &part == cells_.get() ? cohort : cohorts_.at(&part)[cohort];
}

bool CellUnion::is_whole(const HoldoutCells& part) const {
  if (&part == cells_.get()) return true;
  const auto& cohorts = cohorts_.at(&part);
  return part.n_cells() == cells_->n_cells() && std::is_sorted(cohorts.begin(), cohorts.end());
}

std::vector<std::size_t> CellUnion::positions_of(const HoldoutCells& part) const {
  std::vector<std::size_t> positions(part.n_cells());
  for (std::size_t cohort = 0; cohort < part.n_cohorts(); ++cohort) {
    std::size_t joined_window = cells_->first_window[cohort_of(part, cohort)];
    for (std::size_t w = part.first_window[cohort]; w < part.first_window[cohort + 1]; ++w) {
      std::size_t at = cells_->first_cell[joined_window++];
      for (std::size_t cell = part.first_cell[w]; cell < part.first_cell[w + 1]; ++cell) {
        while (cells_->times[at] != part.times[cell]) ++at;
        positions[cell] = at;
      }
    }
  }
  return positions;
}

}  // namespace forepanel
