#include "pipeline/standings.hpp"

#include <algorithm>
#include <optional>

namespace forepanel {
namespace {

std::optional<ForecastPanel> aligned(const std::vector<ScoredPtr>& scored) {
  try {
    return align_panel(scored);
  } catch (const Error& error) {
    if (error.code != ErrorCode::misaligned || scored.size() == 1) throw;
    return {};
  }
}

std::vector<std::string> with_points(const ForecastPanel& panel) {
  return panel.members(panel["absolute_error"]);
}

}  // namespace

Standings::Standings(std::vector<ScoredPtr> sample, Notes& notes) {
  for (const ScoredPtr& scored : sample) labels_.push_back(scored->model());
  std::optional<ForecastPanel> panel;
  for (; !(panel = aligned(sample)); sample.pop_back()) {
    notes.push_back({"", "not_ranked",
                     concat("The models share no backtest, so ", sample.back()->model(),
                            " is left unranked.")});
  }
  sample_ = std::move(*panel);
  totals_ = BoardTotals::of(sample_);
}

std::vector<std::string> Standings::ranked() const { return with_points(sample_); }

BoardTotals shared_totals(std::vector<ScoredPtr> scored, std::span<const std::string> ranked) {
  std::erase_if(scored, [&](const ScoredPtr& one) {
    return std::ranges::find(ranked, one->model()) == ranked.end();
  });
  if (scored.empty()) return {};
  if (const auto panel = aligned(scored); panel && with_points(*panel).size() == ranked.size()) {
    return BoardTotals::of(*panel);
  }
  // Some model forecast none of these series, so all that the others offer is dropped.
  BoardTotals offers;
  for (const ScoredPtr& one : scored) offers.add(BoardTotals::of(align_panel({one})));
  for (auto& [key, total] : offers.totals) total = {.n_offered = total.n_offered};
  return offers;
}

}  // namespace forepanel
