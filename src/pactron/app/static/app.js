"use strict";
// The server makes every page. This sends its forms, and patches the page in place with the next one.
(() => {
  const POLL_MS = 200;
  const PAUSE_MS = 350; // After an action, before slow work may start.
  const NO_SERVER = "The app does not answer. If it was closed, start it again: your study is saved.";
  const page = () => document.getElementById("page");
  const announce = (text) => (document.getElementById("announcer").textContent = text);
  let queue = Promise.resolve(); // One request at a time, so that each starts from the page before it.
  let timer = 0;
  let wantsDownload = false;
  let inputs = 0; // Numbers each change to a field.
  let waiting = 0; // The user's own requests that are not yet answered.

  const inTurn = (work) => (queue = queue.then(work).catch(() => complain(document.querySelector("h1"), NO_SERVER)));

  function sending(change) {
    document.body.classList.toggle("sending", (waiting += change) > 0);
  }

  function asked(work) {
    sending(1);
    inTurn(work).then(() => sending(-1));
  }

  // What the user has typed, opened or focused stays as it is.
  function patch(old, fresh) {
    if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old.dataset.script) return;
    if (fresh.hasAttribute("data-unfold") && !old.hasAttribute("data-unfold")) old.open = true; // It is needed now.
    for (const { name } of [...old.attributes]) {
      if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value && name !== "open") old.setAttribute(name, value);
    }
    const kind = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
    const left = [...old.childNodes].filter((node) => !node.dataset?.complaint);
    for (const child of [...fresh.childNodes]) {
      const place = child.nodeType === Node.ELEMENT_NODE || left[0]?.nodeType === child.nodeType
        ? left.findIndex((node) => kind(node) === kind(child))
        : -1;
      if (place < 0) {
        old.insertBefore(child, left[0] ?? null);
      } else {
        const passed = left.splice(0, place + 1);
        patch(passed.pop(), child);
        for (const node of passed) node.remove();
      }
    }
    for (const node of left) node.remove();
  }

  async function refresh(inHaste = false) {
    clearTimeout(timer);
    const response = await fetch(location.href, { headers: inHaste ? { "X-In-Haste": "yes" } : {} });
    const text = await response.text();
    const fresh = new DOMParser().parseFromString(text, "text/html");
    for (const part of fresh.querySelectorAll("noscript")) part.remove();
    if (!fresh.getElementById("page")) return complain(document.querySelector("h1"), text);
    const focused = document.activeElement;
    const section = focused?.closest("section[id]")?.id;
    patch(page(), fresh.getElementById("page"));
    document.title = fresh.title;
    if (focused && !focused.isConnected) refocus(focused.id, section);
    settle(inHaste ? PAUSE_MS : POLL_MS);
  }

  function refocus(id, section) {
    const near = document.getElementById(id) ?? document.getElementById(section)?.querySelector("button, select, a");
    (near ?? document.getElementById("main")).focus({ preventScroll: true });
  }

  function settle(delay) {
    for (const part of document.querySelectorAll("[data-script]:not([data-running])")) {
      part.dataset.running = "yes";
      part.append(Object.assign(document.createElement("script"), { src: part.dataset.script }));
    }
    if (page().hasAttribute("data-busy")) {
      timer = setTimeout(() => inTurn(refresh), delay);
    } else if (wantsDownload) {
      wantsDownload = false;
      document.getElementById("download")?.click();
    }
  }

  function clearComplaints() {
    for (const old of document.querySelectorAll("[data-complaint]")) old.remove();
    for (const field of document.querySelectorAll("form[action] [aria-invalid]")) field.removeAttribute("aria-invalid");
  }

  // A sentence beside its cause. The server's is HTML in which it has escaped the user's text.
  function complain(cause, text, isHtml = false) {
    clearComplaints();
    const box = document.createElement("div");
    box.dataset.complaint = "yes";
    if (isHtml) {
      box.append(...new DOMParser().parseFromString(text, "text/html").body.childNodes);
    } else {
      box.append(Object.assign(document.createElement("div"), { className: "fault", role: "alert", textContent: text }));
    }
    const anchor = cause.isConnected ? cause : document.querySelector("h1");
    (anchor.closest("table, .actions, .heading, .bar") ?? anchor).after(box);
    box.scrollIntoView({ block: "nearest" });
  }

  async function follow(form, status, text) {
    if (status !== 200) {
      if (status === 422) await refresh();
      complain(form, text, status === 422);
      const fields = form.querySelectorAll("input:not([type=hidden]), textarea");
      if (fields.length === 1) fields[0].setAttribute("aria-invalid", "true");
      return;
    }
    clearComplaints();
    const answer = JSON.parse(text);
    if (answer.closed) return showClosed();
    const next = new URL(answer.go ?? location.href, location.href);
    if (next.pathname !== location.pathname) {
      sending(1); // Until the next page comes.
      return location.assign(next);
    }
    history.replaceState(null, "", next);
    await refresh(true);
  }

  function showClosed() {
    clearTimeout(timer);
    const main = document.createElement("main");
    main.className = "frame";
    main.append(Object.assign(document.createElement("h1"), { textContent: "pactron has stopped. Your studies are saved, and you can close this tab." }));
    page().replaceWith(main);
  }

  const fieldsOf = (form, submitter) => new URLSearchParams(new FormData(form, submitter));

  function send(form, submitter) {
    const body = fieldsOf(form, submitter);
    const sent = String(fieldsOf(form));
    const action = form.getAttribute("action");
    if (form.pending === sent) return; // Enter in a field also changes it.
    form.pending = sent;
    asked(async () => {
      try {
        body.set("revision", page().dataset.revision);
        const response = await fetch(action, { method: "POST", body });
        const text = await response.text();
        const untouched = String(fieldsOf(form)) === sent;
        await follow(form, response.status, text);
        if (response.ok && untouched && String(fieldsOf(form)) === sent && !form.classList.contains("sentence")) form.reset();
      } finally {
        form.pending = null;
      }
    });
  }

  // A form takes the next page's values, unless the user has typed in it since that page was asked for.
  function stay(address) {
    const before = inputs;
    asked(async () => {
      clearComplaints();
      history.replaceState(null, "", address);
      await refresh(true);
      for (const form of document.querySelectorAll("form[data-auto]")) {
        if ((form.lastInput ?? 0) <= before) form.reset();
      }
    });
  }

  function upload(form, file) {
    if (!file) return;
    if (file.size > Number(form.dataset.upload) * 1e9) {
      return complain(form, `The file is larger than the app's limit of ${form.dataset.upload} GB. Save it as Parquet or in a zip file.`);
    }
    const address = new URL(form.getAttribute("action"), location.href);
    address.searchParams.set("name", file.name);
    const bar = form.querySelector("progress");
    const request = new XMLHttpRequest();
    request.upload.onprogress = (event) => Object.assign(bar, { hidden: false, value: event.loaded / event.total });
    request.onerror = () => complain(form, "The file could not be copied. If it is a folder, choose the table inside it.");
    request.onload = () => asked(() => follow(form, request.status, request.responseText));
    request.onloadend = () => {
      sending(-1);
      bar.hidden = true;
      form.reset();
    };
    sending(1);
    request.open("POST", address);
    request.send(file);
  }

  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!form.hasAttribute("action")) return;
    event.preventDefault();
    if (event.submitter?.getAttribute("aria-disabled") === "true") return;
    if (form.getAttribute("method") === "get") stay(`${form.getAttribute("action")}?${fieldsOf(form, event.submitter)}`);
    else send(form, event.submitter);
  });

  document.addEventListener("input", ({ target }) => {
    if (target.form) target.form.lastInput = ++inputs;
  });

  document.addEventListener("change", ({ target }) => {
    if (target.form?.dataset.upload) upload(target.form, target.files[0]);
    else if (target.form?.hasAttribute("data-auto")) target.form.requestSubmit();
  });

  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[data-stay]");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      wantsDownload = link.hasAttribute("data-download");
      stay(link.href);
    }
    const button = event.target.closest("[data-copy]");
    if (button) {
      const code = document.getElementById(button.dataset.copy);
      getSelection().selectAllChildren(code);
      await navigator.clipboard.writeText(code.textContent);
      button.firstChild.nodeValue = "Copied";
      announce("Copied.");
    }
  });

  // A file that is dropped anywhere goes to the page's one drop zone, and never replaces the page.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const zone = [...document.querySelectorAll("[data-upload]")].find((form) => !form.closest("details:not([open])"));
      zone?.classList.toggle("over", name === "dragover");
      if (zone && name === "drop") upload(zone, event.dataTransfer.files[0]);
    });
  }

  // Another tab may have changed the study meanwhile.
  document.addEventListener("visibilitychange", () => document.hidden || !page() || inTurn(refresh));
  window.addEventListener("pageshow", (event) => event.persisted && location.reload());
  settle(POLL_MS);
})();
