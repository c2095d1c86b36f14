"use strict";
const form = document.getElementById("filters");
const more = document.getElementById("more");
const { words, show, category } = form.elements;
const features = [...document.querySelectorAll(".feature")];
const texts = new Map();
const pageSize = 50;
let limit = pageSize;

function textOf(feature) {
  if (!texts.has(feature)) {
    const parts = feature.querySelectorAll("summary .id, .name, .category, .words, .aside, .step span, pre");
    texts.set(feature, Array.from(parts, part => part.textContent).join("\n").toLowerCase());
  }
  return texts.get(feature);
}

// Only a page of the matches is laid out, so that typing stays quick on a long list.
function filter(newLimit) {
  limit = newLimit;
  const wanted = words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = [];
  let matches = 0;
  for (const feature of features) {
    const fits = (!show.value || feature.dataset.kinds.split(" ").includes(show.value)) &&
      (!category.value || feature.dataset.category === category.value) &&
      wanted.every(word => textOf(feature).includes(word));
    const hidden = !fits || ++matches > limit;
    if (feature.hidden !== hidden) feature.hidden = hidden;
    if (!hidden) shown.push(feature);
  }
  document.getElementById("matches").textContent = matches === features.length ? matches : `${matches} of ${features.length}`;
  document.getElementById("none").hidden = matches > 0;
  more.hidden = matches <= limit;
  more.textContent = `Show more (${matches - limit} left)`;
  return shown;
}

function reveal(hash) {
  const feature = features.find(f => `#${f.id}` === hash);
  if (!feature) return;
  feature.hidden = false;
  feature.open = true;
  feature.scrollIntoView();
  feature.firstElementChild.focus();
}

form.addEventListener("input", () => filter(pageSize));
form.addEventListener("submit", event => event.preventDefault());
more.addEventListener("click", () => {
  const seen = limit;
  filter(limit * 4)[seen].firstElementChild.focus();
});
addEventListener("hashchange", () => reveal(location.hash));
addEventListener("click", ({ target }) => {
  target.closest("figure button")?.parentElement.classList.toggle("large");
  const link = target.closest("a");
  if (link?.dataset.show) {
    form.reset();
    show.value = link.dataset.show;
    filter(pageSize);
  } else if (link) {
    reveal(link.hash); // Following the same link twice changes no hash.
  }
});
addEventListener("keydown", event => {
  if (event.key === "/" && !event.target.closest("form")) {
    event.preventDefault();
    words.focus();
  }
});

form.hidden = features.length === 0;
filter(pageSize);
reveal(location.hash);
