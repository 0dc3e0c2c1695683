document.getElementById("passage")?.scrollIntoView();
