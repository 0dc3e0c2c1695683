// The run page: poll the progress, render the charts and load the corpus changes.
async function pollProgress(bar, delay = 100) {
  const state = await fetch(bar.dataset.progress).then((r) => r.json()).catch(() => null);
  if (state && !["queued", "running"].includes(state.status)) return location.reload();
  if (state) {
    if (state.progress) bar.value = state.progress;
    document.getElementById("step").textContent = state.step;
    document.getElementById("time-left").textContent = state.time_left;
  }
  setTimeout(pollProgress, delay, bar, Math.min(delay * 1.2, 1000));
}

// Compress a numeric x axis for a phone, unless labels inside the plot would then collide.
function narrowChart(spec) {
  spec.config.legend.orient = "bottom";
  const isRigid = ({ mark, encoding }) => mark.type === "text" || encoding?.x?.type === "nominal";
  if (!spec.layer.some(isRigid)) spec.width = Math.min(spec.width, 240);
}

async function renderChart(figure) {
  const query = "?" + new URLSearchParams({ colour: figure.querySelector("select")?.value ?? "" });
  const spec = await (await fetch(figure.dataset.chart + query)).json();
  for (const link of figure.querySelectorAll("a[data-image]")) link.search = query;
  // `ast` makes Vega interpret expressions, so that an imported chart is never compiled.
  if (figure.clientWidth < 500) narrowChart(spec);
  const plot = figure.querySelector(".plot");
  await vegaEmbed(plot, spec, {
    mode: "vega-lite", actions: false, renderer: "svg", ast: true, logLevel: 1,
  });
  const width = plot.querySelector("svg").getAttribute("width");
  plot.style.setProperty("--chart-width", `${width}px`);
  const isScrollable = plot.scrollWidth > plot.clientWidth;
  figure.querySelector(".scroll-hint").hidden = !isScrollable;
  if (isScrollable) plot.tabIndex = 0;
}

document.querySelectorAll("[data-progress]").forEach((bar) => pollProgress(bar));
for (const figure of document.querySelectorAll("[data-chart]")) {
  const details = figure.closest("details");
  // It may have been opened while Vega was still loading.
  if (details && !details.open) details.addEventListener("toggle", () => renderChart(figure), { once: true });
  else renderChart(figure);
  figure.querySelector("select")?.addEventListener("change", () => renderChart(figure));
}
for (const part of document.querySelectorAll("[data-part]")) {
  fetch(part.dataset.part).then(async (r) => { if (r.ok && !r.redirected) part.innerHTML = await r.text(); });
}
