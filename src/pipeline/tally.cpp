#include "pipeline/tally.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "forepanel/core/array.hpp"
#include "forepanel/core/text.hpp"

namespace forepanel {

void Marks::add(double outcome, std::span<const double> told, double scale) {
  ++n_cells;
  excess += told[0] - outcome;
  volume += std::abs(outcome);
  if (scale > 0) {
    ++n_scaled;
    scaled_error += std::abs(outcome - told[1]) / scale;
  }
  const std::span<const double> bounds = told.subspan(2);
  covered.resize(bounds.size() / 2);
  for (std::size_t k = 0; k < covered.size(); ++k) {
    covered[k] += bounds[k] <= outcome && outcome <= bounds[bounds.size() - 1 - k] ? 1 : 0;
  }
}

void Marks::add(const Marks& other) {
  n_cells += other.n_cells;
  n_scaled += other.n_scaled;
  scaled_error += other.scaled_error;
  excess += other.excess;
  volume += other.volume;
  covered.resize(std::max(covered.size(), other.covered.size()));
  for (std::size_t k = 0; k < other.covered.size(); ++k) covered[k] += other.covered[k];
}

double Marks::coverage(std::size_t interval) const {
  if (interval >= covered.size()) return not_a_number;
  return static_cast<double>(covered[interval]) / static_cast<double>(n_cells);
}

void add_marks(Table& table, std::span<const Marks* const> rows,
               std::span<const double> coverages) {
  const auto add = [&](std::string name, const auto& value_of) {
    std::vector<double> values;
    values.reserve(rows.size());
    for (const Marks* marks : rows) {
      const double value = value_of(*marks);
      values.push_back(std::isfinite(value) ? value : not_a_number);
    }
    table.add_reals(std::move(name), std::move(values));
  };
  std::vector<std::int64_t> counts(rows.size());
  std::ranges::transform(rows, counts.begin(), &Marks::n_cells);
  table.add_integers("n_cells", std::move(counts));
  add("mase",
      [](const Marks& m) { return m.scaled_error.value() / static_cast<double>(m.n_scaled); });
  add("bias", [](const Marks& m) { return m.bias(); });
  add("volume", [](const Marks& m) { return m.volume.value() / static_cast<double>(m.n_cells); });
  for (std::size_t k = 0; k < coverages.size(); ++k) {
    add(concat("coverage_", coverages[k]),
        [&](const Marks& m) { return m.coverage(coverages.size() - 1 - k); });
  }
}

void GroupStep::add(double term, double own_reach) {
  value += term;
  reach += own_reach;
  squared_reach += own_reach * own_reach;
  ++n_series;
}

void GroupStep::add(const GroupStep& other) {
  value += other.value;
  reach += other.reach;
  squared_reach += other.squared_reach;
  n_series += other.n_series;
}

void add_steps(std::vector<GroupStep>& sums, std::span<const GroupStep> terms) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t h = 0; h < terms.size(); ++h) sums[h].add(terms[h]);
}

void Tally::forget_oldest() {
  constexpr std::ptrdiff_t most_times = 5000;
  constexpr std::ptrdiff_t most_origins = 100;
  const auto issued = by_time.lower_bound({Source::issued, INT64_MIN});
  if (std::distance(issued, by_time.end()) > most_times) {
    by_time.erase(issued, std::prev(by_time.end(), most_times));
  }
  std::set<Time> clocks;
  for (const auto& [key, steps] : group_errors) clocks.insert(key.second);
  if (std::ssize(clocks) <= most_origins) return;
  const Time oldest = *std::prev(clocks.end(), most_origins);
  std::erase_if(group_errors, [&](const auto& entry) { return entry.first.second < oldest; });
}

void Tally::add(const Tally& other) {
  for (const auto& [key, marks] : other.by_step) by_step[key].add(marks);
  for (const auto& [key, marks] : other.by_time) by_time[key].add(marks);
  for (const auto& [key, steps] : other.group_errors) add_steps(group_errors[key], steps);
}

}  // namespace forepanel
