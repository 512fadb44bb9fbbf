const PAGE_SIZE = 20;
const byId = (id) => document.getElementById(id);
let page = 0;

function isWanted(label, kind) {
  const wantedKind = byId("kind").value, wantedLabel = byId("label").value;
  const kindFits = !wantedKind || (wantedKind === "any" ? kind !== "correct" : kind === wantedKind);
  return kindFits && (!wantedLabel || label === wantedLabel);
}

function show(newPage) {
  page = newPage;
  const isFiltered = byId("kind").value || byId("label").value;
  const hasWanted = (spans) => spans.some(([, , label, kind]) => isWanted(label, kind));
  const matching = passages.filter((p) => !isFiltered || hasWanted(p.gold) || hasWanted(p.predicted));
  const first = page * PAGE_SIZE, shown = matching.slice(first, first + PAGE_SIZE);
  byId("passages").replaceChildren(...shown.flatMap((passage, index) => [
    passage.document === shown[index - 1]?.document ? "" : element("h3", {}, passage.document),
    drawPassage(passage.text, passage.gold, passage.predicted, isWanted),
  ]));
  byId("count").textContent = matching.length
    ? `Passages ${first + 1} to ${first + shown.length} of ${matching.length}`
    : "No passage matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = first + PAGE_SIZE >= matching.length;
}

function turnTo(newPage) {
  show(newPage);
  byId("documents").scrollIntoView();
}

byId("kind").onchange = byId("label").onchange = () => turnTo(0);
byId("previous").onclick = () => turnTo(page - 1);
byId("next").onclick = () => turnTo(page + 1);
show(0);
