
items = JSON.parse(localStorage.items ?? "[]");
addEventListener("pagehide", () => { localStorage.items = JSON.stringify(items); });
render();
