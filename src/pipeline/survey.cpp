#include <algorithm>
#include <cmath>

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
    : seed_(checked(options).seed), horizon_(options.horizon), size_(sample_size(options) + 1) {
  require(!options.panel.aggregate,
          "`aggregate` needs the whole panel at once; sum the rows into periods first");
  require(rows.series.size() == rows.times.size() && rows.values.size() == rows.times.size(),
          "the columns differ in length");
  std::vector<char> has_value(rows.ids.size());
  for (std::size_t row = 0; row < rows.times.size(); ++row) {
    if (std::isnan(rows.values[row])) continue;
    has_value.at(static_cast<std::size_t>(rows.series[row])) = 1;
    ++n_values_;
    last_time_ = std::max(last_time_, std::optional(rows.times[row]));
    if (!rows.instants.empty()) {
      last_instant_ = std::max(last_instant_, std::optional(rows.instants[row]));
    }
  }
  for (std::size_t i = 0; i < has_value.size(); ++i) {
    if (has_value[i] != 0) ranks_.push_back(sample_rank(stable_hash(rows.ids[i]), seed_));
  }
  keep_lowest();
}

void Survey::add(const Survey& other) {
  ranks_.insert(ranks_.end(), other.ranks_.begin(), other.ranks_.end());
  keep_lowest();
  n_values_ += other.n_values_;
  last_time_ = std::max(last_time_, other.last_time_);
  last_instant_ = std::max(last_instant_, other.last_instant_);
}

void Survey::keep_lowest() {
  std::ranges::sort(ranks_);
  ranks_.erase(std::unique(ranks_.begin(), ranks_.end()), ranks_.end());
  ranks_.resize(std::min(ranks_.size(), size_));
}

Routing Survey::routing() const {
  if (ranks_.empty() || ranks_.size() < size_) return {.seed = seed_};
  // Ranks are uniform, so the lowest ones tell how many there are (Bar-Yossef et al. 2002).
  const double n_series =
      static_cast<double>(size_) * 0x1p64 / (static_cast<double>(ranks_.back()) + 1);
  const double n_parts =
      std::max({std::min(n_series / least_series, enough_parts),
                static_cast<double>(n_values_) / most_rows, n_series * horizon_ / most_steps});
  return {seed_, ranks_.back(), static_cast<std::uint64_t>(std::clamp(n_parts, 1.0, most_parts))};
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
