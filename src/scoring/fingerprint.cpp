// Fingerprints: equal ones mean that two totals cover the same cells.

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "forepanel/core/parallel.hpp"
#include "forepanel/scoring/forecast_panel.hpp"
#include "scoring/sha256.hpp"

namespace forepanel {
namespace {

constexpr char separator = HoldoutCells::separator;

/// Spells times, each only once.
class Spelling {
 public:
  explicit Spelling(const Calendar& calendar) : calendar_(calendar) {}

  const std::string& operator()(Time time) {
    std::string& text = known_[time];
    if (text.empty()) text = calendar_.is_dated() ? calendar_.format(time) : std::to_string(time);
    return text;
  }

 private:
  const Calendar& calendar_;
  std::unordered_map<Time, std::string> known_;
};

/// The cohorts in the bytewise order of their keys.
std::vector<std::size_t> order_cohorts(const HoldoutCells& cells) {
  std::vector<std::string> starts = cells.ids;
  for (std::string& start : starts) start += separator;
  std::vector<std::size_t> order(starts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t cohort) { return std::string_view(starts[cohort]); });
  return order;
}

/// Keys are sorted and hashed a cohort at a time, so that they are never all in memory.
std::string fingerprint(const ForecastPanel& panel, const CellSet& chosen) {
  if (chosen.count() == 0) return {};
  const HoldoutCells& cells = *panel.cells;
  Spelling spell(cells.calendar);
  const std::string as_of = cells.is_triangle ? spell(cells.cutoffs[0]) : cells.as_of();
  const std::string head = panel.task + separator + as_of + separator;
  Sha256 hash;
  std::vector<std::string> tails;
  std::string bytes;
  for (const std::size_t cohort : order_cohorts(cells)) {
    if (cohort % 256 == 0) checkpoint();
    std::size_t count = 0;
    for (std::size_t w = cells.first_window[cohort]; w < cells.first_window[cohort + 1]; ++w) {
      for (std::size_t cell = cells.first_cell[w]; cell < cells.first_cell[w + 1]; ++cell) {
        if (!chosen.contains(cell)) continue;
        if (count == tails.size()) tails.emplace_back();
        std::string& tail = tails[count++];
        tail = spell(cells.is_triangle ? cells.origins[cell] : cells.cutoffs[w]);
        tail += separator;
        tail += cells.is_triangle ? std::to_string(cells.dev_lags[cell]) : spell(cells.times[cell]);
        tail += '\0';
      }
    }
    const auto own = std::span(tails).first(count);
    if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
    bytes.clear();
    for (const std::string& tail : own)
      bytes.append(head).append(cells.ids[cohort]).append(1, separator).append(tail);
    hash.add(bytes);
  }
  return std::move(hash).finish().substr(0, 16);
}

}  // namespace

std::vector<std::string> ForecastPanel::fingerprints() const {
  // Most scores share their cells with another.
  std::vector<std::size_t> twins(scores.size());
  for (std::size_t s = 0; s < scores.size(); ++s) {
    while (scores[twins[s]].cells != scores[s].cells) ++twins[s];
  }
  std::vector<std::string> prints(scores.size());
  parallel_each(scores.size(), grain_for(100 * cells->n_cells()), [&](std::size_t s) {
    if (twins[s] == s) prints[s] = fingerprint(*this, scores[s].cells);
  });
  for (std::size_t s = 0; s < scores.size(); ++s) prints[s] = prints[twins[s]];
  return prints;
}

}  // namespace forepanel
