// Sorting and filters. The address holds their state, so that a view can be linked to.
const form = document.querySelector("form.filters");
const tables = [...document.querySelectorAll("table.listing")]
  .filter((table) => form && form.compareDocumentPosition(table) & Node.DOCUMENT_POSITION_FOLLOWING)
  .map((table) => ({
    body: table.tBodies[0],
    rows: [...table.tBodies[0].rows],
    heads: [...table.tHead.rows[0].cells].filter((head) => !head.classList.contains("plot")),
  }));
const state = new URLSearchParams(location.search);
const nameOf = (head) => head.textContent.trim().toLowerCase().replace(/\W+/g, "-");
const { compare } = new Intl.Collator("en", { numeric: true });

function sort({ body, rows, heads }) {
  const wanted = state.get("sort") ?? "";
  const sign = wanted.startsWith("-") ? -1 : 1;
  const column = heads.findIndex((head) => nameOf(head) === wanted.replace(/^-/, ""));
  heads.forEach((head, index) => {
    head.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending";
  });
  const numeric = column >= 0 && rows.some((row) => "key" in row.cells[column].dataset);
  const order = (a, b) => {
    if (!numeric) return sign * compare(a.textContent, b.textContent);
    // Cells without a figure come last, either way.
    return ("key" in b.dataset) - ("key" in a.dataset) || sign * (a.dataset.key - b.dataset.key) || 0;
  };
  const sorted = column < 0 ? rows : [...rows].sort((a, b) => order(a.cells[column], b.cells[column]));
  if (sorted.some((row, index) => row !== body.rows[index])) sorted.forEach((row) => body.append(row));
}

function filter() {
  const words = (state.get("filter") ?? "").toLowerCase().split(/\s+/);
  const verdict = form.elements.verdict?.value;
  const rows = tables.flatMap((table) => table.rows);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden =
      !words.every((word) => text.includes(word)) ||
      Boolean(verdict && row.querySelector(".plot") && !row.classList.contains(verdict)) ||
      Boolean(form.elements.marked?.checked && row.classList.contains("marked"));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  form.querySelector("output").value = shown < rows.length ? `${shown} of ${rows.length} rows` : "";
}

function change(name, value) {
  if (value) state.set(name, value);
  else state.delete(name);
  const address = new URL(location.href);
  address.search = state;
  history.replaceState(null, "", address);
}

if (form) {
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = state.has(field.name);
    else field.value = state.get(field.name) ?? "";
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    change(target.name, target.type === "checkbox" && !target.checked ? "" : target.value);
    filter();
  });
  for (const head of tables.flatMap((table) => table.heads)) {
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: head.textContent });
    head.replaceChildren(button);
    button.addEventListener("click", () => {
      const name = nameOf(head);
      const now = state.get("sort");
      change("sort", now === name ? `-${name}` : now === `-${name}` ? "" : name);
      tables.forEach(sort);
    });
  }
  form.hidden = false;
  tables.forEach(sort);
  filter();
}
