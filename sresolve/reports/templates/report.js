for (const slider of document.querySelectorAll(".compare input")) {
  slider.addEventListener("input", () => slider.parentElement.style.setProperty("--split", slider.value + "%"));
}

const table = document.getElementById("results");
const headings = [...table.tHead.rows[0].cells];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of headings) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const text = (row) => row.cells[heading.cellIndex].textContent;
  const number = (row) => Number(text(row).replace("inf", "Infinity"));
  const compare = heading.classList.contains("n") ? (a, b) => number(a) - number(b) : (a, b) => byName(text(a), text(b));
  const isEmpty = (row) => text(row) === "-";
  const rows = [...table.tBodies[0].rows].sort((a, b) => isEmpty(a) - isEmpty(b) || sign * compare(a, b) || 0);
  table.tBodies[0].append(...rows);
}

for (const heading of headings) heading.addEventListener("click", () => sortBy(heading));
