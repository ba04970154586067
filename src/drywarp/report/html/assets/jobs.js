// The job matrix of `check`, and why each job ran or was skipped.

const STATUS_ORDER = ["failed", "incomplete", "passed"];

/** Every build of every job, with the matrix's row and column for it. */
function allBuilds() {
  return (report.jobs ?? []).flatMap((job) =>
    job.builds.map((build) => {
      const profile = job.profile ? ` (${job.profile})` : "";
      const column = (job.target ?? "any target") + profile;
      return { ...build, job, column, row: build.name.replace(/( on \S+)?( \([^()]*\))?$/, "") };
    }),
  );
}

function jobsSection() {
  const builds = allBuilds();
  const skipped = report.skipped ?? [];
  if (!report.jobs) return null;
  const findings = groupBy(report.findings, (finding) => finding.job);
  return section(
    "jobs",
    "Jobs",
    report.jobs.length,
    builds.length ? matrix(builds, findings) : h("p.quiet", "No job is selected."),
    builds.length > 0 &&
      aside(
        "Why each job ran",
        table("Jobs", ["Job", "Status", "Selected, since", "Builds"], report.jobs, (job) => [
          job.id,
          jobStatus(job.status, job),
          job.reason,
          job.builds.map((build) => h("div", `${build.name}: ${fateOf(build)}, since ${build.reason}`)),
        ]),
      ),
    skipped.length > 0 &&
      aside(
        `${number(skipped.length)} skipped`,
        table("Skipped", ["Name", "Why"], skipped, (skip) => [skip.name, skip.reason]),
      ),
  );
}

function matrix(builds, findings) {
  const columns = [...new Set(builds.map((build) => build.column))];
  const rows = [...groupBy(builds, (build) => build.row)];
  const cellsOf = ([name, own]) => [
    h("b", name),
    ...columns.map((column) => {
      // Shards report the same build, and the worst of them stands.
      const [worst] = own
        .filter((build) => build.column === column)
        .sort((one, other) => STATUS_ORDER.indexOf(one.status) - STATUS_ORDER.indexOf(other.status));
      return worst ? matrixCell(worst, findings.get(worst.job.id)) : h("span.quiet", { title: "no job" }, "–");
    }),
  ];
  return h("div.matrix", table("Job matrix", ["", ...columns], rows, cellsOf));
}

function matrixCell(build, findings) {
  const seconds = (build.steps ?? []).reduce((sum, step) => sum + (step.reused ? 0 : step.ended - step.started), 0);
  const facts = joined(fateOf(build), seconds && duration(seconds), build.tests && counted(build.tests, "test"));
  const link = findings && h("a", { href: linkTo({ job: build.job.id }) }, `${counted(findings.length, "finding")} in the job`);
  return h(`div.cell.${build.status}`, { title: build.reason }, jobStatus(build.status, build.job), h("small", facts), link);
}

const fateOf = (build) => (build.ran ? "ran" : build.reused ? "reused" : "not run");
const jobStatus = (status, job) => badge(status, job.advisory ? `${status} (advisory)` : status);
const aside = (title, content) => h("details.aside", h("summary", title), content);
