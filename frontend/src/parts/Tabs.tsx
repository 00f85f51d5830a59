import type { FunctionComponent } from "preact";
import { route } from "../route";

export interface Tab {
  name: string;
  title: string;
  Part: FunctionComponent;
}

/** The parts of a view, one at a time. */
export function Tabs({ tabs }: { tabs: Tab[] }) {
  const [view, part] = route.value;
  const open = tabs.find(({ name }) => name === part) ?? tabs[0];
  return (
    <div class="column grow">
      <nav class="tabs" aria-label="Parts">
        {tabs.map(({ name, title }) => (
          <a key={name} href={`#${view}/${name}`} aria-current={name === open.name ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <open.Part />
    </div>
  );
}
