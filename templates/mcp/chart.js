// The view of MCP Apps: it greets the host, and draws the result that the host hands it.
const tell = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

async function show({ structuredContent: chart, content }) {
  document.getElementById("title").textContent = chart ? chart.title : content?.[0]?.text;
  document.getElementById("notes").textContent = chart?.notes?.join("\n") ?? "";
  if (chart) {
    const config = { displayModeBar: false, responsive: true, showSendToCloud: false };
    await Plotly.react("chart", chart.figure.data, chart.figure.layout, config);
  }
  tell({ method: "ui/notifications/size-changed", params: { height: document.documentElement.offsetHeight } });
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent || data?.jsonrpc !== "2.0") return;
  if (data.method === "ui/notifications/tool-result") show(data.params);
  else if (data.method && "id" in data) tell({ id: data.id, result: {} }); // A ping, or the teardown.
  else if (data.id === "greeting" && data.result) tell({ method: "ui/notifications/initialized", params: {} });
});

const appInfo = { name: "fupan chart", version: "1" };
tell({ id: "greeting", method: "ui/initialize", params: { appInfo, appCapabilities: {}, protocolVersion: "2026-01-26" } });
