"use strict";
{
  const steps = JSON.parse(document.getElementById("slider-steps").textContent);
  const input = document.getElementById("threshold");
  const show = () => {
    const step = steps[input.valueAsNumber];
    for (const cell of document.querySelectorAll("#slider [data-shows]")) {
      cell.textContent = step[cell.dataset.shows];
    }
    input.setAttribute("aria-valuetext", step.rule);
  };
  input.addEventListener("input", show);
  show();
}
