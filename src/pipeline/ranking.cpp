#include "pipeline/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "forepanel/scoring/ranked_board.hpp"

namespace forepanel {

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

Table Ranking::board() const {
  std::vector<std::string> roster;
  roster.reserve(trials_.size());
  for (const Trial& trial : trials_) roster.emplace_back(trial.model->name());
  return ranked_board(aligned_, std::move(roster));
}

std::optional<Order> Ranking::known_at(Time moment) const {
  // On integer time all series end together, so every outcome is known.
  const std::vector<PointErrors> errors =
      scaled_errors(aligned_.cells->calendar.is_dated() ? aligned_.until(moment) : aligned_);
  std::vector<double> scores;
  scores.reserve(rows_.size());
  for (const auto& row : rows_) scores.push_back(row ? errors[*row].score() : not_a_number);
  if (std::ranges::all_of(scores, [](double score) { return std::isnan(score); })) return {};
  return best_first(scores);
}

Order Ranking::own(std::size_t series) const {
  const auto& absolute = aligned_["absolute_error"].entries;
  const auto& squared = aligned_["squared_error"].entries;
  const std::size_t begin = aligned_.cells->first_cell_of(series);
  const std::size_t end = aligned_.cells->first_cell_of(series + 1);
  std::vector<std::pair<std::size_t, std::size_t>> members;  // Trials, and their models.
  for (std::size_t k = 0; k < trials_.size(); ++k) {
    const auto row = rows_[k];
    if (!row || trials_[k].model->is_shared()) continue;
    if (absolute[*row].losses && absolute[*row].offered.count(begin, end) > 0)
      members.emplace_back(k, *row);
  }
  std::vector<double> scores(trials_.size(), not_a_number);
  for (const auto& [trial, model] : members) {
    double errors = 0;
    double squares = 0;
    for (std::size_t cell = begin; cell < end; ++cell) {
      const auto offers = [&](const auto& member) {
        return absolute[member.second].offered.contains(cell);
      };
      if (!std::ranges::all_of(members, offers)) continue;
      errors += (*absolute[model].losses)(cell);
      squares += (*squared[model].losses)(cell);
    }
    scores[trial] = PointErrors{errors, std::sqrt(squares)}.score();
  }
  Order order = best_first(scores);
  std::erase_if(order, [&](std::size_t k) { return trials_[k].model->is_shared(); });
  return order;
}

}  // namespace forepanel
