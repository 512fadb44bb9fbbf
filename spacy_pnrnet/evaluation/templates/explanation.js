function chooser(name, options, chosen) {
  const select = element("select", { name }, ...options.map((text) => element("option", {}, text)));
  select.selectedIndex = chosen;
  return select;
}

// weights: [span length][first word]
function drawHeatmap(words, weights, own) {
  const largest = Math.max(...weights.flat());
  const rows = weights.map((row, level) => {
    const cells = row.map((weight, start) => {
      const cell = element("td");
      if (start + level >= words.length) return cell;
      cell.title = `${words.slice(start, start + level + 1).join(" ")}: ${(100 * weight).toFixed(1)}%`;
      cell.style.background = `rgb(21 88 176 / ${weight / largest})`;
      cell.classList.toggle("own", start === own.left && start + level === own.right);
      return cell;
    });
    return element("tr", {}, element("th", {}, `${level + 1}`), ...cells);
  });
  const names = words.slice(0, weights[0].length).map((word) => element("th", { className: "word" }, word));
  return element("table", { className: "heatmap" }, element("tbody", {}, ...rows.reverse(), element("tr", {}, element("th"), ...names)));
}

function addAttention(place, { words, queries }) {
  const numbers = (items) => items.map((_, index) => `${index + 1}`);
  const layers = queries[0].attention;
  const mention = chooser("mention", queries.map(({ steps }) => `${steps.at(-1).text} (${steps.at(-1).label})`), 0);
  const layer = chooser("layer", numbers(layers), layers.length - 1);
  const head = chooser("head", ["mean", ...numbers(layers[0])], 0);
  const map = element("div", { className: "scroll" });

  function draw() {
    const query = queries[mention.selectedIndex], all = query.attention[layer.selectedIndex];
    const heads = head.selectedIndex ? [all[head.selectedIndex - 1]] : all;
    const mean = (level, start) => heads.reduce((sum, each) => sum + each[level][start], 0) / heads.length / 1000;
    const weights = heads[0].map((row, level) => row.map((_, start) => mean(level, start)));
    map.replaceChildren(drawHeatmap(words, weights, query.steps.at(-1)));
  }

  const labelled = Object.entries({ Mention: mention, Layer: layer, Head: head });
  place.append(
    element("h3", {}, "Where it looked"),
    element("div", { className: "controls", onchange: draw }, ...labelled.map(([name, select]) => element("label", {}, `${name} `, select))),
    map,
    element("p", { className: "note" }, "A cell is a span: its column is its first word, and its row its length. Darker is more attention. The mention itself is outlined."),
  );
  draw();
}

document.querySelectorAll("section").forEach((section, index) => {
  const sentence = windows[index];
  section.querySelector(".drawing").append(drawPassage(sentence.text, [], sentence.mentions));
  if (sentence.queries[0]?.attention.length) addAttention(section.querySelector(".attention"), sentence);
});
