// A timeline of trace events, to zoom and drag. Times are microseconds, as in the events.

const CATEGORIES = {
  kernel: ["green", "kernel"], "copy-in": ["blue", "copy in"], "copy-out": ["sky", "copy out"], "copy-within": ["violet", "copy or fill on the GPU"],
  "stand-in": ["amber", "stand-in, not the card's time"], call: ["grey", "call"], host: ["wash", "host code"], staging: ["amber", "staging"], jit: ["red", "JIT, first load"], load: ["red"],
  nvtx: ["mark", "NVTX, event pair"], window: ["mark"], wait: ["rule", "wait"],
};

// Gives each event a line: its track's first, or below the events that enclose it.
function layOut(events) {
  const tracks = new Map(), track = (event) => tracks.get(event.tid) ?? tracks.set(event.tid, { events: [], open: [], depth: 1 }).get(event.tid);
  for (const event of events) {
    if (event.ph === "M") {
      Object.assign(track(event), event.args, { pid: event.pid });
      continue;
    }
    const own = track(event);
    while (own.open.length && own.open.at(-1) <= event.ts + 1e-4) own.open.pop();
    own.events.push({ ...event, depth: own.open.length });
    own.depth = Math.max(own.depth, own.open.push(event.ts + event.dur));
  }
  const ordered = [...tracks.values()].sort((a, b) => a.sort_index - b.sort_index);
  let lines = 0;
  for (const own of ordered) lines = (own.line = lines) + own.depth;
  return { tracks: ordered, lines };
}

// Returns the element, and a function that shows an interval.
function timeline(events) {
  const { tracks, lines } = layOut(events), LABELS = 200, AXIS = 22, LINE = 20, TALLEST = 800;
  const spans = tracks.flatMap((track) => track.events), last = largest(spans.map((span) => span.ts + span.dur));
  const first = spans.reduce((least, span) => Math.min(least, span.ts), last), processes = new Set(tracks.map((track) => track.pid)).size;
  const height = AXIS + Math.min(lines, TALLEST) * LINE;
  const canvas = html("canvas", { tabindex: 0, role: "img", "aria-label": "Timeline", style: `height:${height}px` });
  const readout = html("p", { class: "readout faint" }, "Scroll with Ctrl, or press + and −, to zoom. Drag to move. Point at a span to read it.");
  let from = first, to = last, dragged = null;
  const scale = () => (canvas.clientWidth - LABELS) / (to - from);

  function draw() {
    const width = canvas.clientWidth, context = canvas.getContext("2d"), style = getComputedStyle(canvas), perMicrosecond = scale();
    if (!width) return;
    const colours = new Map(), colour = (name) => colours.get(name) ?? colours.set(name, style.getPropertyValue(`--${name}`)).get(name);
    const x = (time) => LABELS + (time - from) * perMicrosecond;
    const box = (name, ...place) => { context.fillStyle = colour(name); context.fillRect(...place); };
    const write = (name, words, left, top, room) => {
      context.fillStyle = colour(name);
      context.fillText(words.length * 6.2 > room ? `${words.slice(0, Math.max(0, room / 6.2 - 1))}…` : words, left, top + 14);
    };
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.dataset, { from, to });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "11px system-ui, sans-serif";
    const decade = 10 ** Math.ceil(Math.log10(110 / perMicrosecond)), step = [0.2, 0.5, 1].map((part) => part * decade).find((each) => each * perMicrosecond >= 110) ?? decade;
    for (let tick = Math.ceil(from / step) * step; tick < to; tick += step) {
      box("rule", x(tick), 0, 1, height);
      write("faint", `${(tick / 1000).toFixed(Math.max(0, 3 - Math.floor(Math.log10(step))))} ms`, x(tick) + 4, 0, 110);
    }
    for (const track of tracks) {
      const top = AXIS + track.line * LINE, painted = [];
      box("rule", 0, top, width, 1);
      write("ink", `${processes > 1 ? `${track.pid}: ` : ""}${track.name}`, 0, top, LABELS);
      for (const span of track.events) {
        const left = Math.max(x(span.ts), LABELS), right = Math.min(x(span.ts + span.dur), width), y = top + span.depth * LINE;
        if (right < left || right < painted[span.depth]) continue;
        painted[span.depth] = Math.max(right, left + 0.5);
        const fill = CATEGORIES[span.cat][0];
        box(fill, left, y + 2, Math.max(right - left - 0.5, 1), LINE - 3);
        if (right - left > 30) write(["green", "blue", "red", "violet"].includes(fill) ? "card" : "ink", span.name, left + 4, y, right - left - 6);
      }
    }
  }

  function show(start, end) {
    const length = Math.min(Math.max(end - start, 0.5), 2 * (last - first) + 1);
    from = Math.max(first - length / 2, Math.min((start + end - length) / 2, last - length / 2));
    to = from + length;
    draw();
  }
  const zoom = (factor, about = (from + to) / 2) => show(about - (about - from) * factor, about + (to - about) * factor);
  const move = (by) => show(from + by, to + by);
  const timeAt = (event) => from + (event.offsetX - LABELS) / scale();

  function point(event) {
    const line = Math.floor((event.offsetY - AXIS) / LINE), time = timeAt(event), slack = 2 / scale();
    const track = tracks.findLast((each) => each.line <= line);
    const span = track?.events.find((each) => each.depth === line - track.line && time >= each.ts - slack && time <= each.ts + each.dur + slack);
    if (!span) return;
    const { source, bytes, blocks, stream, queued_ns: queued, alone_ns: alone } = span.args ?? {};
    readout.replaceChildren(html("b", {}, span.name), source ? ` (${source})` : "", `: ${duration(1000 * span.dur)}, from ${duration(1000 * span.ts)}.`, !span.args ? ""
      : ` ${bytes === undefined ? `${count(blocks)} blocks` : size(bytes)} in ${stream}. It was queued for ${duration(queued)}, and would take ${duration(alone)} alone.`);
  }

  const keys = { "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), ArrowLeft: () => move((from - to) / 5), ArrowRight: () => move((to - from) / 5) };
  fill(canvas, {
    onwheel(event) {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      zoom(Math.exp(Math.max(-1, Math.min(event.deltaY / 200, 1))), timeAt(event));
    },
    onpointerdown(event) { dragged = event.clientX; canvas.setPointerCapture(event.pointerId); },
    onlostpointercapture() { dragged = null; },
    onpointermove(event) {
      if (dragged === null) return point(event);
      move((dragged - event.clientX) / scale());
      dragged = event.clientX;
    },
    ondblclick: (event) => zoom(0.25, timeAt(event)),
    onkeydown: (event) => keys[event.key]?.(),
  }, []);
  new ResizeObserver(draw).observe(canvas);
  const focus = (start, end) => show(start - 0.03 * (end - start), end + 0.03 * (end - start));
  focus(first, last);
  const node = html("div", { class: "timeline" },
    html("div", { class: "controls" }, html("button", { onclick: () => zoom(0.5) }, "Zoom in"), html("button", { onclick: () => zoom(2) }, "Zoom out"),
      html("button", { onclick: () => focus(first, last) }, "Whole run")),
    canvas, legend(Object.values(CATEGORIES).filter(([, label]) => label).map(([name, label]) => [label, name])), readout,
    lines > TALLEST && faint("Not every track fits. Perfetto shows them all, from the file of --json."));
  return { node, focus };
}
