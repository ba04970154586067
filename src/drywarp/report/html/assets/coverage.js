// What was checked, and what was not.

const GAPS = {
  unchecked: ["incomplete", "These could not be checked, so the run cannot pass."],
  excused: ["note", "These were left out on purpose."],
  assumed: ["note", "These were taken on trust."],
};

function figures() {
  const { coverage, findings } = report;
  const fresh = groupBy(findings, (finding) => (finding.accepted == null ? finding.severity : "accepted"));
  const count = (key) => fresh.get(key)?.length ?? 0;
  const always = [
    [count("error"), "error", "errors"],
    [count("warning"), "warning", "warnings"],
    [coverage.unchecked.length, "unchecked"],
  ];
  const ifAny = [
    [count("accepted"), "in the baseline"],
    [coverage.audited_kernels, "kernel audited", "kernels audited"],
    [coverage.kernels - coverage.runs.length, "kernel scanned", "kernels scanned"],
    [coverage.runs.length, "kernel run", "kernels run"],
    [coverage.launches, "launch", "launches"],
    [coverage.instructions, "instruction", "instructions"],
    [report.program_exit, "the program's exit code"],
  ];
  return [...always, ...ifAny.filter(([value]) => value)].map(([value, one, many = one]) =>
    h("div", h("dt", value === 1 ? one : many), h("dd", number(value))),
  );
}

function gapsSection() {
  const lists = Object.entries(GAPS).map(([name, [status, words]]) => reasonList(status, name, words, report.coverage[name]));
  const sources = (report.jobs ? (report.sources ?? []) : []).flatMap((source) => [...(source.locked ? [] : [source.summary]), ...source.notes]);
  const { unchecked, excused } = report.coverage;
  return section(
    "not-checked",
    "Not checked",
    unchecked.length + excused.length,
    !unchecked.length && h("p.card", badge("passed", "Nothing is unchecked.")),
    lists,
    reasonList("note", "notes", "", [...sources, ...(report.notes ?? [])]),
  );
}

function reasonList(status, name, words, reasons) {
  if (!reasons.length) return null;
  const list = h("ul");
  const more = paged(list, reasons, (reason) => h("li", prose(reason)), 20);
  return h("div.card.reasons", { "data-reasons": name }, h("p", badge(status, name), h("span.quiet", words)), list, more);
}

function launchesSection() {
  const { runs } = report.coverage;
  if (!runs.length) return null;
  const share = (run) => run.reached / Math.max(run.instructions, 1);
  const cellsOf = (run) => [
    kernelLabel(run.kernel, run),
    number(run.launches),
    number(run.executed),
    meter(share(run), `${Math.floor(100 * share(run))}%`, `${number(run.reached)} of ${number(run.instructions)}`),
  ];
  const leastFirst = [...runs].sort((one, other) => share(one) - share(other));
  return section(
    "launches",
    "Launches",
    report.coverage.launches,
    h("p.quiet", "The emulator sees only the instructions that a launch reaches."),
    table("Launches", ["Kernel", "Launches", "Instructions run", "Code reached"], leastFirst, cellsOf, 20),
  );
}

function rulesSection() {
  const cellsOf = (rule) => [rule.rule, rule.result, prose(rule.detail), prose(rule.fix)];
  return report.rules && section("rules", "Rules", report.rules.length, table("Rules", ["Rule", "Result", "Detail", "Fix"], report.rules, cellsOf));
}
