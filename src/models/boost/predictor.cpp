#include "models/boost/predictor.hpp"

#include <cmath>

namespace forepanel::boosting {
namespace {

constexpr std::size_t series_per_task = 32;

}  // namespace

double Predictor::input_at(const SeriesState& state, const Future& future, std::size_t input,
                           std::size_t i, std::size_t step) const {
  const Input& column = features.inputs[input];
  const double given =
      column.role == Role::known_future ? future.value(column.name, i, step) : not_a_number;
  return std::isnan(given) ? state.carried[input] : given;
}

Array<double, 2> Predictor::predict(std::span<const SeriesState> series, std::size_t horizon,
                                    const Future& future) const {
  auto points = Array<double, 2>::uninitialized({series.size(), horizon});
  parallel_blocks(series.size(), series_per_task, [&](std::size_t begin, std::size_t end) {
    const auto block = series.subspan(begin, end - begin);
    auto rows = Array<float, 2>::uninitialized({block.size(), features.size()});
    std::vector<double> scaled(block.size());
    std::vector<std::vector<double>> pasts(block.size());
    for (std::size_t k = 0; k < block.size(); ++k) {
      pasts[k].reserve(block[k].recent.size() + horizon);
      pasts[k] = block[k].recent;
    }
    for (std::size_t step = 0; step < horizon; ++step) {
      checkpoint();
      const std::size_t ahead = is_recursive ? 0 : step;
      for (std::size_t k = 0; k < block.size(); ++k) {
        if (ahead == 0) features.fill_past(pasts[k], block[k].scale(), rows[k]);
        features.fill_calendar(block[k].time, step + 1, rows[k]);
        for (std::size_t input = 0; input < features.inputs.size(); ++input) {
          features.fill_input(input, input_at(block[k], future, input, begin + k, step), rows[k]);
        }
      }
      steps[ahead].predict(rows, scaled);
      for (std::size_t k = 0; k < block.size(); ++k) {
        const SeriesState& state = block[k];
        const double known = features.baseline(pasts[k], ahead);
        const double baseline = std::isnan(known) ? state.last : known;
        const double point =
            state.is_constant() ? state.last : baseline + state.scale() * scaled[k];
        points(begin + k, step) = point;
        if (is_recursive) pasts[k].push_back(point);
      }
    }
  });
  return points;
}

}  // namespace forepanel::boosting
