// The question form: searchable lists, the live summary, method settings and dropped files.
const form = document.getElementById("question");
const summary = document.getElementById("summary");
const renderedOptions = new WeakMap();
let previewController, previewTimer;

function buildFormData() {
  const data = new FormData(form);
  data.delete("file");
  data.set("file_name", form.elements.file?.files[0]?.name ?? "");
  return data;
}

function createOption(name, [value, label, detail]) {
  const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const option = create("label");
  option.append(
    create("input", { type: "checkbox", name, value }),
    create("span", { textContent: label, title: label }),
    create("small", { textContent: detail }),
  );
  return option;
}

// Checked options stay, first. An unchanged list is not replaced, which preserves the focus.
function renderOptions(picker, options) {
  if (!options || renderedOptions.get(picker) === JSON.stringify(options)) return;
  renderedOptions.set(picker, JSON.stringify(options));
  const list = picker.querySelector(".picker-options");
  const checked = new Map([...list.querySelectorAll(":checked")].map((box) => [box.value, box.parentElement]));
  for (const option of [...list.children]) if (!option.firstChild.checked) option.remove();
  for (const option of options) {
    const existing = checked.get(option[0]);
    if (existing) [existing.children[1].textContent, existing.children[2].textContent] = option.slice(1);
    else list.append(createOption(picker.dataset.name, option));
  }
  list.querySelectorAll("input").forEach((box, index) => (box.tabIndex = index ? -1 : 0));
}

// A list is one tab stop, within which the arrow keys move the focus.
function handlePickerKey(event) {
  const inputs = [...(event.target.closest(".picker")?.querySelectorAll("input") ?? [])];
  const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
  if (!inputs.length || step === undefined) return;
  event.preventDefault(); // Enter would submit the form
  inputs[inputs.indexOf(event.target) + step]?.focus();
}

// A response to earlier input is discarded, and the summary is busy until the next one arrives.
function invalidatePreview() {
  clearTimeout(previewTimer);
  previewController?.abort();
  summary.ariaBusy = "true";
}

async function updatePreview() {
  invalidatePreview();
  const { signal } = (previewController = new AbortController());
  const pickers = form.querySelectorAll(".picker");
  const body = buildFormData();
  for (const { dataset } of pickers) body.append("pickers", `${dataset.name} ${dataset.source}`);
  try {
    const preview = await (await fetch(form.dataset.preview, { method: "POST", body, signal })).json();
    summary.innerHTML = preview.summary;
    for (const picker of pickers) renderOptions(picker, preview.options[picker.dataset.name]);
  } catch {
    if (signal.aborted) return;
    summary.textContent = "The summary could not be loaded.";
  }
  summary.ariaBusy = "false";
}

// Replace the method's settings, and preserve the rest of the form.
async function loadSettings() {
  const method = form.elements.method.value;
  const response = await fetch("", { method: "POST", body: buildFormData() });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (form.elements.method.value !== method) return;
  document.getElementById("method-settings").replaceWith(page.getElementById("method-settings"));
  updatePreview();
}

function focusField(name) {
  const input = form.elements[`search-${name}`] ?? form.elements[name];
  if (!input?.focus) return;
  for (const details of form.querySelectorAll("details")) details.open ||= details.contains(input);
  input.scrollIntoView({ block: "center" });
  input.focus();
}

function appendBlankPair(row) {
  const blankRow = row.cloneNode(true);
  for (const input of blankRow.children) input.value = "";
  row.after(blankRow);
}

if (form) {
  form.addEventListener("input", ({ target }) => {
    if (target.matches(".pairs > :last-child > *")) appendBlankPair(target.parentElement);
    invalidatePreview();
    if (target.name === "method") return loadSettings();
    previewTimer = setTimeout(updatePreview, 150);
  });
  form.addEventListener("keydown", handlePickerKey);
  form.addEventListener("click", ({ target }) => target.hash && focusField(target.hash.slice(1)));
  for (const type of ["dragover", "drop"]) {
    form.addEventListener(type, (event) => {
      if (!form.elements.file || !event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (type !== "drop") return;
      form.elements.file.files = event.dataTransfer.files;
      focusField("file");
      updatePreview();
    });
  }
  updatePreview();
  // Unfold hides the page until Alpine has started, and a hidden input cannot take the focus.
  addEventListener("load", () => location.hash && focusField(location.hash.slice(1)));
}
