// The scikit-learn rules are tested against scikit-learn itself, in tests/python.

#include "moonlet/train/solvers/lbfgs.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "moonlet/base/error.hpp"

namespace moonlet {
namespace {

class Rosenbrock : public testing::Test {
 protected:
  LbfgsResult minimize(const LbfgsOptions& options) {
    const auto objective = [this](std::span<float> gradient) {
      if (++evaluations == fails_at) throw Error("out of luck");
      const auto [x, y] = point;
      gradient[0] = 2 * (x - 1) - 400 * x * (y - x * x);
      gradient[1] = 200 * (y - x * x);
      return value();
    };
    return minimize_lbfgs(point, objective, options);
  }
  double value() const {
    return std::pow(1.0 - point[0], 2) + 100 * std::pow(point[1] - std::pow(point[0], 2.0), 2);
  }

  std::array<float, 2> point = {-1.2f, 1};
  int evaluations = 0;
  int fails_at = 0;
};

TEST_F(Rosenbrock, FindsTheMinimum) {
  EXPECT_EQ(minimize({}).reason, LbfgsResult::CONVERGED);
  EXPECT_NEAR(point[0], 1, 1e-3);
  EXPECT_NEAR(point[1], 1, 1e-3);
}

TEST_F(Rosenbrock, KeepsToItsLimitsAndEndsOnTheValueThatItReports) {
  LbfgsResult result = minimize({.iterations = 5});
  EXPECT_EQ(result.reason, LbfgsResult::OUT_OF_ITERATIONS);
  EXPECT_EQ(result.iterations, 5);
  EXPECT_EQ(result.value, value());
  evaluations = 0;
  result = minimize({.evaluations = 4});
  EXPECT_EQ(result.reason, LbfgsResult::OUT_OF_EVALUATIONS);
  EXPECT_EQ(evaluations, 5);
  EXPECT_EQ(result.value, value());
}

TEST_F(Rosenbrock, StopsAtOnceWhenAskedOrOnAnError) {
  const auto until_three = [&](int, double) { return evaluations < 3; };
  EXPECT_EQ(minimize({.on_progress = until_three}).reason, LbfgsResult::STOPPED);
  EXPECT_EQ(evaluations, 3);
  fails_at = 6;
  EXPECT_THROW(minimize({}), Error);
  EXPECT_EQ(evaluations, 6);
}

TEST_F(Rosenbrock, CannotStartWhereTheValueIsNotFinite) {
  point[0] = INFINITY;
  EXPECT_THROW(minimize({}), Diverged);
}

}  // namespace
}  // namespace moonlet
