let items = [];
const afterRender = [];

function render() {
  document.querySelector("ul").replaceChildren(...items.map((item) => {
    const row = document.createElement("li");
    row.append(document.createElement("label"));
    row.firstChild.append(item.name);
    return row;
  }));
  afterRender.forEach((hook) => hook());
}

document.querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  const field = event.target.elements[0];
  items.push({ name: field.value, bought: false });
  field.value = "";
  render();
};
