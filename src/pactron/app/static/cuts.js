"use strict";
// The plot of a column's bins: a cut is dragged, or added by a click. Both fill in the forms of the table.
(() => {
  let dragged = null;

  function nearestStop(event, low, high) {
    const plot = document.getElementById("bin-plot");
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(plot.getScreenCTM().inverse());
    const stops = JSON.parse(plot.dataset.stops).filter(([at]) => at > low + 0.5 && at < high - 0.5);
    return stops.sort((a, b) => Math.abs(a[0] - x) - Math.abs(b[0] - x))[0];
  }

  document.addEventListener("pointerdown", (event) => {
    const handle = event.target.closest("#bin-plot .cut");
    if (!handle) return;
    event.preventDefault();
    handle.setPointerCapture(event.pointerId);
    dragged = { handle, start: event.clientX, cut: null };
  });

  document.addEventListener("pointermove", (event) => {
    if (!dragged || (dragged.cut === null && Math.abs(event.clientX - dragged.start) < 3)) return;
    const { handle } = dragged;
    const stop = nearestStop(event, Number(handle.dataset.from), Number(handle.dataset.to));
    if (!stop) return;
    handle.setAttribute("transform", `translate(${stop[0]})`);
    handle.querySelector("text").textContent = dragged.cut = stop[1];
  });

  document.addEventListener("pointerup", () => {
    if (dragged?.cut) {
      const field = document.getElementById(`cut-${dragged.handle.dataset.bin}`);
      field.value = dragged.cut;
      field.form.requestSubmit();
    }
    dragged = null;
  });

  document.addEventListener("pointercancel", () => (dragged = null));

  document.addEventListener("click", (event) => {
    const bar = event.target.closest("#bin-plot .splits");
    if (!bar) return;
    const { x, width } = bar.querySelector("rect").getBBox();
    const form = document.getElementById("split-at");
    form.elements.bin.value = bar.dataset.bin;
    form.elements.cut.value = nearestStop(event, x, x + width)?.[1] ?? "";
    form.requestSubmit();
  });
})();
