#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "forepanel/reserving/nuts.hpp"

namespace forepanel {

/// The state of one NUTS chain and its transitions; nothing is allocated after construction.
///
/// It moves in whitened coordinates q, where x = L q and L L' is the covariance learnt so far.
/// The mass matrix is then the identity, and momentum is velocity.
class NutsTrajectory {
 public:
  struct Transition {
    double acceptance = 0;  ///< The mean Metropolis probability along the trajectory.
    bool diverged = false;
    bool hit_depth = false;
  };

  NutsTrajectory(NutsTarget& target, Random& random, NutsMetric metric, int max_depth);

  /// Moves to `x`; false if the density or its gradient is not finite there.
  bool move_to(std::span<const double> x);

  /// Takes a new L, row-major and lower triangular or else its diagonal, and stays at the same x.
  void set_factor(std::span<const double> factor);

  /// The current x, valid until the next call of any method.
  [[nodiscard]] std::span<const double> position();

  /// Doubles or halves `step` until one leapfrog step is accepted about 80% of the time.
  [[nodiscard]] double reasonable_step(double step);

  Transition transition(double step);

 private:
  using Vector = std::vector<double>;

  struct Point {
    Vector q;
    Vector gradient;
    double log_density = 0;
  };

  struct Phase {
    Point point;
    Vector momentum;
  };

  /// A run of leapfrog steps; `first` and `last` are the momenta at its ends.
  struct Subtree {
    Vector first;
    Vector last;
    Vector sum;
    Point proposal;
    double weight = 0;
  };

  void unwhiten(const Vector& q);
  void evaluate(Point& point);
  void refresh(Phase& phase);
  void leapfrog(Phase& phase, double step);
  [[nodiscard]] static double energy(const Phase& phase);
  bool grow(Subtree& tree, int depth, Phase& edge, double step);
  [[nodiscard]] static bool join(Subtree& tree, Subtree& next);

  NutsTarget& target_;
  Random& random_;
  std::size_t n_;
  bool is_dense_;
  int max_depth_;
  Vector factor_;      ///< L
  Vector transposed_;  ///< L', so that both products run along rows
  Vector x_;
  Vector x_gradient_;
  Phase ahead_;
  Phase behind_;
  Subtree whole_;                ///< Its proposal is the chain's current point.
  std::vector<Subtree> spares_;  ///< (depth)
  double start_energy_ = 0;
  double steps_ = 0;
  Transition outcome_;
};

}  // namespace forepanel
