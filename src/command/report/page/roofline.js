// Operations a second against operations for each byte of DRAM, under the ceilings of the GPU.

function roofline(launch) {
  const { metrics, roofline: { arithmetic, peak_dram_gbps: bandwidth } } = launch;
  if (!arithmetic.length) return faint("It does no floating-point arithmetic.");
  const bytes = metrics["dram__bytes_read.sum"] + metrics["dram__bytes_write.sum"];
  const ridge = largest(arithmetic.map((work) => work.peak_gflops)) / bandwidth;
  const points = arithmetic.map((work) => ({
    ...work,
    intensity: bytes ? work.operations / bytes : 100 * ridge,
    rate: work.operations / metrics["gpu__time_duration.sum"],
  }));
  const decades = (values) => [Math.floor(Math.log10(Math.min(...values)) - 0.3), Math.ceil(Math.log10(Math.max(...values)) + 0.2)];
  const [left, right] = decades([ridge / 10, ridge * 3, ...points.map((point) => point.intensity)]);
  const [bottom, top] = decades(points.flatMap((point) => [point.rate, point.peak_gflops]));
  const x = (intensity) => 44 + 306 * (Math.log10(intensity) - left) / (right - left);
  const y = (rate) => 180 - 172 * (Math.log10(rate) - bottom) / (top - bottom);
  const ticks = (from, to) => Array.from({ length: to - from + 1 }, (_, i) => 10 ** (from + i))
    .filter((_, i) => i % Math.ceil((to - from) / 6) === 0);
  const label = (value) => value < 1 ? figure(value) : scaled(value, 1000, ["", "k", "M", "G"]).replace(" ", "");
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--rule)" });

  const drawn = points.map((point, index) => {
    const colour = `var(--${["accent", "violet", "amber", "red"][index]})`;
    const start = Math.max(10 ** left, 10 ** bottom / bandwidth), corner = Math.max(point.peak_gflops / bandwidth, start);
    const path = `M${x(start)},${y(Math.min(start * bandwidth, point.peak_gflops))} L${x(corner)},${y(point.peak_gflops)} H350`;
    return [
      svg("path", { d: path, fill: "none", stroke: colour, "stroke-width": 1.5 }),
      svg("text", { x: 348, y: y(point.peak_gflops) - 4, "text-anchor": "end", style: `fill:${colour}` }, point.kind),
      svg("circle", { cx: x(point.intensity), cy: y(point.rate), r: 5, fill: colour },
        svg("title", {}, `${point.kind}: ${figure(point.rate)} GFLOP/s at ${figure(point.intensity)} FLOP for each byte`)),
    ];
  });
  return [
    svg("svg", { viewBox: "0 0 360 214", role: "img", "aria-label": "Roofline" },
      ticks(left, right).map((at) => [rule(x(at), 8, x(at), 180), svg("text", { x: x(at), y: 194, "text-anchor": "middle" }, label(at))]),
      ticks(bottom, top).map((at) => [rule(44, y(at), 350, y(at)), svg("text", { x: 39, y: y(at) + 4, "text-anchor": "end" }, label(at))]),
      svg("text", { x: 197, y: 210, "text-anchor": "middle" }, "GFLOP/s against FLOP for each byte of DRAM"),
      drawn),
    !bytes && faint("It reads nothing from DRAM, so it stands at the far right."),
  ];
}
