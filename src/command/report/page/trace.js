// The page of `warpglass trace`.

function tracePage(report) {
  const { windows } = report;
  if (!report.traceEvents.length) return card(null, "The program made no CUDA call.");
  const picture = timeline(report.traceEvents), detail = html("div");
  const share = (part, window) => part / (window.duration_ns || 1);

  function choose(index) {
    const window = windows[index], blamed = sum(window.obstacles.map((obstacle) => obstacle.ns)), [worst] = window.obstacles;
    markRows(list, (row) => row === index);
    picture.focus(window.start_ns / 1000, (window.start_ns + window.duration_ns) / 1000);
    detail.replaceChildren(html("div", { class: "columns" },
      html("section", { class: "card verdict" }, html("h2", {}, window.name),
        worst && [html("p", { class: "lead" }, `What most prevented overlap was ${worst.cause}.`), html("p", {}, worst.remedy)],
        figures([["long", duration(window.duration_ns)], ["busy", percent(share(window.busy_ns, window))], ["overlapped", percent(share(window.overlapped_ns, window))]])),
      worst && card("What the next piece of work was waiting for", bars(window.obstacles.map((obstacle, rank) => [obstacle.cause, obstacle.ns / blamed, rank ? "grey" : "accent"])))));
  }

  const list = table(["window", "#time", "#kernels", "#copies", "#streams", "overlapped, busy", "what prevented more overlap"], windows.map((window) => [
    window.name, duration(window.duration_ns), count(window.kernels), count(window.copies), count(window.streams),
    bar([[share(window.overlapped_ns, window), "accent"], [share(window.busy_ns - window.overlapped_ns, window), "grey"]]), window.obstacles[0]?.cause,
  ]), { choose });
  const warnings = windows.flatMap((window) => window.warnings.map((warning) => html("p", {}, html("b", {}, window.name), ": ", warning.message)));
  if (windows.length) choose(0);
  return [
    card("Timeline", picture.node, report.events_left_out > 0 && faint(`At least ${count(report.events_left_out)} later events are left out.`)),
    windows.length ? card("Windows: choose one to see it", html("div", { class: "scroll short" }, list)) : card(null, "No kernel or copy ran to its end."),
    detail,
    warnings.length > 0 && html("section", { class: "card warning" }, html("h3", {}, "Timings to doubt"), html("div", { class: "scroll short" }, warnings)),
  ];
}
