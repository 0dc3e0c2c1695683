// Make Unfold's clickable elements operable by keyboard, and hide icon names from screen readers.
document.addEventListener("DOMContentLoaded", () => {
  const controls = ".filter-open-button, [class*='group/navigation-user'], nav :is(a, h2)[x-on\\:click]:not([href])";
  for (const control of document.querySelectorAll(controls)) {
    control.role = "button";
    control.tabIndex = 0;
    control.addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      control.click();
    });
  }
  for (const icon of document.querySelectorAll(".material-symbols-outlined")) {
    const control = icon.closest("a, button");
    if (control?.textContent.trim() !== icon.textContent.trim()) icon.ariaHidden = "true";
  }
  for (const input of document.querySelectorAll("td :is(input, select):not([type=hidden], [aria-label])")) {
    input.ariaLabel = input.name.split("-").at(-1);
  }
  for (const region of document.querySelectorAll(".scroll")) region.tabIndex = 0;
});

// Unfold copies a chosen file's name into the nearest text input, such as the corpus name.
// Scripts that need to observe a plain file input listen for "input" instead.
document.addEventListener("change", (event) => event.target.matches(".field [type=file]") && event.stopPropagation(), true);
