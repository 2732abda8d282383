// Black-Scholes prices, Greeks and implied volatility in float and double.
#include <string>

#include "case.h"

constexpr int kOptions = 2000;

template <class T>
struct Option {
  T spot, strike, years, rate, volatility;
};
template <class T>
struct Quote {
  T call, put, delta, gamma, vega;
};

template <class T>
__device__ Quote<T> quote(const Option<T>& o) {
  const T spread = o.volatility * sqrt(o.years);
  const T d1 = (log(o.spot / o.strike) + (o.rate + o.volatility * o.volatility / 2) * o.years) / spread;
  const T d2 = d1 - spread, discounted = o.strike * exp(-o.rate * o.years);
  const T density = exp(-d1 * d1 / 2) * rsqrt(T(6.283185307179586));
  const T n1 = normcdf(d1), n2 = erfc(-d2 * T(0.7071067811865476)) / 2;
  return {o.spot * n1 - discounted * n2, discounted * (1 - n2) - o.spot * (1 - n1), n1, density / (o.spot * spread),
          o.spot * density * sqrt(o.years)};
}

template <class T>
__global__ void price(const Option<T>* options, Quote<T>* quotes, T* implied) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= kOptions) return;
  Option<T> option = options[i];
  const Quote<T> market = quotes[i] = quote(option);
  option.volatility = T(0.5);
  for (int step = 0; step < 12; ++step) {
    const Quote<T> guess = quote(option);
    const T error = guess.call - market.call;
    if (fabs(error) < T(1e-4)) break;
    option.volatility = fmin(fmax(option.volatility - error / guess.vega, T(0.02)), T(2));
  }
  implied[i] = option.volatility;
}

template <class T>
void run(const std::string& name) {
  Rng rng(2);
  Buffer<Option<T>> options(generate<Option<T>>(kOptions, [&](size_t) {
    return Option<T>{T(rng.f64(20, 80)), T(rng.f64(20, 80)), T(rng.f64(0.1, 5)), T(rng.f64(0, 0.08)),
                     T(rng.f64(0.1, 0.7))};
  }));
  Buffer<Quote<T>> quotes(kOptions);
  Buffer<T> implied(kOptions);
  price<T><<<(kOptions + 127) / 128, 128>>>(options, quotes, implied);
  digest((name + "_quotes").c_str(), quotes);
  digest((name + "_implied").c_str(), implied);
}

int main() {
  run<float>("float");
  run<double>("double");
}
