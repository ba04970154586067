// What each kernel uses, against its budget, or against the hardware's limit where no budget is lower.

const RESOURCES = { shared: "Shared bytes", registers: "Registers", scratch: "Scratch bytes" };

function limitOf(kernel, resource) {
  const [budget, hardware] = [kernel.budget[resource], kernel.limits[resource]];
  const isBudget = budget != null && budget <= (hardware ?? Infinity);
  return isBudget ? { most: budget, owner: "budget" } : { most: hardware, owner: "limit" };
}

function fullness(kernel, resource) {
  const { most } = limitOf(kernel, resource);
  return kernel[resource] && most != null ? kernel[resource] / Math.max(most, 0.5) : 0;
}

const ORDERS = {
  "closest to a limit": (kernel) => Math.max(...Object.keys(RESOURCES).map((each) => fullness(kernel, each))),
  "most shared memory": (kernel) => kernel.shared,
  "most registers": (kernel) => kernel.registers ?? 0,
  "most scratch": (kernel) => kernel.scratch ?? 0,
  "most spills": (kernel) => kernel.spills ?? 0,
  "fewest waves": (kernel) => -(kernel.occupancy?.waves ?? 1000),
};

function resourcesSection() {
  const kernels = page.kernels ?? report.kernels;
  if (!kernels.length) return null;
  const search = h("input", { type: "search", placeholder: "Kernel, file or architecture" });
  const order = h("select", Object.keys(ORDERS).map((name) => h("option", name)));
  const holder = h("div.resources");
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const textOf = (kernel) => `${nameOf(kernel.name)} ${kernel.artifact} ${kernel.arch}`.toLowerCase();
    const rows = kernels
      .filter((kernel) => words.every((word) => textOf(kernel).includes(word)))
      .map((kernel) => ({ kernel, rank: ORDERS[order.value](kernel) }))
      .sort((one, other) => other.rank - one.rank);
    const headings = ["Kernel", ...Object.values(RESOURCES), "Spills", "Waves on a SIMD"];
    holder.replaceChildren(table("Kernel resources", headings, rows, (row) => resourceCells(row.kernel), 20));
  };
  const filters = h("div.filters", { oninput: show }, h("label.text", "Text", search), h("label", "Order", order));
  show();
  return section("resources", "Kernel resources", kernels.length, kernels.length > 1 && filters, holder);
}

function resourceCells(kernel) {
  const { occupancy, spills } = kernel;
  return [
    kernelLabel(kernel.name, kernel),
    ...Object.keys(RESOURCES).map((resource) => resourceMeter(kernel, resource)),
    spills == null ? unrecorded() : number(spills),
    occupancy
      ? [`${occupancy.waves} of ${occupancy.most}`, occupancy.limited_by && h("small", `limited by ${occupancy.limited_by}`)]
      : unrecorded(),
  ];
}

function resourceMeter(kernel, resource) {
  if (kernel[resource] == null) return unrecorded();
  const { most, owner } = limitOf(kernel, resource);
  const used = (resource === "scratch" && kernel.dynamic_stack ? "at least " : "") + number(kernel[resource]);
  if (most == null) return used;
  const isOver = kernel[resource] > most;
  return meter(fullness(kernel, resource), used, `${isOver ? "over" : "of"} ${owner} ${number(most)}`, isOver);
}

function meter(share, value, words, isOver = false) {
  const bar = h("span.bar", { style: { width: `${100 * Math.min(share, 1)}%` } });
  return h(isOver ? "div.meter.over" : "div.meter", h("span", h("b", value), " ", h("small", words)), h("span.track", share > 0 && bar));
}

function kernelLabel(symbol, { artifact, arch }) {
  return h("div.kernel", h("code", { title: symbol }, clipped(nameOf(symbol))), h("small", joined(clipped(artifact), arch)));
}

const unrecorded = () => h("span.quiet", { title: "the format does not record it" }, "–");
