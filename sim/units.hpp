#pragma once

#include <cmath>
#include <compare>
#include <cstdint>

namespace fabsim {

// An integer count of one unit. Quantities of different units do not mix.
template <class Unit>
class Quantity {
 public:
  constexpr Quantity() = default;
  constexpr explicit Quantity(std::int64_t count) : count_(count) {}

  constexpr std::int64_t count() const { return count_; }

  constexpr bool operator==(const Quantity&) const = default;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the comparison's zero for a pointer
  constexpr auto operator<=>(const Quantity&) const = default;
  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  constexpr Quantity& operator-=(Quantity other) { return *this = *this - other; }
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return Quantity(a.count_ + b.count_); }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return Quantity(a.count_ - b.count_); }
  friend constexpr Quantity operator*(Quantity a, std::int64_t n) { return Quantity(a.count_ * n); }
  friend constexpr Quantity operator*(std::int64_t n, Quantity a) { return a * n; }
  friend constexpr Quantity operator/(Quantity a, std::int64_t n) { return Quantity(a.count_ / n); }
  friend constexpr std::int64_t operator/(Quantity a, Quantity b) { return a.count_ / b.count_; }

 private:
  std::int64_t count_ = 0;
};

using Time = Quantity<struct Picoseconds>;
using Bytes = Quantity<struct Octets>;
using Rate = Quantity<struct BitsPerSecond>;
using Length = Quantity<struct Millimetres>;

constexpr Time nanoseconds(std::int64_t n) { return Time(n * 1'000); }
constexpr Time microseconds(std::int64_t n) { return Time(n * 1'000'000); }
constexpr Time milliseconds(std::int64_t n) { return Time(n * 1'000'000'000); }
constexpr Bytes kibibytes(std::int64_t n) { return Bytes(n << 10); }
constexpr Bytes mebibytes(std::int64_t n) { return Bytes(n << 20); }
constexpr Rate gigabitsPerSecond(std::int64_t n) { return Rate(n * 1'000'000'000); }
constexpr Length metres(std::int64_t n) { return Length(n * 1'000); }
inline Rate gigabytesPerSecond(double n) { return Rate(std::llround(n * 8e9)); }

constexpr double toMicroseconds(Time time) { return static_cast<double>(time.count()) / 1e6; }
constexpr double toGigabitsPerSecond(Rate rate) { return static_cast<double>(rate.count()) / 1e9; }
constexpr double toGigabytesPerSecond(Rate rate) { return static_cast<double>(rate.count()) / 8e9; }
constexpr double toMetres(Length length) { return static_cast<double>(length.count()) / 1e3; }

template <class Unit>
constexpr double ratio(Quantity<Unit> a, Quantity<Unit> b) {
  return static_cast<double>(a.count()) / static_cast<double>(b.count());
}

constexpr std::int64_t divideRoundingUp(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

// How many whole `unit`s it takes to hold `amount`.
template <class Unit>
constexpr std::int64_t divideRoundingUp(Quantity<Unit> amount, Quantity<Unit> unit) {
  return divideRoundingUp(amount.count(), unit.count());
}

// Light in fibre takes 5.05 ns a metre.
constexpr Time propagationDelay(Length length) { return Time(length.count() * 505 / 100); }

// As std::llround and std::ceil, which are calls into the library on plain x86-64.
constexpr std::int64_t roundToNearest(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  const double rest = value - static_cast<double>(whole);
  return whole + (rest >= 0.5 ? 1 : 0) - (rest <= -0.5 ? 1 : 0);
}
constexpr std::int64_t roundUpToWhole(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  return whole + (static_cast<double>(whole) < value ? 1 : 0);
}

template <class Unit>
constexpr Quantity<Unit> scaledBy(Quantity<Unit> amount, double factor) {
  return Quantity<Unit>(roundToNearest(static_cast<double>(amount.count()) * factor));
}

// Rounds up, so that nothing ever beats its rate.
inline Time transferTime(Bytes size, Rate rate) {
  const double picoseconds = static_cast<double>(size.count()) * (8e12 / static_cast<double>(rate.count()));
  return Time(roundUpToWhole(picoseconds));
}

inline Bytes bytesIn(Time time, Rate rate) {
  return Bytes(roundToNearest(static_cast<double>(time.count()) * static_cast<double>(rate.count()) / 8e12));
}

// A rate turned into fixed-point time per byte, so that a packet costs one multiplication.
// Exact for every Ethernet speed; others round up by less than 1/65,536 ps a byte.
class Pace {
 public:
  constexpr Pace() = default;
  explicit Pace(Rate rate) : scaled_(transferTime(Bytes(kScale), rate).count()) {}

  // For sizes up to 64 KiB at 2 kb/s or more.
  constexpr Time of(std::uint32_t bytes) const {
    return Time(
        static_cast<std::int64_t>((static_cast<std::uint64_t>(scaled_) * bytes + kScale - 1) / kScale));
  }

 private:
  static constexpr std::uint64_t kScale = 1 << 16;
  std::int64_t scaled_ = 0;
};

}  // namespace fabsim
