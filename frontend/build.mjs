// Builds the page into the Python package. With --check, it fails where the files there differ from a new build.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const target = "../pipeline/framewake/web/explore/static";
const { outputFiles } = await build({
  entryPoints: { page: "src/main.tsx", style: "src/styles/index.css" },
  outdir: target,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome117", "firefox121", "safari17"],
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  write: false,
});

const files = new Map(outputFiles.map((file) => [basename(file.path), Buffer.from(file.contents)]));
for (const name of ["index.html", "icon.svg"]) files.set(name, readFileSync(join("src", name)));
files.set("LICENSES.txt", Buffer.from(licences()));

if (process.argv.includes("--check")) {
  const isCurrent = (name) =>
    existsSync(join(target, name)) && files.get(name)?.equals(readFileSync(join(target, name)));
  const stale = [...new Set([...files.keys(), ...readdirSync(target)])].filter((name) => !isCurrent(name));
  if (stale.length) {
    console.error(`These built files do not match their source: ${stale.join(", ")}. Use \`npm run build\`.`);
    process.exit(1);
  }
} else {
  rmSync(target, { recursive: true, force: true });
  mkdirSync(target, { recursive: true });
  for (const [name, content] of files) writeFileSync(join(target, name), content);
}

/** Of every package that the page is made of. The lock file also lists those that another one bundles. */
function licences() {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  const used = Object.entries(packages).filter(([folder, about]) => folder && !about.dev && !about.devOptional);
  const texts = used.map(([folder, { version }]) => {
    const file = readdirSync(folder).find((name) => /^licen[sc]e/i.test(name));
    return `${folder.split("node_modules/").pop()} ${version}\n\n${readFileSync(join(folder, file), "utf8").trim()}\n`;
  });
  return ["The page includes these packages.\n", ...texts].join(`\n${"-".repeat(80)}\n\n`).replaceAll("\r\n", "\n");
}
