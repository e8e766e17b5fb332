// Building pages from nodes. Text only ever becomes a text node, so nothing from a user is read as markup.

const SVG_TAGS = new Set(["svg", "g", "rect", "circle", "line", "polyline", "text"]);

/** h("button.primary", {onclick}, "Sign"); the attributes are optional, and false or null children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-")) node.setAttribute(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

export const badge = (category) => category && h("span.badge", { "data-category": category }, category);
export const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);
export const field = (label, control) => h("label.field", label, control);
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const check = (label, checked, onchange, attributes = {}) =>
  h("label", h("input", { type: "checkbox", checked, onchange: (event) => onchange?.(event.target.checked), ...attributes }), " ", label);

export const select = (options, current, onchange, attributes = {}) =>
  h(
    "select",
    { onchange: (event) => onchange?.(event.target.value), ...attributes },
    options.map(([value, label]) => h("option", { value, selected: String(value) === String(current ?? "") }, label)),
  );

export const table = (headings, rows) => h("table", h("thead", h("tr", headings.map((name) => h("th", name)))), h("tbody", rows));

export function form(onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit(new FormData(event.target), event.target);
  };
  return h("form.stack", { onsubmit: submit }, children);
}

/** Resolves to the form's data, or to null when the dialog is dismissed. */
export function ask(title, confirm, ...children) {
  return new Promise((resolve) => {
    const accept = (data) => {
      resolve(data);
      dialog.close();
    };
    const buttons = h("div.row", confirm && h("button.primary", confirm), button(confirm ? "Cancel" : "Close", () => dialog.close()));
    const dialog = h("dialog", form(accept, h("h2", title), children, buttons));
    dialog.addEventListener("close", () => {
      resolve(null);
      dialog.remove();
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function chooseFiles(attributes, onchosen) {
  h("input", { type: "file", ...attributes, onchange: (event) => onchosen([...event.target.files]) }).click();
}

let toastTimer;
export function toast(message) {
  const node = document.getElementById("toast");
  fill(node, message[0].toUpperCase() + message.slice(1)).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (node.hidden = true), 6000);
}
