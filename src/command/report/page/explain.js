// The page of `warpglass explain`.

// A band for each SM, and in it a line for each block, shaded by its number.
function blockPicture(blocks) {
  const sms = largest(blocks.map((block) => block.sm)) + 1, shown = Math.min(sms, 16), BAND = 18;
  const last = largest(blocks.map((block) => block.end_cycle)), highest = largest(blocks.map((block) => block.block)) || 1;
  const x = (cycle) => 50 + 1130 * cycle / last, ends = Array.from({ length: shown }, () => []);
  const placed = blocks.filter((block) => block.sm < shown).map((block) => {
    const free = ends[block.sm].findIndex((end) => end <= block.start_cycle), slot = free < 0 ? ends[block.sm].length : free;
    ends[block.sm][slot] = block.end_cycle;
    return { ...block, slot };
  });
  const pitch = (BAND - 2) / largest(ends.map((slots) => slots.length));
  return [
    svg("svg", { viewBox: `0 0 1180 ${shown * BAND + 16}`, role: "img", "aria-label": "Blocks on SMs" },
      ends.map((_, sm) => svg("text", { x: 0, y: sm * BAND + 12 }, `SM ${sm}`)),
      svg("text", { x: 50, y: shown * BAND + 12 }, "cycle 0"), svg("text", { x: 1180, y: shown * BAND + 12, "text-anchor": "end" }, count(last)),
      placed.map((block) => svg("rect", {
        x: x(block.start_cycle), y: block.sm * BAND + block.slot * pitch, width: x(block.end_cycle) - x(block.start_cycle), height: 0.8 * pitch,
        fill: `hsl(${165 + 110 * block.block / highest} 50% 50%)`,
      }, svg("title", {}, `block ${block.block}: cycles ${block.start_cycle} to ${block.end_cycle}`)))),
    faint(`${shown < sms ? `The first ${shown} of ${sms} SMs. ` : ""}Blocks 0 to ${count(highest)} run from green to violet.`),
  ];
}

function explainPage(report) {
  const { launch, stages } = report;
  if (!launch) return card(null, "No launch was followed.");
  // These stand in for a stage's tables, or follow them.
  const instead = { blocks: () => report.blocks.length > 0 && blockPicture(report.blocks), scheduler: () => schedule(launch) };
  const after = { compiler: () => listing(launch, report.sources), completion: () => timeline(report.traceEvents).node };
  return [
    verdict(launch),
    html("nav", {}, stages.map((stage, index) => html("a", { href: `#${stage.id}` }, `${index + 1} ${stage.id}`))),
    stages.map((stage, index) => html("section", { class: "card stage", id: stage.id },
      html("h2", {}, html("span", {}, index + 1), stage.title),
      stage.paragraphs.map((paragraph) => html("p", {}, paragraph)),
      instead[stage.id]?.() ?? stage.tables.map(([headings, ...rows]) => html("div", { class: "scroll" }, table(headings, rows, { kind: "facts" }))),
      after[stage.id]?.(),
      stage.on_a_real_card && html("p", { class: "aside" }, html("b", {}, "On a real card: "), stage.on_a_real_card))),
  ];
}
