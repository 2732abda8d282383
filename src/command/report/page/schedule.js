// One scheduler's first decisions: a row for each warp, a tick for each issue, and between them what it waited for.

function schedule(launch) {
  const issues = launch.schedule, key = (issue) => `block ${issue.block}, warp ${issue.warp}`;
  if (!issues.length) return faint("No block finished.");
  const warps = [...new Set(issues.map(key))], previous = new Map();
  const since = issues.map((issue) => {
    const before = previous.get(key(issue));
    previous.set(key(issue), issue.cycle);
    return before === undefined ? issue.cycle : before + 1;
  });
  const LABELS = 120, WIDTH = 1180, ROW = 15;
  // It opens on about a hundred issues.
  let at = 0, cycles = Math.max(160, Math.min(40 * Math.ceil(issues[Math.min(100, issues.length - 1)].cycle / 40), 1280));

  const picture = svg("svg", { role: "img", "aria-label": "Warp schedule" });
  const readout = html("p", { class: "readout", "aria-live": "polite" });
  const slider = html("input", { type: "range", min: 0, max: issues.length - 1, value: 0, "aria-label": "Issue", oninput: () => show(Number(slider.value)) });

  function show(index) {
    slider.value = at = Math.max(0, Math.min(index, issues.length - 1));
    const now = issues[at], first = Math.max(issues[0].cycle - 1, now.cycle - cycles / 2), step = (WIDTH - LABELS) / cycles;
    const x = (cycle) => LABELS + Math.max(0, Math.min(cycle - first, cycles)) * step;
    const visible = (issue, i) => issue.cycle >= first && since[i] < first + cycles;
    const active = new Set(issues.filter(visible).map(key)), rows = warps.filter((warp) => active.has(warp));
    const height = Math.max(rows.length, Math.min(warps.length, 16)) * ROW;
    picture.setAttribute("viewBox", `0 0 ${WIDTH} ${height + 18}`);
    picture.replaceChildren();
    fill(picture, {}, [
      svg("rect", { x: x(now.cycle) - 1, width: Math.max(step, 2) + 2, height, fill: "var(--mark)" }),
      rows.map((warp, row) => svg("text", { x: 0, y: row * ROW + 11 }, warp)),
      [0, 1, 2, 3].map((quarter) => Math.ceil(first + quarter * cycles / 4)).map((cycle) => svg("text", { x: x(cycle), y: height + 14 }, `cycle ${cycle}`)),
      issues.map((issue, i) => visible(issue, i) && svg("g", { onclick: () => show(i), opacity: i > at ? 0.4 : 1, transform: `translate(0 ${rows.indexOf(key(issue)) * ROW})` },
        svg("rect", { x: x(since[i]), y: 5, width: x(issue.cycle) - x(since[i]), height: 5, fill: `var(--${STALLS[issue.waited_for][0]})` }),
        issue.cycle < first + cycles && svg("rect", { x: x(issue.cycle), y: 1, width: Math.max(step - 1, 1), height: 13, fill: "var(--ink)" }),
        svg("title", {}, launch.instructions[issue.instruction].text))),
    ]);
    const waited = now.cycle - since[at];
    readout.replaceChildren(`Cycle ${now.cycle}: ${key(now)} issues `, html("code", {}, launch.instructions[now.instruction].text),
      waited ? `. It waited ${waited} ${waited === 1 ? "cycle" : "cycles"}, mostly for ${STALLS[now.waited_for][1]}.` : ".");
  }

  const zoom = (factor) => () => {
    cycles = Math.max(40, Math.min(cycles * factor, 10240));
    show(at);
  };
  show(0);
  return html("div", { class: "schedule" },
    html("div", { class: "controls" },
      html("button", { onclick: () => show(at - 1) }, "← Back"), html("button", { onclick: () => show(at + 1) }, "Step →"), slider,
      html("button", { onclick: zoom(0.5) }, "Zoom in"), html("button", { onclick: zoom(2) }, "Zoom out")),
    picture, stallLegend(), readout);
}
