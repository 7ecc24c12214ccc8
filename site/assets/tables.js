// Each table that is long enough gets a filter and an order of its own. The address holds those of the table that was
// last changed, so that a view can be linked to. An address that names no table holds for every table.
const FEWEST_ROWS = 6;
const VERDICTS = ["slower", "faster", "no-change", "inconclusive"];
const collator = new Intl.Collator("en", { numeric: true });

function slug(text) {
  return text.trim().toLowerCase().replace(/\W+/g, "-");
}

// What a row shows at first sight, and the further names that it is found by.
function textOf(row) {
  const nodes = [...row.cells].flatMap((cell) => [...cell.childNodes]).filter((node) => node.nodeName !== "DETAILS");
  return [...nodes.map((node) => node.textContent), row.dataset.words ?? ""].join("\n");
}

function verdictOf(row) {
  return VERDICTS.find((name) => row.classList.contains(name));
}

// A number is found only as a whole, so "6.1" finds 6.1.0 and not 6.12. It is found in a cost only with its sign.
function patternFor(term) {
  const literal = term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const spacedFreely = literal.replace(/(?<=[a-z])[\s-]*(?=\d)/g, "[ -]?");
  const [startsWithDigit, endsWithDigit] = [/^\d/.test(term), /\d$/.test(term)];
  let pattern = spacedFreely;
  if (startsWithDigit) pattern = String.raw`(?<![\d+]|\d\.|[\s[]-)${pattern}`;
  // "zen 3" is no part of "Ryzen 3".
  if (endsWithDigit && /^[a-z]/.test(term)) pattern = `(?<![a-z])${pattern}`;
  if (endsWithDigit) pattern = String.raw`${pattern}(?!\d)`;
  return new RegExp(pattern, "i");
}

// A row must have every word. One or two digits belong to the word before them, as in "zen 3".
function patternsFor(typed) {
  const terms = typed.toLowerCase().match(/\S*[a-z]\s+\d\d?(?!\S)|\S+/g) ?? [];
  return terms.map(patternFor);
}

// A CPU family's row is also found by the name of any of its products.
function isSoldAs(row, typed) {
  const name = plainWords(typed).join(" ");
  return JSON.parse(row.dataset.patterns ?? "[]").some((pattern) => new RegExp(pattern).test(name));
}

function filter({ rows, texts, form }) {
  const fields = new FormData(form);
  const patterns = patternsFor(fields.get("filter"));
  const [verdict, workloadClass] = [fields.get("verdict"), fields.get("class")];
  rows.forEach((row, index) => {
    const hasEveryWord = patterns.every((pattern) => pattern.test(texts[index]));
    const lacksWord = !hasEveryWord && !isSoldAs(row, fields.get("filter"));
    const otherVerdict = verdict && verdictOf(row) && verdictOf(row) !== verdict;
    const otherClass = workloadClass && row.dataset.class !== workloadClass;
    const marked = fields.has("marked") && row.classList.contains("marked");
    row.hidden = Boolean(lacksWord || otherVerdict || otherClass || marked);
  });
  form.querySelector("output").value = whatIsShown(rows, fields);
}

// Paper has no fields, so this names all that was chosen.
function whatIsShown(rows, fields) {
  const [words, verdict, workloadClass] = [fields.get("filter").trim(), fields.get("verdict"), fields.get("class")];
  const choices = [
    words && `the words "${words}"`,
    workloadClass && `the class ${workloadClass}`,
    verdict && `the verdict "${verdict.replace("-", " ")}"`,
    fields.has("marked") && "no mark",
  ].filter(Boolean);
  if (choices.length === 0) return "";
  const shown = rows.filter((row) => !row.hidden);
  const count = `Showing ${shown.length} of ${rows.length} rows, with ${choices.join(" and ")}.`;
  const hasPublished = shown.some((row) => row.classList.contains("reported"));
  return verdict && hasPublished ? `${count} Published figures have no verdict, so they stay.` : count;
}

// Cells without a figure come last, in both directions.
function byFigure(first, second, sign) {
  const [hasFirst, hasSecond] = [first, second].map((cell) => "key" in cell.dataset);
  if (hasFirst && hasSecond) return sign * (first.dataset.key - second.dataset.key);
  return hasSecond - hasFirst;
}

function byText(first, second, sign) {
  return sign * collator.compare(first.textContent, second.textContent);
}

// A row and the rows that are parts of it move together.
function groupsOf(rows) {
  const groups = [];
  for (const row of rows) {
    if ("under" in row.dataset && groups.length > 0) groups.at(-1).push(row);
    else groups.push([row]);
  }
  return groups;
}

function sort({ body, heads, rows, form }) {
  const wanted = form.elements.sort.value;
  const descending = wanted.startsWith("-");
  const column = heads.findIndex((head) => slug(head.textContent) === wanted.replace(/^-/, ""));
  const groups = groupsOf(rows);
  for (const head of heads) head.removeAttribute("aria-sort");
  if (column >= 0) {
    heads[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    const cellOf = (group) => group[0].cells[column];
    const order = groups.some((group) => "key" in cellOf(group).dataset) ? byFigure : byText;
    groups.sort((first, second) => order(cellOf(first), cellOf(second), descending ? -1 : 1));
  }
  const sorted = groups.flat();
  if (sorted.some((row, index) => row !== body.rows[index])) sorted.forEach((row) => body.append(row));
}

function withoutIndex(path) {
  return path.replace(/index\.html$/, "");
}

function staysOnThisPage(link) {
  const samePage = link.origin === location.origin && withoutIndex(link.pathname) === withoutIndex(location.pathname);
  return samePage && link.hash;
}

function changed(view) {
  sort(view);
  filter(view);
  const chosen = [...new FormData(view.form)].filter(([, value]) => value);
  const address = new URL(location.href);
  address.search = new URLSearchParams(chosen.length > 0 ? [...chosen, ["table", view.name]] : []);
  history.replaceState(null, "", address);
}

// Each click goes on from ascending to descending, and from there to the page's own order.
function addSortButton(view, head) {
  const name = slug(head.textContent);
  const orders = [name, `-${name}`, ""];
  const field = view.form.elements.sort;
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: head.textContent });
  button.addEventListener("click", () => {
    field.value = orders[orders.indexOf(field.value || undefined) + 1];
    changed(view);
  });
  // A browser prints a button on a table's first sheet only, so style.css prints this name in its place.
  head.dataset.heading = head.textContent;
  head.replaceChildren(button);
}

// It offers only the choices that tell these rows apart.
function formFor(rows, label) {
  const form = document.getElementById("filters").content.querySelector("form").cloneNode(true);
  form.setAttribute("aria-label", `Narrow the table: ${label}`);
  const classes = new Set(rows.map((row) => row.dataset.class).filter(Boolean));
  for (const name of classes) form.elements.class.add(new Option(name));
  if (classes.size < 2) form.elements.class.closest("label").remove();
  if (!rows.some(verdictOf)) form.elements.verdict.closest("label").remove();
  if (!rows.some((row) => row.classList.contains("marked"))) form.elements.marked.closest("label").remove();
  return form;
}

function fillFromAddress({ form, name }) {
  const asked = new URLSearchParams(location.search);
  if ((asked.get("table") ?? name) !== name) return;
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = asked.has(field.name);
    else field.value = asked.get(field.name) ?? "";
  }
}

function setUpTable(table, number, tables) {
  const labelOf = (each) => each.getAttribute("aria-label");
  const namesakes = tables.slice(0, number).filter((other) => labelOf(other) === labelOf(table)).length;
  const label = namesakes > 0 ? `${labelOf(table)} ${namesakes + 1}` : labelOf(table);
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const heads = [...table.tHead.rows[0].cells].filter((head) => !head.classList.contains("plot"));
  const form = formFor(rows, label);
  const view = { name: slug(label), body, heads, rows, texts: rows.map(textOf), form };
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => changed(view));
  for (const head of heads) addSortButton(view, head);
  table.before(form);
  fillFromAddress(view);
  sort(view);
  filter(view);
  return view;
}

// A link to a row that a filter hides would lead nowhere, so that filter is lifted.
function reveal(hash) {
  const row = document.getElementById(hash.slice(1))?.closest("tr[hidden]");
  const view = views.find(({ rows }) => rows.includes(row));
  if (!view) return;
  view.form.reset();
  changed(view);
}

// The first page of a report is the answer, which is always shown whole.
function getsAFilter(table) {
  return table.tBodies[0].rows.length >= FEWEST_ROWS && !table.closest(".first-page");
}

const views = [...document.querySelectorAll("table.listing")].filter(getsAFilter).map(setUpTable);
reveal(location.hash);
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href]");
  if (!link || !staysOnThisPage(link)) return;
  reveal(link.hash);
  // Any other address would load the page again, and lose the filters.
  link.href = location.href.split("#")[0] + link.hash;
});
