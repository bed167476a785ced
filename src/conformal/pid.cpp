#include "forepanel/conformal/pid.hpp"

#include <cmath>

#include "conformal/controllers.hpp"

namespace forepanel {
namespace {

class PidState final : public StateOf<PidState> {
 public:
  PidState(const ConformalPID& config, const Layout& layout)
      : scorecaster_(config.scorecaster), controllers_(config, config.tails(), layout) {}

  void issue(std::size_t series, Ticket& ticket) const override {
    ticket.memo.assign(ticket.steps.size(), 0);
    for (std::size_t h = 0; scorecaster_ && h < ticket.steps.size(); ++h) {
      if (!std::isnan(ticket.steps[h].low)) ticket.memo[h] = scorecast(series, h);
    }
    controllers_.issue(series, ticket);
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    controllers_.settle(series, h, ticket, delay);
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    return controllers_.attribute(name);
  }

  static void fields(auto& self, auto&& visit) { Controllers::fields(self.controllers_, visit); }

 private:
  [[nodiscard]] double scorecast(std::size_t series, std::size_t h) const {
    const Controllers::Cell& cell = controllers_.cell(series, h);
    if (cell.recent.count == 0) return not_a_number;
    const Reals forecast = scorecaster_(
        {cell.recent.oldest_first(), Array<double, 1>({1}, static_cast<double>(cell.delay))});
    require(forecast.shape() == Reals::Extents{1} && std::isfinite(forecast[0]),
            "`scorecaster` must return one finite number, but did not for step ", h + 1,
            " of the series at row ", series, ", given ",
            count_of(cell.recent.ring.size(), "score"));
    return forecast[0];
  }

  Callback scorecaster_;
  Controllers controllers_;
};

}  // namespace

std::unique_ptr<MethodState> ConformalPID::start(const Layout& layout) const {
  return std::make_unique<PidState>(*this, layout);
}

}  // namespace forepanel
