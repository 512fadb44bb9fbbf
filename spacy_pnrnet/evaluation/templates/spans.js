// displaCy has one set of spans and counts tokens. This draws two, by character, and wraps.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Shorter spans lie nearer the text, and spans that overlap never share a lane.
function assignLanes(spans, side) {
  const placed = [];
  for (const [start, end, label, kind, gaps = [], values = []] of spans.toSorted((a, b) => a[1] - a[0] - (b[1] - b[0]))) {
    const taken = placed.filter((other) => other.start < end && start < other.end);
    const lane = Math.max(-1, ...taken.map((other) => other.lane)) + 1;
    const caption = [label, ...values].join(" ");
    placed.push({ start, end, label, kind, gaps, caption, lane, side, room: Math.min(caption.length, values.length ? 40 : 20) });
  }
  return placed;
}

// A line may break at a span's edge or after a space, but not under a label.
function findCuts(characters, spans) {
  const cuts = new Set([0, characters.length, ...spans.flatMap((span) => [span.start, span.end, ...span.gaps.flat()])]);
  characters.forEach((character, index) => {
    const underLabel = (span) => span.start <= index && index + 1 < span.start + span.room;
    if (character === " " && !spans.some(underLabel)) cuts.add(index + 1);
  });
  return [...cuts].sort((a, b) => a - b);
}

// Each span is [start, end, label, kind], in code points, and perhaps its gaps, attributes and id.
function drawPassage(text, above, below, isWanted = () => true) {
  const characters = Array.from(text, (character) => (/\s/.test(character) ? " " : character));
  const spans = [...assignLanes(above, "top"), ...assignLanes(below, "bottom")];
  const cuts = findCuts(characters, spans);
  const passage = element("div", { className: "passage", dir: "auto" });
  cuts.slice(1).forEach((end, index) => {
    const start = cuts[index];
    const piece = element("span", { className: "piece" }, characters.slice(start, end).join(""));
    const covering = spans.filter((span) => span.start < end && start < span.end);
    for (const span of covering) {
      const neighbours = covering.filter((other) => other.side === span.side);
      const lanes = Math.max(...neighbours.map((other) => other.lane)) + 1;
      const bar = element("span", { className: `bar ${span.side}` }, span.start === start ? span.caption : "");
      const edges = [span.start, ...span.gaps.flat(), span.end];
      const fragments = edges.flatMap((edge, i) => (i % 2 ? [] : characters.slice(edge, edges[i + 1]).join("")));
      bar.title = `${span.caption}, ${span.kind}: ${fragments.join(" … ")}`;
      bar.classList.toggle("gap", span.gaps.some(([from, to]) => from <= start && end <= to));
      bar.dataset.kind = span.kind;
      bar.classList.toggle("first", span.start === start);
      bar.classList.toggle("last", span.end === end);
      bar.classList.toggle("dim", !isWanted(span.label, span.kind));
      bar.style[span.side] = `calc(${lanes - 1 - span.lane} * var(--lane))`;
      piece.style.setProperty(`padding-${span.side}`, `calc(${lanes} * var(--lane))`);
      piece.append(bar);
    }
    const room = Math.max(0, ...covering.filter((span) => span.start === start).map((span) => span.room));
    if (room) piece.style.minWidth = `${7 * room + 5}px`;
    passage.append(piece);
  });
  return passage;
}
