#include "sim/units.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "sim/random.hpp"

namespace fabsim {
namespace {

TEST(Units, RoundingAgreesWithTheLibrary) {
  for (const double value : {0.0, 0.49999999999999994, 0.5, 1.0, 1.5, 2.5, 2.500001, 1e15 + 0.5, 1e18}) {
    for (const double each : {value, -value}) {
      EXPECT_EQ(roundToNearest(each), std::llround(each)) << each;
      EXPECT_EQ(roundUpToWhole(each), std::llround(std::ceil(each))) << each;
    }
  }
}

TEST(Units, AByteTakesEightBitTimes) {
  EXPECT_EQ(transferTime(Bytes(4178), gigabitsPerSecond(100)), Time(4178 * 80));
  EXPECT_EQ(Pace(gigabitsPerSecond(25)).of(4178), Time(4178 * 320));
  EXPECT_EQ(Pace(gigabitsPerSecond(800)).of(84), Time(840));
  EXPECT_EQ(bytesIn(microseconds(1), gigabitsPerSecond(100)), Bytes(12500));
}

TEST(Units, TimesRoundUp) {
  // A byte at 3 Gb/s takes 2666.67 ps.
  EXPECT_EQ(transferTime(Bytes(1), gigabitsPerSecond(3)), Time(2667));
  EXPECT_EQ(Pace(gigabitsPerSecond(3)).of(1), Time(2667));
}

TEST(Units, FibreTakes5Point05NanosecondsAMetre) {
  EXPECT_EQ(propagationDelay(metres(200)), nanoseconds(1010));
}

TEST(RandomStream, DependsOnSeedPurposeAndIndex) {
  const auto first = [](auto... arguments) { return sim::RandomStream(arguments...).next(); };
  EXPECT_EQ(first(1, "a", 0), first(1, "a", 0));
  EXPECT_NE(first(1, "a", 0), first(2, "a", 0));
  EXPECT_NE(first(1, "a", 0), first(1, "b", 0));
  EXPECT_NE(first(1, "a", 0), first(1, "a", 1));
}

TEST(RandomStream, NeighbouringStreamsAreUniform) {
  std::array<int, 10> counts{};
  for (int index = 0; index < 10000; ++index) ++counts[sim::RandomStream(1, "a", index).below(10)];
  // Binomial: the standard deviation is 30.
  for (const int count : counts) EXPECT_NEAR(count, 1000, 120);
}

}  // namespace
}  // namespace fabsim
