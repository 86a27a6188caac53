// Writes the types of the API as the binary describes it, so that the page is checked against what it will be given.

import { mkdirSync, writeFileSync } from "node:fs";
import openapiTypes, { astToString } from "openapi-typescript";
import { Base, project } from "./base.js";

const base = await new Base().serve();
try {
  const document = await (await fetch(`${base.url}/openapi.json`)).json();
  mkdirSync(project("target/web"), { recursive: true });
  writeFileSync(project("target/web/openapi.d.ts"), astToString(await openapiTypes(document)));
} finally {
  await base.remove();
}
