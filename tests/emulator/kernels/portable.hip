// Work-items that ignore each other. The same source, compiled for the host, gives the right answer to the bit.
#include "device.h"
#pragma clang fp contract(off)

#define PORTABLE(name, In, Out, outputs)                                            \
  __device__ static inline void name##_of(In a, In b, Out *out);                    \
  KERNEL name(const In *a, const In *b, Out *out) {                                 \
    name##_of(a[global_x()], b[global_x()], out + outputs * global_x());            \
  }                                                                                 \
  __device__ static inline void name##_of(In a, In b, Out *out)

template <class Signed, class Unsigned> __device__ inline void divide(Signed a, Signed b, Signed *out) {
  if (b == 0 || b == -1) b = 3;
  out[0] = a / b, out[1] = a % b, out[2] = Unsigned(a) / Unsigned(b), out[3] = Unsigned(a) % Unsigned(b);
  out[4] = a / 7, out[5] = Unsigned(a) % 100;
}

PORTABLE(divide_16, i16, i16, 6) { divide<i16, u16>(a, b, out); }
PORTABLE(divide_32, int, int, 6) { divide<int, u32>(a, b, out); }
PORTABLE(divide_64, i64, i64, 6) { divide<i64, u64>(a, b, out); }

// The same for every lane, so that the scalar unit does the work.
KERNEL uniform_arithmetic(const u64 *a, const u64 *b, u64 *out) {
  u64 state = 1;
  for (int i = 0; i < 48; i++) {
    const u64 x = a[i], y = b[i] | 1;
    state = (state * x + x / y) ^ (x >> (y & 63)) ^ u64(i64(state) >> 7) ^ __builtin_popcountll(x) ^ __builtin_clzll(y);
    state += max(int(x), int(y)) + u64(u32(x) % u32(y)) + (i64(x) < i64(y) ? i16(x) : i8(y));
  }
  out[global_x()] = state + global_x();
}

PORTABLE(wide_integers, u64, u64, 7) {
  const unsigned __int128 product = (unsigned __int128)a * b;
  out[0] = product, out[1] = product >> 64, out[2] = (__int128)i64(a) * i64(b) >> 64;
  out[3] = product >> (b & 127), out[4] = i64(a) >> (b & 63), out[5] = __builtin_rotateleft64(a, b);
  out[6] = max(i64(a), i64(b)) + min(a, b);
}

PORTABLE(bit_tricks, u32, u32, 8) {
  out[0] = __builtin_popcount(a), out[1] = __builtin_clzg(a, 32), out[2] = __builtin_ctzg(b, 32);
  out[3] = __builtin_bitreverse32(a), out[4] = __builtin_bswap32(b), out[5] = (a & b) | (~a & out[3]);
  out[6] = a >> (b & 15) & ((1u << (b >> 4 & 15)) - 1), out[7] = int(a << 5) >> 20;
}

PORTABLE(saturating, int, int, 6) {
  out[0] = __builtin_elementwise_add_sat(a, b), out[1] = __builtin_elementwise_sub_sat(u32(a), u32(b));
  out[2] = min(max(i16(a) + i16(b), -32768), 32767), out[3] = min(u8(a) + u8(b >> 8), 255);
  out[4] = __builtin_mul_overflow(a, b, &out[5]);
}

PORTABLE(murmur_hash, u32, u32, 1) {
  u32 hash = b ^ __builtin_rotateleft32(a * 0xCC9E2D51, 15) * 0x1B873593;
  hash = (__builtin_rotateleft32(hash, 13) * 5 + 0xE6546B64) ^ 4;
  hash = (hash ^ hash >> 16) * 0x85EBCA6B;
  hash = (hash ^ hash >> 13) * 0xC2B2AE35;
  out[0] = hash ^ hash >> 16;
}

PORTABLE(philox, u32, u32, 4) {
  u32 counter[4] = {a, 1, 2, 3}, key[2] = {b, 0xDEADBEEF};
  for (int round = 0; round < 10; round++, key[0] += 0x9E3779B9, key[1] += 0xBB67AE85) {
    const u64 low = u64(0xD2511F53) * counter[0], high = u64(0xCD9E8D57) * counter[2];
    counter[0] = high >> 32 ^ counter[1] ^ key[0], counter[1] = high;
    counter[2] = low >> 32 ^ counter[3] ^ key[1], counter[3] = low;
  }
  __builtin_memcpy(out, counter, sizeof counter);
}

PORTABLE(modular_power, u32, u32, 1) {
  u64 result = 1, base = a, modulus = b | 1;
  for (u32 exponent = a >> 20; exponent; exponent /= 2, base = base * base % modulus)
    if (exponent & 1) result = result * base % modulus;
  out[0] = result;
}

template <class T> __device__ inline void ieee(T a, T b, T *out) {
  out[0] = a + b, out[1] = a * b, out[2] = a / b, out[3] = __builtin_elementwise_sqrt(a);
  out[4] = __builtin_elementwise_fma(a, b, -a), out[5] = __builtin_elementwise_floor(a);
  out[6] = __builtin_elementwise_round(b), out[7] = __builtin_elementwise_rint(a);
  out[8] = __builtin_elementwise_copysign(T(2), a == a ? a : 0), out[9] = a < b ? a : b;
  out[10] = __builtin_isnormal(a) + 2 * __builtin_isinf(b) + 4 * __builtin_isunordered(a, b) + 8 * (a >= b);
}

PORTABLE(ieee_float, float, float, 11) { ieee(a, b, out); }
PORTABLE(ieee_double, double, double, 11) { ieee(a, b, out); }

PORTABLE(exponents, double, double, 4) {
  int exponent;
  if (!__builtin_isfinite(a)) a = 1;
  out[0] = __builtin_frexp(a, &exponent), out[1] = exponent;
  out[2] = __builtin_ldexp(b, exponent), out[3] = __builtin_ldexpf(float(b), exponent / 8);
}

PORTABLE(conversions, i64, double, 10) {
  out[0] = a, out[1] = u64(a), out[2] = float(a), out[3] = float(u64(b)), out[4] = float(int(b)), out[5] = u32(a);
  out[6] = i64(out[0] / 3), out[7] = u64(float(out[1] / 4)), out[8] = int(float(out[4] / 2.5)), out[9] = float(u8(b >> 8));
}

PORTABLE(mandelbrot, u16, int, 1) {
  const double x = a / 26000.0 - 2, y = b / 65536.0;
  double real = 0, imaginary = 0;
  int steps = 0;
  for (; steps < 40 && real * real + imaginary * imaginary < 4; steps++) {
    const double next = real * real - imaginary * imaginary + x;
    imaginary = 2 * real * imaginary + y, real = next;
  }
  out[0] = steps;
}

PORTABLE(private_sort, u32, i16, 12) {
  i16 values[12];
  for (int i = 0; i < 12; i++) {
    const i16 value = (a = a * 1664525 + b) >> 16;
    int place = i;
    for (; place > 0 && values[place - 1] > value; place--) values[place] = values[place - 1];
    values[place] = value;
  }
  for (int i = 0; i < 12; i++) out[i] = values[i];
}

PORTABLE(format_number, int, char, 36) {
  char digits[36];
  int count = 0, length = 0;
  for (u32 rest = a < 0 ? -u32(a) : a, base = 2 + u32(b) % 15; rest || !count; rest /= base)
    digits[count++] = "0123456789abcdef"[rest % base];
  if (a < 0) out[length++] = '-';
  while (count) out[length++] = digits[--count];
}

PORTABLE(stack_machine, u64, u32, 1) {
  u32 stack[8] = {u32(b), u32(b >> 32), 3, 5, 7, 11, 13, 17}, top = 1;
  for (; a; a >>= 3) {
    u32 &x = stack[top % 8], &y = stack[(top - 1) % 8];
    switch (a & 7) {
      case 0: y += x, top--; break;
      case 1: y *= x | 1, top--; break;
      case 2: stack[++top % 8] = x; break;
      case 3: x = ~x; [[fallthrough]];
      case 4: x ^= y >> 3; break;
      case 5: if (x & 1) continue; top += 2; break;
      case 6: if (x % 16 == 0) goto done; break;
      default: x -= y;
    }
  }
done:
  out[0] = stack[top % 8];
}

struct Particle { double position[3]; float mass; i16 charge; u8 kind; };

__device__ NOINLINE Particle collide(Particle first, Particle second, float share) {
  for (int i = 0; i < 3; i++) first.position[i] += (second.position[i] - first.position[i]) * share;
  return {{first.position[2], first.position[0], first.position[1]}, first.mass + second.mass,
          i16(first.charge - second.charge), u8(first.kind ^ second.kind)};
}

PORTABLE(struct_calls, int, double, 4) {
  Particle own = {{double(a), 1, 2}, float(b), i16(a), u8(b)}, other = {{3, double(b), 5}, 2, i16(b), u8(a)};
  for (int i = 0; i < (a & 3); i++) own = collide(own, other, 0.25f * i);
  out[0] = own.position[b & 1], out[1] = own.mass, out[2] = own.charge, out[3] = own.kind;
}

__device__ NOINLINE u32 plus(u32 a, u32 b) { return a + b; }
__device__ NOINLINE u32 times(u32 a, u32 b) { return a * b; }
__device__ NOINLINE u32 common_divisor(u32 a, u32 b) { return b ? common_divisor(b, a % b) : a; }
__device__ u32 (*OPERATIONS[3])(u32, u32) = {plus, times, common_divisor};

PORTABLE(function_pointers, u32, u32, 1) { out[0] = OPERATIONS[a % 3](a, b); }

struct Shape { __device__ virtual u32 area() const = 0; };
struct Square : Shape { u32 side; __device__ u32 area() const override { return side * side; } };
struct Triangle : Shape { u32 base, height; __device__ u32 area() const override { return base * height / 2; } };
__device__ NOINLINE u32 area_of(const Shape &shape) { return shape.area(); }

PORTABLE(virtual_calls, u32, u32, 1) {
  Square square;
  Triangle triangle;
  square.side = triangle.base = a, triangle.height = b;
  out[0] = area_of(b & 1 ? static_cast<Shape &>(square) : triangle);
}

__device__ NOINLINE u32 fibonacci(u32 n, u32 seed) { return n < 2 ? seed + n : fibonacci(n - 1, seed) ^ 3 * fibonacci(n - 2, seed + 1); }

PORTABLE(recursion, u32, u32, 1) { out[0] = fibonacci(a % 9, b); }
