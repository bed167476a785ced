#include "forepanel/reserving/holdout.hpp"

#include <cstdint>
#include <memory>

#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// The arrays of a `DeltaCellIndex`.
nb::dict index_arrays(const std::vector<LossCell>& cells, const LossCohort& cohort) {
  const auto column = [&](const auto& read) {
    std::vector<decltype(read(LossCell{}))> values;
    values.reserve(cells.size());
    for (const LossCell& cell : cells) values.push_back(read(cell));
    return to_numpy(std::move(values));
  };
  nb::dict arrays;
  arrays["w"] = column([](const LossCell& at) { return static_cast<std::int64_t>(at.origin + 1); });
  arrays["d"] = column([](const LossCell& at) { return static_cast<std::int64_t>(at.step + 1); });
  arrays["value"] = column([](const LossCell& at) { return at.value; });
  arrays["prev_value"] = column([](const LossCell& at) { return at.prev_value; });
  arrays["premium"] = column([&](const LossCell& at) {
    return cohort.premium.empty() ? not_a_number : cohort.premium[at.origin];
  });
  if (!cohort.reported.empty()) {
    arrays["delta"] = column([](const LossCell& at) { return std::int64_t{!at.is_outstanding}; });
  }
  return arrays;
}

}  // namespace

void bind_holdout(nb::module_& m) {
  nb::class_<HoldoutDiagonal>(m, "HoldoutDiagonal")
      .def("table", [](const HoldoutDiagonal& self,
                       bool excluded) { return to_python(diagonal_table(self, excluded)); })
      .def("cells", [](const HoldoutDiagonal& self) {
        std::vector<std::int64_t> cell_of_row;
        auto cells = std::make_shared<HoldoutCells>(HoldoutCells::of(self, cell_of_row));
        std::erase(cell_of_row, HoldoutCells::no_cell);
        return nb::make_tuple(cells, to_numpy(std::move(cell_of_row)));
      });
  m.def("next_diagonal",
        [](const Triangle& triangle, Time as_of, const std::vector<std::string>& fields,
           const std::string& premium, const std::vector<Time>& origins) {
          return work([&] { return next_diagonal(triangle, {as_of, fields, premium, origins}); });
        });
  m.def("index_into", [](const HoldoutDiagonal& diagonal, const TriangleCohort& contract) {
    return index_arrays(index_into(diagonal, contract), contract.cohort);
  });
  m.def("training_index", [](const TriangleCohort& contract) {
    return index_arrays(training_index(contract.cohort), contract.cohort);
  });
}

}  // namespace forepanel::bindings
