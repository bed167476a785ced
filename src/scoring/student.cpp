#include "student.hpp"

#include <boost/math/special_functions/beta.hpp>

namespace forepanel {

double student_upper_tail(double t, double df) {
  const boost::math::policies::policy<boost::math::policies::promote_double<false>> in_doubles;
  const double both_tails = boost::math::ibeta(df / 2, 0.5, df / (df + t * t), in_doubles);
  return t > 0 ? both_tails / 2 : 1 - both_tails / 2;
}

}  // namespace forepanel
