#include "pipeline/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace forepanel {
namespace {

Order order_by(const std::vector<double>& scores) {
  Order order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::size_t k) { return std::isnan(scores[k]) ? infinity : scores[k]; });
  return order;
}

}  // namespace

Ranking::Ranking(const std::vector<Trial>& trials, Notes& notes) : trials_(trials) {
  std::vector<ScoredPtr> scored;
  scored.reserve(trials.size());
  for (const Trial& trial : trials) scored.push_back(trial.scored);
  for (;; scored.pop_back()) {
    try {
      aligned_ = align_panel(scored);
      break;
    } catch (const Error& error) {
      if (error.code != ErrorCode::misaligned || scored.size() == 1) throw;
      notes.push_back({"", "not_ranked",
                       concat("The models share no backtest, so ", scored.back()->model(),
                              " is left unranked.")});
    }
  }
  for (const Trial& trial : trials) {
    const auto found = std::ranges::find(aligned_.models, trial.model->name());
    rows_.emplace_back();
    if (found != aligned_.models.end()) rows_.back() = found - aligned_.models.begin();
  }
}

std::vector<double> Ranking::means(const ForecastPanel& panel, std::string_view score) const {
  std::vector<double> values;
  values.reserve(rows_.size());
  for (const auto& row : rows_) {
    values.push_back(row ? panel.total(panel[score], *row).per_cell() : not_a_number);
  }
  return values;
}

Table Ranking::board() const {
  const std::vector<double> mase = means(aligned_, "mase");
  const Order order = order_by(mase);
  const auto sorted = [&](const auto& value_of) {
    std::vector<decltype(value_of(0))> column;
    column.reserve(order.size());
    for (const std::size_t k : order) column.push_back(value_of(k));
    return column;
  };
  Table table;
  table.add_integers("rank", sorted([&](std::size_t k) -> std::int64_t {
                       return 1 + std::ranges::count_if(mase, [&](double other) {
                                return other < mase[k] ||
                                       (std::isnan(mase[k]) && !std::isnan(other));
                              });
                     }));
  table.add_texts("model",
                  sorted([&](std::size_t k) { return std::string(trials_[k].model->name()); }));
  for (const char* score : {"mase", "scaled_pinball", "scaled_crps", "pinball", "crps"}) {
    const std::vector<double> values = means(aligned_, score);
    table.add_reals(score, sorted([&](std::size_t k) { return values[k]; }));
  }
  const std::vector<double> squared = means(aligned_, "squared_error");
  table.add_reals("rmse", sorted([&](std::size_t k) { return std::sqrt(squared[k]); }));
  const ScorePanel& panel = aligned_["mase"];
  const auto shared = [&](std::size_t k) {
    return static_cast<std::int64_t>(rows_[k] ? aligned_.total(panel, *rows_[k]).n_cells : 0);
  };
  table.add_integers("n_cells", sorted(shared));
  table.add_integers("n_cells_dropped", sorted([&](std::size_t k) {
                       const auto own = rows_[k] ? panel.entries[*rows_[k]].offered.count() : 0;
                       return static_cast<std::int64_t>(own) - shared(k);
                     }));
  return table;
}

std::optional<Order> Ranking::known_at(Time moment) const {
  // On integer time all series end together, so every outcome is known.
  const std::vector<double> mase =
      means(aligned_.cells->calendar.is_dated() ? aligned_.until(moment) : aligned_, "mase");
  if (std::ranges::all_of(mase, [](double score) { return std::isnan(score); })) return {};
  return order_by(mase);
}

Order Ranking::own(std::size_t series) const {
  const auto& entries = aligned_["mase"].entries;
  const std::size_t begin = aligned_.cells->first_cell_of(series);
  const std::size_t end = aligned_.cells->first_cell_of(series + 1);
  std::vector<double> totals(trials_.size(), not_a_number);
  Order members;
  for (std::size_t k = 0; k < trials_.size(); ++k) {
    if (!rows_[k] || trials_[k].model->is_shared()) continue;
    if (!entries[*rows_[k]].losses || entries[*rows_[k]].offered.count(begin, end) == 0) continue;
    members.push_back(k);
    totals[k] = 0;
  }
  for (std::size_t cell = begin; cell < end; ++cell) {
    const auto offers = [&](std::size_t k) { return entries[*rows_[k]].offered.contains(cell); };
    if (!std::ranges::all_of(members, offers)) continue;
    for (const std::size_t k : members) totals[k] += (*entries[*rows_[k]].losses)(cell);
  }
  Order order = order_by(totals);
  std::erase_if(order, [&](std::size_t k) { return trials_[k].model->is_shared(); });
  return order;
}

}  // namespace forepanel
