// thread: blockIdx.x == 2 && threadIdx.x == 70
// So few registers that most variables are spilled, and short ones share a register.
__global__ void __maxnreg__(24) crowd(const int* in, double* out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int a = in[i], b = in[i + 1], c = in[i + 2], d = in[i + 3];
  long long p = (long long)a * b << 20, q = (long long)c * d * -77777;  // 1: i; a; b; c; d
  double r = a / 7.0, s = b / 9.0, t = c / 11.0, u = d / 13.0;          // 2: p; q; a; d
  short e = a * 300, f = -b, g = c + d, h = a ^ b;                      // 3: r; s; t; u; p
  float v = r * s, w = t - u, x = v / w, y = v + w;                     // 4: e; f; g; h; q
  char j = a % 100, k = b % 90;                                         // 5: v; w; x; y; r; e
  bool m = j > k, n = v < w;                                            // 6: j; k; f; s; b
  for (int pass = 0; pass < 3; ++pass) {
    p += q / (pass + 2);
    e += f;
    r *= s;  // 7 if pass == 1: pass; p; e; r; m; n
    j ^= k;
    v -= y;  // 8 if pass == 2: r; j; v; g; t; c
  }
  double first = a + b + c + d + p + q + r + s + t + u;            // 9: a; b; c; d; p; q; r; s; t; u; e; f; g; h
  out[i] = first + e + f + g + h + v + w + x + y + j + k + m + n;  // 10: first; v; w; x; y; j; k; m; n; i
}

int main() {
  int values[400], *in;
  double* out;
  for (int i = 0; i < 400; ++i) values[i] = i * i % 997 + 1;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, 400 * sizeof(double));
  cudaMemcpy(in, values, sizeof values, cudaMemcpyDefault);
  crowd<<<3, 96>>>(in, out);
  return cudaDeviceSynchronize();
}
