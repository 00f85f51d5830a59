import { Dialog } from "./Dialog";

const KEYS: Record<string, [keys: string, action: string][]> = {
  Select: [
    ["Click", "Select a file"],
    ["Shift Click", "Select a range"],
    ["← ↑ ↓ →", "Move; with Shift, select"],
    ["Space", "Select the current file"],
    ["Ctrl A", "Select all"],
    ["Esc", "Select none"],
  ],
  Label: [
    ["Enter", "Accept all unselected guesses"],
    ["1 … 0", "Give one of the first ten classes"],
    ["L", "Find or add a class"],
    ["X", "Leave out, or take back"],
    ["Del", "Remove the label"],
    ["S", "Skip this screen"],
  ],
  Review: [
    ["A", "Accept a finding"],
    ["R", "Reject it"],
    ["I", "Inspect a file; or double-click it"],
  ],
  Anywhere: [
    ["Z", "Undo"],
    ["/", "Search, in Browse"],
    ["Shift L B R I F", "Go to a view"],
  ],
};

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keys" class="shortcuts" onClose={onClose}>
      <div class="columns">
        {Object.entries(KEYS).map(([title, lines]) => (
          <section key={title}>
            <h3>{title}</h3>
            {lines.map(([keys, action]) => (
              <p key={keys}>
                <span>{action}</span>
                {keys.split(" ").map((key) => (key === "…" ? key : <kbd key={key}>{key}</kbd>))}
              </p>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}
