import { render } from "preact";
import { Page } from "./Page";
import { keepCurrent } from "./store";

// A button that kept the focus after a click would take the next Enter, which is meant for the files.
document.addEventListener("click", (event) => {
  const pressed = (event.target as Element).closest<HTMLElement>("button, a");
  if (event.detail && !pressed?.closest("dialog")) pressed?.blur();
});
// A file that misses its drop zone would replace the page.
for (const name of ["dragover", "drop"]) document.addEventListener(name, (event) => event.preventDefault());

render(<Page />, document.getElementById("page") as HTMLElement);
void keepCurrent();
