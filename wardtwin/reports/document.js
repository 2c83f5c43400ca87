// Fits a report to its screen. A folded chart is drawn when it is opened, since there may be hundreds.

const folded = (element) => element.closest("details:not([open])");

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  const height = layout.height;
  await Plotly.newPlot(chart, data, layout, { displayModeBar: false, responsive: true });
  // A legend wraps on a narrow screen, and would take its lines from the plot.
  const legend = chart.querySelector(".legend");
  if (legend && layout.legend.orientation === "h") {
    await Plotly.relayout(chart, { height: height + legend.getBoundingClientRect().height });
  }
}

function stackIfTooWide(table) {
  table.classList.remove("stacked");
  table.classList.toggle("stacked", table.offsetWidth > table.parentElement.clientWidth);
}

function fit() {
  for (const table of document.querySelectorAll("table")) {
    if (!folded(table)) stackIfTooWide(table);
  }
  for (const chart of document.querySelectorAll(".plotly-graph-div:empty")) {
    if (!folded(chart)) draw(chart);
  }
}

fit();
addEventListener("resize", fit);
addEventListener("toggle", fit, true);
