"use strict";
// Draws the answers' charts, and streams the progress of the question under way. Data only ever enters the page as text.
const charts = [...document.querySelectorAll("[data-figure]")];
const input = document.querySelector("input[name=question]");
const progress = document.getElementById("progress");

function draw() {
  for (const node of charts) {
    const { data, layout } = JSON.parse(node.dataset.figure);
    Plotly.react(node, data, { ...layout, width: node.clientWidth }, { displayModeBar: false, showSendToCloud: false });
  }
}

if (charts.length) {
  // With its height from the start, a chart does not move the page when it is drawn.
  for (const node of charts) node.style.height = `${JSON.parse(node.dataset.figure).layout.height}px`;
  document.head.append(Object.assign(document.createElement("script"), { src: "plotly.js", onload: draw }));
  addEventListener("resize", () => window.Plotly && draw());
}

if (progress) {
  const events = new EventSource("ask/progress");
  events.onmessage = ({ data }) => {
    progress.replaceChildren(...JSON.parse(data).map((line) => Object.assign(document.createElement("li"), { textContent: line })));
    progress.parentElement.scrollIntoView({ block: "end" });
  };
  events.addEventListener("done", () => {
    events.close();
    sessionStorage.setItem("typed", input.value);
    location.replace(`ask${location.search}${location.search ? "&" : "?"}at=${Date.now()}#latest`);
  });
}

input.value ||= sessionStorage.getItem("typed") ?? "";
sessionStorage.removeItem("typed");
document.getElementById(location.hash.slice(1) || "latest")?.scrollIntoView();
input.focus({ preventScroll: true });
