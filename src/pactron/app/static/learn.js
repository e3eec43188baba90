"use strict";
// The plane: a click fills in the form for a point, and Play presses Step. The server makes every update.
(() => {
  const STEP_MS = 900;
  const byId = (id) => document.getElementById(id);
  const isOff = (button) => !button || button.getAttribute("aria-disabled") === "true";
  let player = 0;
  let clicks = Promise.resolve();

  function play(on) {
    clearInterval(player);
    document.body.classList.toggle("playing", on);
    if (!on) return;
    const step = () => (isOff(byId("step")) ? play(false) : byId("steps").requestSubmit(byId("step")));
    player = setInterval(step, STEP_MS);
    step();
  }

  // The form holds the points so far, so each click waits for the answer to the one before.
  async function place(x, y, sign) {
    while (document.body.classList.contains("sending")) await new Promise((done) => setTimeout(done, 20));
    const form = byId("place");
    if (!form) return;
    const chosen = form.elements.sign.value;
    Object.entries({ x1: x, x2: y, sign }).forEach(([name, value]) => (form.elements[name].value = value));
    form.requestSubmit(byId(document.querySelector(`[data-at="${x},${y}"]`) ? "remove" : "add"));
    form.elements.sign.value = chosen;
  }

  document.addEventListener("click", (event) => {
    const control = event.target.closest("button, a, #plane");
    if (!control) return;
    play(control.id === "play" && !document.body.classList.contains("playing"));
    if (control.id !== "plane") return;
    const spot = new DOMPoint(event.clientX, event.clientY).matrixTransform(control.getScreenCTM().inverse());
    const [x, y] = [spot.x, -spot.y].map((each) => Math.round(each / control.dataset.unit));
    const sign = byId("place").elements.sign.value;
    if (Math.max(Math.abs(x), Math.abs(y)) <= control.dataset.reach) clicks = clicks.then(() => place(x, y, sign));
  });
})();
