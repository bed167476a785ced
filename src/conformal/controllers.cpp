#include "conformal/controllers.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "forepanel/conformal/quantile.hpp"

namespace forepanel {

void RecentScores::add(double score) {
  const std::size_t slot = count++ % capacity;
  if (slot >= ring.size()) {
    ring.push_back(score);
  } else if (const double dropped = std::exchange(ring[slot], score);
             dropped != score && (dropped == low || dropped == high)) {
    low = std::ranges::min(ring);
    high = std::ranges::max(ring);
  }
  low = std::min(low, score);
  high = std::max(high, score);
}

Array<double, 1> RecentScores::oldest_first() const {
  Array<double, 1> scores({ring.size()}, 0);
  for (std::size_t i = 0; i < ring.size(); ++i) scores(i) = ring[(count + i) % ring.size()];
  return scores;
}

Controllers::Controllers(const ControllerOptions& options, const Tails& tails, const Layout& layout)
    : options_(options),
      is_symmetric_(tails.is_symmetric),
      rate_(tails.upper),
      floor_(tails.floor().count),
      cells_(Array<Cell, 2>::uninitialized({layout.n_series, layout.horizon})) {}

double Controllers::threshold(const Controller& controller, double scorecast) const {
  const double sum = controller.tracked + controller.integral + scorecast;
  if (sum == infinity && options_.unbounded == Unbounded::clip) {
    return controller.largest;
  }
  return is_symmetric_ && sum < 0 ? -infinity : sum;
}

void Controllers::issue(std::size_t series, Ticket& ticket) const {
  const std::size_t horizon = ticket.steps.size();
  ticket.memo.resize(is_symmetric_ ? horizon : 3 * horizon);
  for (std::size_t h = 0; h < horizon; ++h) {
    Step& step = ticket.steps[h];
    if (!step.is_open) continue;
    const Cell& cell = cells_(series, h);
    const double up = threshold(cell.upper, ticket.memo[h]);
    if (is_symmetric_) {
      step.widen(up);
      continue;
    }
    const double down = threshold(cell.lower, -ticket.memo[h]);
    ticket.memo[horizon + 2 * h] = down;
    ticket.memo[horizon + 2 * h + 1] = up;
    if (std::min(down, up) == -infinity) {
      step.widen(-infinity);
    } else {
      step.widen(down, up);
    }
  }
}

void Controllers::open(Cell& cell) const {
  const std::vector<double> early = std::exchange(cell.early, {});
  const std::size_t n = early.size() / 2;
  // The first forecasts had no scorecast. Taking it for zero would leave a bias in the quantile,
  // which the scorecast then adds a second time.
  double mean = 0;
  for (std::size_t i = 0; i < n; ++i) mean += early[2 * i] / static_cast<double>(n);
  std::vector<double> rest(n);
  for (std::size_t i = 0; i < n; ++i) {
    rest[i] = early[2 * i] - (std::isnan(early[2 * i + 1]) ? mean : early[2 * i + 1]);
  }
  cell.upper.tracked = conformal_quantile(rest, rate_);
  for (double& value : rest) value = -value;
  cell.lower.tracked = conformal_quantile(rest, rate_);
}

void Controllers::settle(std::size_t series, std::size_t h, const Ticket& ticket,
                         std::size_t delay) {
  const Step& step = ticket.steps[h];
  const std::size_t horizon = ticket.steps.size();
  require_intact(ticket.memo.size() == (is_symmetric_ ? horizon : 3 * horizon));
  const double score = is_symmetric_ ? step.score() : step.residual();
  Cell& cell = cells_(series, h);
  cell.delay = delay;
  cell.recent.add(score);
  cell.upper.largest = std::max(cell.upper.largest, score);
  cell.lower.largest = std::max(cell.lower.largest, -score);
  if (cell.recent.count <= floor_) {
    cell.early.insert(cell.early.end(), {score, ticket.memo[h]});
    if (cell.recent.count == floor_) open(cell);
  }
  // A gain of zero would switch the integral off for good, so it waits for a first error.
  if (cell.recent.count >= floor_ && cell.gain == 0) {
    cell.gain = options_.integral_gain.value_or(std::max(cell.upper.largest, cell.lower.largest));
  }
  if (!step.is_open) return;

  // `delay` forecasts go out on one threshold and miss together; the root damps their sum.
  const double pace =
      options_.lr / std::sqrt(static_cast<double>(delay)) * (cell.recent.high - cell.recent.low);
  const auto n = static_cast<double>(++cell.n_judged);
  const double angle_per_miss = std::log(n) / (n * options_.saturation_constant);
  const auto judge = [&](Controller& controller, bool is_miss) {
    const double error = (is_miss ? 1 : 0) - rate_;
    controller.tracked += pace * error;
    controller.excess += error;
    if (!options_.integrate) return;
    const double angle = controller.excess * angle_per_miss;
    controller.integral = std::abs(angle) < std::numbers::pi / 2 ? cell.gain * std::tan(angle)
                                                                 : std::copysign(infinity, angle);
  };
  if (is_symmetric_) {
    judge(cell.upper, step.is_miss());
  } else if (step.is_empty) {
    // The issued point hides which end was at fault, so each answers for its own threshold.
    judge(cell.lower, -score > ticket.memo[horizon + 2 * h]);
    judge(cell.upper, score > ticket.memo[horizon + 2 * h + 1]);
  } else {
    judge(cell.lower, step.truth < step.lower);
    judge(cell.upper, step.truth > step.upper);
  }
}

Reals Controllers::attribute(std::string_view name) const {
  if (name != "KI" && name != "tracked" && name != "integral") return {};
  Reals::Extents shape{cells_.extent(0), cells_.extent(1)};
  const bool has_sides = !is_symmetric_ && name != "KI";
  if (has_sides) shape.push_back(2);
  Reals values = Reals::uninitialized(shape, false);
  const auto term = name == "tracked" ? &Controller::tracked : &Controller::integral;
  std::vector<double> row;
  for (std::size_t series = 0; series < shape[0]; ++series) {
    row.clear();
    for (const Cell& cell : cells_[series]) {
      if (has_sides) row.push_back(cell.lower.*term);
      row.push_back(name == "KI" ? cell.gain : cell.upper.*term);
    }
    values.set_row(series, row);
  }
  return values;
}

}  // namespace forepanel
