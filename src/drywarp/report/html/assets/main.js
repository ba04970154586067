// Puts the sections on the page.

function goTo(element) {
  element.scrollIntoView();
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** The address holds the filters, so a link to a section leaves it as it is. */
function sectionLink({ id, title, count, element }) {
  const onclick = (event) => {
    event.preventDefault();
    goTo(element);
  };
  return h("a", { href: `#${id}`, onclick }, title, " ", h("small", number(count)));
}

function themeButton() {
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const onclick = () => (style.colorScheme = isDark() ? "light" : "dark");
  return h("button.theme", { type: "button", onclick, title: "Light or dark", "aria-label": "Light or dark" }, "◐");
}

const [gaps, findings] = [gapsSection(), findingsSection()];
const isIncomplete = report.coverage.unchecked.length > 0;
const sections = [
  jobsSection(),
  rulesSection(),
  isIncomplete && gaps, // it decides the verdict, so it must not lie below a long list
  findings,
  timelineSection(),
  resourcesSection(),
  launchesSection(),
  !isIncomplete && gaps,
].filter(Boolean);

document.getElementById("when").append(` · ${clock(page.started)}`);
document.getElementById("figures").append(...figures());
document.querySelector("nav").append(h("div", sections.map(sectionLink)), themeButton());
document.querySelector("main").append(...sections.map((each) => each.element));

const linked = location.hash.includes("=") ? findings : sections.find(({ id }) => location.hash === `#${id}`);
if (linked) goTo(linked.element);
