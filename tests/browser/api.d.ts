// The page's names for the types of the API. describe-api.js writes those from the server's OpenAPI document.

import type { components, paths } from "../../target/web/openapi.d.ts";

type Get = { [Path in keyof paths]: paths[Path]["get"] };
type Json<Answer> = { responses: { 200: { content: { "application/json": Answer } } } };
type Readable = { [Path in keyof Get]: Get[Path] extends Json<unknown> ? Path : never }[keyof Get];

/** Any parameter can be given as the text from an address, and what is empty is left out. */
type Query<Given> = [Given] extends [never] ? object : { [Name in keyof Given]: Given[Name] | string | null };

declare global {
  type Schema = components["schemas"];
  type Questions = { [Path in Readable]: Query<NonNullable<Get[Path]["parameters"]["query"]>> };
  type Answers = { [Path in Readable]: Get[Path] extends Json<infer Answer> ? Answer : never };
}
