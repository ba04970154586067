// A race as a sequence diagram. Time runs down; the actors stand on either side of what they contend for.

const SUBJECT_COLUMN = 2;
const columnOf = (actor) => 1 + 2 * actor;

function racePicture(finding, part) {
  if (part == null) return null;
  const { actors, subject, moments } = page.parts[part];
  const at = (row, column, rows = 1) => ({ style: { gridRow: `${row} / span ${rows}`, gridColumn: column } });
  const columns = [...actors.map((_, actor) => columnOf(actor)), SUBJECT_COLUMN];
  const inFlight = moments.at(-1).what === "lands";

  const heads = actors.map((actor, index) =>
    h("div.actor", at(1, columnOf(index)), h("b", clipped(actor.name)), h("small", clipped(actor.within))),
  );
  const drawn = moments.map((moment, index) => {
    const column = moment.actor == null ? "1 / -1" : columnOf(moment.actor);
    if (moment.what === "lands") return h("div.lands", at(index + 2, SUBJECT_COLUMN), moment.text, h("small", "perhaps only now"));
    if (moment.what === "present") return h("div.across.present", at(index + 2, column), h("span", moment.text));
    if (moment.what === "missing") {
      const label = h("span", h("b", `missing: ${moment.text}`), moment.code && h("code", moment.code));
      return h("div.across.missing", at(index + 2, column), label);
    }
    const side = index ? "later" : "earlier";
    const arrow = h(`div.arrow.${side}.${moment.actor ? "from-right" : "from-left"}`, at(index + 2, SUBJECT_COLUMN));
    return [access(finding.sites[moment.site], side, at(index + 2, column)), arrow];
  });
  return h(
    "figure.picture",
    h("figcaption", "What can happen, from top to bottom"),
    h(
      actors.length > 1 ? "div.diagram.two" : "div.diagram",
      columns.map((column) => h("div.lifeline", at(2, column, moments.length))),
      inFlight && h("div.flight", { ...at(2, SUBJECT_COLUMN, moments.length - 1), title: "in flight" }),
      heads,
      h("div.actor.subject", at(1, SUBJECT_COLUMN), h("b", clipped(subject))),
      drawn,
    ),
  );
}

function access(site, side, place) {
  const where = joined(sourceOf(site)?.split("/").at(-1), site.offset != null && signed(site.offset));
  return h(`div.access.${side}`, place, h("b", site.role), h("code", clipped(site.instruction ?? "")), h("small", clipped(where)));
}
