// Draws the report that the page holds.

const report = JSON.parse(document.getElementById("report").textContent);
const pages = { profile: profilePage, trace: tracePage, explain: explainPage, compare: comparePage, coverage: coveragePage };
document.title = `${baseName(report.program[0])}: warpglass ${report.report}`;
fill(document.querySelector("main"), {}, [
  html("header", {},
    html("span", { class: "brand" }, `warpglass ${report.report}`),
    html("h1", {}, report.program.join(" ")),
    report.gpus.map((gpu) => faint(gpu.provenance))),
  report.exit_status !== 0 && html("section", { class: "card failure" }, `The run ended with status ${report.exit_status}.`),
  report.messages.slice(0, 50).map((message) => html("section", { class: "card warning" },
    html("p", {}, html("b", {}, message.what)), html("p", {}, message.cause), faint(message.remedy))),
  report.verdict !== "error" && pages[report.report](report),
]);
