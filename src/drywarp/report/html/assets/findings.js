// The findings and their filters. The filters live in the address, as in #kind=shared-race&q=gemm.

const FACETS = { severity: "Severity", kind: "Kind", arch: "Architecture", job: "Job" };
const FILTERS = [...Object.keys(FACETS), "q", "finding"];
const MOST_OPEN = 3; // so few findings are shown open

const entries = report.findings.map((finding, index) => ({ finding, view: page.views[index], text: null }));
const linkTo = (filters) => `#${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;

function filtersInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(FILTERS.map((name) => [name, given.get(name) ?? ""]));
}

function searchText({ id, kind, message, fix, artifact, arch, kernel, job, address, sites, details }) {
  const ofSites = sites.flatMap((site) => [site.instruction, sourceOf(site), nameOf(site.function)]);
  const ofDetails = details.map((detail) => detail.text);
  const parts = [id, kind, message, fix, artifact, arch, kernel, nameOf(kernel), job, address, ...ofSites, ...ofDetails];
  return parts.join("\n").toLowerCase();
}

function matching(filters) {
  const words = filters.q.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.keys(FACETS).filter((name) => filters[name]);
  return entries.filter(
    (entry) =>
      (!filters.finding || entry.finding.id === filters.finding) &&
      chosen.every((name) => entry.finding[name] === filters[name]) &&
      words.every((word) => (entry.text ??= searchText(entry.finding)).includes(word)),
  );
}

function findingsSection() {
  if (!entries.length) {
    const words = report.status === "passed" ? "No findings." : "No findings in what was checked.";
    return section("findings", "Findings", 0, h("p.card.quiet", words));
  }
  const search = h("input", { type: "search", name: "q", placeholder: "Kernel, file, instruction or id", "aria-keyshortcuts": "/" });
  const form = h("form.filters", { role: "search" }, h("label.text", "Text", search), Object.keys(FACETS).map(facet));
  const controls = [...form.elements];
  const [tally, list, foot] = [h("p.tally", { role: "status" }), h("div.findings"), h("div")];
  const built = section("findings", "Findings", entries.length, form, tally, list, foot);

  const show = (filters) => {
    const found = matching(filters);
    const isFiltered = Object.values(filters).some(Boolean);
    const words = `${isFiltered ? `${number(found.length)} of ` : ""}${counted(entries.length, "finding")}`;
    tally.replaceChildren(h("span", words), isFiltered ? h("a", { href: "#q=" }, "Show all") : "");
    foot.replaceChildren(paged(list, found, (entry) => findingRow(entry, found.length <= MOST_OPEN || entry === found[0])));
  };
  const followAddress = () => {
    const filters = filtersInAddress();
    for (const control of controls) control.value = filters[control.name];
    show(filters);
  };
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const filters = Object.fromEntries(controls.map((control) => [control.name, control.value]));
    show(filters);
    history.replaceState(null, "", linkTo(filters));
  });
  addEventListener("hashchange", () => {
    followAddress();
    if (location.hash.includes("=")) goTo(built.element);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
    event.preventDefault();
    search.focus();
  });
  followAddress();
  return built;
}

function facet(name) {
  const groups = groupBy(report.findings, (finding) => finding[name]);
  groups.delete(null);
  if (!groups.size) return null;
  const values = name === "severity" ? [...groups.keys()] : [...groups.keys()].sort();
  const options = values.map((value) =>
    Object.assign(h("option", `${clipped(value)} (${number(groups.get(value).length)})`), { value }),
  );
  return h("label", FACETS[name], h("select", { name }, h("option", { value: "" }, "all"), options));
}

/** Its body is built only when it is first opened. */
function findingRow({ finding, view }, isOpen) {
  const last = finding.sites.at(-1);
  const place = joined(...[nameOf(finding.kernel), last && sourceOf(last), finding.artifact, finding.arch].map((part) => part && clipped(part)));
  const row = h(
    `details.finding.${finding.severity}`,
    { "data-id": finding.id },
    h(
      "summary",
      h("span.labels", badge(finding.severity), h("code.kind", finding.kind)),
      h("span.headline", h("span.message", clipped(finding.message)), h("small", place)),
    ),
  );
  const fill = () => row.children.length === 1 && row.append(findingBody(finding, view));
  row.addEventListener("toggle", fill);
  row.open = isOpen;
  if (isOpen) fill();
  return row;
}

function findingBody(finding, view) {
  const facts = [
    ["message", finding.message.length > LONGEST_LABEL && finding.message],
    ["baseline", finding.accepted != null && `accepted: ${finding.accepted || "no reason given"}`],
    ["kernel", nameOf(finding.kernel)],
    ["in", joined(finding.artifact, finding.arch)],
    ["job", finding.job],
    ...finding.sites.map((site) => [site.role || "at", siteText(site)]),
    ["path", finding.path.length && pathText(finding)],
    ...finding.details.map((detail) => [detail.label, detail.text]),
  ].filter(([, text]) => text);
  const permalink = h("a", { href: linkTo({ finding: finding.id }) }, finding.id);
  return h(
    "div.body",
    finding.fix && h("p.fix", h("b", "Fix"), h("span", prose(finding.fix))),
    racePicture(finding, view[2]),
    codePanes(finding, view),
    h(
      "dl.facts",
      facts.map(([label, text]) => [h("dt", label), h("dd", linesOf(label, text))]),
      [h("dt", "link"), h("dd", permalink)],
    ),
  );
}

const linesOf = (label, text) => (label === "kernel" ? [text] : text.split("\n")).map((line) => h("div", line));

function siteText(site) {
  const numbers = { workgroup: site.workgroup && `(${site.workgroup})`, wave: site.wave, lane: site.lane };
  const who = Object.entries(numbers).filter(([, value]) => value != null).map((pair) => pair.join(" "));
  const callee = site.function && `in ${nameOf(site.function)}`;
  return printable(joined(who.join(", "), sourceOf(site), site.offset != null && signed(site.offset), site.instruction, callee));
}

function pathText({ path, distance }) {
  const spans = path.map(({ first, last }) => (first === last ? signed(first) : `${signed(first)}..${signed(last)}`));
  return `${spans.join(" → ")}, ${counted(distance ?? 0, "instruction")} between`;
}
