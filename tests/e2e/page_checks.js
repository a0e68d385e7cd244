// reports.bats appends this to the page. It uses the page as a reader would, compares what it sees
// with the commands' JSON, and replaces the document with "passed", or with what differed.
export {};

/**
 * @typedef {{namespace: string, kind: string, name: string}} Named
 * @typedef {Named & {gpu: {status: string, monthlyCostUSD?: number, utilizationAvg?: number}}} Workload
 * @typedef {{name: string, nodes: number, plannedNodes: number, gpus: number, plannedGPUs: number}} Pool
 * @typedef {{billUSD: number, idleUSD: number, monthlySavingsUSD: number, actions: {message: string}[]}} Overview
 * @typedef {{pools: Pool[], workloads: (Named & {changed: boolean})[]}} Plan
 * @type {{hostile: string, overview: Overview, plan: Plan, workloads: Workload[]}}
 */
const {hostile, overview, plan, workloads} = JSON.parse(document.querySelector("#expected")?.textContent ?? "");

/** @type {string[]} */
const failures = [];

/** @type {(what: string, actual: unknown, expected: unknown) => void} */
const check = (what, actual, expected) => {
  if (JSON.stringify(actual) !== JSON.stringify(expected))
    failures.push(`${what}: ${JSON.stringify(actual)} is not ${JSON.stringify(expected)}`);
};

/** @type {(selector: string, parent?: ParentNode) => HTMLElement[]} */
const find = (selector, parent = document) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
/** @type {(selector: string, parent?: ParentNode) => HTMLElement[]} */
const visible = (selector, parent) => find(selector, parent).filter(found => found.offsetHeight > 0);
/** @type {(selector: string, parent?: ParentNode) => string[]} */
const texts = (selector, parent) => visible(selector, parent).map(found => found.textContent ?? "");
/** @type {(text?: string) => number} */
const number = (text = "") => parseFloat(text.replace(/[$,≤≥]/g, ""));
/** @type {(actual: number, expected: number | undefined, slack?: number) => boolean} */
const near = (actual, expected, slack = 0.51) => expected === undefined ? isNaN(actual) : Math.abs(actual - expected) <= slack;
/** @type {(items: Named[]) => string[]} */
const namesOf = items => items.map(item => item.name);
const listed = () => texts("#workloads tbody th button");

/** @type {(selector: string, value: string) => void} */
const choose = (selector, value) => {
  for (const control of find(selector)) Object.assign(control, {value}).dispatchEvent(new Event("input"));
};

function checkFigures() {
  const [bill = NaN, idle = NaN, saving = NaN] = texts("#headline strong").map(number);
  check("the bill", near(bill, overview.billUSD), true);
  check("its idle part", near(idle, overview.idleUSD), true);
  check("the saving", near(saving, overview.monthlySavingsUSD), true);

  const actions = texts("#actions li"), messages = overview.actions.map(action => action.message);
  check("what to do first", actions.map((text, i) => text.slice(0, messages[i]?.length)), messages);

  const teams = find("#teams > table td:nth-child(3)").map(cell => number(cell.textContent ?? "") || 0);
  check("the teams add up to the bill", near(teams.reduce((a, b) => a + b), overview.billUSD, teams.length), true);

  const drawn = [".today .node", ".today .node i", ".after .keep, .after .join", ".after .keep i, .after .join i"];
  check("the pools", find(".pool").map(pool => [find("h3", pool)[0]?.textContent, ...drawn.map(part => find(part, pool).length)]).sort(),
    plan.pools.map(pool => [pool.name, pool.nodes, pool.gpus, pool.plannedNodes, pool.plannedGPUs]).sort());
}

function checkRows() {
  check("the first rows", listed(), namesOf(workloads.slice(0, 20)));
  while (visible("#more").length > 0) find("#more")[0]?.click();
  check("all the rows", listed(), namesOf(workloads));
  find("#workloads tbody").forEach((row, i) => {
    const [use = NaN, , cost = NaN] = texts(".number", row).map(number), gpu = workloads[i]?.gpu;
    check(`use, cost and chart of row ${i}`, [near(use, gpu?.utilizationAvg), near(cost, gpu?.monthlyCostUSD), find("svg", row).length > 0],
      [true, true, gpu?.utilizationAvg !== undefined]);
  });

  const [first] = find("#workloads tbody th button");
  check("details before a click", visible(".detail").length, 0);
  first?.click();
  check("details after it", [visible(".detail").length, first?.getAttribute("aria-expanded")], [1, "true"]);
}

function checkSorting() {
  const heading = find("#workloads thead button").find(button => button.textContent === "Mean use");
  const known = workloads.flatMap(({gpu}) => gpu.utilizationAvg ?? []).sort((a, b) => a - b);

  for (const direction of ["descending", "ascending"]) {
    heading?.focus();
    heading?.click();
    known.reverse();
    check(`${direction}, with the unknown last`, texts("[data-label='Mean use']").every((text, i) => near(number(text), known[i])), true);
    check("the heading", [heading?.parentElement?.getAttribute("aria-sort"), document.activeElement === heading], [direction, true]);
  }
}

function checkFilters() {
  /** @type {[string, string, Named[]][]} */
  const filters = [
    ["#search", "RANK", workloads.filter(({name}) => name.includes("rank"))],
    ["#search", hostile, workloads.filter(({name}) => name.includes(hostile))],
    ["[name=status]", "idle", workloads.filter(({gpu}) => gpu.status === "idle")],
    ["[name=team]", hostile, workloads.filter(({namespace}) => namespace === "checkout")],
    ["[name=change]", "yes", plan.workloads.filter(({changed}) => changed)],
  ];

  for (const [selector, value, expected] of filters) {
    choose(selector, value);
    check(`${selector} has rows to match`, expected.length > 0, true);
    check(`${selector} ${value}`, listed().sort(), namesOf(expected).sort());
    choose(selector, "");
  }
}

function checkDocument() {
  check("markup from names, and outside links", find("img, [onfocus], [href], [src]").length, 0);
  check("a node's name", find(".node").some(node => node.title === hostile), true);
  check("controls that the keyboard cannot reach", visible("button, input, select, summary").filter(control => control.tabIndex < 0).length, 0);

  for (const details of find("details")) details.setAttribute("open", "");
  document.body.style.width = "360px";
  check("it has the phone's layout", matchMedia("(max-width: 700px)").matches, true);
  check("its width there", document.body.scrollWidth, 360);
}

for (const part of [checkFigures, checkRows, checkSorting, checkFilters, checkDocument]) part();
document.documentElement.textContent = failures.join("\n") || "passed";
