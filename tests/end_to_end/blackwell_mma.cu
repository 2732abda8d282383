// sm_120's products of FP8, FP6 and FP4, against a plain loop on the host. The numbers are chosen so that every sum is
// exact. Prints the results that are wrong.
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

struct Lane {
  unsigned a[4], b[4], metadata, a_scales, b_scales;
  float sums[4];
};
// The first byte and the lane, for the scales of A and then of B.
struct Selectors {
  unsigned short a_byte, a_lane, b_byte, b_lane;
};

#define DENSE(form) "mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}"
#define SPARSE(form)                            \
  "mma.sp::ordered_metadata.sync.aligned." form \
  " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0"
#define SCALED ", %13, {%15, %16}, %14, {%17, %18}"
#define KERNEL(name, text)                                                                                        \
  __global__ void name(Lane* lanes, Selectors s) {                                                                \
    Lane& l = lanes[threadIdx.x];                                                                                 \
    asm(text ";"                                                                                                  \
        : "+f"(l.sums[0]), "+f"(l.sums[1]), "+f"(l.sums[2]), "+f"(l.sums[3])                                      \
        : "r"(l.a[0]), "r"(l.a[1]), "r"(l.a[2]), "r"(l.a[3]), "r"(l.b[0]), "r"(l.b[1]), "r"(l.b[2]), "r"(l.b[3]), \
          "r"(l.metadata), "r"(l.a_scales), "r"(l.b_scales), "h"(s.a_byte), "h"(s.a_lane), "h"(s.b_byte),         \
          "h"(s.b_lane));                                                                                         \
  }

KERNEL(plain, DENSE("m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32"))
KERNEL(plain_sparse, SPARSE("m16n8k64.row.col.kind::f8f6f4.f32.e2m3.e2m1.f32"))
KERNEL(mxf8, DENSE("m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e4m3.e2m3.f32.ue8m0") SCALED)
KERNEL(mxf8_sparse, SPARSE("m16n8k64.row.col.kind::mxf8f6f4.block_scale.f32.e5m2.e2m1.f32.ue8m0") SCALED)
KERNEL(mxf4, DENSE("m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0") SCALED)
KERNEL(mxf4_sparse, SPARSE("m16n8k128.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0") SCALED)
KERNEL(nvf4, DENSE("m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3") SCALED)
KERNEL(nvf4_sparse, SPARSE("m16n8k128.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3") SCALED)

struct Type {
  int exponent_bits, fraction_bits, slot, shift;

  double value(unsigned bits) const {
    bits >>= shift;
    const int exponent = bits >> fraction_bits & ((1 << exponent_bits) - 1), bias = (1 << (exponent_bits - 1)) - 1;
    const int significand = (bits & ((1 << fraction_bits) - 1)) + (exponent != 0 ? 1 << fraction_bits : 0);
    return std::ldexp(bits >> (exponent_bits + fraction_bits) & 1 ? -significand : significand,
                      std::max(exponent, 1) - bias - fraction_bits);
  }
  double element(unsigned word, int index) const { return value(word >> (slot * index)); }
};
constexpr Type kE4m3{4, 3, 8, 0}, kE5m2{5, 2, 8, 0}, kE3m2{3, 2, 8, 0}, kE2m3{2, 3, 8, 0}, kE2m1{2, 1, 8, 2},
    kNibble{2, 1, 4, 0};

struct Form {
  const char* name;
  void (*kernel)(Lane*, Selectors);
  Type a, b;
  bool is_sparse;
  int scales;  // Four are UE4M3, and fewer are UE8M0.
};

static std::mt19937 generator;
static Lane* lanes;

static unsigned random_word(Type type) {
  unsigned word = 0;
  for (int at = 0; at < 32;) {
    const unsigned bits = generator() % (2 << (type.exponent_bits + type.fraction_bits)) << type.shift;
    const double value = type.value(bits);
    if (std::fabs(value) > 8 || std::fmod(value, 0.125) != 0) continue;
    word |= bits << at;
    at += type.slot;
  }
  return word;
}

// `tilt` moves powers of two from the scales of B to those of A.
static Lane random_lane(const Form& form, int tilt) {
  Lane lane{};
  for (int i = 0; i < 4; ++i) {
    lane.a[i] = random_word(form.a), lane.b[i] = random_word(form.b), lane.sums[i] = generator() % 64;
    const auto scale = [&](int by) {
      return form.scales == 4 ? 0x30 + generator() % 6 * 4 : 126 + by + generator() % 3;
    };
    lane.a_scales |= scale(tilt) << 8 * i, lane.b_scales |= scale(-tilt) << 8 * i;
  }
  for (int i = 0; i < 8; ++i) lane.metadata |= unsigned("\x4\x8\xc\x9\xd\xe"[generator() % 6]) << 4 * i;
  return lane;
}

static double expected(const Form& form, Selectors s, int row, int column) {
  const int per_word = 32 / form.a.slot, per_byte = per_word / 4, terms = 8 * per_word, quad = row % 8 * 4;
  const auto scale = [&](unsigned word, int byte) {
    return form.scales == 4 ? kE4m3.element(word, byte) : std::ldexp(1, int(word >> 8 * byte & 255) - 127);
  };
  double sum = lanes[quad + column / 2].sums[row / 8 * 2 + column % 2];
  for (int term = 0; term < terms; ++term) {
    const int byte = term / per_byte, word = term / per_word, stretch = term * form.scales / terms;
    const int place = lanes[quad + byte / 16 * 2 + row / 8].metadata >> byte % 16 * 2 & 3;
    const int k = form.is_sparse ? (byte / 2 * 4 + place) * per_byte + term % per_byte : term;
    double product = form.a.element(lanes[quad + word % 4].a[word / 4 * 2 + row / 8], term % per_word) *
                     form.b.element(lanes[4 * column + k / per_word % 4].b[k / per_word / 4], k % per_word);
    if (form.scales != 0) {
      product *= scale(lanes[quad + 2 * s.a_lane + row / 8].a_scales, s.a_byte + stretch) *
                 scale(lanes[4 * column + s.b_lane].b_scales, s.b_byte + stretch);
    }
    sum += product;
  }
  return sum;
}

static int count_wrong(const Form& form, Selectors selectors, int tilt) {
  for (int i = 0; i < 32; ++i) lanes[i] = random_lane(form, tilt);
  double right[16][8];
  for (int i = 0; i < 128; ++i) right[i / 8][i % 8] = expected(form, selectors, i / 8, i % 8);
  form.kernel<<<1, 32>>>(lanes, selectors);
  int wrong = cudaDeviceSynchronize();
  for (int i = 0; i < 128; ++i)
    wrong += lanes[i / 4].sums[i % 4] != right[i / 16 + i % 4 / 2 * 8][i / 4 % 4 * 2 + i % 2];
  return wrong;
}

static void layouts() {
  for (const Form& form : {Form{"plain", plain, kE2m1, kE3m2, false, 0},
                           {"plain sparse", plain_sparse, kE2m3, kE2m1, true, 0},
                           {"mxf8", mxf8, kE4m3, kE2m3, false, 1},
                           {"mxf8 sparse", mxf8_sparse, kE5m2, kE2m1, true, 1},
                           {"mxf4", mxf4, kNibble, kNibble, false, 2},
                           {"mxf4 sparse", mxf4_sparse, kNibble, kNibble, true, 2},
                           {"nvf4", nvf4, kNibble, kNibble, false, 4},
                           {"nvf4 sparse", nvf4_sparse, kNibble, kNibble, true, 4}}) {
    int wrong = 0;
    for (int i = 0; i < 4; ++i) {
      const auto byte = [&](int choice) { return static_cast<unsigned short>(choice * form.scales % 4); };
      const Selectors selectors{byte(i), static_cast<unsigned short>(i / 2), byte(i + 1),
                                static_cast<unsigned short>(i)};
      wrong += count_wrong(form, selectors, 0) + count_wrong(form, selectors, 126);
    }
    std::printf("%s: %d\n", form.name, wrong);
  }
}

// Every lane is alike. The first result is printed.
static void show(void (*kernel)(Lane*, Selectors), Lane lane) {
  for (int i = 0; i < 32; ++i) lanes[i] = lane;
  kernel<<<1, 32>>>(lanes, {});
  cudaDeviceSynchronize();
  std::printf("%a ", lanes[0].sums[0]);
}

static void edges() {
  // Two groups each sum to 2, times their scale, and two to -2, times another.
  const auto fp4 = [](unsigned scales, float sum) { return Lane{{2, 0, 0xa}, {2, 2}, 0, scales, 0x7f7f, {sum}}; };
  show(mxf4, fp4(0x7f7f, 0x1p-35F));
  show(mxf4, fp4(0x7f7f, 0x1p-36F));
  show(mxf4, fp4(0x607f, 0));
  show(mxf4, fp4(0x00fe, 0));
  show(mxf4, fp4(0xff7f, 0));
  show(mxf4, fp4(0x0001, 0));
  // Four products of 1 and four of -1.
  const auto fp8 = [](unsigned scale, float sum) { return Lane{{0x38, 0, 0xb8}, {8, 8}, 0, scale, 0x7f, {sum}}; };
  show(mxf8, fp8(0x80, 0x1p-24F));
  show(mxf8, fp8(0x81, 0x1p-24F));
  show(mxf8, fp8(0xff, 0));
}

int main(int, char** arguments) {
  cudaMallocManaged(&lanes, 32 * sizeof(Lane));
  std::string(arguments[1]) == "layouts" ? layouts() : edges();
}
