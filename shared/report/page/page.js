// Sorts, filters and opens the rows that the C code wrote. It computes no figure, and writes no
// markup. `make lint` checks its types.
"use strict";

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} parent
 * @returns {T[]}
 */
function all(selector, type, parent = document) {
  return [...parent.querySelectorAll(selector)].flatMap(found => found instanceof type ? [found] : []);
}

const collator = new Intl.Collator("en", {numeric: true});

/**
 * Sorts a table that has a body for each row. Unknown values come last in both directions.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const isNumber = heading.classList.contains("number"), before = heading.getAttribute("aria-sort");
  const ascends = before ? before === "descending" : !isNumber;
  const rows = [...table.tBodies].map(body => {
    const cell = body.rows[0]?.cells[heading.cellIndex];
    return {body, value: cell?.dataset["value"] ?? (isNumber ? "" : cell?.textContent ?? "")};
  });

  rows.sort((a, b) => {
    if (a.value === "" || b.value === "") return Number(a.value === "") - Number(b.value === "");
    const order = isNumber ? Number(a.value) - Number(b.value) : collator.compare(a.value, b.value);
    return ascends ? order : -order;
  });
  for (const {body} of rows) table.append(body);
  for (const other of all("[aria-sort]", HTMLElement, table)) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
  table.dispatchEvent(new Event("sorted"));
}

/** @param {HTMLTableElement} table */
function setUpWorkloads(table) {
  const [search] = all("#search", HTMLInputElement), [count] = all("#count", HTMLElement);
  const [more] = all("#more", HTMLButtonElement), [teams] = all("select[name=team]", HTMLSelectElement);
  const selects = all(".filters select", HTMLSelectElement);
  if (!search || !count || !more || !teams) return;

  const firstLimit = Number(table.dataset["rows"]);
  let limit = firstLimit;

  const update = () => {
    const words = search.value.toLowerCase().split(/[\s/]+/);
    const chosen = selects.filter(select => select.value !== "");
    let matches = 0;

    for (const body of [...table.tBodies]) {
      const name = body.rows[0]?.cells[0]?.textContent?.toLowerCase() ?? "";
      const isMatch = words.every(word => name.includes(word)) &&
        chosen.every(select => body.dataset[select.name] === select.value);
      if (isMatch) matches++;
      body.classList.toggle("unlisted", !isMatch || matches > limit);
    }
    const total = table.tBodies.length;
    count.textContent = `Showing ${Math.min(matches, limit)} of ${matches}` +
      (matches < total ? ` that match, out of ${total}.` : ".");
    more.hidden = matches <= limit;
  };

  const names = new Set([...table.tBodies].map(body => body.dataset["team"] ?? ""));
  for (const name of [...names].sort(collator.compare)) teams.add(new Option(name, name));
  for (const control of [search, ...selects]) {
    control.addEventListener("input", () => {
      limit = firstLimit;
      update();
    });
  }
  more.addEventListener("click", () => {
    const shown = limit;
    limit *= 5;
    update();
    all("tbody:not(.unlisted) th button", HTMLElement, table)[shown]?.focus();
  });
  table.addEventListener("sorted", update);
  update();
}

document.addEventListener("click", ({target}) => {
  const button = target instanceof Element ? target.closest("th button") : null;
  const heading = button?.closest("th"), table = button?.closest("table"), body = button?.closest("tbody");

  if (button && body) button.setAttribute("aria-expanded", String(body.classList.toggle("open")));
  else if (heading && table) sortBy(table, heading);
});

all("#workloads table", HTMLTableElement).forEach(setUpWorkloads);
