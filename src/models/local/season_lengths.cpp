#include "forepanel/models/local/season_lengths.hpp"

#include <algorithm>

namespace forepanel {

std::size_t longer_season(const Calendar& calendar) {
  if (calendar.unit != Calendar::Unit::microsecond) return 0;
  const std::size_t m = calendar.season_or({});
  if (calendar.step == microseconds_per_day) return m == 7 ? 365 : 0;
  const bool is_daily_cycle = microseconds_per_day % calendar.step == 0 &&
                              microseconds_per_day / calendar.step == calendar.season_length;
  return is_daily_cycle ? 7 * m : 0;
}

SeasonPair SeasonPair::of(const std::optional<SeasonLengths>& given, const Calendar& calendar) {
  if (!given) {
    const std::size_t m = calendar.season_or({});
    return {m, longer_season(calendar) == 7 * m ? 7 * m : 0};
  }
  std::vector<std::size_t> lengths(given->begin(), given->end());
  std::erase(lengths, 1);
  if (lengths.empty()) return {};
  std::ranges::sort(lengths);
  const auto longer = std::ranges::upper_bound(lengths, lengths.front());
  return {lengths.front(), longer != lengths.end() ? *longer : 0};
}

}  // namespace forepanel
