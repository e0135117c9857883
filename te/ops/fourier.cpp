#include "te/ops/fourier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>

#include "te/ops/matmul.h"
#include "te/ops/operands.h"
#include "te/ops/reshape.h"

namespace tilewright::ops {
namespace {

constexpr int64_t kLargestRadix = 16;
constexpr int64_t kLargestPrime = 13;
/// Up to these lengths a matrix product is faster: than the passes, and than a convolution.
constexpr int64_t kLongestProduct = 32;
constexpr int64_t kLongestAwkwardProduct = 192;

struct Complex {
  Expr real;
  Expr imaginary;
};

// The imaginary part of a real signal is a literal zero, which costs nothing.
Expr plus(const Expr& a, const Expr& b) {
  if (a.is(0)) return b;
  return b.is(0) ? a : a + b;
}
Expr minus(const Expr& a, const Expr& b) {
  if (b.is(0)) return a;
  return a.is(0) ? -b : a - b;
}
Expr times(const Expr& a, const Expr& b) { return a.is(0) ? a : a * b; }
Expr times_plus(const Expr& a, const Expr& b, const Expr& c) {
  return a.is(0) || c.is(0) ? plus(times(a, b), c) : fma(a, b, c);
}

Complex operator+(const Complex& a, const Complex& b) {
  return {plus(a.real, b.real), plus(a.imaginary, b.imaginary)};
}
Complex operator-(const Complex& a, const Complex& b) {
  return {minus(a.real, b.real), minus(a.imaginary, b.imaginary)};
}
Complex operator*(const Complex& a, const Complex& b) {
  return {times_plus(a.real, b.real, times(a.imaginary, -b.imaginary)),
          times_plus(a.real, b.imaginary, times(a.imaginary, b.real))};
}
Complex operator*(const Complex& a, const Expr& b) {
  return {times(a.real, b), times(a.imaginary, b)};
}

/// a + i b and a - i b
std::pair<Complex, Complex> plus_and_minus_i(const Complex& a, const Complex& b) {
  return {{minus(a.real, b.imaginary), plus(a.imaginary, b.real)},
          {plus(a.real, b.imaginary), minus(a.imaginary, b.real)}};
}

using Values = std::vector<Complex>;

Values butterfly(const Values& x, int sign);

/// The samples at p and at r - p have the same cosines, and opposite sines.
Values prime_butterfly(const Values& x, int sign) {
  const size_t radix = x.size();
  Values result(radix, x[0]);
  for (size_t p = 1; 2 * p < radix; ++p) result[0] = result[0] + (x[p] + x[radix - p]);
  for (size_t q = 1; 2 * q < radix; ++q) {
    Complex even = x[0];
    Complex odd{constant(even.real.type(), 0), constant(even.real.type(), 0)};
    const auto add = [](Complex& total, const Complex& term, double weight) {
      total = {times_plus(term.real, weight, total.real),
               times_plus(term.imaginary, weight, total.imaginary)};
    };
    for (size_t p = 1; 2 * p < radix; ++p) {
      const double turn = sign * 2 * std::numbers::pi * static_cast<double>(p * q % radix) /
                          static_cast<double>(radix);
      add(even, x[p] + x[radix - p], std::cos(turn));
      add(odd, x[p] - x[radix - p], std::sin(turn));
    }
    std::tie(result[q], result[radix - q]) = plus_and_minus_i(even, odd);
  }
  return result;
}

/// Joins the transforms of the even and of the odd samples.
Values even_butterfly(const Values& x, int sign) {
  std::array<Values, 2> halves;
  for (size_t p = 0; p < x.size(); ++p) halves.at(p % 2).push_back(x[p]);
  const Values even = butterfly(halves[0], sign);
  const Values odd = butterfly(halves[1], sign);
  Values result = x;
  for (size_t q = 0; q < even.size(); ++q) {
    Complex& low = result[q];
    Complex& high = result[q + even.size()];
    const double turn =
        sign * 2 * std::numbers::pi * static_cast<double>(q) / static_cast<double>(x.size());
    if (4 * q == x.size()) {
      std::tie(sign > 0 ? low : high, sign > 0 ? high : low) = plus_and_minus_i(even[q], odd[q]);
    } else if (q == 0) {
      std::tie(low, high) = std::pair(even[q] + odd[q], even[q] - odd[q]);
    } else {
      // With the cosine taken out, the twiddle and the two sums are six multiply-adds.
      const Complex turned{times_plus(odd[q].imaginary, -std::tan(turn), odd[q].real),
                           times_plus(odd[q].real, std::tan(turn), odd[q].imaginary)};
      const auto joined = [&](double weight) {
        return Complex{times_plus(turned.real, weight, even[q].real),
                       times_plus(turned.imaginary, weight, even[q].imaginary)};
      };
      std::tie(low, high) = std::pair(joined(std::cos(turn)), joined(-std::cos(turn)));
    }
  }
  return result;
}

/// The transform of a few values. Their number is a power of two times a prime.
Values butterfly(const Values& x, int sign) {
  return x.size() % 2 == 0 ? even_butterfly(x, sign) : prime_butterfly(x, sign);
}

Expr pick_part(const Complex& value, const Index& part) {
  return choose(part < 1, value.real, value.imaginary);
}

Expr pick_leg(std::span<const Complex> legs, const Index& leg, const Index& part) {
  if (legs.size() == 1) return pick_part(legs[0], part);
  const size_t half = legs.size() / 2;
  return choose(leg < half, pick_leg(legs.first(half), leg, part),
                pick_leg(legs.subspan(half), leg - half, part));
}

/// Nothing if `length` has a large prime factor. The first radix is large, so that the later passes
/// have whole vectors.
std::vector<int64_t> radices_of(int64_t length) {
  std::vector<int64_t> radices;
  int twos = std::countr_zero(static_cast<uint64_t>(length));
  int64_t odd = length >> twos;
  const int first = std::min(twos, length < kLargestRadix * kLargestRadix ? 3 : 4);
  if (first > 0) radices.push_back(int64_t{1} << first);
  twos -= first;
  for (int passes = (twos + 2) / 3; passes > 0; --passes) {
    const int bits = twos == 4 ? 4 : (twos + passes - 1) / passes;
    if (bits > 0) radices.push_back(int64_t{1} << bits);
    twos -= bits;
  }
  for (int64_t prime = kLargestPrime; prime > 2; prime -= 2) {
    for (; prime != 9 && odd % prime == 0; odd /= prime) {
      const auto host = std::ranges::find_if(radices, [&](int64_t radix) {
        return std::has_single_bit(static_cast<uint64_t>(radix)) && radix * prime <= kLargestRadix;
      });
      if (host != radices.end())
        *host *= prime;
      else
        radices.push_back(prime);
    }
  }
  return odd == 1 ? radices : std::vector<int64_t>();
}

/// The complex samples of each row.
using Signal = std::function<Complex(const Index& row, const Index& position)>;

class Transformer {
 public:
  Transformer(DType type, Index rows) : type_(type), rows_(std::move(rows)) {}

  /// exp(2 pi i * steps(position) / period), from a table of the given `shape`.
  [[nodiscard]] std::function<Complex(Point)> turns(
      Shape shape, int64_t period, const std::function<Index(const Point&)>& steps) const {
    shape.insert(shape.begin(), 2);
    const Tensor table = compute("twiddles", shape, [&](const Point& at) {
      const Expr turn = angle(steps({at.begin() + 1, at.end()}), period);
      return cast(type_, pick_part({cos(turn), sin(turn)}, at[0]));
    });
    return [table](Point at) {
      at.insert(at.begin(), 0);
      const Expr real = table(at);
      at[0] = 1;
      return Complex{real, table(at)};
    };
  }

  /// The last pass interleaves the two parts if it `is_final`, as a result has them.
  [[nodiscard]] Tensor passes(Signal signal, int64_t length, int sign, const Expr& scale,
                              bool is_final) const {
    std::optional<Tensor> state;
    int64_t done = 1;
    for (const int64_t radix : radices_of(length)) {
      const int64_t groups = length / (done * radix);
      const auto twiddle =
          turns({radix, done}, done * radix, [&](const Point& at) { return at[0] * at[1] * sign; });
      const auto element = [&](const Index& row, const Index& group, const Index& leg,
                               const Index& k, const Index& part) {
        Values legs;
        for (int64_t p = 0; p < radix; ++p) {
          const Complex sample = signal(row, (group + (p * groups)) * done + k);
          legs.push_back(p > 0 && done > 1 ? sample * twiddle({p, k}) : sample);
        }
        const Expr value = pick_leg(butterfly(legs, sign), leg, part);
        return groups == 1 ? value * scale : value;
      };
      if (groups == 1 && is_final) {
        return compute("butterflies", {rows_, radix, done, 2},
                       [&](const Point& at) { return element(at[0], 0, at[1], at[2], at[3]); });
      }
      state = compute("butterflies", {rows_, 2, groups, radix, done},
                      [&](const Point& at) { return element(at[0], at[2], at[3], at[4], at[1]); });
      signal = as_signal(*state);
      done *= radix;
    }
    return *state;
  }

  [[nodiscard]] Signal spectrum(const Signal& signal, int64_t length, int sign) const {
    return as_signal(passes(signal, length, sign, 1, false));
  }

  /// The even and the odd samples are the two parts of a signal of half the length. The result
  /// holds the frequencies up to that length.
  [[nodiscard]] Signal real_spectrum(const Tensor& x, int64_t half, int sign) const {
    const Signal both =
        spectrum([&](const Index& row,
                     const Index& j) { return Complex{x(row, j * 2, 0), x(row, j * 2 + 1, 0)}; },
                 half, sign);
    const auto twiddle = turns({half + 1}, 2 * half, [&](const Point& at) { return at[0] * sign; });
    return [=](const Index& row, const Index& k) {
      const auto wrapped = [&](const Index& at) {
        const Complex inside = both(row, at);
        const Complex first = both(row, 0);
        return Complex{select(at < half, inside.real, first.real),
                       select(at < half, inside.imaginary, first.imaginary)};
      };
      const Complex own = wrapped(k);
      const Complex mirror = wrapped(half - k);
      const Complex even{own.real + mirror.real, own.imaginary - mirror.imaginary};
      const Complex odd{own.imaginary + mirror.imaginary, mirror.real - own.real};
      return (even + odd * twiddle({k})) * 0.5;
    };
  }

  /// With j k = (j j + k k - (k - j)^2) / 2, the transform is a convolution with a chirp.
  [[nodiscard]] Signal convolved_spectrum(const Signal& signal, int64_t length, int sign) const {
    const auto padded =
        static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>((2 * length) - 1)));
    const auto chirp =
        turns({length}, 2 * length, [&](const Point& at) { return at[0] * at[0] * sign; });
    const auto where = [](const Expr& condition, const Complex& value) {
      return Complex{select(condition, value.real, 0), select(condition, value.imaginary, 0)};
    };
    const Signal weighted = spectrum(
        stored([&](const Index& row,
                   const Index& j) { return where(j < length, signal(row, j) * chirp({j})); },
               padded),
        padded, -1);
    const Transformer one_row(type_, 1);
    const Signal filter = one_row.spectrum(
        one_row.stored(
            [&](const Index& /*row*/, const Index& j) {
              const Index distance = min(j, padded - j);
              const Complex turn = chirp({distance});
              return where(distance < length, Complex{turn.real, -turn.imaginary} *
                                                  (1.0 / static_cast<double>(padded)));
            },
            padded),
        padded, -1);
    const Signal convolved =
        spectrum([&](const Index& row, const Index& k) { return weighted(row, k) * filter(0, k); },
                 padded, 1);
    return [=](const Index& row, const Index& k) { return convolved(row, k) * chirp({k}); };
  }

 private:
  [[nodiscard]] Signal stored(const Signal& signal, int64_t length) const {
    return as_signal(compute("samples", {rows_, 2, length}, [&](const Point& at) {
      return pick_part(signal(at[0], at[2]), at[1]);
    }));
  }

  /// `planes` is [rows, 2, ...].
  static Signal as_signal(const Tensor& planes) {
    return [planes](const Index& row, const Index& position) {
      Point at = {row, 0};
      append(at, unravel(position, {planes.shape().begin() + 2, planes.shape().end()}));
      const Expr real = planes(at);
      at[1] = 1;
      return Complex{real, planes(at)};
    };
  }

  DType type_;
  Index rows_;
};

Tensor multiply_by_waves(const Tensor& x, const Index& count, int sign, const Expr& scale) {
  const Index& rows = x.shape()[0];
  const Index& length = x.shape()[1];
  const Index& parts = x.shape()[2];
  const Tensor waves = compute("waves", {length, parts, count, 2}, [&](const Point& at) {
    const Expr turn = angle(at[0] * at[2], length) * sign;
    return cast(x.type(), choose(equal(at[1], at[3]), cos(turn),
                                 choose(at[1] < at[3], sin(turn), -sin(turn)))) *
           scale;
  });
  return reshape(
      matmul(reshape(x, {rows, length * parts}), reshape(waves, {length * parts, count * 2})),
      {rows, count, 2});
}

}  // namespace

Expr angle(const Index& steps, const Index& period) {
  return cast(DType::F64, floor_mod(steps, period)) / cast(DType::F64, period) *
         (2 * std::numbers::pi);
}

Tensor transform_rows(const Tensor& x, const Index& count, int sign, const Expr& scale) {
  if (!x.shape()[1].is_constant()) return multiply_by_waves(x, count, sign, scale);
  const int64_t length = x.shape()[1].value();
  const bool is_smooth = length > 1 && !radices_of(length).empty();
  if (length <= (is_smooth ? kLongestProduct : kLongestAwkwardProduct))
    return multiply_by_waves(x, count, sign, scale);

  const Index& rows = x.shape()[0];
  const bool is_real = x.shape()[2] == 1;
  const Transformer transformer(x.type(), rows);
  Signal signal = [&](const Index& row, const Index& j) {
    return Complex{x(row, j, 0), is_real ? constant(x.type(), 0) : x(row, j, 1)};
  };
  if (!is_smooth) {
    signal = transformer.convolved_spectrum(signal, length, sign);
  } else if (count == length) {
    return reshape(transformer.passes(signal, length, sign, scale, true), {rows, length, 2});
  } else if (is_real && length % 2 == 0) {
    signal = transformer.real_spectrum(x, length / 2, sign);
  } else {
    signal = transformer.spectrum(signal, length, sign);
  }
  return compute("spectrum", {rows, count, 2},
                 [&](const Point& at) { return pick_part(signal(at[0], at[1]), at[2]) * scale; });
}

}  // namespace tilewright::ops
