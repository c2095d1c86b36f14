
afterRender.push(() => {
  const count = () => {
    document.querySelector("p").textContent = items.filter((item) => !item.bought).length + " left to buy";
  };
  document.querySelectorAll("li label").forEach((label, i) => {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: items[i].bought });
    box.onchange = () => { items[i].bought = box.checked; count(); };
    label.prepend(box, " ");
  });
  count();
});
