#include "pipeline/cutoffs.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>

namespace forepanel {
namespace {

constexpr Time second = 1'000'000;
constexpr Time minute = 60 * second;
constexpr Time hour = 60 * minute;

/// Reads fields from the front of a text, and remembers whether all were well formed.
struct Scanner {
  std::string_view rest;
  bool is_good = true;

  bool skip(char mark) {
    if (!rest.starts_with(mark)) return false;
    rest.remove_prefix(1);
    return true;
  }

  [[nodiscard]] bool is_at_digit() const {
    return !rest.empty() && rest[0] >= '0' && rest[0] <= '9';
  }

  int digits(int count, int most) {
    int value = 0;
    for (int k = 0; k < count && (is_good &= is_at_digit()); ++k, rest.remove_prefix(1)) {
      value = 10 * value + (rest[0] - '0');
    }
    is_good &= value <= most;
    return value;
  }

  /// HH:MM, with optional seconds and their fraction.
  Time clock() {
    Time time = hour * digits(2, 23);
    is_good &= skip(':');
    time += minute * digits(2, 59);
    if (skip(':')) time += second * digits(2, 59);
    if (!skip('.')) return time;
    for (Time unit = second / 10; is_at_digit(); unit /= 10) time += unit * digits(1, 9);
    return time;
  }
};

std::optional<Time> read_date(std::string_view text, const Calendar& calendar) {
  namespace chrono = std::chrono;
  Scanner in{text};
  const chrono::year year(in.digits(4, 9999));
  in.is_good &= in.skip('-');
  const int month = in.digits(2, 12);
  in.is_good &= in.skip('-');
  const chrono::year_month_day date = year / month / in.digits(2, 31);
  if (!in.is_good || !date.ok()) return {};
  Time wall = chrono::sys_days(date).time_since_epoch().count() * microseconds_per_day;
  if (in.skip('T') || in.skip(' ')) wall += in.clock();

  const auto offset_at = [&](Time instant) { return calendar.wall_clock(instant) - instant; };
  Time offset = offset_at(wall - offset_at(wall));
  if (in.skip('Z')) offset = 0;
  if (in.skip('+')) offset = in.clock();
  if (in.skip('-')) offset = -in.clock();
  if (!in.is_good || !in.rest.empty()) return {};
  return calendar.is_utc ? wall - offset : wall;
}

}  // namespace

Plan fixed_plan(const Panel& panel, const std::vector<std::string>& cutoffs, std::size_t horizon) {
  const Calendar& calendar = panel.calendar();
  Time first = panel.time(0, 0);
  std::optional<Time> last;
  for (std::size_t i = 0; i < panel.n_series(); ++i) {
    first = std::min(first, panel.time(i, 0));
    if (panel.length(i) <= horizon) continue;
    const Time latest = panel.time(i, static_cast<std::int64_t>(panel.length(i) - horizon - 1));
    last = std::max(last.value_or(latest), latest);
  }
  if (!last) {
    fail(ErrorCode::invalid_argument, "`cutoffs` needs a series with more than ",
         count_of(horizon, "row"), "; leave it out or shorten `horizon`");
  }
  Plan plan{.horizon = horizon};
  for (const std::string& text : cutoffs) {
    const std::optional<Time> time =
        calendar.is_dated() ? read_date(text, calendar) : whole_number(text);
    if (!time) {
      fail(ErrorCode::invalid_argument, "`cutoffs` holds '", text, "'; give ",
           calendar.is_dated() ? concat("ISO dates such as ", calendar.format(*last))
                               : concat("integer steps such as ", *last));
    }
    require(*time >= first && *time < calendar.shift(*last, 1), "`cutoffs` holds ", text,
            ", but a cutoff needs a row up to it and ", count_of(horizon, "row"),
            " after it; choose from ", calendar.format(first), " to ", calendar.format(*last));
    plan.fixed.push_back(*time);
  }
  std::ranges::sort(plan.fixed);
  plan.fixed.erase(std::unique(plan.fixed.begin(), plan.fixed.end()), plan.fixed.end());
  return plan;
}

std::size_t least_step(const Plan& plan, const Calendar& calendar) {
  auto least = static_cast<std::int64_t>(plan.horizon);
  for (std::size_t w = 1; w < plan.fixed.size(); ++w) {
    const std::int64_t gap = calendar.floor_steps(plan.fixed[w - 1], plan.fixed[w]);
    least = w == 1 ? gap : std::min(least, gap);
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(least, 1));
}

}  // namespace forepanel
