#include "scoring/cell_union.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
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
        return concat(lead.cells->describe_cohort(lead.cohort), " of ", *lead.model, " and ",
                      *other->model);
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
    const ExclusionCounts& n_excluded = lead.cells->n_excluded[lead.cohort];
    count_if_any(exclusions_, [&](const Part& part) {
      return part.cells->n_excluded[part.cohort] != n_excluded;
    });
    if (joined_.is_triangle) {
      const std::vector<Time>& origins = lead.cells->train_origins[lead.cohort];
      count_if_any(training_, [&](const Part& part) {
        return part.cells->train_origins[part.cohort] != origins;
      });
      joined_.train_origins.push_back(origins);
    }

    joined_.ids.push_back(lead.id());
    joined_.n_excluded.push_back(n_excluded);
    for (std::size_t k = 0; k < cutoffs.size(); ++k) {
      joined_.cutoffs.push_back(cutoffs[k]);
      add_training(parts, k);
      add_cells(parts, k);
    }
    joined_.first_window.push_back(joined_.n_windows());
  }

  void raise() const {
    for (const Refusal* refusal :
         {&plans_, &values_, &dates_, &premiums_, &training_, &scales_, &exclusions_}) {
      refusal->raise();
    }
  }

 private:
  /// Parts that came without a history have no say.
  void add_training(std::span<const Part> parts, std::size_t k) {
    const Part* known = nullptr;
    std::int64_t n_train = -1;
    double scale = not_a_number;
    double rms_scale = not_a_number;
    for (const Part& part : parts) {
      const std::int64_t own_rows = part.cells->n_train[part.window(k)];
      const double own_scale = part.cells->scales[part.window(k)];
      if (own_rows < 0) continue;
      if (known == nullptr) {
        known = &part;
        n_train = own_rows;
        scale = own_scale;
        rms_scale = part.cells->rms_scales[part.window(k)];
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
    joined_.rms_scales.push_back(rms_scale);
  }

  /// Merges window `k` of the parts, each of which is ordered by key.
  void add_cells(std::span<const Part> parts, std::size_t k) {
    heads_.clear();
    for (const Part& part : parts) {
      const auto& first_cell = part.cells->first_cell;
      heads_.push_back({&part, first_cell[part.window(k)], first_cell[part.window(k) + 1]});
    }
    while (const Head* earliest = earliest_head()) {
      const auto key = earliest->key();
      holders_.clear();
      for (Head& head : heads_) {
        if (head.cell == head.end || head.key() != key) continue;
        holders_.push_back(head);
        ++head.cell;
      }
      add_cell();
    }
    joined_.first_cell.push_back(joined_.n_cells());
  }

  /// The cells of a part's window that are still to be merged.
  struct Head {
    const Part* part;
    std::size_t cell;
    std::size_t end;

    [[nodiscard]] std::pair<Time, std::int64_t> key() const { return part->cells->key_of(cell); }
  };

  /// The value on which the holders of a cell must agree. NaN has no say.
  template <class T>
  T agreed(std::vector<T> HoldoutCells::* column, Refusal& refusal) {
    const auto value_of = [&](const Head& head) { return (head.part->cells->*column)[head.cell]; };
    const auto show = [&](const Head& head) {
      if constexpr (std::is_same_v<T, Time>) {
        return concat(*head.part->model, " has ", joined_.calendar.format(value_of(head)));
      } else {
        return concat(*head.part->model, " has ", value_of(head));
      }
    };
    const Head* lead = holders_.data();
    for (const Head& head : holders_) {
      if (std::isnan(value_of(*lead))) lead = &head;
      if (std::isnan(value_of(head)) || value_of(head) == value_of(*lead)) continue;
      refusal.add([&] {
        return concat(lead->part->cells->describe(lead->cell), " (", show(*lead), ", ", show(head),
                      ")");
      });
      break;
    }
    return value_of(*lead);
  }

  void add_cell() {
    joined_.times.push_back(agreed(&HoldoutCells::times, dates_));
    joined_.values.push_back(agreed(&HoldoutCells::values, values_));
    if (!joined_.is_triangle) return;
    const auto [origin, dev_lag] = holders_[0].key();
    joined_.origins.push_back(origin);
    joined_.dev_lags.push_back(dev_lag);
    joined_.premiums.push_back(agreed(&HoldoutCells::premiums, premiums_));
    double previous = not_a_number;  // No score reads it, so it need not agree.
    for (const Head& head : holders_)
      previous = std::fmax(previous, head.part->cells->prev_values[head.cell]);
    joined_.prev_values.push_back(previous);
  }

  [[nodiscard]] const Head* earliest_head() const {
    const Head* earliest = nullptr;
    for (const Head& head : heads_) {
      if (head.cell == head.end) continue;
      if (earliest == nullptr || head.key() < earliest->key()) earliest = &head;
    }
    return earliest;
  }

  HoldoutCells& joined_;
  std::vector<Head> heads_;
  std::vector<Head> holders_;  ///< The heads that are at the cell being merged.
  Refusal plans_{"mixed_as_of", "cohort",
                 "give every forecast the same cutoffs, and leave out with `where` the rows that "
                 "a model lacks"};
  Refusal values_{"disagreeing_observed_value", "cell",
                  "score every model on the same outcomes, in the same units"};
  Refusal dates_{"disagreeing_eval_date", "cell",
                 "cut every model's training data at the same date"};
  Refusal premiums_{"disagreeing_premium", "cell", "give every model the same exposure"};
  Refusal training_{"disagreeing_train_origins", "window", "train every model on the same rows"};
  Refusal scales_{"disagreeing_scale", "window", "use one `history` and one `season_length`"};
  Refusal exclusions_{"disagreeing_exclusion_counts", "cohort",
                      "give every model the same held-out outcomes"};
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
  joined->is_triangle = cells_->is_triangle;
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
        while (cells_->key_of(at) != part.key_of(cell)) ++at;
        positions[cell] = at;
      }
    }
  }
  return positions;
}

}  // namespace forepanel
