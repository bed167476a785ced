#include "periods.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "forepanel/core/error.hpp"

namespace forepanel {
namespace {

constexpr std::array<std::pair<std::string_view, int>, 4> grains{
    {{"Y", 12}, {"S", 6}, {"Q", 3}, {"M", 1}}};

/// Takes a number of `least` to `most` digits off the front of `text`; 0 if there is none.
int take_number(std::string_view& text, std::size_t least, std::size_t most) {
  const std::size_t n = std::min({text.find_first_not_of("0123456789"), text.size(), most});
  if (n < least) return 0;
  int number = 0;
  for (const char digit : text.substr(0, n)) number = 10 * number + (digit - '0');
  text.remove_prefix(n);
  return number;
}

bool take_any(std::string_view& text, std::string_view letters) {
  if (text.empty() || letters.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

LossPeriod required_period(std::string_view text) {
  if (const auto period = LossPeriod::parse(text)) return *period;
  fail(ErrorCode::invalid_argument, "'", text,
       "' is not a date; write it like 1997, 1997Q4, 1997-12 or 1997-12-31");
}

}  // namespace

std::optional<LossPeriod> LossPeriod::parse(std::string_view text) {
  while (take_any(text, " ")) continue;
  while (text.ends_with(' ')) text.remove_suffix(1);
  const bool has_four_digits = text.find_first_not_of("0123456789") >= 4;
  const int year = take_number(text, 1, 4);
  if (year == 0) return std::nullopt;
  if (text.empty() || text == ".0") return LossPeriod{12 * year, 12};
  if (!has_four_digits) return std::nullopt;

  const bool is_separated = take_any(text, "-/ ");
  const int length = take_any(text, "Qq") ? 3 : take_any(text, "Hh") ? 6 : 1;
  const std::size_t digits = is_separated || length > 1 ? 1 : 2;
  const int part = take_number(text, digits, 2);
  if (part == 0 || part * length > 12) return std::nullopt;
  const int month = 12 * year + (part - 1) * length;
  if (text.empty()) return LossPeriod{month, length};

  if (length > 1 || is_separated != take_any(text, "-/")) return std::nullopt;
  const int day = take_number(text, digits, 2);
  const LossPeriod date{month, 0, day};
  const bool is_whole = text.empty() || take_any(text, "T ");  // A clock time may follow.
  if (day == 0 || !is_whole || date.last_day() > end_of_month(month)) return std::nullopt;
  return date;
}

Time LossPeriod::last_day() const {
  if (length > 0) return end_of_month(last_month());
  return start_of_month(month) + (day - 1) * microseconds_per_day;
}

Time start_of_month(int month) {
  namespace chrono = std::chrono;
  const chrono::sys_days day{(chrono::year{0} / 1 + chrono::months{month}) / 1};
  return day.time_since_epoch().count() * microseconds_per_day;
}

Time end_of_month(int month) { return start_of_month(month + 1) - microseconds_per_day; }

std::string format_day(Time date) { return Calendar{.unit = Calendar::Unit::month}.format(date); }

Time valuation_date(std::string_view text) { return required_period(text).last_day(); }

Time origin_date(std::string_view text) { return start_of_month(required_period(text).month); }

int grain_months(std::string_view grain, std::string_view option) {
  for (const auto& [name, months] : grains) {
    if (name == grain) return months;
  }
  fail(ErrorCode::invalid_argument, "`", option, "` must be Y, S, Q or M; got '", grain, "'");
}

std::string grain_name(int months) {
  for (const auto& [name, length] : grains) {
    if (length == months) return std::string(name);
  }
  return concat(months, "M");
}

std::string describe_row(const Triangle& triangle, const LossRow& row) {
  LossCohort cell;
  cell.origins = {start_of_month(row.origin)};
  cell.origin_months = triangle.origin_months;
  cell.first_lag = row.lag;
  return concat(triangle.fields[row.field], " of ", cell.describe(0, 0));
}

void sort_rows(std::span<LossRow> rows) {
  const auto by_key = [](const LossRow& a, const LossRow& b) { return a.key() < b.key(); };
  if (!std::is_sorted(rows.begin(), rows.end(), by_key)) {
    std::stable_sort(rows.begin(), rows.end(), by_key);
  }
}

}  // namespace forepanel
