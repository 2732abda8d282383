// Source beside SASS, with the stalls of each. Choosing a row on one side marks its rows on the other.

function listing(launch, sources) {
  const { instructions, lines } = launch;
  const stalled = (row) => sum(Object.values(row.stalls));
  const total = sum(instructions.map(stalled)) || 1;
  const stallCells = (row, most) => !row || stalled(row) === 0 ? ["", ""] : [
    stalled(row) >= total / 200 ? percent(stalled(row) / total) : "",
    bar(Object.keys(STALLS).filter((name) => row.stalls[name]).map((name) => [row.stalls[name] / most, STALLS[name][0]]),
      Object.entries(row.stalls).map(([name, cycles]) => `${name}: ${count(cycles)} cycles`).join("\n")),
  ];
  const waste = (row, what) => row[what] > 1.1 * row[`ideal_${what}`] &&
    html("span", { class: "waste" }, `  ${figure(row[what] / row[`ideal_${what}`])}× ${what}`);
  const same = (a, b) => a.line !== undefined && a.line === b.line && a.file === b.file;

  const shown = [];
  for (const file of new Set(lines.map((line) => line.file))) {
    const own = new Map(lines.filter((line) => line.file === file).map((line) => [line.line, line]));
    const content = Object.hasOwn(sources, file) ? sources[file] : {};
    const numbers = new Set([...own.keys()].flatMap((at) => [-3, -2, -1, 0, 1, 2, 3].map((step) => at + step)));
    shown.push({ heading: file });
    for (const line of [...numbers].sort((a, b) => a - b)) {
      if (own.has(line) || line in content) shown.push({ file, line, profile: own.get(line), text: content[line] ?? "" });
    }
  }

  const mark = (place, instruction) => {
    markRows(sass, (index) => index === instruction || same(instructions[index], place), instruction);
    markRows(source, (index) => same(shown[index], place));
  };
  const worstInstruction = largest(instructions.map(stalled)), worstLine = largest(lines.map(stalled));
  const sass = table(["#stalls", "", "#executed", "offset", "instruction"], instructions.map((row) => [
    ...stallCells(row, worstInstruction), count(row.executed),
    html("span", { class: "dim", title: row.function ?? "" }, row.offset.toString(16).padStart(4, "0")),
    [row.text, waste(row, "sectors"), waste(row, "wavefronts")],
  ]), { kind: "code", choose: (index) => mark(instructions[index], index) });
  const source = table(["#stalls", "", "#line", "source"], shown.map((row) => row.heading !== undefined
    ? ["", "", "", html("b", { title: row.heading }, baseName(row.heading))]
    : [...stallCells(row.profile, worstLine), html("span", { class: "dim" }, row.line), row.text]),
  { kind: "code", choose: (index) => mark(shown[index]) });

  const hot = launch.bottleneck.instruction;
  if (hot !== undefined) setTimeout(() => mark(instructions[hot], hot));
  const box = (node) => html("div", { class: "scroll" }, node);
  return [
    lines.length ? html("div", { class: "beside" }, box(source), box(sass)) : [box(sass), faint("Compile with -lineinfo to see the source.")],
    stallLegend(),
  ];
}
