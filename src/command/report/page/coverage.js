// Each file's source, with the threads that ran each line and the ways that its branches went.

const coveredText = ({ covered, total }) => total === 0 ? "none" : `${count(covered)} of ${count(total)}`;
const coveredBar = ({ covered, total }) => total !== 0 && bar([[covered / total, "green"], [1 - covered / total, "red"]]);

function coverageListing(file) {
  const counted = new Map(file.lines.map((line) => [line.line, line]));
  const numbers = new Set([...file.source.map((_, index) => index + 1), ...counted.keys()]);
  const rows = [...numbers].sort((a, b) => a - b).map((number) => ({ number, line: counted.get(number) }));
  const ways = (line) => line.branches.flatMap((branch) => [branch.taken, branch.not_taken]);
  const waysCell = (line) => line.branches.length !== 0 && html("span",
    { title: line.branches.map((branch) => `${count(branch.taken)} one way, ${count(branch.not_taken)} the other`).join("\n") },
    `${ways(line).filter(Boolean).length} of ${ways(line).length}`);
  const node = table(["#line", "#threads", "#branches", "source"], rows.map(({ number, line }) => [
    html("span", { class: "dim" }, number), line ? count(line.count) : "", line ? waysCell(line) : "", file.source[number - 1] ?? "",
  ]), { kind: "code" });
  rows.forEach(({ line }, index) => {
    if (line) node.tBodies[0].rows[index].className = line.count === 0 ? "missed" : ways(line).includes(0) ? "partly" : "ran";
  });
  return node;
}

function coveragePage(report) {
  const shown = html("section", { class: "card" });
  const choose = (index) => {
    const file = report.files[index];
    markRows(files, (other) => other === index);
    shown.replaceChildren(html("h3", {}, file.file), coverageListing(file));
    if (file.source.length === 0) shown.append(faint("The source was not on the machine that made this report."));
  };
  const files = table(["file", "#lines", "", "#branches", ""], report.files.map(({ file, totals }) => [
    html("span", { class: "mono" }, file), coveredText(totals.lines), coveredBar(totals.lines),
    coveredText(totals.branches), coveredBar(totals.branches),
  ]), { choose });
  choose(0);
  return [
    html("section", { class: "card verdict" }, figures([
      ["lines ran", coveredText(report.totals.lines)], ["branches were taken", coveredText(report.totals.branches)],
      ["kernels and functions ran", coveredText(report.totals.functions)],
    ]), report.uncounted_kernels.length > 0 &&
      faint(`Not counted, for want of line information: ${report.uncounted_kernels.length} of the kernels that ran.`)),
    card("Files", html("div", { class: "scroll short" }, files),
      legend([["ran", "green"], ["ran, with a branch that was never taken", "amber"], ["never ran", "red"]])),
    shown,
  ];
}
