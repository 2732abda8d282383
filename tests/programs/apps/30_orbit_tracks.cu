// Solves Kepler's equation for a satellite catalogue and finds ground tracks and closest passes in double.
#include "case.h"

constexpr int kSatellites = 48, kEpochs = 64;
constexpr double kMu = 398600.4418, kEarthRadius = 6378.137, kSpin = 7.292115e-5, kTurn = 6.283185307179586;

struct Orbit {
  double period, eccentricity, inclination, node, phase;
};
struct Fix {
  double latitude, longitude, altitude;
};

__device__ double eccentric_anomaly(double mean, double eccentricity) {
  double anomaly = mean, change;
  int steps = 0;
  do {
    change = (anomaly - eccentricity * sin(anomaly) - mean) / (1 - eccentricity * cos(anomaly));
    anomaly -= change;
  } while (fabs(change) > 1e-13 && ++steps < 20);
  return anomaly;
}

__global__ void propagate(const Orbit* orbits, double interval, Fix* fixes) {
  const Orbit o = orbits[blockIdx.x];
  const double time = threadIdx.x * interval, axis = cbrt(kMu * pow(o.period / kTurn, 2));
  const double anomaly = eccentric_anomaly(fmod(o.phase + kTurn * time / o.period, kTurn), o.eccentricity);
  const double angle = 2 * atan(sqrt((1 + o.eccentricity) / (1 - o.eccentricity)) * tan(anomaly / 2));
  double sine, cosine;
  sincos(angle, &sine, &cosine);
  fixes[blockIdx.x * kEpochs + threadIdx.x] = {
      asin(sine * sin(o.inclination)),
      remainder(atan2(sine * cos(o.inclination), cosine) + o.node - kSpin * time, kTurn),
      axis * (1 - o.eccentricity * cos(anomaly)) - kEarthRadius};
}

// Positive doubles order like their bit patterns.
__global__ void closest_pass(const Fix* fixes, Fix station, long long* ranges) {
  const Fix f = fixes[blockIdx.x * kEpochs + threadIdx.x];
  const double arc = acos(sin(f.latitude) * sin(station.latitude) +
                          cos(f.latitude) * cos(station.latitude) * cos(f.longitude - station.longitude));
  atomicMin(&ranges[blockIdx.x], __double_as_longlong(hypot(arc * kEarthRadius, f.altitude - station.altitude)));
}

int main() {
  Rng rng(30);
  Buffer<Orbit> orbits(generate<Orbit>(kSatellites, [&](size_t) {
    return Orbit{rng.f64(2e4, 9e4), rng.f64(0, 0.6), rng.f64(0, 3), rng.f64(0, 6), rng.f64(0, 6)};
  }));
  Buffer<Fix> fixes(kSatellites * kEpochs);
  Buffer<long long> ranges(std::vector<long long>(kSatellites, INT64_MAX));
  propagate<<<kSatellites, kEpochs>>>(orbits, 900, fixes);
  closest_pass<<<kSatellites, kEpochs>>>(fixes, Fix{0.9, 0.1, 0.2}, ranges);
  digest("fixes", fixes);
  digest("ranges", ranges);
}
