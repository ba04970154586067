// When each step ran, on one axis. A step that was reused ran before the axis starts, so it shows its date.

const TICK_SECONDS = [0.001, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit]);
TICK_SECONDS.push(1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400);
const MOST_TICKS = 4;

function allSteps() {
  if (!report.jobs) return [{ owner: "drywarp", name: page.command, started: page.started, ended: page.ended }];
  const syncs = (report.sources ?? []).filter((source) => source.sync);
  return [
    ...syncs.map((source) => ({ ...source.sync, owner: `source ${source.name}` })),
    ...allBuilds().flatMap((build) => (build.steps ?? []).map((step) => ({ ...step, owner: build.name }))),
  ];
}

function timelineSection() {
  const steps = allSteps().sort((one, other) => !!one.reused - !!other.reused || one.started - other.started);
  if (!steps.length) return null;
  const fresh = steps.filter((step) => !step.reused);
  const start = fresh[0]?.started;
  const length = fresh.reduce((most, step) => Math.max(most, step.ended - start), 0.001);
  const share = (seconds) => `${(100 * seconds) / length}%`;

  const track = (step) => {
    if (step.reused) return h("span.quiet", `reused; it ran on ${clock(step.started)}`);
    const style = { left: share(step.started - start), width: share(step.ended - step.started) };
    const title = `from ${clock(step.started)} to ${clock(step.ended)}`;
    return h("span.track", h(step.stopped ? "span.bar.stopped" : "span.bar", { style, title, role: "img", "aria-label": title }));
  };
  const row = (step) =>
    h(
      "li",
      h("span", h("b", step.owner), " ", step.name, step.stopped && [" ", badge("failed", "stopped")]),
      track(step),
      h("span.took", duration(step.ended - step.started)),
    );
  const list = h("ol.timeline");
  const more = paged(list, steps, row, 40);
  return section("timeline", "Timeline", steps.length, h("div.card", fresh.length > 0 && axis(length, share), list), more);
}

function axis(length, share) {
  const tick = TICK_SECONDS.find((each) => length / each <= MOST_TICKS) ?? length;
  const ticks = Array.from({ length: Math.ceil((0.9 * length) / tick) }, (_, index) => index * tick);
  const label = (seconds) => (seconds ? duration(seconds).replace(/\.0(?= s)| 0 (s|min)$/, "") : "0");
  const labels = ticks.map((seconds) => h("span", { style: { left: share(seconds) } }, label(seconds)));
  return h("div.axis", { "aria-hidden": true }, h("span"), h("span.ticks", labels));
}
