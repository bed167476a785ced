#include "forepanel/core/error.hpp"
#include "forepanel/scoring/rule_arrays.hpp"
#include "support.hpp"

namespace forepanel::bindings {
namespace {

/// Floats or doubles with any strides. The last axis runs over draws, and the others over cells.
using DrawArray = nb::ndarray<nb::ro, nb::device::cpu>;

/// `Draws`, and the positions of its cells where one stride cannot reach them.
class BorrowedDraws {
 public:
  explicit BorrowedDraws(const DrawArray& array) {
    const bool is_single = array.dtype() == nb::dtype<float>();
    require((is_single || array.dtype() == nb::dtype<double>()) && array.ndim() >= 2,
            "expected floats with an axis of cells and one of draws");
    const std::size_t last = array.ndim() - 1;
    draws_ = {.data = is_single ? nullptr : static_cast<const double*>(array.data()),
              .n_cells = array.shape(0),
              .n_draws = array.shape(last),
              .cell_stride = array.stride(0),
              .draw_stride = array.stride(last),
              .singles = is_single ? static_cast<const float*>(array.data()) : nullptr};
    for (std::size_t axis = 1; axis < last; ++axis) {
      const auto extent = static_cast<std::ptrdiff_t>(array.shape(axis));
      std::vector<std::ptrdiff_t> starts;
      starts.reserve(draws_.n_cells * array.shape(axis));
      for (std::size_t cell = 0; cell < draws_.n_cells; ++cell) {
        for (std::ptrdiff_t i = 0; i < extent; ++i) {
          starts.push_back(draws_.start(cell) + i * array.stride(axis));
        }
      }
      starts_ = std::move(starts);
      draws_.n_cells = starts_.size();
      draws_.starts = starts_.data();
    }
  }

  operator const Draws&() const { return draws_; }  // NOLINT(google-explicit-constructor)

 private:
  Draws draws_;
  std::vector<std::ptrdiff_t> starts_;
};

/// What Python passes for a parameter of type `T`, and how to read it.
template <class T>
struct Argument {
  using Given = T;
  static T read(T value) { return value; }
};

template <>
struct Argument<scores::PerCell> {
  using Given = Input<double>;
  static auto read(const Given& array) { return span_of(array); }
};

template <>
struct Argument<View<const double, 2>> {
  using Given = Input<double, 2>;
  static auto read(const Given& array) { return view_of(array); }
};

template <>
struct Argument<const Draws&> {
  using Given = DrawArray;
  static auto read(const Given& array) { return BorrowedDraws(array); }
};

template <class... Parameters>
void bind_rule(nb::module_& m, const char* name, scores::Result (*rule)(Parameters...)) {
  m.def(name, [rule](const typename Argument<Parameters>::Given&... given) {
    return to_numpy(work([&] { return rule(Argument<Parameters>::read(given)...); }));
  });
}

}  // namespace

void bind_rules(nb::module_& m) {
  nb::module_ rules = m.def_submodule("rules");
  bind_rule(rules, "crps", &scores::crps);
  bind_rule(rules, "pit", &scores::pit);
  bind_rule(rules, "logmeanexp", &scores::logmeanexp);
  bind_rule(rules, "ess_kish", &scores::ess_kish);
  bind_rule(rules, "absolute_error", &scores::absolute_error);
  bind_rule(rules, "squared_error", &scores::squared_error);
  bind_rule(rules, "scaled_error", &scores::scaled_error);
  bind_rule(rules, "mase_scale", &scores::mase_scale);
  bind_rule(rules, "rmsse_scale", &scores::rmsse_scale);
  bind_rule(rules, "mase", &scores::mase);
  bind_rule(rules, "rmsse", &scores::rmsse);
  bind_rule(rules, "pinball", &scores::pinball);
  bind_rule(rules, "interval_score", &scores::interval_score);
  bind_rule(rules, "coverage", &scores::coverage);
  bind_rule(rules, "width", &scores::width);
  bind_rule(rules, "weighted_interval_score", &scores::weighted_interval_score);
}

}  // namespace forepanel::bindings
