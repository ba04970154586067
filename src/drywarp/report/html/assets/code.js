// A finding's source and its instructions, side by side.

function codePanes(finding, [sources, instructions]) {
  const isPtx = finding.arch?.startsWith("sm_");
  const panes = [
    pane("Source", sources, finding, String),
    pane(isPtx ? "PTX" : "Disassembly", instructions, finding, signed),
  ].filter(Boolean);
  return panes.length > 0 && h("div.panes", panes);
}

function pane(label, parts, finding, spell) {
  if (!parts.length) return null;
  const blocks = parts.map((part) => {
    const { title, runs, note } = page.parts[part];
    const rows = runs.flatMap((run, index) => [
      index > 0 && h("div.line.gap", h("span.number", "⋮")),
      ...run.map((line) => codeLine(line, finding, spell)),
    ]);
    return h(
      "div.excerpt",
      h("h4", label, " ", h("span", clipped(title))),
      rows.length > 0 && scroller(label, h("div.lines", rows)),
      note && h("p.remark", note),
    );
  });
  return h("div.pane", { "data-pane": label }, blocks);
}

function codeLine([place, text, sites], finding, spell) {
  const roles = [...new Set(sites.map((site) => finding.sites[site].role || "here"))];
  return h(
    sites.length ? `div.line.marked.${sideOf(finding, sites.at(-1))}` : "div.line",
    h("span.number", spell(place)),
    h("span.role", roles.join(", ")),
    h("code", text),
  );
}

/** The earlier site has one colour and the later another, in the code and in the picture. */
const sideOf = (finding, site) => (site === 0 && finding.sites.length > 1 ? "earlier" : "later");
