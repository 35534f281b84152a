// usage: node bundle.js FOLDER
// Writes FOLDER/bundle.cpp, which defines what src/web/bundle.h declares. The libraries are those
// in FOLDER/node_modules.

import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { argv } from "node:process";
import { fileURLToPath } from "node:url";

const folder = resolve(argv[2]);
const libraries = join(folder, "node_modules");
const esbuild = createRequire(join(folder, "package.json"))("esbuild");

// Each report is a copy of these, so it has to carry their licences.
const licences = ["preact", "uplot"].map(
  (name) => `${name}\n${readFileSync(join(libraries, name, "LICENSE"), "utf8")}`,
);

const { outputFiles } = esbuild.buildSync({
  entryPoints: [join(dirname(fileURLToPath(import.meta.url)), "src/main.tsx")],
  nodePaths: [libraries],
  bundle: true,
  minify: true,
  target: "es2022",
  footer: { js: `/*\n${licences.join("\n")}*/` },
  outdir: folder,
  write: false,
});

function define(name, extension) {
  const { text } = outputFiles.find((file) => file.path.endsWith(extension));
  return `std::string_view sweepq::web::${name}() { return R"bundled(${text})bundled"; }\n`;
}

writeFileSync(
  join(folder, "bundle.cpp"),
  `#include "web/bundle.h"\n${define("bundled_script", ".js")}${define("bundled_style", ".css")}`,
);
