for (const form of document.querySelectorAll("form[data-busy-message]")) {
  const busyStatus = form.querySelector("[role=status]");
  form.addEventListener("submit", () => (busyStatus.textContent = form.dataset.busyMessage));
  addEventListener("pageshow", () => (busyStatus.textContent = ""));
  // A file's path is part of its identity, and the server would keep only its name.
  form.addEventListener("formdata", ({ formData }) => {
    formData.delete("folder");
    for (const file of form.elements.folder?.files ?? []) {
      formData.append("folder", file, encodeURIComponent(file.webkitRelativePath || file.name));
    }
  });
  // Typing an author makes an anonymous work known, where the user can see and reverse it.
  form.addEventListener("input", ({ target }) => {
    if (!target.name.startsWith("row-")) return;
    form.dataset.edited = "true";
    if (!target.name.endsWith("-author")) return;
    const status = target.closest("tr").querySelector("select");
    const [from, to] = target.value.trim() ? ["anonymous", "known"] : ["known", "anonymous"];
    if (status.value === from) status.value = to;
  });
  // A link to another page of the table first saves the edits of this page.
  form.addEventListener("click", (event) => {
    const link = event.target.closest("a[href*='page=']");
    if (!link || !form.dataset.edited) return;
    event.preventDefault();
    const button = form.querySelector("[name=save]");
    button.value = new URL(link.href).searchParams.get("page");
    form.requestSubmit(button);
  });
}
