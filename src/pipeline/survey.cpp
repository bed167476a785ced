#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

#include "forepanel/core/archive.hpp"
#include "forepanel/core/random.hpp"
#include "forepanel/pipeline/parts.hpp"
#include "pipeline/sample.hpp"

namespace forepanel {
namespace {

/// Parts are small until there are enough to share out, and then grow to what a worker can hold.
constexpr double least_series = 5000;
constexpr double enough_parts = 64;
constexpr double most_parts = 60'000;
constexpr double most_rows = 2e6;
/// In forecast steps times series.
constexpr double most_steps = 250'000;

}  // namespace

std::size_t Routing::part_of(std::string_view id) const {
  const std::uint64_t rank = sample_rank(stable_hash(id), seed);
  return rank <= lead_limit || n_parts == 0 ? 0 : 1 + static_cast<std::size_t>(rank % n_parts);
}

Survey::Survey(const Rows& rows, const RunOptions& options)
    : seed_(checked(options).seed),
      horizon_(options.horizon),
      size_(sample_size(options) + 1),
      counts_rows_(options.panel.duplicates == PanelOptions::Duplicates::error &&
                   !options.panel.retire_after) {
  require(!options.panel.aggregate,
          "`aggregate` needs the whole panel at once; sum the rows into periods first");
  require(rows.series.size() == rows.times.size() && rows.values.size() == rows.times.size(),
          "the columns differ in length");
  std::vector<std::uint64_t> counts(rows.ids.size());
  for (std::size_t row = 0; row < rows.times.size(); ++row) {
    if (std::isnan(rows.values[row])) continue;
    ++counts.at(static_cast<std::size_t>(rows.series[row]));
    ++n_values_;
    last_time_ = std::max(last_time_, std::optional(rows.times[row]));
    if (!rows.instants.empty()) {
      last_instant_ = std::max(last_instant_, std::optional(rows.instants[row]));
    }
  }
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) count(sample_rank(stable_hash(rows.ids[i]), seed_), counts[i]);
  }
}

void Survey::add(const Survey& other) {
  for (const auto& [rank, n_values] : other.lowest_) count(rank, n_values);
  n_values_ += other.n_values_;
  last_time_ = std::max(last_time_, other.last_time_);
  last_instant_ = std::max(last_instant_, other.last_instant_);
}

void Survey::count(std::uint64_t rank, std::uint64_t n_values) {
  lowest_[rank] += n_values;
  if (lowest_.size() > size_) lowest_.erase(std::prev(lowest_.end()));
}

Routing Survey::routing() const {
  // The lead holds the sample and one series more, which tells it that there are others.
  auto last = lowest_.begin();
  std::uint64_t n_rows = 0;
  for (std::size_t k = 1; k < size_ && last != lowest_.end() && n_rows < most_sample_rows; ++k) {
    n_rows += counts_rows_ ? last->second : 0;
    ++last;
  }
  if (last == lowest_.end()) return {.seed = seed_};
  // Ranks are uniform, so the lowest ones tell how many there are (Bar-Yossef et al. 2002).
  const double share =
      lowest_.size() < size_ ? 1 : (static_cast<double>(lowest_.rbegin()->first) + 1) / 0x1p64;
  const double n_series = static_cast<double>(lowest_.size()) / share;
  const double n_parts =
      std::max({std::min(n_series / least_series, enough_parts),
                static_cast<double>(n_values_) / most_rows, n_series * horizon_ / most_steps});
  return {seed_, last->first, static_cast<std::uint64_t>(std::clamp(n_parts, 1.0, most_parts))};
}

std::optional<Time> Survey::last(const Calendar& calendar) const {
  return calendar.is_utc ? last_instant_ : last_time_;
}

Saved Survey::save() const {
  Writer writer;
  writer.write(*this);
  return {.kind = "survey", .global = writer.take()};
}

Survey Survey::load(const Saved& saved) {
  saved.expect("survey");
  return Reader(saved.global).read<Survey>();
}

}  // namespace forepanel
