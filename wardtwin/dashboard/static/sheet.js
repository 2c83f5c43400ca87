// Printing the three questions on one sheet. Fonts and the length of the advice vary, so the sheet
// is measured just before it is printed, and its type made as large as fits.

// In millimetres: what A4 and Letter both have within their margins, less a little.
const SHEETS = { portrait: [186, 250], landscape: [255, 181] };
const PIXELS = 96 / 25.4;
const [LARGEST, SMALLEST, STEP] = [9.5, 4.5, 0.25]; // points

const { style, classList } = document.documentElement;

function fit(orientation, [width, height]) {
  style.setProperty("--width", `${width}mm`);
  for (let size = LARGEST; size >= SMALLEST; size -= STEP) {
    style.setProperty("--type", `${size}pt`);
    if (document.body.offsetHeight <= height * PIXELS) break;
  }
  for (const name of ["width", "type"]) style.setProperty(`--${orientation}-${name}`, style.removeProperty(`--${name}`));
}

onbeforeprint = () => {
  classList.add("sheet");
  for (const rest of document.querySelectorAll("#advice .rest")) rest.open = true;
  for (const [orientation, size] of Object.entries(SHEETS)) fit(orientation, size);
};
onafterprint = () => classList.remove("sheet");
