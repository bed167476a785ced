#include <algorithm>
#include <cmath>

#include "forepanel/scoring/significance.hpp"
#include "paired_losses.hpp"
#include "student.hpp"

namespace forepanel {
namespace {

struct PairTest {
  std::size_t a = 0;
  std::size_t b = 0;
  double difference = not_a_number;
  PairedError error;
  double statistic = not_a_number;
  double p_value = not_a_number;
  double p_holm = not_a_number;
  bool is_tie = false;
  Obstacle obstacle;
};

PairTest test_pair(const PairedLosses& losses, std::size_t a, std::size_t b) {
  PairTest test{.a = a, .b = b, .difference = losses.totals[a] - losses.totals[b]};
  if (!std::isfinite(test.difference)) {
    test.obstacle = infinite_score();
  } else if (losses.are_tied(a, b)) {
    test.is_tie = true;
    test.error.se = test.statistic = 0;
    test.p_value = test.p_holm = 1;
  } else if (!losses.clusters.obstacle.empty()) {
    test.obstacle = losses.clusters.obstacle;
  } else if (test.error = losses.error(a, b); std::isnan(test.error.se)) {
    test.obstacle = no_variance();
  } else {
    test.statistic = test.difference / test.error.se;
    test.p_value = 2 * student_upper_tail(std::abs(test.statistic), test.error.df);
  }
  return test;
}

/// Holm's (1979) step-down adjustment over the pairs that were tested.
void adjust(std::vector<PairTest>& tests) {
  std::vector<PairTest*> family;
  for (PairTest& test : tests) {
    if (test.obstacle.empty() && !test.is_tie) family.push_back(&test);
  }
  std::ranges::sort(family, {}, &PairTest::p_value);
  double highest = 0;
  for (std::size_t i = 0; i < family.size(); ++i) {
    highest = std::max(highest, static_cast<double>(family.size() - i) * family[i]->p_value);
    family[i]->p_holm = std::min(highest, 1.0);
  }
}

}  // namespace

Table diebold_mariano(const ForecastPanel& panel, std::string_view score,
                      const PairedTestOptions& options) {
  const std::vector<std::string> pooled = checked(options).pooled;
  for (const std::string& name : pooled) {
    require(std::ranges::count(panel.models, name) > 0, "`pooled` names '", name,
            "', but the models are ", list_items(panel.models, panel.models.size()));
  }
  const PairedLosses losses(panel, panel[score], options);
  std::vector<PairTest> tests;
  for (std::size_t a = 0; a < losses.members.size(); ++a) {
    for (std::size_t b = a + 1; b < losses.members.size(); ++b) {
      tests.push_back(test_pair(losses, a, b));
    }
  }
  adjust(tests);

  const auto each = [&](const auto& value_of) {
    std::vector<decltype(value_of(tests[0]))> values;
    values.reserve(tests.size());
    for (const PairTest& test : tests) values.push_back(value_of(test));
    return values;
  };
  const auto name = [&](std::size_t member) { return panel.models[losses.members[member]]; };
  const auto better = [&](const PairTest& t) {
    return t.p_holm < options.alpha ? name(losses.worse * t.difference < 0 ? t.a : t.b) : "";
  };
  const auto is_pooled = [&](const PairTest& t) -> std::int64_t {
    return std::ranges::count(pooled, name(t.a)) + std::ranges::count(pooled, name(t.b)) > 0;
  };
  const auto status = [](const PairTest& t) -> std::string {
    if (t.is_tie) return "tie";
    return t.obstacle.empty() ? "tested" : "na: " + t.obstacle.reason;
  };
  const double n = losses.n_cells;

  Table table;
  table.add_texts("score", std::vector(tests.size(), std::string(score)));
  table.add_texts("model", each([&](const PairTest& t) { return name(t.a); }));
  table.add_texts("other", each([&](const PairTest& t) { return name(t.b); }));
  table.add_texts("better", each(better));
  table.add_reals("difference", each([](const PairTest& t) { return t.difference; }));
  table.add_reals("se", each([](const PairTest& t) { return t.error.se; }));
  table.add_reals("difference_per_cell", each([&](const PairTest& t) { return t.difference / n; }));
  table.add_reals("se_per_cell", each([&](const PairTest& t) { return t.error.se / n; }));
  table.add_reals("statistic", each([](const PairTest& t) { return t.statistic; }));
  table.add_reals("df", each([](const PairTest& t) { return t.error.df; }));
  table.add_reals("p_value", each([](const PairTest& t) { return t.p_value; }));
  table.add_reals("p_holm", each([](const PairTest& t) { return t.p_holm; }));
  table.add_integers("n_cells", std::vector(tests.size(), static_cast<std::int64_t>(n)));
  table.add_texts("cluster", std::vector(tests.size(), losses.clusters.name()));
  table.add_integers("pooled", each(is_pooled), Column::Kind::flag);
  table.add_texts("status", each(status));
  table.add_texts("detail", each([](const PairTest& t) { return t.obstacle.detail; }));
  return table;
}

}  // namespace forepanel
