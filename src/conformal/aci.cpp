#include "forepanel/conformal/aci.hpp"

#include "conformal/aci_experts.hpp"

namespace forepanel {
namespace {

class AdaptiveLevel final : public StateOf<AdaptiveLevel> {
 public:
  AdaptiveLevel(const AdaptiveConformalInference& config, const Layout& layout)
      : expert_(config.alpha, {config.gamma}, config.unbounded == Unbounded::clip, layout) {}

  void issue(std::size_t series, Ticket& ticket) const override {
    for (std::size_t h = 0; h < ticket.steps.size(); ++h) {
      if (!ticket.steps[h].is_open) continue;
      ticket.steps[h].widen(expert_.threshold(expert_.scores(series, h), level(series, h)));
    }
  }

  void settle(std::size_t series, std::size_t h, const Ticket& ticket, std::size_t delay) override {
    const Step& step = ticket.steps[h];
    if (step.is_open) expert_.adapt(series, h, 0, step.is_miss(), delay);
    expert_.record(series, h, step);
  }

  [[nodiscard]] Reals attribute(std::string_view name) const override {
    if (name == "alpha_t") {
      return expert_.per_cell([&](auto series, auto h) { return level(series, h); });
    }
    if (name != "saturation") return {};
    return expert_.per_cell(
        [&](auto series, auto h) { return expert_.saturation(series, h, level(series, h)); });
  }

  static void fields(auto& self, auto&& visit) { AciExperts::fields(self.expert_, visit); }

 private:
  [[nodiscard]] double level(std::size_t series, std::size_t h) const {
    return expert_.levels()(series, h, 0);
  }

  AciExperts expert_;
};

}  // namespace

std::vector<std::string> AdaptiveConformalInference::warnings() const {
  if (gamma < 0.1) return {};
  return {concat("`gamma=", gamma, "` is large, so widths will swing with every miss; ",
                 "0.005 to 0.05 is usual")};
}

std::unique_ptr<MethodState> AdaptiveConformalInference::start(const Layout& layout) const {
  return std::make_unique<AdaptiveLevel>(*this, layout);
}

}  // namespace forepanel
