import { ImageOff, Play } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address } from "../api";
import { baseName } from "../format";
import { dataset } from "../store";

const SIDE = devicePixelRatio > 1.4 ? 288 : 176;
const HOVER_MS = 150;

interface Props {
  row: number;
  side?: number;
  frame?: number;
  /** The run whose heat map to draw over it. */
  heat?: string;
  whole?: boolean;
}

/** A file's picture, or its name where there is none. A video plays under the pointer. */
export function Picture({ row, side = SIDE, frame, heat, whole }: Props) {
  const { ids, isVideo, hasMedia, hasTags, hasAlarms } = dataset();
  const id = ids[row];
  const source = heat ? address("heat", { id, side, heat }) : address("picture", { id, side, frame });
  const [broken, setBroken] = useState("");
  const [isHovered, setHovered] = useState(false);
  const [isPlaying, setPlaying] = useState(false);
  const canPlay = isVideo && !heat && frame === undefined;
  const image = useRef<HTMLImageElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => setPlaying(isHovered), isHovered ? HOVER_MS : 0);
    return () => clearTimeout(timer);
  }, [isHovered]);
  useLayoutEffect(() => {
    const element = image.current;
    return () => element?.removeAttribute("src"); // so that a picture which has scrolled by is not waited for
  }, []);

  if (!hasMedia || broken === source) {
    return (
      <div class="picture absent">
        <ImageOff />
        <span>{baseName(id)}</span>
      </div>
    );
  }
  return (
    <div
      class={whole || hasTags || hasAlarms ? "picture whole" : "picture"}
      onPointerEnter={() => setHovered(canPlay)}
      onPointerLeave={() => setHovered(false)}
    >
      <img ref={image} src={source} alt={id} draggable={false} decoding="async" onError={() => setBroken(source)} />
      {isPlaying && <img class="clip" src={address("clip", { id })} alt="" draggable={false} />}
      {canPlay && !isPlaying && <Play class="playable" />}
    </div>
  );
}
