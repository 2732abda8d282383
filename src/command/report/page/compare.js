// The page of `warpglass compare`.

const signedPercent = (gap) => `${gap < 0 ? "" : "+"}${(100 * gap).toFixed(Math.abs(gap) < 0.01 ? 2 : 1)}%`;
const exact = (value) => (Number.isInteger(value) ? count(value) : String(value));
const single = (step, value) => (step.type === "f64" || typeof value === "string" ? String(value) : String(Number(value.toPrecision(9))));

// One square for each cell that holds a difference, the darker the more.
function differencePicture(buffer) {
  const rows = buffer.picture.counts.map((row) => row.split(" ").map(Number));
  const most = largest(rows.flat()), columns = rows[0].length;
  const cell = (amount, x, y) => amount > 0 && svg("rect", {
    x, y, width: 1, height: 1, fill: "var(--red)", opacity: 0.3 + 0.7 * Math.sqrt(amount / most),
  }, svg("title", {}, `${count(amount)} near row ${count(Math.floor(y * buffer.picture.height / rows.length))}, `
    + `column ${count(Math.floor(x * buffer.picture.width / columns))}`));
  return card(`Where ${buffer.name} of ${buffer.kernel} differs`,
    svg("svg", {
      viewBox: `0 0 ${columns} ${rows.length}`, role: "img", "shape-rendering": "crispEdges",
      "aria-label": `${count(buffer.differing)} elements differ`, style: "max-width:420px;background:var(--wash)",
    }, rows.map((row, y) => row.map((amount, x) => cell(amount, x, y)))),
    faint(`${count(buffer.picture.height)} rows of ${count(buffer.picture.width)} elements.`));
}

// `place` gives the cells that say what was compared, one for each of `headings`.
function differencesCard(title, buffers, headings, place) {
  const row = (buffer) => [
    ...place(buffer), `${buffer.type} (${buffer.type_from})`, count(buffer.elements), count(buffer.differing),
    exact(buffer.largest_difference), exact(buffer.net), buffer.schedule_dependent ? "schedule-dependent" : "",
  ];
  const worstFirst = [...buffers].sort((a, b) => (b.differing > 0) - (a.differing > 0));
  return buffers.length > 0 && card(title, html("div", { class: "scroll" },
    table([...headings, "type", "#elements", "#differing", "#largest", "#net A − B", ""], worstFirst.slice(0, 1000).map(row))));
}

function buffersCard(report) {
  const written = [...report.buffers, ...report.unfetched].filter((buffer) => buffer.launch !== null);
  const numbers = (launch) => `${launch.a.number} / ${launch.b.number}`;
  return differencesCard("What paired launches wrote", written, ["kernel", "launch", "buffer"],
    (buffer) => [buffer.kernel, numbers(report.launches[buffer.launch]), buffer.name]);
}

function causeCard(cause) {
  const step = (each) => [
    each.line > 0 && html("p", { class: "mono dim" }, `${baseName(each.file)}:${each.line}  ${each.source}`),
    html("p", { class: "mono" }, html("b", {}, each.instruction), html("br"),
      `${each.inputs.map((value) => single(each, value)).join(", ")} → ${single(each, each.result)}`),
  ];
  const route = (name, own) => html("div", {},
    html("h2", {}, name), faint(`Block (${own.block.join(", ")}), thread (${own.thread.join(", ")})`),
    own.earlier_steps > 0 && faint(`After ${count(own.earlier_steps)} earlier operations`), own.steps.map(step));
  return card("Why they differ", html("p", {}, cause.where), html("p", {}, html("b", {}, cause.summary)),
    cause.a && html("div", { class: "beside" }, route("A", cause.a), route("B", cause.b)), html("p", {}, cause.remedy));
}

function loopsCard(code) {
  const marked = (row, words) => html("span", row.same_opcode ? {} : { class: "waste" }, words);
  const opcodes = [...new Set([...Object.keys(code.a.mix), ...Object.keys(code.b.mix)])].sort();
  const amount = (side, opcode) => count(side.mix[opcode] ?? 0);
  return card(`${code.a.is_loop || code.b.is_loop ? "The hot loops" : "The machine code"} of ${code.kernel}`,
    html("div", { class: "scroll" }, table(
      [`A: ${percent(code.a.share)} of the instructions run`, `B: ${percent(code.b.share)}`],
      code.rows.map((row) => [marked(row, row.a), marked(row, row.b)]), { kind: "code" })),
    html("div", { class: "scroll" }, table(["", ...opcodes.map((opcode) => `#${opcode}`)], [
      ["A", ...opcodes.map((opcode) => amount(code.a, opcode))], ["B", ...opcodes.map((opcode) => amount(code.b, opcode))],
    ])));
}

function speedCard(speed) {
  const kernel = (each) => [
    each.kernel, duration(each.a.nanoseconds), duration(each.b.nanoseconds), signedPercent(each.gap),
    `${signedPercent(each.low)} to ${signedPercent(each.high)}`, each.summary,
  ];
  const work = (name, own) => [name, count(own.warp_instructions), count(own.sectors), count(own.shared_wavefronts), count(own.registers)];
  const round = (each, index) => [index + 1, count(each.a), count(each.b), count(each.control), signedPercent(each.b / each.a - 1)];
  return card(`Times, ${speed.source}`,
    table(["kernel", "#A", "#B", "#B's time", "#range", "verdict"], speed.kernels.map(kernel)),
    speed.rounds
      ? [table(["round", "#A, ns", "#B, ns", "#A again, ns", "#B's time"], speed.rounds.map(round)), speed.conditions.summary.map((line) => faint(line))]
      : table(["", "#warp instructions", "#sectors", "#shared wavefronts", "#registers"], [work("A", speed.a), work("B", speed.b)]));
}

function comparePage(report) {
  if (report.error) return [];
  return [
    html("section", { class: `card ${report.verdict === "different" ? "failure" : report.verdict === "identical" ? "verdict" : "warning"}` },
      html("h2", {}, report.summary), html("p", {}, report.speed.summary), report.caveats.map((caveat) => faint(caveat))),
    differencesCard("Results", report.results, ["result", "written by"], (result) => [result.name, result.kernel]),
    buffersCard(report),
    html("div", { class: "columns" }, report.buffers.filter((buffer) => buffer.picture).map(differencePicture)),
    report.cause && causeCard(report.cause),
    report.hot_loops && loopsCard(report.hot_loops),
    speedCard(report.speed),
  ];
}
