#pragma once

namespace forepanel {

/// The chance that Student's t with `df` degrees of freedom exceeds `t`.
[[nodiscard]] double student_upper_tail(double t, double df);

}  // namespace forepanel
