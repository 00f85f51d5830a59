/** What a view shows while it has nothing else. */

import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Loaded } from "../hooks";

export function Empty(props: {
  icon: LucideIcon;
  title: string;
  children: ComponentChildren;
  action?: ComponentChildren;
}) {
  return (
    <div class="state">
      <span class="state-icon">
        <props.icon />
      </span>
      <h2>{props.title}</h2>
      <p>{props.children}</p>
      {props.action && <div class="row">{props.action}</div>}
    </div>
  );
}

export function Loading({ children }: { children: ComponentChildren }) {
  return (
    <div class="state" role="status">
      <span class="spinner" />
      <p>{children}</p>
    </div>
  );
}

export function Failed({ title, message, retry }: { title?: string; message: string; retry?: () => void }) {
  return (
    <div class="state failed" role="alert">
      <span class="state-icon">
        <CircleAlert />
      </span>
      {title && <h2>{title}</h2>}
      <p>
        <Prose text={message} />
      </p>
      {retry && (
        <button type="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export function Pending({ of, children }: { of: Loaded<unknown>; children: ComponentChildren }) {
  return of.error ? <Failed message={of.error} retry={of.reload} /> : <Loading>{children}</Loading>;
}

/** A message of the server's, whose commands stand in backticks. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, n) => (n % 2 ? <code key={part}>{part}</code> : part))}</>;
}

export function Bar({ share, label }: { share: number | null; label: string }) {
  return <progress max={1} value={share ?? undefined} aria-label={label} />;
}
